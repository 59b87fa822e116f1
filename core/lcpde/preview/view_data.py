"""An input plane and its target, with their pyramids and display statistics."""

from enum import Enum

import numpy as np

from lcpde.image.dtypes import drop_alpha
from lcpde.image.region import Region
from lcpde.metrics.restoration import get_peak_value
from lcpde.preview.levels import (
    Exposure,
    compute_auto_contrast,
    fit_exposure,
    select_default_levels,
)
from lcpde.preview.pyramid import Pyramid

_MAX_THUMBNAIL_PIXELS = 128 * 128


class ImageRole(Enum):
    """Selects one of the two images of a `ViewData`."""

    INPUT = "input"
    TARGET = "target"


def are_pixels_equal(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two arrays have the same dtype, shape and values. NaN equals NaN."""
    return first.dtype == second.dtype and np.array_equal(first, second, first.dtype.kind == "f")


class ViewData:
    """The images that a preview is computed from. Construction reads every pixel.

    Parameters
    ----------
    pixels : numpy.ndarray
        The input plane, (H, W) or (H, W, C).
    target : numpy.ndarray, optional
        The target, aligned with `pixels`.
    channel : int, optional
        The fluorescence channel of the plane, counted from 0.
    icc_profile : bytes, optional
        The color profile of the input file.
    origin : tuple of int
        The (row, column) of `pixels` in the input file. Aligning a pair crops a margin.
    mask : numpy.ndarray, optional
        The target as mask labels, if it can be read as such. If the target is a mask, this is
        the same object as `target`.
    value_scale : float, optional
        The white level of the source file, for a float input that was derived from one.
    previous : ViewData, optional
        If it has an equal input, as after a brush stroke, its `input` pyramid is reused.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        target: np.ndarray | None = None,
        *,
        channel: int | None = None,
        icc_profile: bytes | None = None,
        origin: tuple[int, ...] = (0, 0),
        mask: np.ndarray | None = None,
        value_scale: float | None = None,
        previous: "ViewData | None" = None,
    ) -> None:
        self.target_is_mask = mask is not None and mask is target
        self.mask = None if mask is None else Pyramid(mask)
        self.input: Pyramid = Pyramid(pixels, value_scale=value_scale)
        if (
            previous
            and (previous.channel, previous.input.value_scale) == (channel, self.input.value_scale)
            and are_pixels_equal(previous.input.pixels, self.input.pixels)
        ):
            self.input = previous.input
        self.target = None if target is None else Pyramid(target)
        self.channel: int | None = channel
        self.icc_profile = icc_profile
        self.origin = origin
        self.region = Region.from_shape(pixels.shape[:2])
        self.thumbnail_factor = self.input.select_factor(_MAX_THUMBNAIL_PIXELS)
        self.thumbnail = drop_alpha(self.input.get_level(self.thumbnail_factor))
        self.auto_contrast_levels = compute_auto_contrast(drop_alpha(pixels))
        self.default_levels = select_default_levels(pixels.dtype, self.auto_contrast_levels)
        self.target_exposure = Exposure()
        self.psnr_peak = 1.0
        if self.target and not self.target_is_mask:
            self.psnr_peak = get_peak_value(self.target.pixels)
            self._fit_target_exposure(self.target)

    def get_pyramid(self, role: ImageRole) -> Pyramid:
        """Return the image for `role`. Without a target, both roles give the input."""
        return self.target if role is ImageRole.TARGET and self.target else self.input

    def fit_result_exposure(self, thumbnail: np.ndarray) -> Exposure:
        """Return a result's exposure, snapped to the target's or the input's if it is close.

        `thumbnail` is the result at `thumbnail_factor`.
        """
        thumbnail = drop_alpha(thumbnail)
        if self.target and not self.target_is_mask:
            target_thumbnail = self.target.get_level(self.thumbnail_factor)
            target_levels = self.target_exposure.map_levels(self.default_levels)
            if fit_exposure(thumbnail, target_thumbnail, target_levels) == Exposure():
                return self.target_exposure
        return fit_exposure(thumbnail, self.thumbnail, self.default_levels)

    @property
    def has_matching_channels(self) -> bool:
        """Whether the target is absent, or is an image with the input's color channel count."""
        if self.target_is_mask:
            return False
        return not self.target or self.target.pixels.shape[2] == self.thumbnail.shape[2]

    @property
    def compensates_exposure(self) -> bool:
        """Whether results get their own display levels. 8-bit ones normally show as they are."""
        return self.input.pixels.dtype.itemsize > 1 or self.target_exposure != Exposure()

    def _fit_target_exposure(self, target: Pyramid) -> None:
        """Set `target_exposure`, and take `default_levels` from the target unless it is darker."""
        target_thumbnail = target.get_level(self.thumbnail_factor)
        exposure = fit_exposure(target_thumbnail, self.thumbnail, self.default_levels)
        if exposure == Exposure() or exposure.gain < 1:
            # Two exposures of a dark subject differ by a small fraction of the full range.
            exposure = fit_exposure(target_thumbnail, self.thumbnail, self.auto_contrast_levels)
        if not self.has_matching_channels and 0.5 < exposure.gain < 2:
            exposure = Exposure()  # Conversion from color to gray is expected to change the mean.
        self.target_exposure = exposure
        if exposure.gain >= 1:
            levels = select_default_levels(
                target.pixels.dtype, compute_auto_contrast(target.pixels)
            )
            self.default_levels = exposure.inverse.map_levels(levels)
