"""Estimation of the translation between two images by phase correlation.

Only a downsampled overview and a few windows are processed, so the cost is independent of the image
size.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from cachetools import LRUCache

from lcpde.image.region import Region
from lcpde.measure.statistics import (
    compute_block_means,
    compute_brightness,
    compute_correlation,
    standardize_values,
)

MIN_PEAK_HEIGHT = 6.0
"""The minimum height of a significant peak, in standard deviations of the correlation surface."""
MIN_PEAK_MARGIN = 3.0
"""The minimum difference between a peak and the zero-shift correlation, in the same unit."""
MIN_SHIFT = 0.65
"""In pixels. For a shift closer to 0.5, an integer correction does not improve the alignment."""


@lru_cache(maxsize=16)
def _get_taper(shape: tuple[int, int]) -> np.ndarray:
    return np.sqrt(np.outer(np.hanning(shape[0]), np.hanning(shape[1])), dtype=np.float32)


@lru_cache(maxsize=16)
def get_frequencies(shape: tuple[int, int]) -> np.ndarray:
    """Return the radial frequency in cycles per pixel of each entry of an `rfft2` of `shape`."""
    radius = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    return radius.astype(np.float32)


class StandardizedImage:
    """A grayscale image with mean 0 and norm 1. Several checks reuse its cached spectrum."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = standardize_values(values)
        self._spectrum: np.ndarray | None = None

    @property
    def spectrum(self) -> np.ndarray:
        # Python 3.11's `cached_property` lets only one thread compute at a time.
        if self._spectrum is None:
            self._spectrum = np.fft.rfft2(self.values * _get_taper(self.values.shape), norm="ortho")
        return self._spectrum


@dataclass(frozen=True)
class CorrelationPeak:
    """The largest absolute value of a phase correlation surface."""

    position: tuple[float, float]
    """(dy, dx) in pixels."""
    height: float
    """In standard deviations of the surface. Negative if one image has inverted contrast."""
    zero_shift_height: float
    """The height of the surface at the shift (0, 0)."""

    @property
    def is_significant(self) -> bool:
        return abs(self.height) >= MIN_PEAK_HEIGHT

    @property
    def is_shifted(self) -> bool:
        has_margin = abs(self.height) - abs(self.zero_shift_height) >= MIN_PEAK_MARGIN
        return self.is_significant and has_margin and max(map(abs, self.position)) >= MIN_SHIFT


def find_correlation_peak(
    first: StandardizedImage, second: StandardizedImage, offset: tuple[int, int] = (0, 0)
) -> CorrelationPeak:
    """Return the peak at the shift of `second` from `first`.

    `offset` is the (dy, dx) origin of the crop `second` relative to that of the crop `first`.
    """
    phase = second.spectrum * first.spectrum.conj()
    phase /= np.abs(phase) + 1e-20
    # High frequencies locate the peak most precisely, but noise or blur may have removed them.
    peak = _locate_peak(phase, first.values.shape, offset, sigma=1.0)
    if abs(peak.height) < 2 * MIN_PEAK_HEIGHT:
        coarse_peak = _locate_peak(phase, first.values.shape, offset, sigma=2.5)
        return max(peak, coarse_peak, key=lambda peak: abs(peak.height))
    return peak


def _locate_peak(
    phase: np.ndarray, shape: tuple[int, int], offset: tuple[int, int], sigma: float
) -> CorrelationPeak:
    """Return the peak of the correlation surface, after Gaussian smoothing by `sigma` pixels."""
    weights = np.exp(-2 * np.square(math.pi * sigma * get_frequencies(shape)))
    surface = np.fft.irfft2(phase * weights, shape, norm="ortho")
    surface /= 1.4826 * np.median(np.abs(surface[::4, ::4])) + 1e-20
    row, column = np.unravel_index(np.abs(surface).argmax(), shape)
    position = (
        _interpolate_peak(surface[:, column], int(row)) + offset[0],
        _interpolate_peak(surface[row], int(column)) + offset[1],
    )
    contains_zero_shift = all(
        abs(distance) < size / 2 for distance, size in zip(offset, shape, strict=True)
    )
    zero_shift_height = surface[-offset[0], -offset[1]] if contains_zero_shift else 0
    return CorrelationPeak(position, float(surface[row, column]), float(zero_shift_height))


def _interpolate_peak(profile: np.ndarray, index: int) -> float:
    """Return the signed position of the parabola's vertex at `index` of the periodic `profile`."""
    previous_value, peak_value, next_value = (
        float(profile[(index + step) % len(profile)]) for step in (-1, 0, 1)
    )
    curvature = previous_value - 2 * peak_value + next_value
    subpixel_offset = (previous_value - next_value) / (2 * curvature) if curvature else 0
    return (index + len(profile) // 2) % len(profile) - len(profile) // 2 + subpixel_offset


OVERVIEW_SIZE = 128
THUMBNAIL_SIZE = 32
WINDOW_SIZE = 256
MIN_IMAGE_SIZE = 16
"""The minimum height and width, in pixels, of images that can be registered."""
MIN_SUBPIXEL_SHIFT = 0.4
"""In pixels. Smaller shifts are not reported: they occur even on a tripod, and blur little."""
PEAK_JITTER = 10.0
"""In a dim, smooth image, noise displaces a peak by about `PEAK_JITTER / height` pixels."""
MATCH_THRESHOLD = 0.3
STRONG_MATCH_THRESHOLD = 0.5
CERTAIN_MATCH_THRESHOLD = 0.8

Shift = tuple[int, int]
NO_SHIFT: Shift = (0, 0)


def get_overlap_region(shape: tuple[int, ...], shift: Shift) -> Region:
    """Return the region of an image of `shape` that a copy displaced by `shift` also contains."""
    full_region = Region.from_shape(shape[:2])
    return full_region.intersect(full_region.translate((-shift[0], -shift[1])))


class MultiscaleImage:
    """An image with a grayscale `overview`, of at most `OVERVIEW_SIZE` pixels per axis."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.block_size = tuple(math.ceil(size / OVERVIEW_SIZE) for size in pixels.shape[:2])
        self.overview = compute_brightness(pixels, *self.block_size)
        self._window_cache: LRUCache[Region, StandardizedImage] = LRUCache(8)

    @cached_property
    def standardized_overview(self) -> StandardizedImage:
        return StandardizedImage(self.overview)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """`overview` downsampled to at most `THUMBNAIL_SIZE`, which removes most of the noise."""
        block_height, block_width = (
            math.ceil(size / THUMBNAIL_SIZE) for size in self.overview.shape
        )
        return compute_block_means(self.overview, block_height, block_width)

    @cached_property
    def _gradient_magnitudes(self) -> tuple[np.ndarray, np.ndarray]:
        gray = self.standardized_overview.values
        gradient_y, gradient_x = (
            np.abs(np.diff(gray, axis=axis, append=gray.take([-1], axis))) for axis in (0, 1)
        )
        return gradient_y, gradient_x

    def select_windows(self, region: Region) -> list[Region]:
        """Return a grid of windows in `region`, by decreasing gradient along their weaker axis."""
        height, width = (min(size, WINDOW_SIZE) for size in region.shape)

        def get_starts(start: int, stop: int, size: int) -> list[int]:
            window_count = min(8, math.ceil((stop - start) / size))
            return np.linspace(start, stop - size, window_count).astype(int).tolist()

        def measure_detail(window: Region) -> float:
            rows = slice(window.top // self.block_size[0], window.bottom // self.block_size[0] + 1)
            columns = slice(
                window.left // self.block_size[1], window.right // self.block_size[1] + 1
            )
            return min(
                float(gradient[rows, columns].sum()) for gradient in self._gradient_magnitudes
            )

        windows = [
            Region((top, left), (top + height, left + width))
            for top in get_starts(region.top, region.bottom, height)
            for left in get_starts(region.left, region.right, width)
        ]
        return sorted(windows, key=measure_detail, reverse=True)

    def get_window(self, window: Region, shift: Shift = NO_SHIFT) -> StandardizedImage:
        """Return the standardized brightness in `window` translated by `shift`. It is cached."""
        if (region := window.translate(shift)) not in self._window_cache:
            self._window_cache[region] = StandardizedImage(
                compute_brightness(self.pixels[region.slices])
            )
        return self._window_cache[region]


@dataclass(frozen=True)
class Registration:
    """The result of `register_images`."""

    shift: Shift = NO_SHIFT
    """(dy, dx): position p in the first image corresponds to p + shift in the second."""
    similarity: float = 0.0
    """The absolute correlation of the gradients after alignment, from 0 to 1."""
    is_nonrigid: bool = False
    """Whether the shift varies between windows, so that no translation aligns the images."""

    @property
    def is_match(self) -> bool:
        return self.similarity >= MATCH_THRESHOLD

    @property
    def is_strong_match(self) -> bool:
        """Whether `similarity` exceeds that of two channels, or of an image and an inexact mask."""
        return self.similarity >= STRONG_MATCH_THRESHOLD


def register_images(first: MultiscaleImage, second: MultiscaleImage) -> Registration:
    """Estimate the integer shift of `second` from `first`, which must have the same size."""
    shape = first.pixels.shape
    if min(shape[:2]) < MIN_IMAGE_SIZE:
        return Registration()
    coarse_peak = find_correlation_peak(first.standardized_overview, second.standardized_overview)
    initial_shift = (
        _round_position(np.multiply(coarse_peak.position, first.block_size))
        if coarse_peak.is_shifted
        else NO_SHIFT
    )
    shifts: list[Shift] = []
    # A moving object can bias one window, so a majority of the windows must agree.
    for window in first.select_windows(get_overlap_region(shape, initial_shift))[:4]:
        if window_shift := _estimate_window_shift(first, second, window, initial_shift):
            shifts.append(window_shift)
            if shifts[0] == NO_SHIFT:
                break
    shift = max(shifts, key=shifts.count, default=NO_SHIFT)
    is_inconsistent = len(shifts) > 1 and 2 * sum(
        math.dist(shift, candidate) < 1.5 for candidate in shifts
    ) <= len(shifts)
    if shift != NO_SHIFT and not is_inconsistent:
        region = get_overlap_region(shape, shift)
        crops = first.pixels[region.slices], second.pixels[region.translate(shift).slices]
        shifted = Registration(
            shift, _compute_similarity(MultiscaleImage(crops[0]), MultiscaleImage(crops[1]))
        )
        # A small overlap can match by chance, as when two unrelated blobs coincide.
        is_small_overlap = 2 * math.prod(region.shape) < math.prod(shape[:2])
        if shifted.similarity >= (CERTAIN_MATCH_THRESHOLD if is_small_overlap else MATCH_THRESHOLD):
            return shifted
    unshifted = Registration(similarity=_compute_similarity(first, second))
    return replace(unshifted, is_nonrigid=is_inconsistent and unshifted.is_match)


def estimate_subpixel_shift(
    first: MultiscaleImage, second: MultiscaleImage, shift: Shift
) -> tuple[float, float] | None:
    """Return the residual (dy, dx) after `shift`, or None unless all windows agree on one."""
    residuals = []
    for window in first.select_windows(get_overlap_region(first.pixels.shape, shift))[:3]:
        peak = find_correlation_peak(first.get_window(window), second.get_window(window, shift))
        magnitude = max(map(abs, peak.position))
        if not MIN_SUBPIXEL_SHIFT <= magnitude < 1 or magnitude * peak.height < 4 * PEAK_JITTER:
            return None
        residuals.append(peak.position)
    dy, dx = np.median(residuals, axis=0).tolist()
    is_consistent = all(
        math.dist((dy, dx), residual) < MIN_SUBPIXEL_SHIFT / 2 for residual in residuals
    )
    return (dy, dx) if is_consistent else None


def _compute_similarity(first: MultiscaleImage, second: MultiscaleImage) -> float:
    """Correlate the gradients. A peak is insufficient: JPEG grids or bright spots cause one."""
    gradients = [
        np.concatenate([np.diff(image.thumbnail, axis=axis).ravel() for axis in (0, 1)])
        for image in (first, second)
    ]
    # The square root prevents a few strong edges from dominating the correlation.
    return abs(
        compute_correlation(
            *(np.sign(gradient) * np.sqrt(np.abs(gradient)) for gradient in gradients)
        )
    )


def _estimate_window_shift(
    first: MultiscaleImage, second: MultiscaleImage, window: Region, initial_shift: Shift
) -> Shift | None:
    """Return the shift in `window`, or None if its correlation peak is not significant."""
    peak = find_correlation_peak(
        first.get_window(window), second.get_window(window, initial_shift), initial_shift
    )
    if not peak.is_significant:
        return None
    shift = _round_position(np.array(peak.position))
    overlap = window.intersect(get_overlap_region(first.pixels.shape, shift))
    if not peak.is_shifted or min(overlap.shape) < MIN_IMAGE_SIZE // 2:
        return NO_SHIFT
    # Defocus and motion blur invert some phases, which causes false peaks at the blur radius.
    gray = first.get_window(overlap).values
    shifted_correlation, unshifted_correlation = (
        abs((gray * second.get_window(overlap, candidate).values).sum())
        for candidate in (shift, NO_SHIFT)
    )
    return shift if shifted_correlation > unshifted_correlation else NO_SHIFT


def _round_position(position: np.ndarray) -> Shift:
    return round(float(position[0])), round(float(position[1]))
