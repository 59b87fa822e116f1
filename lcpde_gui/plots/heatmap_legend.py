"""The color bar of the heatmap."""

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lcpde.figures.heatmap import ColorScale
from lcpde.model.notation import format_number
from lcpde_gui.widgets.painting import get_small_font, has_dark_palette, to_qimage

_SWATCH_COUNT = 13


class HeatmapLegend(QWidget):
    """Displays a `ColorScale` as a horizontal color bar with its limits."""

    def __init__(self) -> None:
        super().__init__()
        self._scale = ColorScale(1.0, True)
        self.setFont(get_small_font(self))
        self.setAccessibleName("Colour scale")
        self.setToolTip(
            "Blank cells are exactly zero. Colour follows the square root of the magnitude."
        )

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("−0.000   0   +0.000") + 10, 22)

    def show_scale(self, scale: ColorScale) -> None:
        self._scale = scale
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        values = self._scale.get_legend_values(_SWATCH_COUNT)[::-1]
        limit = format_number(self._scale.limit, 2)
        bar_rect = QRect(1, 2, self.width() - 2, self.height() - self.fontMetrics().height() - 2)
        labels = [f"−{limit}", "0", f"+{limit}"] if self._scale.is_signed else ["0", "", limit]
        flag = Qt.AlignmentFlag
        alignments = flag.AlignLeft, flag.AlignHCenter, flag.AlignRight
        with QPainter(self) as painter:
            colors = self._scale.map_to_rgb(values[np.newaxis], has_dark_palette(self))
            painter.drawImage(bar_rect, to_qimage(colors))
            for label, alignment in zip(labels, alignments, strict=True):
                painter.drawText(self.rect(), alignment | flag.AlignBottom, label)
            painter.setPen(self.palette().mid().color())
            painter.drawRect(bar_rect.adjusted(-1, -1, 0, 0))
