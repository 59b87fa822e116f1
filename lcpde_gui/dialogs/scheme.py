"""Animates the learned scheme beside WENO5, and plots their errors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QGridLayout,
    QLabel,
    QPushButton,
    QSlider,
    QWidget,
)

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.text import to_sentence_case
from lcpde.conservation import SETTINGS
from lcpde.conservation.fluxes import FLUXES
from lcpde.conservation.initial_conditions import RANDOM
from lcpde.errors import LcpdeError
from lcpde.figures.chart import Series
from lcpde.settings import Setting
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.dialogs.figure_export import export_charts
from lcpde_gui.plots.chart_view import ChartView
from lcpde_gui.state.messages import Messages
from lcpde_gui.widgets.layouts import create_dialog_layout, create_row
from lcpde_gui.widgets.text import WarningLabel, create_plain_label, escape_tooltip
from lcpde_gui.workers import WorkerPool

if TYPE_CHECKING:
    from lcpde.conservation.simulation import SimulationFrame

_SPIN_BOX_STEP_BY_SETTING = {"cells": 20, "time": 0.1}


class SchemeForm(QWidget):
    """A row of editors for the simulation's `SETTINGS`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        self.editors: dict[str, QComboBox | QDoubleSpinBox] = {}
        for column_index, setting in enumerate(SETTINGS):
            editor = (
                self._create_combo_box(setting)
                if setting.choices
                else self._create_spin_box(setting)
            )
            editor.setAccessibleName(setting.label)
            editor.setToolTip(escape_tooltip(setting.help))
            grid.addWidget(QLabel(setting.label), 0, column_index)
            grid.addWidget(editor, 1, column_index)
            self.editors[setting.name] = editor
        self.changed.connect(self._update_seed_editor)
        self._update_seed_editor()

    @property
    def values(self) -> dict[str, Any]:
        """The current value of each setting, by name."""
        return {
            name: editor.currentData() if isinstance(editor, QComboBox) else editor.value()
            for name, editor in self.editors.items()
        }

    def _update_seed_editor(self) -> None:
        self.editors["seed"].setEnabled(self.values["initial"] == RANDOM)

    def _create_combo_box(self, setting: Setting) -> QComboBox:
        combo_box = QComboBox()
        for name in setting.choices:
            title = f"{name.title()}: {FLUXES[name].formula}" if name in FLUXES else ""
            combo_box.addItem(title or name.replace("-", " ").capitalize(), name)
        combo_box.setCurrentIndex(combo_box.findData(setting.default))
        combo_box.currentIndexChanged.connect(self.changed)
        return combo_box

    def _create_spin_box(self, setting: Setting) -> QDoubleSpinBox:
        assert setting.limits and isinstance(setting.default, int | float)
        spin_box = QDoubleSpinBox(decimals=0 if setting.type is int else 3)
        spin_box.setKeyboardTracking(False)
        spin_box.setRange(*setting.limits)
        spin_box.setSingleStep(_SPIN_BOX_STEP_BY_SETTING.get(setting.name, 1))
        spin_box.setValue(setting.default)
        spin_box.valueChanged.connect(self.changed)
        return spin_box


_DESCRIPTION = (
    "Solves ∂u/∂t + ∂f(u)/∂x = 0 with a scheme whose fluxes a learned policy weights, and with "
    "WENO5 on the same grid. Errors are against WENO5 on a finer grid."
)
_FRAME_INTERVAL_MS = 40


class SchemeWindow(QDialog):
    """Runs the simulation on a worker and plays its frames."""

    def __init__(
        self, jobs: WorkerPool, messages: Messages, file_writer: FileWriter, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._file_writer = file_writer
        self.setWindowTitle("Learned Scheme")
        self._worker = jobs.get_worker("scheme")
        self.frames: list[SimulationFrame] = []
        self.form, self.warning = SchemeForm(), WarningLabel()
        self.state_view = ChartView("The solution and its error along x", "")
        self.history_view = ChartView("The error and the drift of the mass against time", "")
        self.legend, self.status = QLabel(), create_plain_label(wrap=True)
        self.play_button = QPushButton("&Play", autoDefault=False)
        self.export_button = QPushButton("&Export…", autoDefault=False)
        self.export_button.setToolTip("Save the displayed charts as PNG, SVG or CSV")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Time")
        self._playback_timer = QTimer(self, interval=_FRAME_INTERVAL_MS)
        self._create_layout()

        self.form.changed.connect(self._start_simulation)
        self.play_button.clicked.connect(self._toggle_playback)
        self.export_button.clicked.connect(self._export_charts)
        self.slider.valueChanged.connect(self._draw_frame)
        self.slider.actionTriggered.connect(self._pause_playback)
        self._playback_timer.timeout.connect(self._advance_frame)

    @property
    def is_solved(self) -> bool:
        """Whether `frames` reaches the end time of the simulation."""
        return bool(self.frames) and self.frames[-1].fraction == 1

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self.is_solved:
            self._start_simulation()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self._worker.cancel()
        self._pause_playback()

    def _create_layout(self) -> None:
        charts = create_row(self.state_view, self.history_view)
        charts.setStretch(0, 5)
        charts.setStretch(1, 3)
        playback_row = create_row(
            self.play_button, self.slider, self.export_button, stretch=self.slider, spacing=8
        )
        header_widgets = (
            create_plain_label(_DESCRIPTION, wrap=True),
            self.form,
            self.warning,
            self.legend,
        )
        self.setLayout(
            create_dialog_layout(*header_widgets, charts, playback_row, self.status, stretch=charts)
        )
        self.resize(920, 620)

    def _start_simulation(self) -> None:
        values = self.form.values

        def run_simulation(cancel: CancellationToken) -> Iterator[SimulationFrame]:
            from lcpde.conservation.simulation import simulate

            yield from simulate(values, cancel=cancel)

        self.frames = []
        self.slider.setRange(0, 0)
        self.warning.show_message("")
        self.status.setText("Solving…")
        self._set_controls_enabled(False)
        self._worker.submit(
            run_simulation, on_progress=self._append_frames, on_error=self._show_error
        )

    def _append_frames(self, frames: list[SimulationFrame]) -> None:
        is_first_report = not self.frames
        self.frames += frames
        self.slider.setMaximum(len(self.frames) - 1)
        if is_first_report:
            self._set_controls_enabled(True)
            self._toggle_playback()
        self._draw_frame()

    def _show_error(self, error: Exception) -> None:
        self.status.clear()
        self.legend.clear()
        for view in self.state_view, self.history_view:
            view.show_charts([])
        if isinstance(error, LcpdeError):
            self.warning.show_message(f"{to_sentence_case(str(error))}.")
        else:
            self._messages.report_error(error)

    def _set_controls_enabled(self, is_enabled: bool) -> None:
        self._pause_playback()
        for control in self.play_button, self.slider, self.export_button:
            control.setEnabled(is_enabled)

    def _toggle_playback(self) -> None:
        if self._playback_timer.isActive():
            self._pause_playback()
            return
        if self.slider.value() == self.slider.maximum() and self.is_solved:
            self.slider.setValue(0)
        self.play_button.setText("&Pause")
        self._playback_timer.start()

    def _pause_playback(self) -> None:
        self.play_button.setText("&Play")
        self._playback_timer.stop()

    def _advance_frame(self) -> None:
        self.slider.setValue(self.slider.value() + 1)
        if self.slider.value() == self.slider.maximum() and self.is_solved:
            self._pause_playback()

    def _draw_frame(self) -> None:
        if not self.frames:
            return
        from lcpde.conservation import results

        frame = self.frames[self.slider.value()]
        solution, errors = results.build_state_charts(self.frames[0], frame)
        self.state_view.show_charts([[solution], [errors]])
        self.history_view.show_charts(
            [[chart] for chart in results.build_history_charts(self.frames, frame.time)]
        )
        self.legend.setText(
            ("&nbsp;" * 5).join(map(_format_legend_entry, reversed(solution.series)))
        )
        progress_text = "" if self.is_solved else f"  Solving: {self.frames[-1].fraction:.0%}"
        self.status.setText(results.describe_frame(frame) + progress_text)

    def _export_charts(self) -> None:
        from lcpde.conservation.results import build_state_table

        self._pause_playback()
        table = build_state_table(self.frames[self.slider.value()])
        columns = zip(self.state_view.grid, self.history_view.grid, strict=True)
        charts = [[*left, *right] for left, right in columns]
        export_charts(
            self, self._file_writer, "scheme", charts, lambda: [table.headers, *table.rows]
        )


def _format_legend_entry(series: Series) -> str:
    symbol = "···" if series.dashes else "●" if series.show_markers else "—"
    return f"<b style='color: {series.color}'>{symbol}</b> {series.name}"
