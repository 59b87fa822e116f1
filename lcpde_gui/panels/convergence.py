"""The convergence panel: live plots of the training history of each run."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent

from lcpde._utils.text import format_count
from lcpde.figures.convergence import (
    QUANTITIES,
    Trace,
    build_convergence_charts,
    build_history_table,
    get_quantity_title,
)
from lcpde.model.notation import format_number
from lcpde.model.task_types import RESTORE, TASK_TYPES, TaskType
from lcpde.training.record import RunEntry
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.energy_preview import EnergyPreview
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.dialogs.figure_export import export_charts
from lcpde_gui.plots.chart_view import ChartView
from lcpde_gui.plots.metric_toggle import MetricToggle
from lcpde_gui.state.runs import RunList
from lcpde_gui.widgets.controls import create_action_button, create_menu_button
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.painting import create_swatch_icon
from lcpde_gui.widgets.text import create_status_label, escape_menu_text, escape_tooltip
from lcpde_gui.widgets.throttled_panel import ThrottledPanel

_TOOLTIPS = {
    "objective": "What the solver minimises: the data term plus the penalty",
    "data_term": "The error on the training crops. As a logarithm, it can be negative",
    "penalty": "λ times the magnitude of the coefficients",
    **{
        task_type.progress_key: f"{task_type.primary_metric.heading} on validation crops"
        for task_type in TASK_TYPES.values()
    },
    "lipschitz": "The inverse step size. It starts at L₀, and a backtrack multiplies it by η",
    "backtracks": "Steps rejected before one decreased the objective sufficiently",
}
_DEFAULT_QUANTITIES = "objective", *(task_type.progress_key for task_type in TASK_TYPES.values())
_TREND_POINT_COUNT = 24


class ConvergencePanel(ThrottledPanel):
    """Plots the histories of the visible runs."""

    def __init__(
        self,
        runs: RunList,
        energy_preview: EnergyPreview,
        file_writer: FileWriter,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._file_writer = file_writer
        self._runs = runs
        self._traces: dict[RunEntry, Trace] = {}
        self._energy_preview = energy_preview

        self.view = ChartView("Convergence plots", "Train a model to watch it converge.")
        self.metric_toggles = {
            name: MetricToggle(title, _TOOLTIPS[name]) for name, title in QUANTITIES.items()
        }
        for name, toggle in self.metric_toggles.items():
            toggle.setChecked(name in _DEFAULT_QUANTITIES)
            toggle.toggled.connect(self.invalidate_now)
        self.status = create_status_label("Progress")
        runs_button = create_menu_button("Runs", "Show or hide runs on the plot")
        self.legend = runs_button.menu()
        self.legend.aboutToShow.connect(self._populate_legend)
        self.legend.triggered.connect(self._toggle_run)
        actions.bind("export_plots", self._export_plots, self._has_curves)
        export_button = create_action_button("Export…", actions["export_plots"])
        plot_column = create_column(
            self.view,
            create_row(self.status, runs_button, export_button, stretch=self.status),
            stretch=self.view,
        )
        toggle_column = create_column(*self.metric_toggles.values(), spacing=1)
        self.setLayout(create_row(toggle_column, plot_column, stretch=plot_column, spacing=6))
        self._show_validation_toggle(RESTORE)

        self._runs.updated.connect(lambda entry: self.invalidate_for(entry.status == "running"))
        for signal in (
            self._runs.entries_changed,
            self._runs.current_changed,
            self._energy_preview.changed,
        ):
            signal.connect(self.invalidate_now)
        self._energy_preview.changed.connect(actions.refresh)

    def redraw(self) -> None:
        traces, current_entry = self._get_visible_traces(), self._runs.current
        self._show_validation_toggle(current_entry.task_type if current_entry else RESTORE)
        self.view.show_charts(build_convergence_charts(traces, self._get_checked_quantities()))
        current_trace = self._get_trace(current_entry) if current_entry else None
        self._show_latest_values(current_trace)
        status_text = ""
        if current_entry and current_trace and current_trace.history:
            last_progress = current_trace.history[-1]
            status_text = (
                f"{current_trace.name} · {format_count(last_progress.iteration, 'iteration')}"
            )
            # RunControls displays the stop reason of a training run, but not of a preview.
            status_text += (
                f" · {last_progress.stop_reason}"
                if last_progress.stop_reason and not current_entry.history
                else ""
            )
        self.status.setText(
            self.status.fontMetrics().elidedText(
                status_text, Qt.TextElideMode.ElideRight, self.status.width()
            )
        )
        self.status.setToolTip(escape_tooltip(status_text))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def _show_validation_toggle(self, current_task_type: TaskType) -> None:
        for task_type in TASK_TYPES.values():
            self.metric_toggles[task_type.progress_key].setVisible(task_type is current_task_type)

    def _get_checked_quantities(self) -> list[str]:
        return [
            name
            for name, toggle in self.metric_toggles.items()
            if toggle.isChecked() and not toggle.isHidden()
        ]

    def _get_trace(self, entry: RunEntry) -> Trace:
        """Return the trace of `entry`, cached so that a long history is processed only once."""
        if not entry.history:
            history = self._energy_preview.history if entry is self._runs.current else ()
            return Trace(entry.name, entry.color, entry.method, history)
        trace = self._traces.get(entry)
        if trace is None or trace.history[0] is not entry.history[0]:
            trace = self._traces[entry] = Trace("", "", entry.method, entry.history)
        trace.name, trace.color = entry.name, entry.color
        trace.history, trace.changes = entry.history, entry.changes
        return trace

    def _get_visible_traces(self) -> list[Trace]:
        """Return the nonempty traces of the visible runs, the current run last (drawn on top)."""
        entries = sorted(self._runs.entries, key=lambda entry: entry is self._runs.current)
        self._traces = {entry: self._traces[entry] for entry in entries if entry in self._traces}
        traces = [self._get_trace(entry) for entry in entries if entry.is_visible]
        return [trace for trace in traces if trace.history]

    def _has_curves(self) -> bool:
        return any(entry.is_visible and entry.history for entry in self._runs.entries) or bool(
            self._energy_preview.history
        )

    def _show_latest_values(self, trace: Trace | None) -> None:
        phase = trace.history[-1].phase if trace and trace.history else ""
        trace = trace or Trace("", "", "", ())
        for name, toggle in self.metric_toggles.items():
            latest_value = trace.get_latest_value(name, phase)
            toggle.setText(get_quantity_title(name, phase))
            value = "–" if latest_value is None else format_number(latest_value, 4)
            toggle.show_value(
                value, trace.get_curve(name, phase, _TREND_POINT_COUNT)[1], trace.color
            )

    def _populate_legend(self) -> None:
        self.legend.clear()
        for entry in self._runs.entries:
            if entry.history:
                icon = create_swatch_icon(entry.color, is_filled=entry.is_visible)
                action = self.legend.addAction(icon, escape_menu_text(entry.name))
                action.setCheckable(True)
                action.setChecked(entry.is_visible)
                action.setData(entry)
        if self.legend.isEmpty():
            self.legend.addAction("No runs yet").setEnabled(False)

    def _toggle_run(self, action: QAction) -> None:
        self._runs.set_visible(action.data(), action.isChecked())

    def _export_plots(self) -> None:
        """Export the plots from copies of the traces, which training continues to extend."""
        traces = [
            Trace(trace.name, trace.color, trace.method, trace.history, trace.changes)
            for trace in self._get_visible_traces()
        ]
        quantities = self._get_checked_quantities() or list(QUANTITIES)
        charts = build_convergence_charts(
            traces, quantities, max_points=512
        ) or build_convergence_charts(traces)
        export_charts(
            self, self._file_writer, "convergence", charts, lambda: build_history_table(traces)
        )
