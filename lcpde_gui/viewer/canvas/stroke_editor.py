"""Records and paints freehand strokes, for the brush and the initial shape tool."""

from PySide6.QtCore import QObject, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from lcpde_gui.viewer.canvas.camera import Camera
from lcpde_gui.viewer.canvas.painting import create_outlined_pens

_MIN_POINT_SPACING = 2
"""The minimum distance between consecutive stroke points, in pane coordinates."""


class StrokeEditor(QObject):
    """Receives the panes' mouse events, in pane coordinates, while `is_active` is True."""

    changed = Signal()
    stroke_finished = Signal(list)
    """Carries the stroke's points in image coordinates."""

    def __init__(self, camera: Camera, parent: QObject) -> None:
        super().__init__(parent)
        self.is_active = False
        self.color = QColor()
        self.brush_width = 0
        """In image pixels. With 0, strokes are painted as polygon outlines."""
        self.polygons: list[list[QPointF]] = []
        self._camera = camera
        self._points: list[QPointF] = []
        self._pending_strokes: list[tuple[list[QPointF], QColor, int]] = []
        """Finished strokes that the rendered mask does not include yet."""
        self._hover_position: QPointF | None = None

    def begin_stroke(self, point: QPointF) -> None:
        """Start a stroke at `point`."""
        self._points = [self._camera.map_to_image(point)]
        self.changed.emit()

    def move_cursor(self, point: QPointF | None) -> None:
        """Move the brush cursor and extend the current stroke. None hides the cursor."""
        self._hover_position = point
        if self._points and point is not None:
            offset = point - self._camera.map_to_pane(self._points[-1])
            if offset.manhattanLength() >= _MIN_POINT_SPACING:
                self._points.append(self._camera.map_to_image(point))
        if self.is_active:
            self.changed.emit()

    def end_stroke(self) -> None:
        """Finish the current stroke, if any, and emit `stroke_finished`."""
        points, self._points = self._points, []
        if points:
            if self.brush_width:
                self._pending_strokes.append((points, self.color, self.brush_width))
            self.stroke_finished.emit(points)
            self.changed.emit()

    def clear_pending_strokes(self) -> None:
        """Stop painting the finished strokes, once the rendered mask includes them."""
        self._pending_strokes.clear()
        self.changed.emit()

    def paint(self, painter: QPainter) -> None:
        """Paint the strokes and the brush cursor, or the polygons if `brush_width` is 0."""
        if not self.is_active:
            return
        scale = self._camera.scale
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        current_stroke = self._points, self.color, self.brush_width
        for points, color, width in [*self._pending_strokes, current_stroke]:
            if points and width:
                pen = QPen(QColor(color.red(), color.green(), color.blue(), 140), width * scale)
                pen.setCapStyle(Qt.PenCapStyle.RoundCap)
                pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
                painter.setPen(pen)
                painter.drawPolyline(self._map_to_pane([*points, points[-1] + QPointF(1e-3, 0)]))
        for pen in create_outlined_pens(self.color, 1.5):
            painter.setPen(pen)
            if not self.brush_width:
                for polygon in [*self.polygons, self._points]:
                    painter.drawPolygon(self._map_to_pane(polygon))
            elif self._hover_position is not None:
                radius = self.brush_width * scale / 2
                painter.drawEllipse(self._hover_position, radius, radius)
        painter.restore()

    def _map_to_pane(self, points: list[QPointF]) -> QPolygonF:
        return QPolygonF([self._camera.map_to_pane(point) for point in points])
