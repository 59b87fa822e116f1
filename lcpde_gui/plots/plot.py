"""One chart in a pyqtgraph scene. It is much cheaper to create and redraw than a `PlotItem`."""

from itertools import zip_longest

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPalette, QPen
from PySide6.QtWidgets import QGraphicsItem

from lcpde.figures.chart import Chart, EventMarker, Series
from lcpde.model.notation import format_number

_MAX_LABELED_MARKER_COUNT = 4
_MAX_MARKER_COUNT = 40
_PICK_RADIUS = 24.0


class _Axis(pg.AxisItem):
    """An axis with few ticks at round steps, such that a short plot still has two ticks."""

    has_integer_ticks = True

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        is_vertical = self.orientation == "left"
        approximate_step = max(high - low, 1e-9) / min(
            max(size / (20 if is_vertical else 50), 3), 8
        )
        steps = 10 ** np.floor(np.log10(approximate_step)) * np.array([1, 2, 5, 10])
        step = float(steps[steps >= 0.8 * approximate_step][0])
        step = max(step, 1) if self.has_integer_ticks and not is_vertical else step
        ticks = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        if self.logMode:
            digit_count = 1 if step >= 0.2 else 2
            ticks = np.log10(
                [float(f"{10**tick:.{digit_count}g}") for tick in ticks.clip(-300, 300)]
            )
        return [(step, ticks.tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return [format_number(10**value) for value in values]
        return [format_number(round(value / spacing) * spacing, 6) for value in values]


class Plot:
    """The view box, axes, curves and event markers of one `Chart`."""

    def __init__(self, palette: QPalette, font: QFont, pixel_ratio: float) -> None:
        self._pixel_ratio = pixel_ratio
        self.chart = Chart("", "", ())
        self.view_box = pg.ViewBox(enableMenu=False, defaultPadding=0)
        self.view_box.disableAutoRange()
        self.view_box.setBorder(QColor(128, 128, 128, 70))
        self._text_color, self._font = palette.text().color(), font
        self._background_color = palette.base().color()
        self._background_color.setAlpha(225)
        self.left_axis, self.bottom_axis = self._create_axis("left"), self._create_axis("bottom")
        self.bottom_axis.setHeight(2 * QFontMetrics(font).height() + 1)
        self.bottom_axis.setStyle(tickTextOffset=0)
        self._title = pg.TextItem(color=self._text_color, anchor=(0.5, 0.15))
        self._title.setFont(font)
        self._title.setParentItem(self.view_box)
        self.view_box.sigResized.connect(self._update_titles)
        self._curves: list[pg.PlotDataItem] = []
        self._marker_lines: list[QGraphicsItem] = []

    def show_chart(self, chart: Chart, should_label_markers: bool) -> None:
        """Display `chart`, updating only the titles, scale and markers that changed."""
        previous_chart, self.chart = self.chart, chart
        if (chart.x_title, chart.y_title) != (previous_chart.x_title, previous_chart.y_title):
            self._update_titles()
        self.bottom_axis.has_integer_ticks = chart.has_integer_x
        self.left_axis.setOpacity(bool(chart.series))
        self.view_box.setOpacity(bool(chart.series))
        if chart.has_log_y != previous_chart.has_log_y:
            self.left_axis.setLogMode(chart.has_log_y)
        self._show_series(chart.series)
        if chart.markers != previous_chart.markers:
            self._show_markers(chart.markers[-_MAX_MARKER_COUNT:], should_label_markers)

    def fit_view(self, x_range: tuple[float, float]) -> None:
        """Set the view to `x_range` and to the y range of the data, plus space for the title."""
        values = np.concatenate(
            [[], *(self._get_y_coordinates(series) for series in self.chart.series)]
        )
        values = values[np.isfinite(values)]
        y_min, y_max = (values.min(), values.max()) if len(values) else (0, 1)
        span = max(y_max - y_min, 1e-4 * abs(y_max), 0.3 if self.chart.has_log_y else 1e-6)
        title_fraction = 16 / max(self.view_box.height() - 22, 20)
        y_min = (y_min + y_max - span) / 2
        y_range = y_min - 0.1 * span, y_min + span * (1.03 + title_fraction)
        self.view_box.setRange(xRange=x_range, yRange=y_range, padding=0)

    def get_label_width(self) -> int:
        """Return the left axis width in pixels that fits every tick label.

        pyqtgraph omits a tick label that does not fit.
        """
        ((step, ticks),) = self.left_axis.tickValues(
            *self.view_box.viewRange()[1], self.view_box.height()
        )
        labels = "−0.000", *self.left_axis.tickStrings(ticks, 1, step)
        return max(map(QFontMetrics(self._font).horizontalAdvance, labels)) + 9

    def find_nearest_point(self, scene_position: QPointF) -> tuple[Series, int] | None:
        """Return (series, index) of the nearest point within `_PICK_RADIUS` pixels, or None."""
        if not self.view_box.sceneBoundingRect().contains(scene_position):
            return None
        point = self.view_box.mapSceneToView(scene_position)
        pixel_width, pixel_height = self.view_box.viewPixelSize()
        nearest, min_distance = None, _PICK_RADIUS
        for series in self.chart.series:
            dx = (series.x - point.x()) / pixel_width
            dy = (self._get_y_coordinates(series) - point.y()) / pixel_height
            distances = np.nan_to_num(np.hypot(dx, dy), nan=np.inf)
            if len(distances) and distances.min() < min_distance:
                nearest, min_distance = (series, int(distances.argmin())), distances.min()
        return nearest

    def _create_axis(self, orientation: str) -> pg.AxisItem:
        axis_color = pg.mkColor(self._text_color)
        axis_color.setAlpha(110)
        axis = _Axis(
            orientation,
            pen=axis_color,
            textPen=self._text_color,
            linkView=self.view_box,
            maxTickLength=3,
        )
        axis.setTickFont(self._font)
        axis.setStyle(hideOverlappingLabels=False)
        axis.enableAutoSIPrefix(False)
        axis.label.setFont(self._font)
        return axis

    def _update_titles(self) -> None:
        """Position the titles; if too wide, use the last word of y's and the first word of x's."""
        available_width = self.view_box.width()
        measure_text = QFontMetrics(self._font).horizontalAdvance
        y_title, x_title = self.chart.y_title, self.chart.x_title
        self._title.setText(
            y_title if measure_text(y_title) < available_width - 6 else y_title.rpartition(" ")[2]
        )
        self._title.setPos(available_width / 2, 0)
        self.bottom_axis.setLabel(
            x_title if measure_text(x_title) < available_width + 8 else x_title.partition(" ")[0]
        )
        self.bottom_axis.resizeEvent()

    def _get_y_coordinates(self, series: Series) -> np.ndarray:
        return np.log10(series.y) if self.chart.has_log_y else series.y

    def _add_item(self, item: QGraphicsItem) -> QGraphicsItem:
        self.view_box.addItem(item, ignoreBounds=True)
        return item

    def _show_series(self, all_series: tuple[Series, ...]) -> None:
        while len(self._curves) < len(all_series):
            self._curves.append(
                self._add_item(pg.PlotDataItem(antialias=True, dynamicRangeLimit=None))
            )
        for curve, series in zip_longest(self._curves, all_series):
            curve.setVisible(series is not None)
            if series is None:
                continue
            y = self._get_y_coordinates(series)
            symbol_size = 8 if series.labels else 4
            symbol_options = {
                "symbolSize": symbol_size,
                "symbolPen": None,
                "symbolBrush": series.color,
            }
            pen = create_series_pen(series, self._pixel_ratio)
            symbol = "o" if series.show_markers else None
            curve.setData(series.x, y, pen=pen, symbol=symbol, **symbol_options)

    def _show_markers(self, markers: tuple[EventMarker, ...], should_label_markers: bool) -> None:
        while self._marker_lines:
            self.view_box.removeItem(self._marker_lines.pop())
        for index, marker in enumerate(reversed(markers)):
            pen = pg.mkPen(marker.color, style=Qt.PenStyle.DashLine)
            self._marker_lines.append(line := self._add_item(pg.InfiniteLine(marker.x, pen=pen)))
            if should_label_markers and index < _MAX_LABELED_MARKER_COUNT:
                label_position, anchors = (0.6, 0.35, 0.1, 0.85)[index], [(0, 0.5), (1, 0.5)]
                label = pg.InfLineLabel(
                    line,
                    position=label_position,
                    anchors=anchors,
                    color=self._text_color,
                    fill=self._background_color,
                )
                label.textItem.document().setDocumentMargin(1)
                line.setZValue(_MAX_LABELED_MARKER_COUNT - index)
                label.setFont(self._font)
                label.setFormat(marker.text.replace("{", "{{").replace("}", "}}"))


def create_series_pen(series: Series, pixel_ratio: float = 1) -> QPen:
    """Return the pen of `series`. Pen widths are in device pixels, so `pixel_ratio` scales them."""
    pen = pg.mkPen(series.color, width=pixel_ratio * (2 if series.is_bold else 1))
    if series.dashes:
        pen.setDashPattern([2 * length for length in series.dashes])
    return pen
