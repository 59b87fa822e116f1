"""The λ path panel: validation score against term count. Clicking a point loads its model."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QListWidget, QSpinBox, QWidget

from lcpde.figures.chart import COLORS, Chart
from lcpde.figures.sweeps import format_point_name, path_chart, sweep_table
from lcpde.sweeps.settings import (
    MAX_POINT_COUNT,
    PATH_POINT_COUNT,
    can_sweep,
    get_lambda_range,
    get_log_spaced_values,
    parse_sweep_values,
)
from lcpde.training.record import RunEntry
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.controllers.studies import SweepController
from lcpde_gui.dialogs.figure_export import export_charts
from lcpde_gui.dialogs.study_controls import StudyControls
from lcpde_gui.plots.chart_view import ChartView
from lcpde_gui.state.cluster import ClusterConfig
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.widgets.controls import create_button, create_line_edit
from lcpde_gui.widgets.layouts import create_column, create_row

if TYPE_CHECKING:
    from lcpde.sweeps.search import SweepPoint


class LambdaPathPanel(QWidget):
    """Starts a λ sweep, plots its points and loads their models."""

    raise_requested = Signal()

    def __init__(
        self,
        messages: Messages,
        cluster: ClusterConfig,
        runs: RunList,
        run_config: RunConfig,
        sweep: SweepController,
        file_writer: FileWriter,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._cluster = cluster
        self._runs = runs
        self._sweep = sweep
        self._file_writer = file_writer
        self._run_config = run_config
        self.points: list[SweepPoint] = []
        self._entries: dict[SweepPoint, RunEntry] = {}

        placeholder = (
            "Sweep λ to see how few terms are needed.\nThen click a point to load its model."
        )
        self.view = ChartView("Validation score against the number of terms", placeholder)
        self.point_list = QListWidget()
        self.point_list.setAccessibleName("Points of the λ path")
        self.point_list.setFixedWidth(self.fontMetrics().horizontalAdvance("λ = 0.0000000") + 24)
        self.point_list.hide()
        self.min_editor = create_line_edit("Minimum λ")
        self.max_editor = create_line_edit("Maximum λ")
        self.count_editor = QSpinBox(
            minimum=2, maximum=MAX_POINT_COUNT, value=PATH_POINT_COUNT, suffix=" points"
        )
        self.count_editor.setAccessibleName("Number of points")
        self.controls = StudyControls(sweep, messages, "sweep", "Sweep", self._start_sweep)
        self.export_button = create_button(
            "Export…", "Save the path as PNG, SVG or CSV", self._export_path
        )
        self.export_button.setEnabled(False)
        self.from_scratch_checkbox = QCheckBox("Train each λ from scratch")
        self.from_scratch_checkbox.setToolTip(
            "Do not start from the previous model. Slower, but a cluster can train in parallel"
        )
        plot_row = create_row(self.view, self.point_list, stretch=self.view)
        range_row = create_row(
            QLabel("λ"), self.min_editor, QLabel("to"), self.max_editor, self.count_editor
        )
        button_row = create_row(self.controls, self.from_scratch_checkbox, None, self.export_button)
        self.setLayout(create_column(plot_row, range_row, button_row, stretch=plot_row))

        actions.bind("lambda_path", self._raise_and_start, sweep.can_start)
        sweep.points_changed.connect(self._show_points)
        sweep.busy_changed.connect(self.from_scratch_checkbox.setHidden)
        sweep.busy_changed.connect(self.view.show_busy)
        self.view.point_clicked.connect(self._load_point)
        self.point_list.currentRowChanged.connect(self._load_point)
        self._run_config.method_changed.connect(self._suggest_range)
        self._run_config.values_changed.connect(self._suggest_range)
        runs.current_changed.connect(self._highlight_current_point)
        cluster.changed.connect(self._apply_cluster_default)
        self._suggest_range()
        self._apply_cluster_default()

    def _apply_cluster_default(self) -> None:
        self.from_scratch_checkbox.setChecked(bool(self._cluster.scheduler))

    def _suggest_range(self) -> None:
        """Display the default λ range of the current method as placeholder text."""
        method_name = self._run_config.method.name
        bounds = (
            get_lambda_range(method_name, self._run_config.values)
            if can_sweep(method_name)
            else (None, None)
        )
        for editor, bound in zip((self.min_editor, self.max_editor), bounds, strict=True):
            editor.setPlaceholderText("" if bound is None else f"{bound:.2g}")

    def _raise_and_start(self) -> None:
        self.raise_requested.emit()
        if not self._sweep.is_busy:
            self.controls.toggle()

    def _start_sweep(self) -> None:
        bound_texts = [
            editor.text().strip() or editor.placeholderText()
            for editor in (self.min_editor, self.max_editor)
        ]
        bounds = parse_sweep_values(self._run_config.method.name, "lambda", bound_texts)
        lambdas = get_log_spaced_values(bounds[0], bounds[-1], self.count_editor.value())
        self._sweep.start(
            "LambdaPath", lambdas=lambdas, warm=not self.from_scratch_checkbox.isChecked()
        )

    def _show_points(self, points: list[SweepPoint]) -> None:
        self.points = points
        self._entries = {point: entry for point, entry in self._entries.items() if point in points}
        with QSignalBlocker(self.point_list):
            self.point_list.clear()
            self.point_list.addItems([format_point_name(point) for point in points])
        self.point_list.setVisible(bool(points))
        self.export_button.setEnabled(bool(points))
        self._highlight_current_point()

    def _build_chart(self, loaded_index: int = -1) -> Chart:
        """Return the path chart, with the point at `loaded_index` highlighted unless it is -1."""
        chart = path_chart(self.points)
        if loaded_index < 0:
            return chart
        (path_series,), selection = chart.series, slice(loaded_index, loaded_index + 1)
        highlight = replace(
            path_series,
            color=COLORS[1],
            x=path_series.x[selection],
            y=path_series.y[selection],
            labels=path_series.labels[selection],
        )
        return replace(chart, series=(path_series, highlight))

    def _highlight_current_point(self) -> None:
        entries = [self._entries.get(point) for point in self.points]
        current = self._runs.current
        loaded_index = entries.index(current) if current and current in entries else -1
        with QSignalBlocker(self.point_list):
            self.point_list.setCurrentRow(loaded_index)
        self.view.show_charts([[self._build_chart(loaded_index)]] if self.points else [])

    def _load_point(self, index: int) -> None:
        """Select the run of the point at `index`, adding it to the run list if necessary."""
        if index < 0:
            return
        point, runs = self.points[index], self._runs
        entry = self._entries.get(point)
        if entry and entry in runs.entries and entry.model is point.model:
            runs.select(entry)
            return
        entry = self._entries[point] = RunEntry.from_model(
            format_point_name(point), point.model, "trained"
        )
        entry.history, entry.pairs = list(point.history), list(point.pairs)
        entry.seed = point.model.record["seed"]
        runs.add(entry)

    def _export_path(self) -> None:
        table = sweep_table(self.points)
        export_charts(
            self, self._file_writer, "lambda-path", [[self._build_chart()]], lambda: table
        )
