"""The widget that displays one layer, or two in a split view."""

from dataclasses import dataclass

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from lcpde_gui.viewer.canvas.camera import Camera
from lcpde_gui.viewer.canvas.captions import paint_captions
from lcpde_gui.viewer.canvas.painting import (
    DisplayedLayer,
    paint_cursor_markers,
    paint_layer,
    paint_split_handle,
)
from lcpde_gui.viewer.canvas.region_editor import RegionEditor
from lcpde_gui.viewer.canvas.stroke_editor import StrokeEditor

_SPLIT_HIT_RADIUS = 10
_PAN_DIRECTIONS = {
    Qt.Key.Key_Left: QPointF(1, 0),
    Qt.Key.Key_Right: QPointF(-1, 0),
    Qt.Key.Key_Up: QPointF(0, 1),
    Qt.Key.Key_Down: QPointF(0, -1),
}


@dataclass
class CursorState:
    """The cursor position in the image, which all panes share and mark."""

    pixel: tuple[int, int] | None = None
    """(row, column), or None if the cursor is outside the image."""
    profile_orientation: Qt.Orientation | None = None
    """None if the profile tool is inactive."""


class Pane(QWidget):
    """Paints rendered layers and handles input. It computes nothing, so it never blocks."""

    cursor_moved = Signal()

    def __init__(
        self,
        camera: Camera,
        region_editor: RegionEditor,
        stroke_editor: StrokeEditor,
        cursor_state: CursorState,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.layers: list[DisplayedLayer] = []
        self._camera, self._cursor_state = camera, cursor_state
        self._region_editor, self._stroke_editor = region_editor, stroke_editor
        self._split_fraction = 0.5
        self._pan_position: QPointF | None = None
        self._hover_position: QPointF | None = None
        self._is_dragging_split = False
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        camera.moved.connect(self._on_camera_moved)
        region_editor.changed.connect(self.update)
        stroke_editor.changed.connect(self.update)

    def set_layers(self, layers: list[DisplayedLayer]) -> None:
        """Display `layers`. Two layers form a split view."""
        self.layers = layers
        self.setAccessibleName(" beside ".join(displayed.layer.title for displayed in layers))
        self.setAccessibleDescription(". ".join(displayed.description for displayed in layers))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        pane_rect, camera, cursor = QRectF(self.rect()), self._camera, self._cursor_state
        with QPainter(self) as painter:
            painter.fillRect(pane_rect, self.palette().window().color().darker(125))
            split_x = self._split_x
            areas = [pane_rect] if split_x is None else _split_rect(pane_rect, split_x)
            for displayed, area in zip(self.layers, areas, strict=False):
                painter.setClipRect(area)
                paint_layer(painter, camera, displayed, area)
            painter.setClipping(False)
            self._region_editor.paint(painter)
            self._stroke_editor.paint(painter)
            if cursor.pixel:
                paint_cursor_markers(
                    painter,
                    camera,
                    cursor.pixel,
                    cursor.profile_orientation,
                    show_crosshair=self._hover_position is None,
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            image_rect = camera.map_region_to_pane(camera.image_region).intersected(pane_rect)
            if split_x is not None:
                paint_split_handle(painter, split_x, image_rect)
            paint_captions(painter, self.layers, image_rect, pane_rect)
            uses_keyboard = self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
            if self.hasFocus() and uses_keyboard:
                painter.setPen(self.palette().highlight().color())
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(pane_rect.adjusted(0.5, 0.5, -0.5, -0.5))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, is_left_button = event.position(), event.button() == Qt.MouseButton.LeftButton
        if is_left_button and self._is_on_split_line(point):
            self._is_dragging_split = True
        elif is_left_button and self._stroke_editor.is_active:
            self._stroke_editor.begin_stroke(point)
        elif is_left_button and self._region_editor.is_active:
            self._region_editor.begin_drag(point)
        else:
            self._pan_position = point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._is_dragging_split:
            self._set_split_x(point.x())
        elif self._pan_position is not None:
            self._camera.pan_by(point - self._pan_position)
            self._pan_position = point
        else:
            self._region_editor.update_drag(point)
        self._stroke_editor.move_cursor(point)
        self.setCursor(self._get_cursor_shape(point))
        if self._cursor_state.profile_orientation:
            has_shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            orientation = Qt.Orientation.Vertical if has_shift else Qt.Orientation.Horizontal
            self._cursor_state.profile_orientation = orientation
        self._set_hover_position(point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_dragging_split, self._pan_position = False, None
        self._region_editor.end_drag()
        self._stroke_editor.end_stroke()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._region_editor.is_active or self._stroke_editor.is_active:
            self.mousePressEvent(event)
        elif self._camera.is_fitted:
            self._camera.set_zoom(max(1.0, 2 * self._camera.zoom), event.position())
        else:
            self._camera.zoom_to_fit()

    def leaveEvent(self, event: QEvent) -> None:
        self._stroke_editor.move_cursor(None)
        self._set_hover_position(None)

    def hideEvent(self, event: QEvent) -> None:
        self._hover_position = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.angleDelta().y():
            factor = 2 ** (event.angleDelta().y() / 360)
            self._camera.set_zoom(self._camera.zoom * factor, event.position())

    def event(self, event: QEvent) -> bool:
        pinch_gesture = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch_gesture:
            self._camera.set_zoom(self._camera.zoom * (1 + event.value()), event.position())
            return True
        if event.type() == QEvent.Type.ShortcutOverride and self._is_delete_region_key(event):
            # Overrides the window's Delete shortcut, which removes the pair.
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, split_x = Qt.Key(event.key()), self._split_x
        has_shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if key in _PAN_DIRECTIONS and has_shift and split_x is not None:
            self._set_split_x(split_x - _PAN_DIRECTIONS[key].x() * self.width() / 20)
        elif key in _PAN_DIRECTIONS:
            self._camera.pan_by(_PAN_DIRECTIONS[key] * min(self.width(), self.height()) / 6)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self._camera.zoom_by_steps(-1 if key == Qt.Key.Key_Minus else 1)
        elif self._is_delete_region_key(event):
            self._region_editor.delete_region()
        elif self._region_editor.is_active and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._region_editor.add_visible_region()
        else:
            super().keyPressEvent(event)

    def _is_delete_region_key(self, event: QEvent) -> bool:
        keys = Qt.Key.Key_Delete, Qt.Key.Key_Backspace
        is_delete_key = isinstance(event, QKeyEvent) and event.key() in keys
        return self._region_editor.is_active and is_delete_key

    @property
    def _split_x(self) -> float | None:
        """The split line's position, clamped to the image so that it is draggable at any zoom."""
        if len(self.layers) < 2:
            return None
        image_rect = self._camera.map_region_to_pane(self._camera.image_region)
        x = self._split_fraction * self.width()
        return round(min(max(x, image_rect.left()), image_rect.right()))

    def _is_on_split_line(self, point: QPointF) -> bool:
        return self._split_x is not None and abs(point.x() - self._split_x) <= _SPLIT_HIT_RADIUS

    def _set_split_x(self, x: float) -> None:
        self._split_fraction = min(max(x / self.width(), 0.0), 1.0)
        self.update()

    def _get_cursor_shape(self, point: QPointF) -> Qt.CursorShape:
        if self._is_dragging_split or self._is_on_split_line(point):
            return Qt.CursorShape.SplitHCursor
        if self._pan_position is not None:
            return Qt.CursorShape.ClosedHandCursor
        if self._stroke_editor.is_active:
            return Qt.CursorShape.CrossCursor
        if self._region_editor.is_active:
            return self._region_editor.get_cursor_shape(point)
        return Qt.CursorShape.ArrowCursor

    def _on_camera_moved(self) -> None:
        # The pixel under a stationary cursor changes with the camera.
        if self._hover_position is not None:
            self._set_hover_position(self._hover_position)
        self.update()

    def _set_hover_position(self, point: QPointF | None) -> None:
        self._hover_position = point
        self._cursor_state.pixel = None if point is None else self._camera.get_pixel_at(point)
        self.cursor_moved.emit()


def _split_rect(rect: QRectF, x: float) -> list[QRectF]:
    return [rect.adjusted(0, 0, x - rect.width(), 0), rect.adjusted(x, 0, 0, 0)]
