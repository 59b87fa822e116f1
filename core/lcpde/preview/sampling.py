"""Samples images, results and their differences at the display resolution."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.image.dtypes import drop_alpha, to_float
from lcpde.image.region import Region
from lcpde.preview.cache import PreviewCache
from lcpde.preview.levels import Exposure, sample_finite_values
from lcpde.preview.pyramid import Pyramid
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ImageRole

ImageSource = ImageRole | ModelVariant
"""The input, the target, or a model's result."""


class Approximation(IntEnum):
    """How a preview differs from the export, in order of increasing severity."""

    NONE = 0
    CROPPED_INPUT = 1
    """A model with a global receptive field was applied to a region of the plane."""
    DOWNSCALED_INPUT = 2


@dataclass(frozen=True)
class SampledImage:
    """The pixels of one region of `source`, at one downscale factor."""

    source: ImageSource
    pixels: np.ndarray
    exposure: Exposure
    value_scale: float
    full_resolution: Pyramid | None
    """The values that `pixels` were sampled from; None for `DOWNSCALED_INPUT`."""
    approximation: Approximation = Approximation.NONE


def sample_image(
    cache: PreviewCache,
    source: ImageSource,
    region: Region,
    factor: int,
    cancel: CancellationToken,
    *,
    allow_approximation: bool = False,
) -> SampledImage:
    """Return `region` of `source`, downscaled by `factor`, to which `region` must be aligned.

    A result that is not cached at full resolution is computed: from the downscaled input if
    `allow_approximation` is True, and otherwise exactly.
    """
    view_data = cache.view_data
    if isinstance(source, ImageRole):
        pyramid = view_data.get_pyramid(source)
        exposure = view_data.target_exposure if source is ImageRole.TARGET else Exposure()
        pixels = pyramid.read_region(region, factor)
        return SampledImage(source, pixels, exposure, pyramid.value_scale, pyramid)
    exposure = cache.compute_exposure(source, cancel)
    if allow_approximation and not cache.get_cached_result(source, region):
        pyramid = cache.compute_result(source, region, factor, cancel)
        pixels = pyramid.read_region(region.downscale(factor))
        return SampledImage(
            source, pixels, exposure, pyramid.value_scale, None, Approximation.DOWNSCALED_INPUT
        )
    pyramid = cache.compute_result(source, region, 1, cancel)
    is_cropped = source.model.halo is None and pyramid.region != view_data.region
    approximation = Approximation.CROPPED_INPUT if is_cropped else Approximation.NONE
    # Block means would move the zero level set, because φ is steeper on one side of it.
    read_pixels = pyramid.subsample_region if source.is_segmentation else pyramid.read_region
    pixels = read_pixels(region, factor)
    return SampledImage(source, pixels, exposure, pyramid.value_scale, pyramid, approximation)


def compute_difference(minuend: SampledImage, subtrahend: SampledImage) -> np.ndarray:
    """Return the (H, W) signed difference of the channel that differs most at each pixel.

    It is in the target's stored values if `subtrahend` is the target, and otherwise in those of
    `minuend`. Exposure is compensated only if `minuend` is the input, so that a result's wrong
    exposure counts as error.
    """
    first, second = (to_float(drop_alpha(image.pixels)) for image in (minuend, subtrahend))
    gain, offset = subtrahend.exposure if minuend.source is ImageRole.INPUT else Exposure()
    with np.errstate(invalid="ignore", over="ignore"):
        if subtrahend.source is ImageRole.TARGET:
            return _select_max_magnitude(gain * first + offset - second) * subtrahend.value_scale
        return _select_max_magnitude(first - (second - offset) / gain) * minuend.value_scale


def estimate_difference_limit(difference: np.ndarray) -> float:
    """Return the colormap limit: the 99.5th percentile of |difference|, or its maximum if 0."""
    magnitudes = np.abs(sample_finite_values(difference))
    return float(np.percentile(magnitudes, 99.5) or magnitudes.max()) if magnitudes.size else 0.0


def _select_max_magnitude(difference: np.ndarray) -> np.ndarray:
    selected = difference[..., 0]
    for channel in np.moveaxis(difference, 2, 0)[1:]:
        selected = np.where(np.abs(channel) > np.abs(selected), channel, selected)
    return selected
