"""Estimation of the level, the spectrum and the brightness dependence of image noise.

Texture can only add energy, so each estimate is a low quantile over small blocks. The estimates
scale with the pixel values and are invariant to an offset.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.image.dtypes import ensure_channel_axis
from lcpde.image.sampling import extract_region, sample_grid_regions
from lcpde.kernels.diffusion import BlockStatistic, compute_block_statistics
from lcpde.kernels.planes import to_planes

MAX_SAMPLED_PIXELS = 1_500_000
_BLOCK_SIZES = 8, 4, 4
"""The edge length of a block at each pyramid level, in pixels of that level."""
_SPECTRUM_STATISTICS = [
    BlockStatistic.SECOND_ORDER,
    BlockStatistic.FOURTH_ORDER,
    BlockStatistic.CHROMA_SECOND_ORDER,
    BlockStatistic.CHROMA_FOURTH_ORDER,
]
SPECTRUM_SIZE = len(_BLOCK_SIZES) * len(_SPECTRUM_STATISTICS)
FINEST_CHROMA = _SPECTRUM_STATISTICS.index(BlockStatistic.CHROMA_SECOND_ORDER)
COARSEST_CHROMA = FINEST_CHROMA - len(_SPECTRUM_STATISTICS)
"""The spectrum is NaN at this index only for a gray image; JPEG can remove finer chroma."""
LUMINANCE_BY_LEVEL = slice(0, None, len(_SPECTRUM_STATISTICS))
"""The entries of `NoiseProfile.spectrum` for the second derivatives of luminance."""
_QUANTILE, _DISPERSION_QUANTILES = 0.15, (0.03, 0.3)
_WHITE_SECOND_ORDER, _WHITE_MIN_ENERGY, _WHITE_COARSEST = 0.794, 0.0604, 0.0177
"""`_QUANTILE` for unit white noise: of SECOND_ORDER, MIN_ENERGY and the coarsest SECOND_ORDER."""
_MAX_BOUND_RATIO = 1.5
"""The maximum ratio of the noise level to its bound from MIN_ENERGY or the coarsest scale."""
_NOISE_TOLERANCE = 0.005
"""The noise level that is accepted regardless of that bound, relative to the brightest blocks.

Weak noise is quantized to zero at some pixels, which makes the bound too low.
"""
_BRIGHTNESS_QUANTILES = np.array([0.04, 0.15, 0.35, 0.6, 0.8, 0.92, 0.98])
_MIN_BLOCKS_PER_BIN = 24
_MIN_CURVE_VALUE = 0.25
_MAX_CHROMA_RATIO = 4
"""The maximum ratio of chroma to luminance variance. Any excess is treated as color texture."""
_MIN_BLOCK_COUNT = 4
_MIN_NOISY_FRACTION = 0.05


@dataclass(frozen=True)
class NoiseProfile:
    """The noise statistics of one image."""

    level: float
    """The luminance noise at the finest scale: the standard deviation, if the noise is white."""
    spectrum: np.ndarray
    """The log of the noise level relative to `level`, per scale and band; NaN where unknown."""
    brightness: np.ndarray
    """The luminances, in increasing order, at which `curve` is sampled."""
    curve: np.ndarray
    """The noise level at each `brightness`, as a multiple of `level`."""
    dispersion: float = 0.0
    """The log ratio of the noise levels at `_DISPERSION_QUANTILES`: 0.15 for white noise."""

    @property
    def relative_level(self) -> float:
        """The ratio of `level` to the maximum brightness, at most 1."""
        return self.level and self.level / max(float(np.abs(self.brightness).max()), self.level)


def estimate_noise_profile(pixels: np.ndarray) -> NoiseProfile | None:
    """Return the profile of an (H, W) or (H, W, C) image, or None if it is too small."""
    image = ensure_channel_axis(pixels)
    color_transform = to_affine(get_opponent_basis(image.shape[2]))
    return measure_noise(to_planes(patch, color_transform) for patch in sample_noise_patches(image))


def sample_noise_patches(image: np.ndarray) -> Iterable[np.ndarray]:
    """Return a grid of patches of `image`, limited to `MAX_SAMPLED_PIXELS` pixels in total."""
    return (
        extract_region(image, region)
        for region in sample_grid_regions(image.shape, MAX_SAMPLED_PIXELS)
    )


def measure_noise(patches: Iterable[np.ndarray]) -> NoiseProfile | None:
    """Return the profile of one image from its `patches`, or None if they have too few blocks.

    Each patch is a (C, H, W) array in the opponent color space.
    """
    patch_tables, block_counts = zip(*map(_measure_patch, patches), strict=True)
    level_tables = [np.hstack(table) for table in zip(*patch_tables, strict=True)]
    if sum(block_counts) < _MIN_BLOCK_COUNT:
        return None
    if level_tables[0].shape[1] <= _MIN_NOISY_FRACTION * sum(block_counts):
        return NoiseProfile(0.0, np.full(SPECTRUM_SIZE, np.nan), np.zeros(1), np.ones(1))
    variance_tolerance = (
        float(
            _NOISE_TOLERANCE
            * np.quantile(np.abs(level_tables[0][BlockStatistic.MEAN_LUMINANCE]), 0.995)
        )
        ** 2
    )
    brightness, curve = _fit_noise_curve(level_tables[0], variance_tolerance)
    level_tables = [_normalize_statistics(table, brightness, curve) for table in level_tables]
    finest, *_, coarsest = quantiles = [*map(_compute_row_quantiles, level_tables)]
    lower_quantile, upper_quantile = np.quantile(
        level_tables[0][BlockStatistic.SECOND_ORDER], _DISPERSION_QUANTILES
    )
    # Two upper bounds. Text has an edge in every block, but its minimum-energy pixels contain only
    # noise. A fine pattern, unlike noise, vanishes at a coarser scale.
    variance_bound = np.fmin(
        finest[BlockStatistic.MIN_ENERGY] / _WHITE_MIN_ENERGY,
        coarsest[BlockStatistic.SECOND_ORDER] / _WHITE_COARSEST,
    )
    variance = float(
        _limit_variance(
            finest[BlockStatistic.SECOND_ORDER] / _WHITE_SECOND_ORDER,
            variance_bound,
            variance_tolerance,
        )
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        spectrum = np.log(np.array(quantiles)[:, _SPECTRUM_STATISTICS].ravel() / variance) / 2
    spectrum[~np.isfinite(spectrum)] = np.nan
    return NoiseProfile(
        variance**0.5,
        spectrum,
        brightness,
        curve,
        float(np.log(upper_quantile / lower_quantile)) / 2,
    )


def _measure_patch(planes: np.ndarray) -> tuple[list[np.ndarray], int]:
    """Return a (statistic, usable block) table per level, and the finest level's block count."""
    _, height, width = planes.shape
    tables = []
    for blocks in compute_block_statistics(planes, _BLOCK_SIZES):
        is_usable = _exclude_flat_neighborhoods(blocks[BlockStatistic.SECOND_ORDER] == 0)
        tables.append(blocks.reshape(len(BlockStatistic), -1).compress(is_usable.ravel(), axis=1))
    return tables, (height // _BLOCK_SIZES[0]) * (width // _BLOCK_SIZES[0])


def _exclude_flat_neighborhoods(is_flat: np.ndarray) -> np.ndarray:
    """Return a mask of the blocks that are neither flat nor adjacent to a flat block.

    Clipped highlights, borders and the edges of drawings contain no information on the noise.
    """
    if is_flat.any():
        padded = np.pad(is_flat, 1)
        dilated_x = padded[:, :-2] | padded[:, 1:-1] | padded[:, 2:]
        is_flat = dilated_x[:-2] | dilated_x[1:-1] | dilated_x[2:]
    return ~is_flat


def _fit_noise_curve(
    blocks: np.ndarray, variance_tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bin `blocks` by luminance, and return the `brightness` and `curve` of a `NoiseProfile`."""
    blocks = blocks.take(np.argsort(blocks[BlockStatistic.MEAN_LUMINANCE]), axis=1)
    block_count, edges = blocks.shape[1], [0]
    for edge in (_BRIGHTNESS_QUANTILES * block_count).astype(int):
        if min(edge - edges[-1], block_count - edge) >= _MIN_BLOCKS_PER_BIN:
            edges.append(edge)
    bins = np.split(blocks, edges[1:], axis=1)
    quantiles = np.array([_compute_row_quantiles(bin_table) for bin_table in bins], float).T
    luminance_variances = (
        quantiles[BlockStatistic.SECOND_ORDER] / _WHITE_SECOND_ORDER,
        quantiles[BlockStatistic.MIN_ENERGY] / _WHITE_MIN_ENERGY,
    )
    variances = _limit_variance(*luminance_variances, variance_tolerance)
    variances += np.minimum(
        quantiles[BlockStatistic.CHROMA_SECOND_ORDER], _MAX_CHROMA_RATIO * variances
    )
    knots = np.array(
        [bin_table[BlockStatistic.MEAN_LUMINANCE, bin_table.shape[1] // 2] for bin_table in bins],
        float,
    )
    variances = _suppress_peaks(knots, variances + np.finfo(np.float32).tiny)
    variances /= np.average(variances, weights=[bin_table.shape[1] for bin_table in bins])
    knots, unique_indices = np.unique(knots, return_index=True)
    return knots, np.sqrt(variances[unique_indices]).clip(min=_MIN_CURVE_VALUE)


def _limit_variance(
    variance: np.ndarray, variance_bound: np.ndarray, variance_tolerance: float
) -> np.ndarray:
    """Limit `variance`. The more it exceeds `variance_bound`, the more is attributed to texture."""
    limit = _MAX_BOUND_RATIO**2 * variance_bound + variance_tolerance
    excess_ratio = np.clip(
        variance / (limit + np.finfo(np.float32).tiny), 1, 2 * _MAX_BOUND_RATIO**2
    )
    return np.minimum(variance, np.maximum(limit / excess_ratio, variance_tolerance))


def _suppress_peaks(knots: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Limit each of `variances` by its neighbors. `knots` are the corresponding luminances.

    A luminance that occurs only in texture would appear noisy. The variance of real noise is
    smooth, and grows at most linearly with luminance.
    """
    if len(knots) < 3:
        return np.minimum(variances, 4 * variances.min())
    smoothed = variances.copy()
    smoothed[1:-1] = np.minimum(variances[1:-1], 1.5 * np.maximum(variances[:-2], variances[2:]))
    brightness_ratio = (knots[-1] - knots[0]) / (knots[-2] - knots[0] or np.inf)
    smoothed[0] = min(smoothed[0], 4 * smoothed[1])
    smoothed[-1] = min(smoothed[-1], 1.5 * max(brightness_ratio, 1) * smoothed[-2])
    return smoothed


def _normalize_statistics(
    blocks: np.ndarray, brightness: np.ndarray, curve: np.ndarray
) -> np.ndarray:
    """Rescale `blocks` to the mean noise level, omitting nearly noise-free background blocks."""
    noise_ratios = np.interp(blocks[BlockStatistic.MEAN_LUMINANCE], brightness, curve).astype(
        np.float32
    )
    return (blocks / noise_ratios**2).compress(noise_ratios > _MIN_CURVE_VALUE, axis=1)


def _compute_row_quantiles(table: np.ndarray) -> np.ndarray:
    """Return the `_QUANTILE` of each row of `table`, or NaN if it has no columns."""
    if not table.shape[1]:
        return np.full(len(table), np.nan)
    rank = int(_QUANTILE * table.shape[1])
    return np.partition(table, rank)[:, rank]
