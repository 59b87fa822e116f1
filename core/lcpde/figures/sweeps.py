"""Charts and tables of parameter sweeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lcpde.figures.chart import COLORS, DASHES, Chart, Series
from lcpde.model.notation import format_number
from lcpde.model.task_types import RESTORE

if TYPE_CHECKING:
    from lcpde.sweeps.search import SweepPoint

_SYMBOLS = {"lambda": "λ", "l0": "L₀", "eta": "η"}


def format_point_name(point: SweepPoint) -> str:
    """Return the swept values of `point` as text, such as "L₀ = 0.1, η = 2"."""
    return ", ".join(
        f"{_SYMBOLS[name]} = {format_number(value)}" for name, value in point.values.items()
    )


def path_chart(points: Sequence[SweepPoint]) -> Chart:
    """Return the chart of validation score against nonzero term count along a λ path.

    Parameters
    ----------
    points : sequence of SweepPoint
        The points of a `LambdaPath`.

    Returns
    -------
    Chart
        A chart for `save_charts`. Its y axis is the validation PSNR in dB or the IoU, or the data
        term if there are no validation pairs.

    Examples
    --------
    >>> from lcpde.figures.sweeps import path_chart
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.sweeps import LambdaPath
    >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
    >>> points = sweep.finish()
    >>> path_chart(points).series[0].labels
    ('λ = 0.001', 'λ = 0.1')
    """
    is_validated = all(point.score is not None for point in points)
    x = np.array([point.terms for point in points], float)
    y = np.array(
        [point.score if is_validated else point.history[-1].data_term for point in points], float
    )
    labels = tuple(map(format_point_name, points))
    series = Series("λ path", COLORS[0], x, y, show_markers=True, is_bold=True, labels=labels)
    metric_label = (points[0].model.task_type if points else RESTORE).primary_metric.label
    return Chart(
        "nonzero terms", f"Validation {metric_label}" if is_validated else "Data term", (series,)
    )


def build_grid_charts(points: Sequence[SweepPoint]) -> list[Chart]:
    """Return the charts of the objective and of L for the points of a `StepGrid`."""
    return [
        Chart(
            "iteration", title, tuple(build_grid_series(points, quantity)), has_log_y=title == "L"
        )
        for quantity, title in (("objective", "Objective"), ("lipschitz", "L"))
    ]


def build_grid_series(points: Sequence[SweepPoint], quantity: str) -> list[Series]:
    """Return one series of `quantity` for each point. Color encodes L₀, and dashes encode η."""
    l0s, etas = (sorted({point.values[name] for point in points}) for name in ("l0", "eta"))
    return [
        Series(
            format_point_name(point),
            COLORS[l0s.index(point.values["l0"]) % len(COLORS)],
            np.arange(len(point.history)) + 1.0,
            np.array([progress.as_dict()[quantity] for progress in point.history], float),
            DASHES[etas.index(point.values["eta"]) % len(DASHES)],
        )
        for point in points
    ]


def sweep_table(points: Sequence[SweepPoint]) -> list[list[object]]:
    """Return the results of a sweep as table rows.

    Parameters
    ----------
    points : sequence of SweepPoint
        At least one point of a `LambdaPath` or a `StepGrid`.

    Returns
    -------
    list of list
        A header, then one row for each point: the swept values, the nonzero term count, the
        validation score (PSNR in dB, or IoU), the final objective, the iteration and backtrack
        counts, and the training time in seconds.

    Examples
    --------
    >>> from lcpde.figures.sweeps import sweep_table
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.sweeps import LambdaPath
    >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
    >>> points = sweep.finish()
    >>> header, *rows = sweep_table(points)
    >>> header[:3], len(rows)
    (['lambda', 'terms', 'validation_psnr'], 2)
    """
    score_key = points[0].model.task_type.progress_key
    result_headers = ["terms", score_key, "objective", "iterations", "backtracks", "seconds"]
    table: list[list[object]] = [[*points[0].values, *result_headers]]
    for point in points:
        quality = point.terms, point.score, point.history[-1].objective
        costs = len(point.history), point.backtracks, point.seconds
        table.append([*point.values.values(), *quality, *costs])
    return table
