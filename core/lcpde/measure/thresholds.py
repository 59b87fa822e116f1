"""Otsu thresholding, and a normalization that makes segmentation invariant to gain and dtype."""

from dataclasses import dataclass

import numpy as np

from lcpde.image.color import get_opponent_basis
from lcpde.image.dtypes import get_white_level, to_float
from lcpde.measure.statistics import compute_brightness

_BIN_COUNT = 256
_OTSU_SAMPLE_SIZE = 1024

_SAMPLE_SIZE = 384
_MIN_CONTRAST_TO_NOISE = 4.0
_UNIT_NOISE_MEDIAN_DIFFERENCE = 0.954


@dataclass(frozen=True)
class IntensityStatistics:
    """Statistics of the two classes of Otsu's threshold, on the 0..1 scale."""

    dark_mean: float
    """The mean of the darker class."""
    contrast: float
    """The mean of the brighter class minus `dark_mean`."""
    noise: float
    """The standard deviation of the noise."""

    @classmethod
    def from_pixels(cls, pixels: np.ndarray) -> "IntensityStatistics":
        """Estimate the statistics from a grid of 2 × 2 blocks in the (H, W, C) `pixels`."""
        rows, columns = (
            np.arange(0, size, 2 + 2 * (size // 2 // _SAMPLE_SIZE)) for size in pixels.shape[:2]
        )
        next_rows = np.minimum(rows + 1, pixels.shape[0] - 1)
        next_columns = np.minimum(columns + 1, pixels.shape[1] - 1)
        with np.errstate(invalid="ignore", over="ignore"):
            corners = np.array(
                [
                    to_float(pixels[np.ix_(y, x)]).mean(axis=2, dtype=float).ravel()
                    for y in (rows, next_rows)
                    for x in (columns, next_columns)
                ]
            )
        corners = corners[:, np.isfinite(corners).all(axis=0)]
        if not corners.size:
            return cls(0.0, 0.0, 0.0)
        means = corners.mean(axis=0)
        # Clip outliers, so that a few hot pixels do not form a separate class.
        means = means.clip(*np.percentile(means, (0.02, 99.98)))
        is_bright = means > compute_otsu_threshold(means)
        dark_mean = float(means[~is_bright].mean())
        contrast = float(means[is_bright].mean()) - dark_mean if is_bright.any() else 0.0
        noise = float(np.median(np.abs(corners[0] - corners[1]))) / _UNIT_NOISE_MEDIAN_DIFFERENCE
        quantization_noise = (
            0.3 / get_white_level(pixels.dtype) if pixels.dtype.kind in "ui" else 0.0
        )
        return cls(dark_mean, contrast, max(noise, quantization_noise))

    @property
    def unit(self) -> float:
        """`contrast`, bounded below so that noise in an empty image is not scaled into objects."""
        min_contrast = max(_MIN_CONTRAST_TO_NOISE * self.noise, 1e-5 * abs(self.dark_mean), 1e-30)
        return max(self.contrast, min_contrast)

    def get_color_transform(
        self, input_channel_count: int, plane_count: int, unit: float | None = None
    ) -> np.ndarray:
        """Return the affine matrix with which `to_planes` computes brightness and chroma.

        Brightness is 0 at `dark_mean` and 1 at `dark_mean + unit`. `unit` defaults to `self.unit`.
        """
        basis = get_opponent_basis(plane_count) / np.sqrt(plane_count)
        if input_channel_count != plane_count:
            basis = basis @ np.full((plane_count, input_channel_count), 1 / input_channel_count)
        offsets = -self.dark_mean * np.eye(plane_count, 1)
        return np.column_stack([basis, offsets]) / (unit or self.unit)


def compute_otsu_threshold(values: np.ndarray) -> float:
    """Return the threshold that maximizes the between-class variance of the finite `values`."""
    min_value, max_value = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if min_value == max_value:
        return max_value
    counts = np.histogram(
        (values.astype(float) - min_value) / (max_value - min_value), _BIN_COUNT, (0, 1)
    )[0]
    cumulative_counts = np.cumsum(counts, dtype=float)
    cumulative_sums = np.cumsum(counts * np.arange(_BIN_COUNT), dtype=float)
    between_class_variance = (
        np.square(
            cumulative_sums[-1] * cumulative_counts - cumulative_sums * cumulative_counts[-1]
        )[:-1]
        / (cumulative_counts * (cumulative_counts[-1] - cumulative_counts))[:-1]
    )
    # All thresholds in an empty interval between the classes are optimal: use the central one.
    best_indices = np.flatnonzero(between_class_variance == between_class_variance.max())
    return (
        min_value
        + (max_value - min_value) * float(best_indices[len(best_indices) // 2] + 1) / _BIN_COUNT
    )


def compute_otsu_mask(pixels: np.ndarray) -> np.ndarray:
    """Return an (H, W) boolean mask of the pixels that are brighter than Otsu's threshold."""
    gray = compute_brightness(pixels)
    sample = gray[:: 1 + len(gray) // _OTSU_SAMPLE_SIZE, :: 1 + gray.shape[1] // _OTSU_SAMPLE_SIZE]
    return gray > compute_otsu_threshold(sample)
