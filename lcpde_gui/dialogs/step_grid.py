"""The dialog that runs Algorithm 1 over a grid of L₀ and η, and compares convergence and cost."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QPushButton, QSpinBox, QWidget

from lcpde._utils.tables import Column, Table
from lcpde.figures.chart import Chart, Series
from lcpde.figures.sweeps import build_grid_charts, sweep_table
from lcpde.model.task_types import RESTORE
from lcpde.sweeps.settings import GRID_ETAS, GRID_ITERATION_COUNT, GRID_L0S, parse_sweep_values
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.controllers.studies import SweepController
from lcpde_gui.dialogs.figure_export import export_charts
from lcpde_gui.dialogs.study_controls import StudyControls
from lcpde_gui.plots.chart_view import ChartView
from lcpde_gui.plots.plot import create_series_pen
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.widgets.controls import create_line_edit
from lcpde_gui.widgets.layouts import create_dialog_layout, create_row
from lcpde_gui.widgets.painting import create_untinted_icon
from lcpde_gui.widgets.tables import ResultTable
from lcpde_gui.widgets.text import create_plain_label

if TYPE_CHECKING:
    from lcpde.sweeps.search import SweepPoint

_DESCRIPTION = (
    "Runs Algorithm 1 from one initial model for every L₀ and η. It never lowers L, so a large L₀ "
    "or η leaves its steps short, and small ones cost backtracks."
)
_FIRST_COLUMNS = (
    Column("L₀", "g"),
    Column("η", "g"),
    Column("Objective", ".4f"),
)
_LAST_COLUMNS = Column("Backtracks", "d"), Column("Seconds", ".1f")
_LINE_ICON_SIZE = QSize(34, 10)


class StepGridDialog(QDialog):
    """Starts a sweep over L₀ and η, and displays its curves and costs."""

    def __init__(
        self,
        messages: Messages,
        run_config: RunConfig,
        sweep: SweepController,
        file_writer: FileWriter,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._run_config = run_config
        self._sweep = sweep
        self._file_writer = file_writer
        self.setWindowTitle("L₀ and η Grid")
        self.points: list[SweepPoint] = []
        self.l0s, self.etas = (
            _create_list_editor("L₀", GRID_L0S),
            _create_list_editor("η", GRID_ETAS),
        )
        self.iterations = QSpinBox(minimum=1, maximum=1000, value=GRID_ITERATION_COUNT)
        self.iterations.setAccessibleName("Iterations for each")
        self.view = ChartView("Objective and L for each setting", "Press Run Grid to begin.")
        self.table = ResultTable("Results of the grid")
        self.table.setIconSize(_LINE_ICON_SIZE)
        self.table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.controls = StudyControls(sweep, messages, "grid", "Run Grid", self._start_sweep)
        self.export_button = QPushButton("Export…", autoDefault=False)
        self.export_button.setToolTip("Save the grid as PNG, SVG or CSV")

        fields = (
            QLabel("L₀"),
            self.l0s,
            QLabel("η"),
            self.etas,
            QLabel("Iterations"),
            self.iterations,
        )
        results_row = create_row(self.view, self.table, stretch=self.view)
        description = create_plain_label(_DESCRIPTION, wrap=True)
        button_row = create_row(self.controls, None, self.export_button)
        self.setLayout(
            create_dialog_layout(
                description,
                create_row(*fields, spacing=8),
                results_row,
                button_row,
                stretch=results_row,
            )
        )
        self.resize(980, 470)

        self.export_button.clicked.connect(self._export_charts)
        sweep.points_changed.connect(self._show_points)
        sweep.busy_changed.connect(self.view.show_busy)
        self.table.itemSelectionChanged.connect(self._update_charts)
        self.rejected.connect(sweep.stop)
        self._show_points([])

    def _start_sweep(self) -> None:
        method = self._run_config.method.name
        l0s, etas = (
            parse_sweep_values(method, name, editor.text().replace(",", " ").split())
            for name, editor in (("l0", self.l0s), ("eta", self.etas))
        )
        self._sweep.start("StepGrid", l0s=l0s, etas=etas, iterations=self.iterations.value())

    def _show_points(self, points: list[SweepPoint]) -> None:
        self.points = points
        rows = [
            [
                *point.values.values(),
                point.history[-1].objective,
                point.score,
                point.backtracks,
                point.seconds,
            ]
            for point in points
        ]
        metric = (points[0].model.task_type if points else RESTORE).primary_metric
        columns = *_FIRST_COLUMNS, Column(metric.label, metric.format_spec), *_LAST_COLUMNS
        background_color, curves = (
            self.palette().base().color(),
            build_grid_charts(points)[0].series,
        )
        icons = {
            index: _create_line_icon(series, background_color)
            for index, series in enumerate(curves)
        }
        self.table.show_table(Table(columns, rows), icons)
        margin_width = (
            self.table.verticalScrollBar().sizeHint().width() + 2 * self.table.frameWidth()
        )
        self.table.setFixedWidth(self.table.horizontalHeader().length() + margin_width)
        self.export_button.setEnabled(bool(points))
        self._update_charts()

    def _update_charts(self) -> None:
        """Redraw the charts, with the curves of the selected table rows in bold."""
        selected_rows = {index.row() for index in self.table.selectedIndexes()}
        grid = [
            [_highlight_series(chart, selected_rows)] for chart in build_grid_charts(self.points)
        ]
        self.view.show_charts(grid if self.points else [])

    def _export_charts(self) -> None:
        charts = [[chart] for chart in build_grid_charts(self.points)]
        table = sweep_table(self.points)
        export_charts(self, self._file_writer, "l0-eta-grid", charts, lambda: table)


def _highlight_series(chart: Chart, indices: set[int]) -> Chart:
    highlighted = (
        replace(series, is_bold=index in indices) for index, series in enumerate(chart.series)
    )
    return replace(chart, series=tuple(highlighted))


def _create_list_editor(symbol: str, values: tuple[float, ...]) -> QLineEdit:
    name = f"Values of {symbol}, separated by commas"
    return create_line_edit(name, ", ".join(f"{value:g}" for value in values))


def _create_line_icon(series: Series, background_color: QColor) -> QIcon:
    pixmap = QPixmap(_LINE_ICON_SIZE)
    pixmap.fill(background_color)
    with QPainter(pixmap) as painter:
        for y in (4, 5):
            painter.setPen(create_series_pen(series))
            painter.drawLine(0, y, _LINE_ICON_SIZE.width(), y)
    return create_untinted_icon(pixmap)
