"""The zoom and pan state that all panes share."""

import math

from PySide6.QtCore import QObject, QPointF, QRectF, QSizeF, Signal

from lcpde.image.region import Region

_MAX_ZOOM = 64.0
_MAX_FIT_ZOOM = 16.0


def region_to_rect(region: Region) -> QRectF:
    """Convert a 2-D region to a rectangle in the same coordinates."""
    return QRectF(region.left, region.top, *region.shape[::-1])


class Camera(QObject):
    """Maps between image coordinates (image pixels) and pane coordinates (logical pixels)."""

    moved = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.image_region = Region((0, 0), (1, 1))
        self.zoom = 1.0
        """Device pixels per image pixel."""
        self.is_fitted = True
        self._center = QPointF()
        self._pane_size = QSizeF(1, 1)
        self._pixel_ratio = 1.0

    def set_image_shape(self, shape: tuple[int, ...]) -> None:
        """Fit the view if `shape` changed. Otherwise preserve it, so planes can be compared."""
        if Region.from_shape(shape[:2]) != self.image_region:
            self.image_region = Region.from_shape(shape[:2])
            self.zoom_to_fit()

    def set_pane_size(self, size: QSizeF, pixel_ratio: float) -> None:
        """Set the pane's size in logical pixels, and its device pixel ratio."""
        self._pane_size, self._pixel_ratio = size.expandedTo(QSizeF(1, 1)), pixel_ratio
        zoom = self._fit_zoom if self.is_fitted else self.zoom
        self._set_view(self._center, zoom, self.is_fitted)

    def zoom_to_fit(self) -> None:
        """Fit the full image into the pane."""
        self._set_view(self._center, self._fit_zoom, is_fitted=True)

    def set_zoom(self, zoom: float, anchor: QPointF | None = None) -> None:
        """Zoom about the pane point `anchor`, or about the center if it is None."""
        zoom = min(max(zoom, min(self._fit_zoom, 1.0)), _MAX_ZOOM)
        fixed_point = self._center if anchor is None else self.map_to_image(anchor)
        center = fixed_point + (self._center - fixed_point) * (self.zoom / zoom)
        self._set_view(center, zoom, is_fitted=zoom == self._fit_zoom)

    def zoom_by_steps(self, step_count: int) -> None:
        """Move `step_count` zoom levels in (positive) or out. The levels are powers of √2."""
        level = round(2 * math.log2(self.zoom), 6)
        start_level = math.floor(level) if step_count > 0 else math.ceil(level)
        self.set_zoom(2 ** ((start_level + step_count) / 2))

    def pan_by(self, offset: QPointF) -> None:
        """Translate the image by `offset`, in pane coordinates."""
        self._set_view(self._center - offset / self.scale, self.zoom, self.is_fitted)

    def map_to_pane(self, point: QPointF) -> QPointF:
        """Convert `point` from image coordinates to pane coordinates."""
        return self._origin + point * self.scale

    def map_to_image(self, point: QPointF) -> QPointF:
        """Convert `point` from pane coordinates to image coordinates."""
        return (point - self._origin) / self.scale

    def map_region_to_pane(self, region: Region) -> QRectF:
        """Return the rectangle that `region` occupies in pane coordinates."""
        rect = region_to_rect(region)
        return QRectF(self.map_to_pane(rect.topLeft()), rect.size() * self.scale)

    def get_pixel_at(self, point: QPointF) -> tuple[int, int] | None:
        """Return the (row, column) at the pane point `point`, or None outside the image."""
        image_point = self.map_to_image(point)
        row, column = math.floor(image_point.y()), math.floor(image_point.x())
        is_inside = 0 <= row < self.image_region.bottom and 0 <= column < self.image_region.right
        return (row, column) if is_inside else None

    @property
    def visible_region(self) -> Region:
        """The image pixels that are at least partly inside the pane."""
        if self.is_fitted:
            return self.image_region
        top_left = self.map_to_image(QPointF())
        bottom_right = self.map_to_image(QPointF(self._pane_size.width(), self._pane_size.height()))
        start = math.floor(top_left.y()), math.floor(top_left.x())
        stop = math.ceil(bottom_right.y()), math.ceil(bottom_right.x())
        return Region(start, stop).intersect(self.image_region)

    @property
    def downscale_factor(self) -> int:
        """The power-of-two downscale factor that is closest to the screen resolution."""
        return 2 ** max(0, round(-math.log2(self.zoom) - 0.1))

    @property
    def scale(self) -> float:
        """Logical pixels per image pixel."""
        return self.zoom / self._pixel_ratio

    @property
    def _origin(self) -> QPointF:
        """The image's top left corner, rounded to a device pixel so that 100% is not resampled."""
        pane_center = QPointF(self._pane_size.width(), self._pane_size.height()) / 2
        origin = pane_center - self._center * self.scale
        return QPointF((origin * self._pixel_ratio).toPoint()) / self._pixel_ratio

    @property
    def _fit_zoom(self) -> float:
        height, width = self.image_region.shape
        scale = min(self._pane_size.width() / width, self._pane_size.height() / height)
        return min(scale * self._pixel_ratio, _MAX_FIT_ZOOM)

    def _set_view(self, center: QPointF, zoom: float, is_fitted: bool) -> None:
        self.zoom, self.is_fitted = zoom, is_fitted

        def clamp_coordinate(coordinate: float, image_size: int, pane_size: float) -> float:
            margin = min(pane_size / self.scale, image_size) / 2
            return min(max(coordinate, margin), image_size - margin)

        self._center = QPointF(
            clamp_coordinate(center.x(), self.image_region.right, self._pane_size.width()),
            clamp_coordinate(center.y(), self.image_region.bottom, self._pane_size.height()),
        )
        self.moved.emit()
