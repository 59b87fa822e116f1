"""The button that shows or hides the plot of one metric."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from lcpde_gui.widgets.painting import get_small_font


class MetricToggle(QAbstractButton):
    """A checkable button that displays the latest value and a sparkline, even when unchecked."""

    def __init__(self, title: str, tooltip: str) -> None:
        super().__init__()
        self.value = ""
        self._trend = np.zeros(0)
        self._color = ""
        self.setText(title)
        self.setToolTip(f"{tooltip}. Click to plot it or hide it.")
        self.setCheckable(True)
        self.setFont(get_small_font(self))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(metrics.horizontalAdvance("Validation PSNR") + 14, 2 * metrics.height() + 2)

    def minimumSizeHint(self) -> QSize:
        return QSize(self.sizeHint().width(), 2 * self.fontMetrics().ascent())

    def show_value(self, value: str, trend: np.ndarray, color: str) -> None:
        """Display the formatted `value`, and the 1-D array `trend` as a sparkline in `color`."""
        self.value, self._trend, self._color = value, trend, color
        self.setAccessibleDescription(value)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        rect, palette, flag = QRectF(self.rect()), self.palette(), Qt.AlignmentFlag
        line_height = min(self.fontMetrics().height(), rect.height() / 2)
        title_rect = QRectF(7, rect.center().y() - line_height, rect.width() - 10, line_height)
        value_rect = title_rect.translated(0, line_height)
        with QPainter(self) as painter:
            if self.isChecked():
                painter.fillRect(rect, palette.base())
                painter.fillRect(QRectF(0, 0, 3, rect.height()), palette.highlight())
            if self.hasFocus():
                painter.setPen(palette.highlight().color())
                painter.drawRect(rect.adjusted(0, 0, -1, -1))
            painter.setPen(palette.text().color())
            flags = flag.AlignVCenter | Qt.TextFlag.TextDontClip
            painter.drawText(title_rect, flags, self.text())
            font = painter.font()
            font.setBold(True)
            painter.setFont(font)
            painter.drawText(value_rect, flags, self.value)
            value_width = max(
                painter.fontMetrics().horizontalAdvance(self.value) + 4, 0.55 * value_rect.width()
            )
            self._paint_sparkline(painter, value_rect.adjusted(value_width, 1, 0, -2))

    def _paint_sparkline(self, painter: QPainter, rect: QRectF) -> None:
        if len(self._trend) > 1 and rect.isValid():
            x = np.linspace(rect.left(), rect.right(), len(self._trend))
            normalized_values = (self._trend - self._trend.min()) / (np.ptp(self._trend) or 1)
            y = rect.bottom() - normalized_values * rect.height()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(self._color))
            painter.drawPolyline([QPointF(*point) for point in zip(x, y, strict=True)])
