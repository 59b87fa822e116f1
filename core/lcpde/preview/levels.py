"""Display levels and exposure matching. They affect only the display, never the data."""

from typing import NamedTuple

import numpy as np

from lcpde.image.dtypes import drop_alpha, from_float, to_float

_SAMPLE_COUNT = 60_000
_SATURATED_PERCENT = 0.1


class DisplayLevels(NamedTuple):
    """The values that are displayed as black and white, on the normalized 0..1 scale."""

    black: float = 0.0
    white: float = 1.0

    @property
    def span(self) -> float:
        """The width of the displayed range."""
        return self.white - self.black


class Exposure(NamedTuple):
    """The affine map from the input's values to another image's: gain * input + offset."""

    gain: float = 1.0
    offset: float = 0.0

    def map_levels(self, levels: DisplayLevels) -> DisplayLevels:
        """Convert the input's display `levels` to those of the other image."""
        return DisplayLevels(*(self.gain * level + self.offset for level in levels))

    @property
    def inverse(self) -> "Exposure":
        """The map from the other image's values to the input's."""
        return Exposure(1 / self.gain, -self.offset / self.gain)


def apply_levels(pixels: np.ndarray, levels: DisplayLevels) -> np.ndarray:
    """Map the colors of (H, W, C) `pixels` from `levels` to uint8. Alpha is preserved; NaN is 0."""
    if pixels.dtype == np.uint8 and levels == DisplayLevels():
        return pixels
    with np.errstate(invalid="ignore", over="ignore"):
        values = to_float(pixels).copy()
        colors = drop_alpha(values)
        colors -= levels.black
        colors /= levels.span
    return from_float(np.fmin(np.fmax(values, 0, out=values), 1, out=values), np.uint8)


def sample_finite_values(pixels: np.ndarray) -> np.ndarray:
    """Return the finite, normalized values of a regular subsample of `pixels`."""
    # An odd stride samples every color of a Bayer mosaic.
    stride = int(np.sqrt(pixels.size / _SAMPLE_COUNT)) | 1
    values = to_float(pixels[::stride, ::stride])
    return values[np.isfinite(values)]


def compute_auto_contrast(pixels: np.ndarray) -> DisplayLevels:
    """Return percentile levels, which are robust to hot pixels, or else the minimum and maximum."""
    values = sample_finite_values(pixels).astype(np.float64)
    for percent in (_SATURATED_PERCENT, 0) if values.size else ():
        black, white = np.percentile(values, [percent, 100 - percent])
        if white > black:
            return DisplayLevels(float(black), float(white))
    return DisplayLevels()


def select_default_levels(dtype: np.dtype, auto_contrast: DisplayLevels) -> DisplayLevels:
    """Return 0..1 for 8-bit data and data that spans much of 0..1, otherwise `auto_contrast`."""
    # The limits are wide because noise in a float image is not clipped.
    is_near_range = auto_contrast.black > -0.5 and auto_contrast.white < 1.5
    spans_range = is_near_range and auto_contrast.span > 0.4
    return DisplayLevels() if dtype.itemsize == 1 or spans_range else auto_contrast


def fit_exposure(image: np.ndarray, reference: np.ndarray, levels: DisplayLevels) -> Exposure:
    """Fit the map from `reference` to `image`, two downscaled (H, W, C) images of one subject.

    The result is the identity if the difference would be barely visible at `levels`.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        intensities = np.stack(
            [to_float(pixels).mean(axis=2, dtype=float).ravel() for pixels in (image, reference)]
        )
    intensities = intensities[:, np.isfinite(intensities).all(axis=0)]
    if not intensities.size:
        return Exposure()
    mean, reference_mean = intensities.mean(axis=1)
    (variance, covariance), (_, reference_variance) = np.cov(intensities, bias=True)
    is_correlated = covariance > 0.5 * np.sqrt(variance * reference_variance) > 0
    # Noise in `reference` would bias the ratio of standard deviations toward zero.
    gain = variance / covariance if is_correlated else 1.0
    if abs(mean - reference_mean) < 0.1 * levels.span and gain < 2:
        return Exposure()
    return Exposure(float(gain), float(mean - gain * reference_mean))
