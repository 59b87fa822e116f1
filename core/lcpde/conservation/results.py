"""Converts simulation frames to charts, tables and JSON data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lcpde._utils.tables import CellValue, Column, Table
from lcpde.conservation.simulation import LEARNED, WENO5, SimulationFrame, Solution
from lcpde.figures.chart import COLORS, DASHES, Chart, EventMarker, Series

TITLES = {WENO5: "WENO5", LEARNED: "Learned"}
_SCHEME_COLORS = {WENO5: COLORS[1], LEARNED: COLORS[0]}
_GRAY = COLORS[-1]
_MAX_MARKER_COUNT = 200


def get_cell_centers(u: np.ndarray) -> np.ndarray:
    return (np.arange(u.shape[1]) + 0.5) / u.shape[1]


def build_state_charts(
    initial_frame: SimulationFrame, frame: SimulationFrame
) -> tuple[Chart, Chart]:
    """Return a chart of the solutions and a chart of their errors, both against x."""
    x = get_cell_centers(frame.solutions[LEARNED].u)
    states = (
        Series(
            "Initial data",
            _GRAY,
            get_cell_centers(initial_frame.reference),
            initial_frame.reference[0],
            DASHES[2],
        ),
        Series(
            "Reference", _GRAY, get_cell_centers(frame.reference), frame.reference[0], is_bold=True
        ),
        *(
            _build_series(name, x, frame.solutions[name].u[0], len(x) <= _MAX_MARKER_COUNT)
            for name in TITLES
        ),
    )
    errors = tuple(_build_series(name, x, frame.solutions[name].error[0]) for name in TITLES)
    return Chart("x", "u", states, has_integer_x=False), Chart(
        "x", "Error", errors, has_integer_x=False
    )


def build_history_charts(
    frames: Sequence[SimulationFrame], current_time: float
) -> tuple[Chart, Chart]:
    """Return charts of the L¹ error and of the mass drift against time."""
    times, markers = (
        np.array([frame.time for frame in frames]),
        (EventMarker(current_time, "", _GRAY),),
    )

    def build_chart(title: str, quantity: str, unit: float) -> Chart:
        values = {
            name: [getattr(frame.solutions[name], quantity) for frame in frames] for name in TITLES
        }
        lines = tuple(_build_series(name, times, np.ravel(values[name]) / unit) for name in TITLES)
        return Chart("t", title, lines, markers, has_integer_x=False)

    return build_chart("L¹ error × 10³", "l1", 1e-3), build_chart(
        "Drift of ∫u × 10¹⁶", "drift", 1e-16
    )


def build_summary_table(frame: SimulationFrame) -> Table:
    """Return a table with one row of error metrics for each scheme."""
    columns = [Column(title, ".3e") for title in ("L1 error", "Largest error", "Drift of the mass")]
    rows: list[list[CellValue]] = [
        [TITLES[name], *_compute_error_metrics(solution).values()]
        for name, solution in frame.solutions.items()
    ]
    return Table([Column("Scheme"), *columns], rows)


def build_state_table(frame: SimulationFrame) -> Table:
    """Return a table with one row for each cell: x, the reference and both solutions."""
    learned, weno5 = frame.solutions[LEARNED], frame.solutions[WENO5]
    values = get_cell_centers(learned.u), _get_coarse_reference(frame), learned.u[0], weno5.u[0]
    columns = [Column(title, ".6f") for title in ("x", "Reference", "Learned", "WENO5")]
    return Table(columns, np.column_stack(values).tolist())


def compute_error_ratio(frame: SimulationFrame) -> float | None:
    """Return the learned scheme's L¹ error divided by WENO5's, or None if that is 0."""
    learned, weno5 = (float(frame.solutions[name].l1[0]) for name in (LEARNED, WENO5))
    return learned / weno5 if weno5 else None


def describe_frame(frame: SimulationFrame) -> str:
    """Return a status line with the time, the L¹ errors and the mass drift."""
    learned, weno5 = frame.solutions[LEARNED], frame.solutions[WENO5]
    ratio = compute_error_ratio(frame)
    return (
        f"t = {frame.time:.3f}.  L¹ error: learned {learned.l1[0]:.2e}, WENO5 {weno5.l1[0]:.2e}"
        + (f", ratio {ratio:.2f}" if ratio else "")
        + f".  The learned scheme keeps ∫u to {learned.drift[0]:.0e}."
    )


def frame_to_dict(frame: SimulationFrame) -> dict[str, Any]:
    """Return the `--json` fields of `frame`."""
    schemes = {
        name: _compute_error_metrics(solution) | {"u": solution.u[0]}
        for name, solution in frame.solutions.items()
    }
    grid = {
        "x": get_cell_centers(frame.solutions[LEARNED].u),
        "reference": _get_coarse_reference(frame),
    }
    return {"steps": frame.step_count, "error_ratio": compute_error_ratio(frame)} | schemes | grid


def _get_coarse_reference(frame: SimulationFrame) -> np.ndarray:
    """Return the first problem's reference solution on the coarse grid."""
    return (frame.solutions[WENO5].u - frame.solutions[WENO5].error)[0]


def _compute_error_metrics(solution: Solution) -> dict[str, float]:
    return {
        "l1_error": float(solution.l1[0]),
        "largest_error": float(np.abs(solution.error).max()),
        "mass_drift": float(solution.drift[0]),
    }


def _build_series(name: str, x: np.ndarray, y: np.ndarray, show_markers: bool = False) -> Series:
    return Series(TITLES[name], _SCHEME_COLORS[name], x, y, show_markers=show_markers)
