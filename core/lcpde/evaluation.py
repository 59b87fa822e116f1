"""Scores a model on image pairs. Used by the API, the CLI, the GUI and validation."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.log import log_failure
from lcpde._utils.tables import Column, Table
from lcpde._utils.threads import get_available_thread_count, parallel_map
from lcpde.data.checks.inspection import align_pair, count_target_types, diagnose_pair
from lcpde.data.checks.pair_check import check_pair
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.dtypes import get_white_level
from lcpde.io.file_cache import FileCache
from lcpde.metrics.restoration import get_peak_value
from lcpde.model.base import Model
from lcpde.model.task_types import Scores, TaskType
from lcpde.progress import ProgressEvent

logger = logging.getLogger(__name__)

_SMALL_PAIR_MEGAPIXELS = 2.5
_SMALL_PAIRS_PER_THREAD = 4


@dataclass(frozen=True)
class PairScores:
    """The scores of one pair."""

    name: str
    input: Any
    """The `Scores` of the task type's baseline: the input, or its Otsu threshold."""
    result: Any
    """The `Scores` of the model's result."""
    peak: float
    """The white level, in the target's stored values."""
    megapixels: float
    seconds: float
    """The duration of `Model.apply`, divided by the number of pairs scored concurrently."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The diagnostics of the data checks, such as a corrected shift."""


@dataclass(frozen=True)
class EvaluationProgress(ProgressEvent):
    """The scores of one pair, or the error that prevented scoring it."""

    pair_name: str
    outcome: PairScores | LcpdeError

    @property
    def message(self) -> str:
        return self.pair_name

    def get_scores(self) -> PairScores:
        """Return `outcome`, or raise it if it is an error."""
        if isinstance(self.outcome, LcpdeError):
            raise self.outcome
        return self.outcome


@dataclass(frozen=True)
class Evaluation:
    """The scores of a model on a non-empty set of pairs, as `lcpde.evaluate` returns.

    Restoration scores have the attributes `psnr` (dB), `ssim` and `bias` (a fraction of the peak).
    Segmentation scores have `iou` and `dice`.

    Attributes
    ----------
    task_type : TaskType
        Restoration or segmentation, which determines the metrics and the baseline.
    images : tuple of PairScores
        For each pair, its `name`, the scores `input` and `result`, and the `peak` in the target's
        stored values.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> evaluation = lcpde.evaluate("auto", SAMPLES[1].pairs()[:1])
    >>> evaluation.images[0].result == evaluation.result
    True
    >>> evaluation.table().headers[:3]
    ['Pair', 'Input PSNR', 'PSNR']
    """

    task_type: TaskType
    images: tuple[PairScores, ...]

    @property
    def input(self) -> Any:
        """The mean scores of the baseline: the input, or its Otsu threshold for segmentation."""
        return compute_mean_scores(
            [image.input for image in self.images], [image.result for image in self.images]
        )

    @property
    def result(self) -> Any:
        """The mean scores of the model's results."""
        return compute_mean_scores(
            [image.result for image in self.images], [image.input for image in self.images]
        )

    @property
    def seconds_per_megapixel(self) -> float:
        """The inference time in seconds per megapixel, over all pairs."""
        seconds = sum(image.seconds for image in self.images)
        return seconds / sum(image.megapixels for image in self.images)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The diagnostics of all pairs."""
        return [diagnostic for image in self.images for diagnostic in image.diagnostics]

    def get_mean_scores(self) -> dict[str, float]:
        """Return the mean scores of the result and the baseline, keyed as in a model's record."""
        return self._merge_scores(self.input, self.result)

    def as_dict(self) -> dict[str, Any]:
        """Return the mean scores and, under "images", those of each pair, as `--json` prints."""
        images = [
            {
                "name": image.name,
                **self._merge_scores(image.input, image.result),
                "peak": image.peak,
            }
            for image in self.images
        ]
        return {**self.get_mean_scores(), "images": images}

    def table(self) -> Table:
        """Return a table with a row for each pair and a final row of means."""
        named_scores = [(image.name, image.input, image.result) for image in self.images]
        rows = [
            [name, *chain(*zip(astuple(baseline), astuple(result), strict=True))]
            for name, baseline, result in [*named_scores, ("mean", self.input, self.result)]
        ]
        task_type, columns = self.task_type, [Column("Pair")]
        baseline_label = task_type.baseline_label.capitalize()
        for metric in (*task_type.metrics, *task_type.detail_metrics):
            label = metric.label if metric in task_type.metrics else metric.name
            columns.append(Column(f"{baseline_label} {label}", metric.format_spec))
            columns.append(Column(metric.label, metric.format_spec))
        return Table(columns, rows)

    def _merge_scores(self, baseline: Scores, result: Scores) -> dict[str, float]:
        get_key = self.task_type.get_baseline_key
        baseline_scores = {get_key(name): score for name, score in baseline.as_dict().items()}
        return result.as_dict() | baseline_scores


def score_baseline_and_result(
    task_type: TaskType,
    image: np.ndarray,
    result: np.ndarray,
    target: np.ndarray,
    peak: float,
    cancel: CancellationToken | None = None,
) -> tuple[Scores, Scores]:
    """Return the scores of the baseline for `image`, and of `result`, against `target`."""
    return (
        task_type.compute_scores(task_type.compute_baseline(image), target, peak, cancel),
        task_type.compute_scores(result, target, peak, cancel),
    )


def compute_mean_scores(scores: Sequence[Any], paired_scores: Sequence[Any] = ()) -> Any:
    """Return the mean of each metric over the images where it is finite in both sequences.

    An image that equals its target (infinite PSNR) therefore does not dominate, and the means of
    the baseline and the result cover the same images. If no image qualifies, the mean is over the
    finite values of `scores`, or else over all of them.
    """

    def compute_mean(values: np.ndarray, paired_values: np.ndarray) -> float:
        is_finite = np.isfinite(values)
        candidates = values[is_finite & np.isfinite(paired_values)], values[is_finite], values
        return fmean(next(candidate for candidate in candidates if candidate.size))

    columns = np.transpose([astuple(row) for row in scores])
    paired_columns = np.transpose([astuple(row) for row in paired_scores or scores])
    return type(scores[0])(*map(compute_mean, columns, paired_columns))


def score_pair(
    model: Model,
    pair: Pair,
    *,
    strength: float = 1.0,
    peak: float | None = None,
    cancel: CancellationToken | None = None,
) -> PairScores:
    """Apply `model` to `pair` and score it. `peak` is in the target's stored values, as 4095."""
    images = pair.read_sources()
    diagnostics = tuple(diagnose_pair(pair, images))
    [pair] = model.task_type.configure_pairs([align_pair(pair, images)])
    if model.task_type.has_mask_targets:
        if pair.degrade or count_target_types([pair])["image"]:
            raise LcpdeError(f"{pair.name}: the model segments, but the target is not a mask")
    elif len(images) > 1 and check_pair(pair, images).target_type == "mask":
        message = f"{pair.name}: the target looks like a mask, but the model restores images."
        diagnostics += (Diagnostic("mask-target", message, pair.name),)
    image, target = pair.prepare_images(images)
    if target is None:
        raise LcpdeError(f"{pair.name} has no target to score against")
    dtype_max = get_white_level(target.dtype)
    normalized_peak = get_peak_value(target) if peak is None else peak / dtype_max
    try:
        start_time = time.perf_counter()
        result = model.for_channel(pair.channel).apply(image, strength, cancel=cancel)
        seconds = time.perf_counter() - start_time
        scores = score_baseline_and_result(
            model.task_type, image, result, target, normalized_peak, cancel
        )
    except LcpdeError as error:
        raise type(error)(f"{pair.name}: {error}") from error
    megapixels = image.shape[0] * image.shape[1] / 1e6
    peak = round(normalized_peak * dtype_max, 6)
    return PairScores(pair.name, *scores, peak, megapixels, seconds, diagnostics)


def score_pairs(
    model: Model,
    pairs: Sequence[Pair],
    *,
    strength: float = 1.0,
    peak: float | None = None,
    cancel: CancellationToken | None = None,
) -> Iterator[EvaluationProgress]:
    """Yield one event per pair, in order. A pair that fails does not stop the others.

    A large pair uses all threads. Small pairs are scored concurrently, one per thread.
    """
    file_cache, thread_count = FileCache(), get_available_thread_count()

    def try_score_pair(pair: Pair) -> PairScores | LcpdeError:
        check_cancelled(cancel)
        try:
            with file_cache.activate():
                return score_pair(model, pair, strength=strength, peak=peak, cancel=cancel)
        except LcpdeError as error:
            log_failure(logger, f"scoring {pair.name}", error)
            return error

    with closing(file_cache):
        start_index, batch_size = 0, 1
        while batch := pairs[start_index : start_index + batch_size]:
            outcomes = enumerate(parallel_map(try_score_pair, batch), start_index)
            start_index, batch_size = start_index + len(batch), 1
            concurrency = min(len(batch), thread_count)
            can_fill_threads = len(pairs) - start_index >= thread_count
            for index, outcome in outcomes:
                if isinstance(outcome, PairScores):
                    is_batched = can_fill_threads and outcome.megapixels < _SMALL_PAIR_MEGAPIXELS
                    batch_size = _SMALL_PAIRS_PER_THREAD * thread_count if is_batched else 1
                    outcome = replace(outcome, seconds=outcome.seconds / concurrency)
                fraction = (index + 1) / len(pairs)
                yield EvaluationProgress(pairs[index].name, outcome, fraction=fraction)


def evaluate_pairs(model: Model, pairs: Sequence[Pair], **options: Any) -> Evaluation:
    """Score `model` on all of `pairs`. `options` are the keywords of `score_pairs`."""
    if not pairs:
        raise LcpdeError("there are no pairs to score")
    events = score_pairs(model, pairs, **options)
    return Evaluation(model.task_type, tuple(event.get_scores() for event in events))
