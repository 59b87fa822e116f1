"""Computes and caches exact and approximate results for regions of one plane."""

import time
from collections.abc import Callable, Collection, Hashable
from copy import copy

import numpy as np

from lcpde._utils.cancellation import CancellationToken, Cancelled, check_cancelled
from lcpde._utils.threads import get_thread_count
from lcpde.image.dtypes import to_float
from lcpde.image.region import Region
from lcpde.image.tiles import split_region
from lcpde.model.base import Model
from lcpde.model.inference import TiledInference
from lcpde.preview.cost import CostEstimator
from lcpde.preview.levels import Exposure
from lcpde.preview.pyramid import Pyramid, subsample_mosaic
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ViewData

ProgressCallback = Callable[[float], None]
"""Receives the completed fraction, between 0 and 1."""

_SECONDS_PER_STRIP = 2.0
"""A result that takes longer is computed in horizontal strips, to report progress."""
_MAX_FLOAT_INPUT_SIZE = 100_000_000
"""`ModelVariant.float_output` is ignored for an input with more elements than this."""
_POLL_SECONDS = 0.02


class PreviewCache:
    """The results for one `ViewData`, shared between threads.

    At downscale `factor` 1 a result is exact: it equals the export. (For a model whose `halo`
    is None, that holds only for the full plane.) At a larger factor it is the model's result for
    the downscaled input, which approximates the downscaled result. All `region` parameters are
    in full-resolution coordinates.
    """

    def __init__(self, view_data: ViewData, cost_estimator: CostEstimator) -> None:
        self.view_data = view_data
        self._cost_estimator = cost_estimator
        self._results: dict[tuple[ModelVariant, int], Pyramid] = {}
        self._in_progress: dict[tuple[ModelVariant, Region, int], float] = {}
        self._partial_results: dict[ModelVariant, list[np.ndarray]] = {}
        self._exposures: dict[Model, Exposure] = {}
        self._inferences: dict[tuple[Hashable, int, bool], TiledInference] = {}

    def with_view_data(self, view_data: ViewData) -> "PreviewCache":
        """Return a cache for `view_data`. It shares these results if the input is the same."""
        if view_data is self.view_data:
            return self
        if view_data.input is not self.view_data.input:
            return PreviewCache(view_data, self._cost_estimator)
        cache = copy(self)
        cache.view_data, cache._exposures = view_data, {}
        return cache

    def retain_variants(self, variants: Collection[ModelVariant]) -> None:
        """Evict every entry that `variants` do not need."""
        models = {variant.model for variant in variants}
        inference_keys = set(map(_get_inference_key, models))
        _retain_keys(self._results, lambda key: key[0] in variants)
        _retain_keys(self._partial_results, lambda variant: variant in variants)
        _retain_keys(self._exposures, lambda model: model in models)
        _retain_keys(self._inferences, lambda key: key[0] in inference_keys)

    def get_cached_result(
        self, variant: ModelVariant, region: Region, factor: int = 1
    ) -> Pyramid | None:
        """Return a cached result at `factor` that contains `region`, or None."""
        result = self._results.get((variant, factor))
        return result if result and result.contains_region(region.downscale(factor)) else None

    def get_progress(self, variant: ModelVariant, region: Region) -> float:
        """Return the completed fraction of an exact result in progress, and otherwise 0."""
        return self._in_progress.get((variant, region, 1), 0.0)

    def estimate_seconds(
        self, variants: Collection[ModelVariant], region: Region, factor: int = 1
    ) -> float:
        """Estimate the time to compute those `variants` not cached exactly or at `factor`."""
        return sum(
            self._cost_estimator.estimate_seconds(variant.model, self.view_data, region, factor)
            for variant in variants
            if not self.get_cached_result(variant, region)
            and not self.get_cached_result(variant, region, factor)
        )

    def compute_result(
        self,
        variant: ModelVariant,
        region: Region,
        factor: int,
        cancel: CancellationToken,
        on_progress: ProgressCallback = lambda fraction: None,
    ) -> Pyramid:
        """Return a result that contains `region`, in coordinates downscaled by `factor`.

        A cached result is reused, and a call waits for an identical one in another thread.
        The result of a segmentation is its level-set function.
        """
        key, reported_fraction = (variant, region, factor), 0.0
        while (fraction := self._in_progress.get(key)) is not None:
            if fraction > reported_fraction:
                on_progress(reported_fraction := fraction)
            cancel.wait(_POLL_SECONDS)
            check_cancelled(cancel)
        if result := self.get_cached_result(variant, region, factor):
            return result
        self._in_progress[key] = 0.0
        try:
            if factor == 1:
                pixels = self._compute_strips(variant, region, cancel, on_progress)
            else:
                pixels = self._run_inference(variant, region, factor, cancel)
            value_scale = 1.0 if variant.is_segmentation else self.view_data.input.value_scale
            result = Pyramid(pixels, region.downscale(factor), value_scale)
            self._results[variant, factor] = result
            return result
        finally:
            self._in_progress.pop(key, None)

    def compute_exposure(self, variant: ModelVariant, cancel: CancellationToken) -> Exposure:
        """Return the exposure of the unmodified model, so that its variants are comparable."""
        view_data, model = self.view_data, variant.model
        if model.task_type.outputs_mask or not view_data.compensates_exposure:
            return Exposure()
        if (exposure := self._exposures.get(model)) is None:
            inference = self._get_inference(ModelVariant(model), view_data.thumbnail_factor)
            thumbnail = inference.compute_result(cancel=cancel)
            exposure = self._exposures[model] = view_data.fit_result_exposure(thumbnail)
        return exposure

    def select_stop_step(self, variant: ModelVariant, cancel: CancellationToken) -> int | None:
        """Return the step at which an `AdaptiveStopping` model stops, and otherwise None."""
        return self._get_inference(variant, 1).select_stop_step(cancel)

    def _compute_strips(
        self,
        variant: ModelVariant,
        region: Region,
        cancel: CancellationToken,
        on_progress: ProgressCallback,
    ) -> np.ndarray:
        """Compute the exact result. For the full plane, resume after an earlier cancellation."""
        is_full_plane = region == self.view_data.region
        results = self._partial_results.pop(variant, []) if is_full_plane else []
        remaining_region = region.slice_axis(0, start=region.top + sum(map(len, results)))
        strip_count = self._select_strip_count(variant, remaining_region)
        try:
            for strip in split_region(remaining_region, (strip_count, 1)):
                if fraction := (strip.output_region.top - region.top) / region.shape[0]:
                    self._in_progress[variant, region, 1] = fraction
                    on_progress(fraction)
                results.append(self._run_inference(variant, strip.output_region, 1, cancel))
        except Cancelled:
            if is_full_plane:
                self._partial_results[variant] = results
            raise
        return np.concatenate(results) if len(results) > 1 else results[0]

    def _select_strip_count(self, variant: ModelVariant, region: Region) -> int:
        """Each strip holds at least one full tile per thread, so that splitting adds no work."""
        model, (height, width) = variant.model, region.shape
        if model.halo is None:
            return 1
        min_height = max(model.tile_pixels**0.5, get_thread_count() * model.tile_pixels / width)
        preferred_count = self.estimate_seconds([variant], region) / _SECONDS_PER_STRIP
        return max(1, int(min(preferred_count, height / min_height)))

    def _run_inference(
        self, variant: ModelVariant, region: Region, factor: int, cancel: CancellationToken
    ) -> np.ndarray:
        inference = self._get_inference(variant, factor)
        start_time, scaled_region = time.perf_counter(), region.downscale(factor)
        if variant.is_segmentation:
            pixels = inference.compute_level_set(scaled_region, variant.strength, cancel)
        else:
            # Downscaling divides the noise level by about `factor`; the strength must match.
            pixels = inference.compute_result(scaled_region, variant.strength / factor, cancel)
        if variant.strength and variant.last_step is None:
            seconds = time.perf_counter() - start_time
            self._cost_estimator.record_duration(
                variant.model, self.view_data, region, factor, seconds
            )
        return pixels

    def _get_inference(self, variant: ModelVariant, factor: int) -> TiledInference:
        model = variant.build_model().for_channel(self.view_data.channel)
        key = _get_inference_key(variant.model), factor, variant.float_output
        if inference := self._inferences.get(key):
            return inference.with_model(model)
        pixels = self._get_model_input(model, factor)
        if variant.float_output and pixels.size <= _MAX_FLOAT_INPUT_SIZE:
            pixels = to_float(pixels)
        inference = self._inferences[key] = TiledInference(model, pixels)
        return inference

    def _get_model_input(self, model: Model, factor: int) -> np.ndarray:
        pyramid = self.view_data.input
        is_mosaic = pyramid.pixels.shape[2] == 1 and model.channels_out == 3 != model.channels_in
        if is_mosaic and factor > 1:
            return subsample_mosaic(pyramid.pixels, factor)
        return pyramid.get_level(factor)


def _get_inference_key(model: Model) -> Hashable:
    """Models with equal keys, such as the checkpoints of one run, share image statistics."""
    return model.statistics_key or model, model.channels_in, model.channels_out


def _retain_keys(entries: dict, predicate: Callable[..., bool]) -> None:
    """Filter `entries` in place, because another thread may be inserting into it."""
    for key in list(entries):
        if not predicate(key):
            entries.pop(key, None)
