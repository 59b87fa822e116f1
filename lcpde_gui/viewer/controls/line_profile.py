"""The intensity profile along the row or column under the cursor."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from lcpde.image.dtypes import drop_alpha, to_float
from lcpde.measure.masks import OBJECT
from lcpde_gui.viewer.canvas.painting import format_value
from lcpde_gui.viewer.rendering.frames import Frame
from lcpde_gui.viewer.rendering.layers import INPUT_LAYER, TARGET_LAYER, Layer
from lcpde_gui.widgets.painting import draw_placeholder


class LineProfile(QWidget):
    """Plots the channel mean of each layer, in the input's units and exposure."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.curves: dict[Layer, np.ndarray] = {}
        self._cursor_fraction = 0.0
        self.setFixedHeight(96)
        self.setAccessibleName("Line profile")

    def update_curves(
        self, frame: Frame, layers: list[Layer], pixel: tuple[int, int], orientation: Qt.Orientation
    ) -> None:
        """Plot the visible line through `pixel`, for those `layers` that have exact values."""
        (row, column), region, view_data = pixel, frame.region, frame.view_data
        if orientation == Qt.Orientation.Horizontal:
            line = region.slice_axis(0, row, row + 1)
            self._cursor_fraction = (column - region.left) / max(1, region.shape[1] - 1)
        else:
            line = region.slice_axis(1, column, column + 1)
            self._cursor_fraction = (row - region.top) / max(1, region.shape[0] - 1)
        self.curves = {}
        for layer in layers:
            if (values := frame.get_exact_values(layer.source, line)) is None:
                continue
            if layer.is_segmentation:
                self.curves[layer] = self._scale_mask(values > 0)
            elif layer == TARGET_LAYER and view_data.target_is_mask:
                self.curves[layer] = self._scale_mask(values == OBJECT)
            else:
                gain, offset = frame.exposures[layer.source]
                with np.errstate(invalid="ignore"):
                    intensity = to_float(drop_alpha(values)).mean(axis=2).ravel()
                self.curves[layer] = (intensity - offset) / gain * view_data.input.value_scale
        self.update()

    def clear_curves(self) -> None:
        """Remove all curves and display the placeholder text."""
        self.curves = {}
        self.update()

    def _scale_mask(self, mask: np.ndarray) -> np.ndarray:
        """Map a boolean `mask` to the minimum and maximum of the input's curve."""
        input_curve = self.curves.get(INPUT_LAYER, np.array([0, 1]))
        minimum, maximum = float(np.fmin.reduce(input_curve)), float(np.fmax.reduce(input_curve))
        return np.where(mask.ravel(), maximum, minimum)

    def paintEvent(self, event: QPaintEvent) -> None:
        values = np.concatenate([[], *self.curves.values()])
        values = values[np.isfinite(values)]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(self.palette().text().color())
            if not values.size:
                hint = "Hover over the image to plot a row. Hold Shift for a column."
                draw_placeholder(painter, self, hint)
                return
            minimum, maximum = float(values.min()), float(values.max())
            plot_rect = QRectF(self.rect()).adjusted(52, self.fontMetrics().height() + 2, -6, -4)
            axis_rect = QRectF(0, plot_rect.top(), plot_rect.left() - 6, plot_rect.height())
            for value, alignment in (
                (maximum, Qt.AlignmentFlag.AlignTop),
                (minimum, Qt.AlignmentFlag.AlignBottom),
            ):
                flags = alignment | Qt.AlignmentFlag.AlignRight
                painter.drawText(axis_rect, flags, format_value(value))
            x = plot_rect.left() + self._cursor_fraction * plot_rect.width()
            painter.setPen(self.palette().mid().color())
            painter.drawLine(QLineF(x, plot_rect.top(), x, plot_rect.bottom()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_curves(painter, plot_rect, minimum, (maximum - minimum) or 1.0)

    def _paint_curves(self, painter: QPainter, rect: QRectF, minimum: float, span: float) -> None:
        legend_x, baseline = rect.left(), self.fontMetrics().ascent() + 1
        for layer, curve in self.curves.items():
            indices = np.flatnonzero(np.isfinite(curve))[:: 1 + len(curve) // self.width()]
            xs = rect.left() + indices / max(1, len(curve) - 1) * rect.width()
            ys = rect.bottom() - (curve[indices] - minimum) / span * rect.height()
            painter.setPen(self._create_pen(layer))
            painter.drawPolyline(QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist()))))
            painter.drawLine(QLineF(legend_x, baseline - 4, legend_x + 16, baseline - 4))
            painter.setPen(self.palette().text().color())
            painter.drawText(QPointF(legend_x + 20, baseline), layer.title)
            legend_x += 36 + self.fontMetrics().horizontalAdvance(layer.title)

    def _create_pen(self, layer: Layer) -> QPen:
        if layer.color:
            return QPen(QColor(layer.color), 1)
        if layer == INPUT_LAYER:
            return QPen(QColor(128, 128, 128, 140), 1)
        return QPen(self.palette().text(), 1, Qt.PenStyle.DotLine)
