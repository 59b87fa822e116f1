"""Creates, moves, resizes and deletes training regions."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter

from lcpde.image.region import Region
from lcpde_gui.viewer.canvas.camera import Camera, region_to_rect
from lcpde_gui.viewer.canvas.painting import create_outlined_pens

_MIN_REGION_SIZE = 16
_CORNER_HIT_RADIUS = 7
_REGION_COLOR = QColor("#f0e442")


@dataclass
class _DragState:
    anchor: QPointF
    """In image coordinates: the fixed corner of a resize, or the start point of a move."""
    moved_region: Region | None
    """The region at the start of a move; None for a resize."""
    previous_regions: list[Region]


class RegionEditor(QObject):
    """Receives the panes' mouse events, in pane coordinates, while `is_active` is True."""

    changed = Signal()
    editing_finished = Signal()

    def __init__(self, camera: Camera, parent: QObject) -> None:
        super().__init__(parent)
        self.is_active = False
        self.regions: list[Region] = []
        self._selected_index: int | None = None
        self._camera = camera
        self._drag: _DragState | None = None

    def set_regions(self, regions: list[Region]) -> None:
        """Replace the regions. If they differ, clear the selection and abort any drag."""
        if regions != self.regions:
            self.regions, self._selected_index, self._drag = regions, None, None
            self.changed.emit()

    def get_cursor_shape(self, point: QPointF) -> Qt.CursorShape:
        """Return the cursor that indicates the effect of a drag from `point`."""
        if self._find_corner(point):
            return Qt.CursorShape.SizeFDiagCursor
        is_inside = self._find_region(point) is not None
        return Qt.CursorShape.SizeAllCursor if is_inside else Qt.CursorShape.CrossCursor

    def begin_drag(self, point: QPointF) -> None:
        """Start to resize or move the region at `point`, or to create one if there is none."""
        previous_regions, anchor = list(self.regions), self._camera.map_to_image(point)
        moved_region = None
        if corner := self._find_corner(point):
            self._selected_index, anchor = corner
        elif (index := self._find_region(point)) is not None:
            self._selected_index, moved_region = index, self.regions[index]
        else:
            self._selected_index = len(self.regions)
            self.regions.append(Region((0, 0), (0, 0)))
        self._drag = _DragState(anchor, moved_region, previous_regions)
        self.changed.emit()

    def update_drag(self, point: QPointF) -> None:
        """Continue the current drag, if any, to `point`."""
        if self._drag is None or self._selected_index is None:
            return
        image_point, anchor = self._camera.map_to_image(point), self._drag.anchor
        if self._drag.moved_region:
            region = self._translate_within_image(self._drag.moved_region, image_point - anchor)
        else:
            rect = QRectF(anchor, image_point).normalized()
            start = round(rect.top()), round(rect.left())
            stop = round(rect.bottom()), round(rect.right())
            region = Region(start, stop).intersect(self._camera.image_region)
        self.regions[self._selected_index] = region
        self.changed.emit()

    def end_drag(self) -> None:
        """Commit the current drag, or revert it if the region is below the minimum size."""
        drag, self._drag = self._drag, None
        if drag is None or self._selected_index is None:
            return
        if min(self.regions[self._selected_index].shape) < _MIN_REGION_SIZE:
            self.regions, self._selected_index = drag.previous_regions, None
        self._commit_edit()

    def add_visible_region(self) -> None:
        """Add the camera's visible region. This is the keyboard alternative to dragging."""
        if self._drag is None and self._camera.visible_region not in self.regions:
            self._selected_index = len(self.regions)
            self.regions.append(self._camera.visible_region)
            self._commit_edit()

    def delete_region(self) -> None:
        """Delete the selected region, or the last one if none is selected."""
        if self.regions and self._drag is None:
            del self.regions[-1 if self._selected_index is None else self._selected_index]
            self._selected_index = None
            self._commit_edit()

    def paint(self, painter: QPainter) -> None:
        """Paint all region outlines, and the corner handles of the selected region."""
        for index, region in enumerate(self.regions):
            if not region.size:
                continue
            rect = self._camera.map_region_to_pane(region)
            is_selected = self.is_active and index == self._selected_index
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for pen in create_outlined_pens(_REGION_COLOR, 1 + is_selected):
                painter.setPen(pen)
                painter.drawRect(rect)
            for corner in _get_corners(rect) if is_selected else ():
                painter.fillRect(QRectF(corner.x() - 3, corner.y() - 3, 7, 7), _REGION_COLOR)

    def _commit_edit(self) -> None:
        self.changed.emit()
        self.editing_finished.emit()

    def _translate_within_image(self, region: Region, offset: QPointF) -> Region:
        bounds = self._camera.image_region
        dy = min(max(round(offset.y()), -region.top), bounds.bottom - region.bottom)
        dx = min(max(round(offset.x()), -region.left), bounds.right - region.right)
        return region.translate((dy, dx))

    def _find_region(self, point: QPointF) -> int | None:
        """Return the index of the topmost region that contains `point`."""
        for index in reversed(range(len(self.regions))):
            if self._camera.map_region_to_pane(self.regions[index]).contains(point):
                return index
        return None

    def _find_corner(self, point: QPointF) -> tuple[int, QPointF] | None:
        """Return the index of a region with a corner at `point`, and its opposite corner."""
        for region_index, region in enumerate(self.regions):
            corners = _get_corners(region_to_rect(region))
            for corner_index, corner in enumerate(corners):
                distance = (self._camera.map_to_pane(corner) - point).manhattanLength()
                if distance <= _CORNER_HIT_RADIUS:
                    return region_index, corners[corner_index - 2]
        return None


def _get_corners(rect: QRectF) -> list[QPointF]:
    return [rect.topLeft(), rect.topRight(), rect.bottomRight(), rect.bottomLeft()]
