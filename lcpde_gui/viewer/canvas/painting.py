"""Paints the images, the split handle and the cursor markers of a pane."""

from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from lcpde.image.region import Region
from lcpde.model.notation import format_number
from lcpde_gui.viewer.canvas.camera import Camera
from lcpde_gui.viewer.rendering.frames import RenderedLayer
from lcpde_gui.viewer.rendering.layers import Layer


def format_value(value: float) -> str:
    """Format `value` with three significant digits, or all integer digits if there are more."""
    return format_number(value, max(3, len(f"{abs(value):.0f}")))


@dataclass(frozen=True)
class DisplayedLayer:
    """A layer in a pane, with its current rendering and caption texts."""

    layer: Layer
    rendered: RenderedLayer | None = None
    fallback: RenderedLayer | None = None
    """A coarse rendering of the full image, painted where `rendered` does not cover the view."""
    scores_text: str = ""

    @property
    def status(self) -> str:
        """The reason why the image is missing or not exact; otherwise empty."""
        return self.rendered.status if self.rendered else "Preparing…"

    @property
    def levels_text(self) -> str:
        """The display levels; empty if they are the full range."""
        if not (self.rendered and self.rendered.levels):
            return ""
        return "Levels {} to {}".format(*map(format_value, self.rendered.levels))

    @property
    def warning(self) -> str:
        """The exposure warning; empty if it does not apply."""
        has_mismatch = self.rendered and self.rendered.has_exposure_mismatch
        return "Exposure differs from target" if has_mismatch else ""

    @property
    def description(self) -> str:
        """All caption texts, for screen readers."""
        texts = self.layer.title, self.status, self.warning, self.scores_text, self.levels_text
        return ", ".join(filter(None, texts))


def paint_layer(painter: QPainter, camera: Camera, displayed: DisplayedLayer, area: QRectF) -> None:
    """Paint the layer's image, or its status centered in `area` if it has no image."""
    rendered, visible_region = displayed.rendered, camera.visible_region
    if rendered is None or rendered.image is None:
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(area.adjusted(12, 12, -12, -12), flags, displayed.status)
        return
    if displayed.fallback and visible_region.intersect(rendered.region) != visible_region:
        _paint_image(painter, camera, displayed.fallback)
    _paint_image(painter, camera, rendered)


def _paint_image(painter: QPainter, camera: Camera, rendered: RenderedLayer) -> None:
    if rendered.image is None:
        return
    height, width = rendered.region.shape
    target_rect = camera.map_region_to_pane(rendered.region)
    if rendered.image.hasAlphaChannel():
        painter.fillRect(target_rect, QColor(160, 160, 160))
    # Nearest-neighbor interpolation at high zoom keeps individual pixels distinguishable.
    is_smooth = rendered.downscale_factor > 1 or camera.zoom < 2
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
    scale = rendered.magnification / rendered.downscale_factor
    painter.drawImage(target_rect, rendered.image, QRectF(0, 0, width * scale, height * scale))


def paint_split_handle(painter: QPainter, x: float, image_rect: QRectF) -> None:
    """Paint the split view's vertical line and drag handle at the pane coordinate `x`."""
    _paint_outlined_lines(painter, [QLineF(x, image_rect.top(), x, image_rect.bottom())])
    center = QPointF(x, image_rect.center().y())
    painter.setPen(QColor(0, 0, 0, 150))
    painter.setBrush(Qt.GlobalColor.white)
    painter.drawEllipse(center, 11, 11)
    painter.setBrush(Qt.GlobalColor.black)
    for sign in (-1, 1):
        arrow = QPolygonF([QPointF(3 * sign, -3), QPointF(7 * sign, 0), QPointF(3 * sign, 3)])
        painter.drawPolygon(arrow.translated(center))


def paint_cursor_markers(
    painter: QPainter,
    camera: Camera,
    pixel: tuple[int, int],
    profile_orientation: Qt.Orientation | None,
    *,
    show_crosshair: bool,
) -> None:
    """Paint the profile line through `pixel` and, if `show_crosshair`, a crosshair on it."""
    center = camera.map_region_to_pane(Region(pixel, (pixel[0] + 1, pixel[1] + 1))).center()
    x, y, visible_rect = center.x(), center.y(), camera.map_region_to_pane(camera.visible_region)
    lines = [QLineF(x - 5, y, x + 5, y), QLineF(x, y - 5, x, y + 5)] if show_crosshair else []
    if profile_orientation == Qt.Orientation.Horizontal:
        lines.append(QLineF(visible_rect.left(), y, visible_rect.right(), y))
    elif profile_orientation == Qt.Orientation.Vertical:
        lines.append(QLineF(x, visible_rect.top(), x, visible_rect.bottom()))
    _paint_outlined_lines(painter, lines)


def create_outlined_pens(color: QColor, width: float) -> tuple[QPen, QPen]:
    """Return a dark outline pen and a `color` pen. Used in order, they show on any image."""
    return QPen(QColor(0, 0, 0, 150), width + 2), QPen(color, width)


def _paint_outlined_lines(painter: QPainter, lines: list[QLineF]) -> None:
    for pen in create_outlined_pens(QColor(Qt.GlobalColor.white), 1):
        painter.setPen(pen)
        painter.drawLines(lines)
