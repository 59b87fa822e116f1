"""Sweeps over the solver's settings: the λ path, and a grid over L₀ and η."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde.data.pairs import Pair
from lcpde.distributed import stream_events
from lcpde.errors import SettingError
from lcpde.methods import DEFAULT_METHOD
from lcpde.model.base import Model
from lcpde.model.capabilities import get_coefficients
from lcpde.progress import Progress, ProgressEvent
from lcpde.sweeps.settings import (
    GRID_ETAS,
    GRID_ITERATION_COUNT,
    GRID_L0S,
    MAX_POINT_COUNT,
    PATH_POINT_COUNT,
    get_lambda_range,
    get_log_spaced_values,
    parse_sweep_values,
)
from lcpde.training.run import Run

SweepValues = dict[str, float]
SweepSegment = tuple[Callable[[SweepValues], Run], Sequence[SweepValues]]
"""A factory that creates a run from a point's values, and the points that the run visits."""


@dataclass(frozen=True, eq=False)
class SweepPoint:
    """The result of a sweep at one combination of setting values.

    Attributes
    ----------
    values : dict of str to float
        The values of the swept settings, by name.
    model : Model
        The model trained with `values`.
    history : sequence of Progress
        The iterations of this point only.
    seconds : float
        The training time of this point, in seconds.
    pairs : sequence of Pair
        The run's pairs, each marked as training or validation.

    Examples
    --------
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.sweeps import LambdaPath
    >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
    >>> points = sweep.finish()
    >>> points[1].values, points[1].terms < points[0].terms
    ({'lambda': 0.1}, True)
    """

    values: SweepValues
    model: Model
    history: Sequence[Progress]
    seconds: float
    pairs: Sequence[Pair]

    @property
    def terms(self) -> int:
        """The number of nonzero coefficients."""
        return int(np.count_nonzero(get_coefficients(self.model)))

    @property
    def score(self) -> float | None:
        """The validation PSNR in dB or the validation IoU; None without validation pairs."""
        return (self.model.record["validation"] or {}).get(self.model.task_type.primary_metric.name)

    @property
    def backtracks(self) -> int:
        """The total number of backtracks in `history`."""
        return sum(progress.backtracks or 0 for progress in self.history)


@dataclass(frozen=True)
class SweepProgress(ProgressEvent):
    """The number of finished points, which are in `Sweep.points`, and the total."""

    done_count: int
    total_count: int

    @property
    def message(self) -> str:
        return f"{self.done_count} of {self.total_count} points"


class Sweep:
    """Trains at each point of `plan`. One thread iterates `steps`, and any may call `stop`."""

    def __init__(
        self,
        plan: Sequence[SweepValues],
        create_run: Callable[[SweepValues], Run],
        is_warm: bool,
        scheduler: str | None,
    ) -> None:
        """If `is_warm`, one run visits every point. On a Dask `scheduler`, each run is a task."""
        if not 1 <= len(plan) <= MAX_POINT_COUNT:
            raise SettingError(
                f"the sweep has {len(plan)} points; expected 1 to {MAX_POINT_COUNT} points"
            )
        self.plan = plan
        self.points: list[SweepPoint] = []
        create_run(plan[0])  # Validates the settings before training starts.
        self._segments: list[SweepSegment] = (
            [(create_run, plan)] if is_warm else [(create_run, [values]) for values in plan]
        )
        self._scheduler = scheduler
        self._cancel = CancellationToken()

    def stop(self) -> None:
        """Request the end of `steps`, from any thread. The finished points remain in `points`.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> from lcpde.sweeps import LambdaPath
        >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
        >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
        >>> for progress in sweep.steps():
        ...     if progress.done_count == 1:
        ...         sweep.stop()
        >>> len(sweep.points)
        1
        """
        self._cancel.cancel()

    def steps(self) -> Iterator[SweepProgress]:
        """Train the points in order, and append each finished one to `points`.

        Yields
        ------
        SweepProgress
            After every iteration and every point: `done_count`, `total_count`, and the completed
            `fraction` from 0 to 1.

        Raises
        ------
        LcpdeError
            If the pairs are unusable.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> from lcpde.sweeps import LambdaPath
        >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
        >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
        >>> list(sweep.steps())[-1].message
        '2 of 2 points'
        """
        segments, self._segments = self._segments, []
        with suppress(Cancelled):
            for _, event in stream_events(_run_segment, segments, self._cancel, self._scheduler):
                if isinstance(event, SweepPoint):
                    self.points.append(event)
                done_count, total_count = len(self.points), len(self.plan)
                point_fraction = event if isinstance(event, float) else 0
                yield SweepProgress(
                    done_count, total_count, fraction=(done_count + point_fraction) / total_count
                )

    def finish(self) -> list[SweepPoint]:
        """Iterate `steps` to the end.

        Returns
        -------
        list of SweepPoint
            The finished points, in ascending order of their values.

        Raises
        ------
        LcpdeError
            If the pairs are unusable.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> from lcpde.sweeps import LambdaPath
        >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
        >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
        >>> len(sweep.finish())
        2
        """
        for _ in self.steps():
            pass
        return self.points


def _run_segment(segment: SweepSegment, cancel: CancellationToken) -> Iterator[float | SweepPoint]:
    """Yield, for each point, its completed fraction after each iteration, then its result."""
    create_run, point_values = segment
    run = create_run(point_values[0])
    for values in point_values:
        if start_index := len(run.history):
            for name, value in values.items():
                run.change(name, value)
        for progress in run.iterate_until_cancelled(cancel):
            yield float(progress.fraction)
        assert run.model
        seconds = run.history[-1].seconds - (
            run.history[start_index - 1].seconds if start_index else 0
        )
        yield SweepPoint(values, run.model, run.history[start_index:], seconds, run.pairs)


class LambdaPath(Sweep):
    """A regularization path: one model for each sparsity weight λ, in ascending order.

    Training starts when `steps` is iterated or `finish` is called.

    Parameters
    ----------
    pairs : sequence of Pair
        The pairs, as `pairs_from` returns.
    method : str, default "diffusion"
        A method with a sparsity penalty and a backtracking solver, such as ``"lcpde"``.
    settings : mapping, optional
        The values of the settings that are not swept, by name.
    lambdas : sequence of float, optional
        1 to 100 values of λ. The default is 8 log-spaced values around the λ of `settings`.
    seed : int, default 0
        The seed of every run.
    warm : bool, default True
        Whether each λ starts from the model of the previous one. If False, each is trained from
        scratch, which takes longer in total but can run in parallel on a cluster.
    scheduler : str, optional
        The address of a Dask scheduler, on which each run is one task.

    Attributes
    ----------
    points : list of SweepPoint
        The finished points.

    Raises
    ------
    LcpdeError
        If `pairs` is empty, `method` cannot be swept, or a setting or the point count is invalid.

    Examples
    --------
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.sweeps import LambdaPath
    >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
    >>> points = sweep.finish()
    >>> [point.model.settings["lambda"] for point in points]
    [0.001, 0.1]
    """

    def __init__(
        self,
        pairs: Sequence[Pair],
        method: str = DEFAULT_METHOD,
        settings: Mapping[str, Any] | None = None,
        *,
        lambdas: Sequence[float] | None = None,
        seed: int = 0,
        warm: bool = True,
        scheduler: str | None = None,
    ) -> None:
        settings = settings or {}
        if lambdas is None:
            lambdas = get_log_spaced_values(*get_lambda_range(method, settings), PATH_POINT_COUNT)
        plan = [{"lambda": value} for value in parse_sweep_values(method, "lambda", lambdas)]
        super().__init__(
            plan,
            lambda values: Run(pairs, method, {**settings, **values}, seed=seed),
            warm,
            scheduler,
        )


class StepGrid(Sweep):
    """A grid search over L₀ and η, the backtracking parameters of the paper's Algorithm 1.

    Every point runs the ``"ista"`` solver from the same initial model and on the same crops.
    Training starts when `steps` is iterated or `finish` is called.

    Parameters
    ----------
    pairs : sequence of Pair
        The pairs, as `pairs_from` returns.
    method : str, default "diffusion"
        A method with a sparsity penalty and a backtracking solver, such as ``"lcpde"``.
    settings : mapping, optional
        The values of the settings that are not swept, by name.
    l0s : sequence of float, default (0.001, 0.1, 10)
        The initial Lipschitz estimates L₀.
    etas : sequence of float, default (1.2, 2, 5)
        The factors η, above 1, by which a backtrack multiplies L. The grid has at most 100 points.
    iterations : int, default 15
        The maximum number of iterations of each point.
    seed : int, default 0
        The seed of every run.
    scheduler : str, optional
        The address of a Dask scheduler, on which each run is one task.

    Attributes
    ----------
    points : list of SweepPoint
        The finished points.

    Raises
    ------
    LcpdeError
        If `pairs` is empty, `method` cannot be swept, or a setting or the point count is invalid.

    Examples
    --------
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.sweeps import StepGrid
    >>> pairs = SAMPLES[1].pairs()[:2]
    >>> grid = StepGrid(pairs, "lcpde", {"crops": 4}, l0s=[1], etas=[2, 5], iterations=2)
    >>> [point.values for point in grid.finish()]
    [{'l0': 1.0, 'eta': 2.0}, {'l0': 1.0, 'eta': 5.0}]
    """

    def __init__(
        self,
        pairs: Sequence[Pair],
        method: str = DEFAULT_METHOD,
        settings: Mapping[str, Any] | None = None,
        *,
        l0s: Sequence[float] = GRID_L0S,
        etas: Sequence[float] = GRID_ETAS,
        iterations: int = GRID_ITERATION_COUNT,
        seed: int = 0,
        scheduler: str | None = None,
    ) -> None:
        combinations = product(
            parse_sweep_values(method, "l0", l0s), parse_sweep_values(method, "eta", etas)
        )
        plan = [{"l0": l0, "eta": eta} for l0, eta in combinations]
        common_settings = {**(settings or {}), "solver": "ista", "iterations": iterations}
        super().__init__(
            plan,
            lambda values: Run(pairs, method, common_settings | values, seed=seed),
            False,
            scheduler,
        )
