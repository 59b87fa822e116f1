"""Paints the titles, statuses, scores and legends of a pane."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter

from lcpde_gui.viewer.canvas.painting import DisplayedLayer, format_value
from lcpde_gui.viewer.rendering.qimages import DIVERGING_COLORS
from lcpde_gui.widgets.painting import typeset_notation

_BACKGROUND_COLOR = QColor(20, 20, 20, 200)
_WARNING_COLOR = QColor(255, 205, 90)
_PADDING = 6
_SPACING = 3
_COLORBAR_WIDTH = 70
_MIN_CAPTION_WIDTH = 330


def paint_captions(
    painter: QPainter, layers: list[DisplayedLayer], image_rect: QRectF, pane_rect: QRectF
) -> None:
    """Paint captions above and below `image_rect`, or over it where `pane_rect` is too small."""
    row_height = painter.fontMetrics().height() + 2 + 2 * _SPACING
    margin = max(0, _MIN_CAPTION_WIDTH * len(layers) - image_rect.width()) / 2
    bounds = image_rect.adjusted(-margin, -row_height, margin, row_height).intersected(pane_rect)
    column_width = bounds.width() / max(1, len(layers))
    for index, displayed in enumerate(layers):
        layer, rendered, scores = displayed.layer, displayed.rendered, displayed.scores_text
        left = bounds.left() + index * column_width
        area = QRectF(left, bounds.top(), column_width, bounds.height())
        header = _CaptionStack(painter, area, align_right=index > 0, align_bottom=False)
        if not (layer.notation and header.try_add_formula(layer.notation)):
            header.add_label(layer.title, layer.color)
        if not (rendered and rendered.image):
            continue
        header.add_label(displayed.status, is_warning=True)
        header.add_label(displayed.warning, is_warning=True)
        footer_row_count = bool(scores) + bool(displayed.levels_text) + len(rendered.legend)
        footer_row_count += rendered.difference_limit is not None
        area.setBottom(min(image_rect.bottom() + footer_row_count * row_height, pane_rect.bottom()))
        footer = _CaptionStack(painter, area, align_right=index > 0, align_bottom=True)
        footer.add_label(displayed.levels_text)
        abbreviated = scores.replace("PSNR ", "")
        footer.add_label(footer.select_text(scores, abbreviated, abbreviated.replace("SSIM ", "")))
        for label, color in reversed(rendered.legend):
            footer.add_label(label, QColor(*color).name())
        if rendered.difference_limit is not None:
            footer.add_colorbar(rendered.difference_limit)


class _CaptionStack:
    """Paints rows of captions, stacked vertically from one corner of `area`."""

    def __init__(
        self, painter: QPainter, area: QRectF, *, align_right: bool, align_bottom: bool
    ) -> None:
        self._painter, self._area = painter, area
        self._align_right, self._align_bottom = align_right, align_bottom
        self._metrics = painter.fontMetrics()
        self._available_width = int(area.width()) - 2 * (_PADDING + _SPACING)
        self._row_count = 0

    def add_label(self, text: str, color: str | None = None, *, is_warning: bool = False) -> None:
        """Paint `text`, elided to fit, after a swatch of `color`. Empty text adds no row."""
        if not text:
            return
        swatch_width = self._metrics.height() if color else 0
        text_width = self._available_width - swatch_width
        text = self._metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, text_width)
        rect = self._add_row(self._metrics.horizontalAdvance(text) + swatch_width)
        if color:
            self._painter.setBrush(QColor(color))
            self._painter.drawEllipse(QPointF(rect.left() + 5, rect.center().y()), 5, 5)
        self._painter.setPen(_WARNING_COLOR if is_warning else Qt.GlobalColor.white)
        self._draw_text(rect, text, Qt.AlignmentFlag.AlignRight)

    def try_add_formula(self, notation: str) -> bool:
        """Typeset and paint `notation`. Return False, and paint nothing, if it is too wide."""
        text = typeset_notation(notation, self._painter.font())
        if text.size().width() > self._available_width:
            return False
        rect = self._add_row(text.size().width())
        self._painter.setPen(Qt.GlobalColor.white)
        self._painter.drawStaticText(rect.topLeft(), text)
        return True

    def select_text(self, *candidates: str) -> str:
        """Return the first of `candidates` that fits the available width, or else the last."""
        for text in candidates:
            if self._metrics.horizontalAdvance(text) <= self._available_width:
                return text
        return candidates[-1]

    def add_colorbar(self, limit: float) -> None:
        """Paint the diverging colormap from `-limit` to `limit`."""
        if not limit:
            self.add_label("No difference")
            return
        min_text, max_text = format_value(-limit), "+" + format_value(limit)
        min_text_width = self._metrics.horizontalAdvance(min_text) + _PADDING
        max_text_width = self._metrics.horizontalAdvance(max_text) + _PADDING
        rect = self._add_row(min_text_width + _COLORBAR_WIDTH + max_text_width)
        bar_rect = rect.adjusted(min_text_width, 5, -max_text_width, -5)
        gradient = QLinearGradient(bar_rect.topLeft(), bar_rect.topRight())
        for index, color in enumerate(DIVERGING_COLORS):
            gradient.setColorAt(index / (len(DIVERGING_COLORS) - 1), QColor(*color))
        self._painter.fillRect(bar_rect, gradient)
        self._painter.setPen(Qt.GlobalColor.white)
        self._draw_text(rect, min_text, Qt.AlignmentFlag.AlignLeft)
        self._draw_text(rect, max_text, Qt.AlignmentFlag.AlignRight)

    def _draw_text(self, rect: QRectF, text: str, alignment: Qt.AlignmentFlag) -> None:
        self._painter.drawText(rect, alignment | Qt.AlignmentFlag.AlignVCenter, text)

    def _add_row(self, content_width: float) -> QRectF:
        """Paint the background of the next row, and return its content rectangle."""
        area, height = self._area, self._metrics.height() + 2
        width, offset = (
            content_width + 2 * _PADDING,
            _SPACING + self._row_count * (height + _SPACING),
        )
        left = area.right() - _SPACING - width if self._align_right else area.left() + _SPACING
        top = area.bottom() - offset - height if self._align_bottom else area.top() + offset
        rect = QRectF(left, top, width, height)
        self._row_count += 1
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(_BACKGROUND_COLOR)
        self._painter.drawRoundedRect(rect, 4, 4)
        return rect.adjusted(_PADDING, 0, -_PADDING, 0)
