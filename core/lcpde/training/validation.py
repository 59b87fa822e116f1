"""Scores a run's models on its validation pairs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from weakref import WeakKeyDictionary

import numpy as np

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde._utils.threads import parallel_map
from lcpde.data.loading import cancellable_map
from lcpde.data.pairs import Pair
from lcpde.errors import DivergedError
from lcpde.evaluation import Evaluation, PairScores, score_baseline_and_result
from lcpde.image.region import Region
from lcpde.metrics.restoration import get_peak_value
from lcpde.model.base import Model
from lcpde.model.inference import TiledInference
from lcpde.model.task_types import TaskType

_MAX_PAIR_COUNT = 32
_MAX_PIXEL_COUNT = 4_000_000
"""The number of pixels held in memory and scored at the end of a run, over all pairs."""


@dataclass
class _Sample:
    """A validation pair in memory. It caches the image statistics between models."""

    pair: Pair
    input: np.ndarray
    target: np.ndarray
    peak: float
    inference: TiledInference | None = None

    def compute_result(
        self, model: Model, region: Region, cancel: CancellationToken | None
    ) -> np.ndarray:
        model = model.for_channel(self.pair.channel)
        cached = self.inference
        self.inference = cached.with_model(model) if cached else TiledInference(model, self.input)
        return self.inference.compute_result(region, cancel=cancel)


_Prediction = tuple[_Sample, Region, np.ndarray]


class Validator:
    """Holds the validation pairs, center-cropped to a bounded total pixel count."""

    def __init__(
        self, pairs: Sequence[Pair], task_type: TaskType, cancel: CancellationToken
    ) -> None:
        pairs = [pair for pair in pairs if pair.target is not None]
        if len(pairs) > _MAX_PAIR_COUNT:
            indices = np.random.default_rng(0).choice(len(pairs), _MAX_PAIR_COUNT, replace=False)
            pairs = [pairs[index] for index in sorted(indices)]
        self._task_type, self._cancel = task_type, cancel
        self._samples = cancellable_map(
            lambda pair: _load_sample(pair, _MAX_PIXEL_COUNT // len(pairs)), pairs, cancel
        )
        self._crop_cache: WeakKeyDictionary[Model, list[_Prediction]] = WeakKeyDictionary()

    def score_checkpoint(self, model: Model) -> float | None:
        """Return the mean primary metric on fixed crops.

        The result is None if there are no validation pairs, or if `model` diverges.
        """

        def score_prediction(prediction: _Prediction) -> float:
            sample, region, result = prediction
            target = sample.target[region.slices]
            return self._task_type.compute_primary_score(result, target, sample.peak)

        scores = parallel_map(score_prediction, self._predict_crops(model))
        finite_scores = [*filter(math.isfinite, scores)]
        return fmean(finite_scores) if finite_scores else None

    def score_model(self, model: Model, full_images: bool) -> dict[str, float] | None:
        """Return every mean score of `model` and the baseline, or None as `score_checkpoint` does.

        If `full_images` is false, the checkpoint crops are scored.
        """

        def score_prediction(prediction: _Prediction) -> PairScores:
            sample, region, result = prediction
            image, target = sample.input[region.slices], sample.target[region.slices]
            scores = score_baseline_and_result(self._task_type, image, result, target, sample.peak)
            return PairScores(sample.pair.name, *scores, peak=0, megapixels=0, seconds=0)

        if full_images:
            predictions = _predict_samples(model, self._samples, _MAX_PIXEL_COUNT, self._cancel)
        else:
            predictions = self._predict_crops(model)
        pair_scores = tuple(parallel_map(score_prediction, predictions))
        return Evaluation(self._task_type, pair_scores).get_mean_scores() if pair_scores else None

    def _predict_crops(self, model: Model) -> list[_Prediction]:
        """Cached for the lifetime of `model`, so that stopping a run does not apply it again."""
        if model not in self._crop_cache:
            pair_count, pixel_count = self._task_type.get_checkpoint_budget(
                len(self._samples), model.is_slow
            )
            samples, cancel = self._samples[:pair_count], self._cancel if model.is_slow else None
            with suppress(Cancelled):
                self._crop_cache[model] = _predict_samples(model, samples, pixel_count, cancel)
        return self._crop_cache.get(model, [])


def _load_sample(pair: Pair, max_pixel_count: int) -> _Sample:
    images = pair.read_sources()
    region = pair.get_valid_region([image.shape for image in images])
    peak = get_peak_value(pair.crop_images(images)[-1])
    crop = _get_center_crop(region.shape, max_pixel_count)
    if crop.shape != region.shape:
        pair = replace(pair, region=crop.translate(region.start))
    image, target = pair.prepare_images(images)
    assert target is not None
    return _Sample(pair, image.copy(), target.copy(), peak)


def _predict_samples(
    model: Model, samples: list[_Sample], max_pixel_count: int, cancel: CancellationToken | None
) -> list[_Prediction]:
    """Apply `model` to the center crop of each sample. Return an empty list if it diverges."""

    def predict_sample(sample: _Sample) -> _Prediction:
        region = _get_center_crop(sample.input.shape, max_pixel_count)
        return sample, region, sample.compute_result(model, region, cancel)

    try:
        return parallel_map(predict_sample, samples)
    except DivergedError:
        return []


def _get_center_crop(shape: tuple[int, ...], max_pixel_count: int) -> Region:
    """Return a near-square region at even offsets, which preserves the phase of a Bayer mosaic."""
    height, width = shape[:2]
    if height * width <= max_pixel_count:
        return Region.from_shape(shape[:2])
    crop_height = min(height, max(math.isqrt(max_pixel_count), max_pixel_count // width))
    crop_width = min(width, max_pixel_count // crop_height)
    top, left = (height - crop_height) // 4 * 2, (width - crop_width) // 4 * 2
    return Region((top, left), (top + crop_height, left + crop_width))
