"""Trains several methods on the same pairs, and scores them on the same test pairs."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde._utils.log import log_failure
from lcpde._utils.tables import CellValue, Column, Table
from lcpde.data.checks.inspection import (
    align_pair,
    count_target_types,
    diagnose_pair,
    map_readable,
    prepare_pairs,
)
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic, DiagnosticCollector
from lcpde.distributed import stream_events
from lcpde.errors import LcpdeError, SettingError
from lcpde.evaluation import Evaluation, score_pairs
from lcpde.methods import COMPARED_METHODS, find_method, get_compile_target
from lcpde.model.capabilities import SparseTerms
from lcpde.model.task_types import RESTORE, TaskType, infer_task_type
from lcpde.progress import ProgressEvent
from lcpde.settings import parse_assignment
from lcpde.training.precompilation import compile_in_subprocess, compile_kernels, is_compiled
from lcpde.training.run import Run
from lcpde.training.task_selection import select_task_type

logger = logging.getLogger(__name__)

_COST_COLUMNS = (
    Column("Training (s)", ".1f"),
    Column("Applying (s/megapixel)", ".3f"),
    Column("Terms", "d"),
)
_TRAINING_FRACTION = 0.9
"""The fraction of a method's progress that training accounts for; scoring is the rest."""


def get_display_name(label: str) -> str:
    """Return `Method.title` for a `label` such as "rof", with any settings in brackets."""
    name, *assignments = label.split(":")
    title = find_method(name).title
    return f"{title} [{', '.join(assignments)}]" if assignments else title


@dataclass(frozen=True)
class ComparisonRow:
    """The result of one method in a `Comparison`. If it failed, its scores and costs are None.

    Attributes
    ----------
    method : str
        The method as passed in `methods`, including any settings.
    run : Run
        The training run, with its `model` and `history`.
    evaluation : Evaluation or None
        The scores on the test pairs, or None if the method failed.
    error : str or None
        The error message, if the method failed.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> pairs = SAMPLES[1].pairs()
    >>> [row] = lcpde.compare(pairs[:2], pairs[2:3], ["rof:lambda=0.1:iterations=5"]).rows
    >>> row.psnr == row.get_score("psnr") == row.evaluation.result.psnr
    True
    """

    method: str
    run: Run
    evaluation: Evaluation | None = None
    error: str | None = None

    def get_score(self, metric: str) -> float | None:
        """Return the mean score of `metric`, such as "psnr" or "iou", or None if there is none."""
        return self.evaluation.result.as_dict().get(metric) if self.evaluation else None

    @property
    def psnr(self) -> float | None:
        """The mean PSNR in dB, or None for segmentation."""
        return self.get_score("psnr")

    @property
    def ssim(self) -> float | None:
        """The mean SSIM, or None for segmentation."""
        return self.get_score("ssim")

    @property
    def training_seconds(self) -> float | None:
        """The training time in seconds, without compilation."""
        return self.run.history[-1].seconds if self.evaluation else None

    @property
    def seconds_per_megapixel(self) -> float | None:
        """The inference time in seconds per megapixel."""
        return self.evaluation.seconds_per_megapixel if self.evaluation else None

    @property
    def terms(self) -> int | None:
        """The number of nonzero learned coefficients, or None if the model has no sparse terms."""
        if not (self.evaluation and isinstance(self.run.model, SparseTerms)):
            return None
        return int(np.count_nonzero(self.run.model.coefficients))

    def get_column_values(self, task_type: TaskType) -> dict[str, CellValue]:
        """Return the method, the metrics of `task_type` and the costs, keyed as in `--json`."""
        scores = {metric.name: self.get_score(metric.name) for metric in task_type.metrics}
        costs = {
            "training_seconds": self.training_seconds,
            "seconds_per_megapixel": self.seconds_per_megapixel,
            "terms": self.terms,
        }
        return {"method": self.method, **scores, **costs}


@dataclass(frozen=True)
class ComparisonProgress(ProgressEvent):
    """The stage that `method` has reached, with its `row` once that stage is "done"."""

    method: str
    stage: Literal["compiling", "training", "scoring", "done"]
    row: ComparisonRow | None = None

    @property
    def message(self) -> str:
        return f"{get_display_name(self.method)}: {self.stage}"


class Comparison:
    """Trains several methods and scores them. `lcpde.compare` returns a finished one.

    The constructor only validates its arguments. One thread iterates `steps`; any thread may call
    `stop` and read `rows`.

    Parameters
    ----------
    train_pairs : sequence of Pair
        The training pairs, as `pairs_from` returns.
    test_pairs : sequence of Pair, optional
        The pairs to score. The default is the validation pairs.
    methods : sequence of str, optional
        Method names. A name may include settings, as in ``"lcpde:preset=paper"``, so that a method
        can be compared with itself. The default depends on whether the targets are images or masks.
    settings : mapping, optional
        The settings of each method, keyed by its entry in `methods`.
    seed : int, default 0
        The seed of every run.
    scheduler : str, optional
        The address of a Dask scheduler, on which each method is one task.

    Attributes
    ----------
    rows : list of ComparisonRow
        One row for each finished method.

    Raises
    ------
    LcpdeError
        If `train_pairs` or `methods` is empty, or if a method or a setting is invalid.

    Examples
    --------
    >>> from lcpde.comparison import Comparison
    >>> from lcpde.samples import SAMPLES
    >>> pairs = SAMPLES[1].pairs()
    >>> comparison = Comparison(pairs[:2], pairs[2:3], ["rof"], {"rof": {"lambda": 0.1}})
    >>> list(comparison.steps())[-1].message
    'Total variation (ROF): done'
    >>> [row[0] for row in comparison.table().rows]
    ['input', 'rof']
    """

    def __init__(
        self,
        train_pairs: Sequence[Pair],
        test_pairs: Sequence[Pair] | None = None,
        methods: Sequence[str] | None = None,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        seed: int = 0,
        scheduler: str | None = None,
    ) -> None:
        settings = settings or {}
        self._has_explicit_methods = methods is not None
        methods = COMPARED_METHODS if methods is None else methods
        if not methods:
            raise SettingError("methods is empty; expected at least one method to compare")
        if unknown_names := [name for name in settings if name not in methods]:
            raise SettingError(f"there are settings for {unknown_names[0]}, which is not compared")
        self._runs = {}
        for label in methods:
            name, *assignments = label.split(":")
            overrides = {**settings.get(label, {}), **dict(map(parse_assignment, assignments))}
            self._runs[label] = Run(train_pairs, name, overrides, seed=seed)
        self.train_pairs = list(train_pairs)
        self.test_pairs = list(test_pairs or ())
        """The pairs that are scored. Final once the comparison has started."""
        self.task_type = RESTORE
        """Final once the comparison has started."""
        self.diagnostics = DiagnosticCollector()
        self.rows: list[ComparisonRow] = []
        self._cancel = CancellationToken()
        self.scheduler = scheduler

    @property
    def methods(self) -> list[str]:
        """The entry of each compared method. Final once the comparison has started."""
        return list(self._runs)

    def stop(self) -> None:
        """Request the end of `steps`. The rows of the finished methods remain."""
        self._cancel.cancel()

    def steps(self) -> Iterator[ComparisonProgress]:
        """Train and score each method. One that fails gets a row with its `error`."""
        try:
            self._prepare_pairs()
            trials = [
                (label, run, self._select_task_type(run)) for label, run in self._runs.items()
            ]
            run_trial = partial(_run_trial, self.task_type, self.test_pairs)
            for index, progress in stream_events(run_trial, trials, self._cancel, self.scheduler):
                if progress.row:
                    self.rows.append(progress.row)
                yield replace(progress, fraction=(index + progress.fraction) / len(trials))
        except Cancelled:
            return

    def table(self) -> Table:
        """Return a table with a row for the baseline and for each finished method."""
        rows: list[list[CellValue]] = [
            list(row.get_column_values(self.task_type).values()) for row in self.rows
        ]
        if self._find_first_evaluation():
            label = self.task_type.baseline_label
            rows.insert(
                0, [label, *self._get_baseline_scores().values(), *[None] * len(_COST_COLUMNS)]
            )
        scores = [Column(metric.heading, metric.format_spec) for metric in self.task_type.metrics]
        display_names = {row.method: get_display_name(row.method) for row in self.rows}
        columns = [Column("Method", display_names=display_names), *scores, *_COST_COLUMNS]
        if not any(row.error for row in self.rows):
            return Table(columns, rows)
        errors = {row.method: row.error for row in self.rows}
        rows_with_errors = [[*row, errors.get(str(row[0]))] for row in rows]
        return Table([*columns, Column("Error")], rows_with_errors)

    def as_dict(self) -> dict[str, Any]:
        """Return the baseline's scores and each method's row, as `--json` prints them."""
        return {
            **self._get_baseline_scores(),
            "test_pairs": len(self.test_pairs),
            "methods": [
                row.get_column_values(self.task_type) | {"error": row.error} for row in self.rows
            ],
        }

    def _get_baseline_scores(self) -> dict[str, float | None]:
        evaluation = self._find_first_evaluation()
        scores = evaluation.input.as_dict() if evaluation else {}
        return {
            self.task_type.get_baseline_key(metric.name): scores.get(metric.name)
            for metric in self.task_type.metrics
        }

    def _find_first_evaluation(self) -> Evaluation | None:
        return next((row.evaluation for row in self.rows if row.evaluation), None)

    def _prepare_pairs(self) -> None:
        """Check the pairs and select the task type. An error here would affect every method."""
        prepared_pairs, diagnostics = prepare_pairs(self.train_pairs, cancel=self._cancel)
        self.diagnostics.extend(diagnostics)
        self.task_type = infer_task_type(count_target_types(prepared_pairs))
        if not self._has_explicit_methods:
            self._runs = {name: self._runs[name] for name in self.task_type.compared_methods}
        run_task_types = [self._select_task_type(run) for run in self._runs.values()]
        self.task_type = self.task_type if self.task_type in run_task_types else run_task_types[0]
        self.test_pairs = self.test_pairs or [pair for pair in prepared_pairs if pair.validation]
        if not self.test_pairs or any(pair.target is None for pair in self.test_pairs):
            raise LcpdeError("comparing needs test or validation pairs that have targets")
        inspections = map_readable(_inspect_pair, self.test_pairs, self._cancel)
        self.test_pairs = [pair for pair, _ in inspections]
        for _, diagnostics in inspections:
            self.diagnostics.extend(diagnostics)

    def _select_task_type(self, run: Run) -> TaskType:
        if len(run.method.task_types) == 1:
            return run.method.task_type
        return select_task_type(run.method, run.settings, self.train_pairs)


def _inspect_pair(pair: Pair) -> tuple[Pair, list[Diagnostic]]:
    """Read `pair`, and return it aligned, with its diagnostics."""
    pair_scores = pair.read_sources()
    return align_pair(pair, pair_scores), diagnose_pair(pair, pair_scores)


def _run_trial(
    task_type: TaskType,
    test_pairs: Sequence[Pair],
    trial: tuple[str, Run, TaskType],
    cancel: CancellationToken,
) -> Iterator[ComparisonProgress]:
    """Compile, train and score the method of `trial`. The last event has its row."""
    label, run, run_task_type = trial
    try:
        if run_task_type is not task_type:
            raise LcpdeError(
                f"its task is {run_task_type.name}; the other methods {task_type.name}"
            )
        yield ComparisonProgress(label, "compiling")
        compile_target = get_compile_target(run.method.name, task_type)
        if not is_compiled(compile_target):
            compile_in_subprocess(compile_target, cancel)
        # Warm up, so that the timings also exclude loading the kernels.
        compile_kernels(compile_target)
        for progress in run.iterate_until_cancelled(cancel):
            yield ComparisonProgress(
                label, "training", fraction=_TRAINING_FRACTION * progress.fraction
            )
        assert run.model
        pair_scores = []
        for event in score_pairs(run.model, test_pairs, cancel=cancel):
            pair_scores.append(event.get_scores())
            fraction = _TRAINING_FRACTION + (1 - _TRAINING_FRACTION) * event.fraction
            yield ComparisonProgress(label, "scoring", fraction=fraction)
        row = ComparisonRow(label, run, Evaluation(task_type, tuple(pair_scores)))
    except LcpdeError as error:
        log_failure(logger, f"method {label!r}", error)
        row = ComparisonRow(label, run, error=str(error))
    yield ComparisonProgress(label, "done", row, fraction=1)
