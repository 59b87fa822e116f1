"""Downsampled grayscale images, and statistics for comparing them."""

import numpy as np

from lcpde.image.dtypes import ensure_channel_axis, get_white_level

_SAMPLED_ROWS_PER_BLOCK = 6


def compute_block_means(planes: np.ndarray, block_height: int, block_width: int) -> np.ndarray:
    """Average float `planes` over blocks of the last two axes, discarding incomplete blocks."""
    *leading_shape, height, width = planes.shape
    height, width = height // block_height, width // block_width
    cropped = planes[..., : height * block_height, : width * block_width]
    row_sums = (
        cropped.reshape(*leading_shape, height, block_height, width * block_width).sum(-2)
        if block_height > 1
        else cropped
    )
    # NumPy is slow to sum along a short last axis.
    sums = row_sums[..., ::block_width].copy()
    for column in range(1, block_width):
        sums += row_sums[..., column::block_width]
    sums /= block_height * block_width
    return sums


def compute_brightness(
    pixels: np.ndarray, block_height: int = 1, block_width: int = 1
) -> np.ndarray:
    """Return the mean of each block over all channels, as finite float32 on the 0..1 scale.

    The rows of a tall block are subsampled. Non-finite means are replaced with the median.
    """
    image = ensure_channel_axis(pixels)
    height, width, channel_count = image.shape[0] // block_height, *image.shape[1:]
    row_offsets = range(0, block_height, max(1, block_height // _SAMPLED_ROWS_PER_BLOCK))
    total = np.zeros((height, width, channel_count), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        for row_offset in row_offsets:
            total += image[row_offset : height * block_height : block_height]
        means = compute_block_means(
            total.reshape(height, width * channel_count), 1, block_width * channel_count
        )
    means /= len(row_offsets) * get_white_level(pixels.dtype)
    if pixels.dtype.kind == "f" and not (is_finite := np.isfinite(means)).all():
        means[~is_finite] = np.median(means[is_finite]) if is_finite.any() else 0
    return means


def standardize_values(values: np.ndarray) -> np.ndarray:
    """Return `values` with mean 0 and L2 norm 1, or zeros if they are constant."""
    if not np.ptp(values):
        return np.zeros_like(values)
    centered = values - values.mean()
    centered /= np.abs(centered).max()
    return centered / np.sqrt(np.square(centered).sum())


def compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the Pearson correlation of two arrays of equal shape, or 0 if either is constant."""
    return float((standardize_values(first) * standardize_values(second)).sum())


def estimate_signal_fraction(gray: np.ndarray) -> float:
    """Estimate the fraction of the variance that is signal, by the diagonal autocorrelation."""
    return compute_correlation(gray[1:, 1:], gray[:-1, :-1]) if min(gray.shape) > 1 else 0.0
