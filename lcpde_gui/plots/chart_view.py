"""An interactive grid of charts."""

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from lcpde.figures.chart import Chart, ChartGrid, Series
from lcpde.model.notation import format_number
from lcpde_gui.plots.plot import Plot
from lcpde_gui.widgets.painting import draw_placeholder, get_small_font


class ChartView(pg.GraphicsLayoutWidget):
    """Displays a `ChartGrid`. The wheel zooms, a drag pans and a double click resets the view."""

    point_clicked = Signal(int)
    """Emitted with the index of the clicked point in the first series."""

    def __init__(self, accessible_name: str, placeholder: str) -> None:
        self.plots: list[list[Plot]] = []
        self._is_zoomed = False
        super().__init__()
        self.grid: ChartGrid = []
        self._idle_placeholder = self._placeholder = placeholder
        self.setAccessibleName(accessible_name)
        self.setMinimumSize(160, 90)
        self.ci.setContentsMargins(0, 4, 8, 0)
        self.ci.setSpacing(3)
        self.setBackground(self.palette().base())
        self.scene().sigMouseClicked.connect(self._on_scene_clicked)

    def sizeHint(self) -> QSize:
        return QSize(420, 170)

    def show_charts(self, grid: ChartGrid) -> None:
        """Display `grid`. The zoom is preserved unless the shape of the grid changes."""
        self.grid = grid
        if [len(row) for row in grid] != [len(row) for row in self.plots]:
            self._create_plots()
        for row, (charts, plots) in enumerate(zip(grid, self.plots, strict=True)):
            for chart, plot in zip(charts, plots, strict=True):
                plot.show_chart(chart, should_label_markers=row == 0)
        self._fit_axes()

    def show_busy(self, is_busy: bool) -> None:
        """Select the placeholder text, which is displayed only while the grid is empty."""
        self._placeholder = "Training the first model…" if is_busy else self._idle_placeholder
        self.viewport().update()

    def reset_view(self) -> None:
        """Discard the user's zoom and fit the axes to the data."""
        self._is_zoomed = False
        self._fit_axes()

    def _create_plots(self) -> None:
        self.ci.clear()
        self._is_zoomed = False
        style = self.palette(), get_small_font(self), self.devicePixelRatioF()
        self.plots = [[Plot(*style) for _ in charts] for charts in self.grid]
        for row, plots in enumerate(self.plots):
            for column, plot in enumerate(plots):
                self.ci.addItem(plot.left_axis, row, 2 * column)
                self.ci.addItem(plot.view_box, row, 2 * column + 1)
                self.ci.layout.setColumnSpacing(2 * column, 0)
                self.ci.layout.setRowSpacing(row, 5)
                plot.view_box.sigRangeChangedManually.connect(self._on_manual_zoom)
                if row:
                    plot.view_box.setXLink(self.plots[0][column].view_box)
                if row == len(self.plots) - 1:
                    self.ci.layout.setRowSpacing(row, 0)
                    self.ci.addItem(plot.bottom_axis, row + 1, 2 * column + 1)
        # Restore the geometry: adding the first axis shrank the layout to the size of that axis.
        self.ci.setGeometry(self.range)
        self.ci.layout.activate()
        self.viewport().update()

    def _on_manual_zoom(self) -> None:
        self._is_zoomed = True

    def _fit_axes(self) -> None:
        """Fit each column of plots to its data and align its left axes, unless the user zoomed."""
        if self._is_zoomed:
            return
        for plots in zip(*self.plots, strict=True):
            x = np.concatenate([[], *(series.x for plot in plots for series in plot.chart.series)])
            x_min, x_max = (x.min(), x.max()) if len(x) else (0, 1)
            margin = max(0.03 * (x_max - x_min), 0.6 if plots[0].chart.has_integer_x else 1e-6)
            for plot in plots:
                plot.fit_view((x_min - margin, x_max + margin))
            width = max(plot.get_label_width() for plot in plots)
            for plot in plots:
                if plot.left_axis.fixedWidth != width:
                    plot.left_axis.setWidth(width)

    def _find_point(self, position: QPoint) -> tuple[Chart, Series, int] | None:
        """Return (chart, series, point index) near the viewport `position`, or None."""
        for plots in self.plots:
            for plot in plots:
                if match := plot.find_nearest_point(self.mapToScene(position)):
                    return plot.chart, *match
        return None

    def _on_scene_clicked(self, event: QMouseEvent) -> None:
        if match := self._find_point(self.mapFromScene(event.scenePos())):  # type: ignore[attr-defined]
            chart, series, index = match
            if series is chart.series[0]:
                self.point_clicked.emit(index)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            match = self._find_point(event.pos())
            QToolTip.showText(
                event.globalPos(), _format_point_tooltip(*match) if match else "", self
            )
            return True
        return super().viewportEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_view()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Home:
            self.reset_view()
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.plots:
            self.ci.layout.activate()
            self._fit_axes()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "grid"):
            self.setBackground(self.palette().base())
            self.plots = []
            self.show_charts(self.grid)
        super().changeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.plots:
            with QPainter(self.viewport()) as painter:
                draw_placeholder(painter, self.viewport(), self._placeholder)


def _format_point_tooltip(chart: Chart, series: Series, index: int) -> str:
    name = html.escape(series.labels[index] if series.labels else series.name)
    x_format = ".0f" if chart.has_integer_x else ".4g"
    return (
        f"<b>{name}</b><br><nobr>{chart.y_title} {format_number(series.y[index], 5)}</nobr>"
        f"<br><nobr>{chart.x_title} {series.x[index]:{x_format}}</nobr>"
    )
