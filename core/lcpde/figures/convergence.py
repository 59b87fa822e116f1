"""Convergence charts of training runs: a row for each quantity, and a column for each phase.

Each phase has separate axes, because thousands of noisy mini-batch steps would otherwise hide the
few dozen subsequent iterations, whose objective is evaluated on different crops.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lcpde.figures.chart import Chart, EventMarker, Series
from lcpde.methods import METHODS
from lcpde.model.notation import format_number
from lcpde.model.task_types import TASK_TYPES
from lcpde.progress import Change, Progress

QUANTITIES = {
    "objective": "Objective",
    "data_term": "Data term",
    "penalty": "Penalty",
    **{
        task_type.progress_key: f"Validation {task_type.primary_metric.label}"
        for task_type in TASK_TYPES.values()
    },
    "lipschitz": "L",
    "backtracks": "Backtracks",
}
_MAX_PHASE_COUNT = 3
_MAX_MARKED_POINT_COUNT = 12


@dataclass(eq=False)
class Trace:
    """The curves of one run. `history` and `changes` may grow; `history` is read incrementally."""

    name: str
    color: str
    method: str
    history: Sequence[Progress]
    changes: Sequence[Change] = ()
    _phases: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    _read_count: int = field(default=0, init=False)

    @property
    def phases(self) -> dict[str, np.ndarray]:
        """For each phase, an array with one row per iteration: its number, then `QUANTITIES`."""
        new_rows, columns = defaultdict(list), ("iteration", *QUANTITIES)
        for progress in self.history[self._read_count :]:
            new_rows[progress.phase].append([*map(progress.as_dict().get, columns)])
            self._read_count += 1
        for phase, rows in new_rows.items():
            cached_rows = self._phases.get(phase, np.empty((0, 1 + len(QUANTITIES))))
            self._phases[phase] = np.concatenate([cached_rows, np.array(rows, float)])
        return self._phases

    def get_curve(
        self, quantity: str, phase: str, max_points: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the iterations within `phase` and the finite values, binned to `max_points`."""
        iterations, values = self._get_finite_points(quantity, phase)
        return _compute_bin_means(iterations, max_points), _compute_bin_means(values, max_points)

    def get_latest_value(self, quantity: str, phase: str) -> float | None:
        """Return the last finite value of `quantity` in `phase`, or None if there is none."""
        _, values = self._get_finite_points(quantity, phase)
        return float(values[-1]) if len(values) else None

    def _get_finite_points(self, quantity: str, phase: str) -> tuple[np.ndarray, np.ndarray]:
        if (table := self.phases.get(phase)) is None:
            return np.zeros(0), np.zeros(0)
        values = table[:, 1 + list(QUANTITIES).index(quantity)]
        finite_indices = np.flatnonzero(np.isfinite(values))
        return finite_indices + 1.0, values[finite_indices]

    def get_markers(self, phase: str) -> list[EventMarker]:
        """Return a marker for each change that took effect in `phase`.

        If a setting changed at consecutive iterations, as in a slider drag, only the last change is
        marked.
        """
        if (table := self.phases.get(phase)) is None:
            return []
        labels = {setting.name: setting.label for setting in METHODS[self.method].settings}
        texts: dict[int, list[str]] = defaultdict(list)
        changes = list(self.changes)
        change_keys = {(change.name, change.iteration) for change in changes}
        for change in changes:
            row_index = int(np.searchsorted(table[:, 0], change.iteration + 1))
            is_in_phase = row_index < len(table) and table[row_index, 0] == change.iteration + 1
            if is_in_phase and (change.name, change.iteration + 1) not in change_keys:
                value = (
                    format_number(change.value) if isinstance(change.value, float) else change.value
                )
                texts[row_index].append(f"{labels.get(change.name, change.name)} = {value}")
        return [
            EventMarker(row_index + 0.5, ", ".join(text), self.color)
            for row_index, text in texts.items()
        ]


def _compute_bin_means(values: np.ndarray, max_points: int) -> np.ndarray:
    """Average `values` in bins. Widths are powers of 2, so points stay fixed as a curve grows."""
    if len(values) <= max_points:
        return values
    bin_width = 2 ** int(np.ceil(np.log2(len(values) / max_points)))
    binned_length = len(values) // bin_width * bin_width
    return values[:binned_length].reshape(-1, bin_width).mean(axis=1)


def get_quantity_title(quantity: str, phase: str) -> str:
    """Return the y-axis title of `quantity` in `phase`."""
    return "Energy" if quantity == "objective" and "energy" in phase else QUANTITIES[quantity]


def build_convergence_charts(
    traces: Sequence[Trace], quantities: Sequence[str] = tuple(QUANTITIES), max_points: int = 128
) -> list[list[Chart]]:
    """Return a row of charts for each quantity that a trace has. The last trace is highlighted."""
    phases = _select_phases(traces)
    rows = [
        [_build_chart(traces, name, phase, max_points) for phase in phases] for name in quantities
    ]
    return [row for row in rows if any(chart.series for chart in row)]


def _select_phases(traces: Sequence[Trace]) -> list[str]:
    """Return the last phases of the longest phase sequence that includes the last trace's."""
    phase_sequences = [list(trace.phases) for trace in reversed(traces) if trace.phases]
    if not phase_sequences:
        return []
    supersets = [
        sequence for sequence in phase_sequences if set(sequence) >= set(phase_sequences[0])
    ]
    return max(supersets, key=len)[-_MAX_PHASE_COUNT:]


def _build_chart(traces: Sequence[Trace], quantity: str, phase: str, max_points: int) -> Chart:
    series = []
    for trace in traces:
        x, y = trace.get_curve(quantity, phase, max_points)
        if len(x):
            show_markers, is_bold = len(x) <= _MAX_MARKED_POINT_COUNT, trace is traces[-1]
            series.append(
                Series(trace.name, trace.color, x, y, show_markers=show_markers, is_bold=is_bold)
            )
    markers = tuple(traces[-1].get_markers(phase)) if series else ()
    is_log_y = quantity == "lipschitz" and all((line.y > 0).all() for line in series)
    return Chart(
        f"{phase} iteration", get_quantity_title(quantity, phase), tuple(series), markers, is_log_y
    )


def build_history_table(traces: Sequence[Trace]) -> list[list[object]]:
    """Return a header and a row per iteration of each trace, with the changes made before it."""
    fields = ["iteration", "phase", "seconds", *QUANTITIES, "nonzero"]
    table: list[list[object]] = [["run", *fields, "changes"]]
    for trace in traces:
        changes_by_iteration = defaultdict(list)
        for change in trace.changes:
            changes_by_iteration[change.iteration + 1].append(f"{change.name}={change.value}")
        table += [
            [
                trace.name,
                *map(progress.as_dict().get, fields),
                " ".join(changes_by_iteration[progress.iteration]),
            ]
            for progress in trace.history
        ]
    return table
