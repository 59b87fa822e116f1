"""Renders a request to frames: an initial one within the time budget, then a final one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.errors import DivergedError, LcpdeError
from lcpde.image.region import Region
from lcpde.model.capabilities import AdaptiveStopping
from lcpde.preview.cache import PreviewCache
from lcpde.preview.levels import DisplayLevels, Exposure, apply_levels
from lcpde.preview.pyramid import Pyramid, align_region
from lcpde.preview.sampling import (
    Approximation,
    ImageSource,
    SampledImage,
    compute_difference,
    estimate_difference_limit,
    sample_image,
)
from lcpde.preview.scheduling import PreviewScheduler
from lcpde.preview.view_data import ImageRole
from lcpde_gui.viewer.rendering import overlays
from lcpde_gui.viewer.rendering.frames import Frame, RenderedLayer, RenderRequest
from lcpde_gui.viewer.rendering.layers import INPUT_LAYER, Layer
from lcpde_gui.viewer.rendering.qimages import array_to_qimage, difference_to_qimage

_STATUS_TEXTS = {
    Approximation.NONE: "",
    Approximation.CROPPED_INPUT: "Approximate",
    Approximation.DOWNSCALED_INPUT: "Low resolution",
}


def render_initial_frame(
    cache: PreviewCache, request: RenderRequest, cancel: CancellationToken
) -> Frame:
    """Render `request` at the highest resolution that fits the time budget."""
    cache.retain_variants(request.variants)
    scheduler = _create_scheduler(cache, request)
    factor = scheduler.select_initial_factor()
    is_final = factor == scheduler.select_final_factor()
    return _Compositor(cache, request, factor, cancel).render_frame(is_final=is_final)


def render_final_frame(
    cache: PreviewCache,
    request: RenderRequest,
    on_progress: Callable[[], None],
    cancel: CancellationToken,
) -> Frame:
    """Render the final frame. Call `on_progress` whenever the initial frame would change."""
    scheduler = _create_scheduler(cache, request)
    final_factor = scheduler.select_final_factor()
    if factor := scheduler.select_intermediate_factor():
        _Compositor(cache, request, factor, cancel).render_frame(is_final=False)
        on_progress()
    for variant in request.variants if final_factor == 1 else ():
        # The compositor gets the same error again, and reports it as the layer's status.
        with suppress(LcpdeError):
            cache.compute_result(variant, request.region, 1, cancel, lambda _: on_progress())
    return _Compositor(cache, request, final_factor, cancel).render_frame(is_final=True)


def _create_scheduler(cache: PreviewCache, request: RenderRequest) -> PreviewScheduler:
    return PreviewScheduler(
        cache, request.variants, request.region, request.downscale_factor, request.is_training
    )


class _Compositor:
    """Renders one frame. Uncached results are computed at `inference_factor`, unless it is None."""

    def __init__(
        self,
        cache: PreviewCache,
        request: RenderRequest,
        inference_factor: int | None,
        cancel: CancellationToken,
    ) -> None:
        self._cache, self._view_data, self._request = cache, request.view_data, request
        self._inference_factor, self._cancel = inference_factor, cancel
        self._exact_pyramids: dict[ImageSource, Pyramid] = {}
        self._exposures: dict[ImageSource, Exposure] = {}
        self._differences: dict[Layer, np.ndarray] = {}

    def render_frame(self, *, is_final: bool) -> Frame:
        """Render all layers. Differences are colormapped last, because they share one limit."""
        rendered = {layer: self._render_layer(layer) for layer in self._request.layers}
        limit = max(map(estimate_difference_limit, self._differences.values()), default=0.0)
        for layer, difference in self._differences.items():
            image = difference_to_qimage(difference, limit or 1.0)
            rendered[layer] = replace(rendered[layer], image=image, difference_limit=limit)
        stop_step = self._select_stop_step()
        return Frame(
            self._request, rendered, self._exact_pyramids, self._exposures, is_final, stop_step
        )

    def _render_layer(self, layer: Layer) -> RenderedLayer:
        region, factor = self._request.region, self._request.downscale_factor
        if not all(self._cache.get_cached_result(variant, region) for variant in layer.variants):
            if self._inference_factor is None:
                status = "Computing…" + self._format_progress(layer)
                return replace(self._render_layer(INPUT_LAYER), status=status, is_pending=True)
            if self._inference_factor > 1:
                factor = self._inference_factor
                region = align_region(region, factor, self._view_data.region.shape)
        try:
            images = [self._sample_source(source, region, factor) for source in layer.sources]
        except LcpdeError as error:
            reason = "The model diverged" if isinstance(error, DivergedError) else "No result"
            return RenderedLayer(None, region, factor, f"{reason}: {error}")
        approximation = max(image.approximation for image in images)
        status = _STATUS_TEXTS[approximation]
        if approximation is Approximation.DOWNSCALED_INPUT:
            status += self._format_progress(layer)
        rendered = RenderedLayer(None, region, factor, status)
        if self._is_overlay(layer):
            return self._render_overlay(layer, rendered, images[0])
        if layer.subtrahend is None:
            return self._render_image(layer, rendered, images[0])
        self._differences[layer] = compute_difference(*images)
        return rendered

    def _format_progress(self, layer: Layer) -> str:
        region = self._request.region
        fraction = max(self._cache.get_progress(variant, region) for variant in layer.variants)
        return f" (exact result {fraction:.0%} done)" if fraction else ""

    def _select_stop_step(self) -> int | None:
        results = self._request.layout.results
        if len(results) != 1:
            return None
        variant = results[0].variants[0]
        if isinstance(variant.model, AdaptiveStopping) and variant in self._exact_pyramids:
            return self._cache.select_stop_step(variant, self._cancel)
        return None

    def _sample_source(self, source: ImageSource, region: Region, factor: int) -> SampledImage:
        is_exact = self._inference_factor == 1
        sampled = sample_image(
            self._cache, source, region, factor, self._cancel, allow_approximation=not is_exact
        )
        self._exposures[source] = sampled.exposure
        if sampled.full_resolution:
            self._exact_pyramids[source] = sampled.full_resolution
        return sampled

    def _is_overlay(self, layer: Layer) -> bool:
        if layer.source is ImageRole.TARGET:
            return self._view_data.target_is_mask
        return layer.is_segmentation and layer.subtrahend in (None, ImageRole.TARGET)

    def _render_overlay(
        self, layer: Layer, rendered: RenderedLayer, sampled: SampledImage
    ) -> RenderedLayer:
        view_data, region, factor = self._view_data, rendered.region, rendered.downscale_factor
        pixels = apply_levels(view_data.input.read_region(region, factor), self._request.levels)
        magnification = self._request.magnification if factor == 1 else 1
        prediction = sampled.pixels[..., 0] > 0
        legend: overlays.Legend = ()
        if ImageRole.TARGET not in layer.sources:
            pixels = overlays.overlay_contour(pixels, prediction, magnification)
        elif view_data.mask is None:
            return replace(rendered, status="The target is not a mask")
        else:
            labels = view_data.mask.subsample_region(region, factor)[..., 0]
            if layer.subtrahend is None:
                pixels, legend = overlays.overlay_labels(pixels, labels, magnification)
            else:
                pixels = overlays.overlay_errors(pixels, prediction, labels)
                legend, magnification = overlays.ERROR_LEGEND, 1
        image = array_to_qimage(pixels, view_data.icc_profile)
        return replace(rendered, image=image, magnification=magnification, legend=legend)

    def _render_image(
        self, layer: Layer, rendered: RenderedLayer, sampled: SampledImage
    ) -> RenderedLayer:
        view_data, levels = self._view_data, sampled.exposure.map_levels(self._request.levels)
        stored_levels = None
        if np.allclose(levels, DisplayLevels()):
            levels = DisplayLevels()
        else:
            stored_levels = DisplayLevels(*(level * sampled.value_scale for level in levels))
        image = array_to_qimage(apply_levels(sampled.pixels, levels), view_data.icc_profile)
        has_mismatch = bool(layer.variants and view_data.target)
        has_mismatch &= sampled.exposure != view_data.target_exposure
        return replace(
            rendered, image=image, levels=stored_levels, has_exposure_mismatch=has_mismatch
        )
