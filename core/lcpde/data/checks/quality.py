"""Detection of targets that have lower quality than their inputs.

More high-frequency content is insufficient evidence, because the target of a blurred or compressed
input also has more. The thresholds lie between the values measured for camera and microscope noise
and those for blur and compression.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lcpde.measure.registration import StandardizedImage, get_frequencies
from lcpde.measure.statistics import compute_block_means

BLOCK_SIZE = 8
NOISE_RATIO_THRESHOLD = 1.15
_SIGNIFICANT_DELTAS = np.log([NOISE_RATIO_THRESHOLD, 1.1, 1.1])
"""The minimum significant magnitude of each of `QualityComparison.quality_deltas`."""
_MIN_TREND_FRACTION = 0.8
_TREND_DOUBLING_COUNT = 6
"""With this many other pairs, a trend must reach twice `_SIGNIFICANT_DELTAS`."""


@dataclass(frozen=True)
class QualityComparison:
    """The quality of a target relative to its input."""

    degradation_reason: str | None = None
    """A phrase that describes the target if it is clearly worse than the input; otherwise None."""
    quality_deltas: tuple[float, ...] = ()
    """The target's log ratios of noise, sharpness and inverse blockiness. A swap negates them."""


def compare_quality(
    input_image: StandardizedImage, target_image: StandardizedImage
) -> QualityComparison:
    """Compare two aligned grayscale images of the same scene."""
    input_values, target_values = input_image.values, target_image.values
    input_power, cross_power, target_power = _compute_band_powers(input_image, target_image)
    if cross_power[0] ** 2 <= 0.25 * input_power[0] * target_power[0]:
        return QualityComparison()
    # Blur attenuates detail that both images contain; noise adds detail to only one image.
    gain = np.sqrt(target_power[0] / input_power[0])
    input_blur = (cross_power / input_power).max() / gain
    target_blur = np.median((cross_power / target_power)[-4:]) * gain
    noise_ratio = _estimate_noise(target_values) / (gain * _estimate_noise(input_values) + 1e-9)
    blockiness_ratio = _measure_blockiness(input_values) / _measure_blockiness(target_values)
    sharpness_ratio = input_blur / ((cross_power / target_power).max() * gain)
    quality_deltas = tuple(
        np.log(np.maximum([noise_ratio, sharpness_ratio, blockiness_ratio], 1e-9)).tolist()
    )
    if target_blur > 1.7 and noise_ratio < 1:
        return QualityComparison("a blurred copy of the input", quality_deltas)
    is_noisier = noise_ratio > NOISE_RATIO_THRESHOLD and _has_added_noise(
        _match_tone_curve(target_values, input_values), target_values, input_blur, blockiness_ratio
    )
    return QualityComparison("noisier than the input" if is_noisier else None, quality_deltas)


def find_reversed_pairs(quality_deltas: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `quality_deltas`, one per pair, that oppose the trend.

    In a single pair, weak noise in the target is indistinguishable from detail lost in the input.
    It is detectable if all other targets are less noisy than their inputs.
    """
    other_count = len(quality_deltas) - 1
    if other_count < 2:
        return np.zeros(len(quality_deltas), bool)
    signs = np.sign(quality_deltas) * (np.abs(quality_deltas) > _SIGNIFICANT_DELTAS)
    strong_signs = signs * (
        np.abs(quality_deltas) > _SIGNIFICANT_DELTAS * (1 + _TREND_DOUBLING_COUNT / other_count)
    )
    opposing_counts = np.where(
        signs > 0, (strong_signs < 0).sum(axis=0), (strong_signs > 0).sum(axis=0)
    )
    is_reversed = (signs != 0) & (opposing_counts >= _MIN_TREND_FRACTION * other_count)
    is_typical = signs * np.median(quality_deltas, axis=0) > 0
    return is_reversed.any(axis=1) & ~is_typical.any(axis=1)


def _has_added_noise(
    input_values: np.ndarray, target_values: np.ndarray, input_blur: float, blockiness_ratio: float
) -> bool:
    """Return whether the difference between the target and the input is noise, not detail."""
    noise_ratio = _estimate_noise(target_values) / (_estimate_noise(input_values) + 1e-9)
    if noise_ratio < NOISE_RATIO_THRESHOLD or input_blur > (2 if noise_ratio > 15 else 1.28):
        return False
    difference = target_values - input_values
    # The fraction that remains after 4 × 4 averaging is 0.25 for white noise, and higher for the
    # correlated noise of a camera JPEG. Near 1, the images differ in shading.
    coarse_difference = np.median(np.abs(compute_block_means(difference, 4, 4)))
    coarse_fraction = coarse_difference / (np.median(np.abs(difference)) + 1e-9)
    if coarse_fraction > 0.75:
        return False
    detail_dependence = _measure_detail_dependence(input_values, difference)
    if detail_dependence < 1.06:
        return True
    # JPEG removes more noise from smooth regions than from textured regions.
    is_white_noise = 0.18 < coarse_fraction < 0.33 and noise_ratio > 1.5 and detail_dependence < 1.2
    return input_blur < 1.12 and (is_white_noise or coarse_fraction > 0.42 * blockiness_ratio**2)


@lru_cache(maxsize=16)
def _get_band_indices(shape: tuple[int, int]) -> np.ndarray:
    """Return the band of each spectrum entry.

    0 is ignored, 1 is the low frequencies, and 2 to 9 are two rings of four directions each.
    """
    ring = np.digitize(get_frequencies(shape), (0.015, 0.04, 0.11, 0.25))
    angle = np.arctan2(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    direction = np.rint(angle / (np.pi / 4)).astype(int) % 4
    return np.choose(ring, (0, 1, 2 + direction, 6 + direction, 0)).ravel()


def _compute_band_powers(first: StandardizedImage, second: StandardizedImage) -> list[np.ndarray]:
    """Return the power of `first`, the cross power and the power of `second`, per band."""
    a, b = first.spectrum.ravel(), second.spectrum.ravel()
    products = ((x * y.conj()).real for x, y in ((a, a), (a, b), (b, b)))
    return [
        np.bincount(_get_band_indices(first.values.shape), product)[1:] + 1e-20
        for product in products
    ]


def _estimate_noise(gray: np.ndarray) -> float:
    """Return the high-frequency amplitude of smooth blocks, excluding constant (clipped) ones."""
    blocks = compute_block_means(
        np.abs(np.diff(np.diff(gray, axis=0), axis=1)), BLOCK_SIZE, BLOCK_SIZE
    )
    return float(np.percentile(blocks[blocks > 0], 30)) if blocks.any() else 0.0


def _match_tone_curve(reference: np.ndarray, gray: np.ndarray) -> np.ndarray:
    """Map `gray` through the quartic tone curve that best fits it to `reference`."""
    scale = np.abs(gray).max()
    x, y = (compute_block_means(image, 4, 4).ravel() for image in (gray / scale, reference))
    coefficients = np.linalg.lstsq(np.vander(x, 5), y, rcond=1e-4)[0]
    return np.polyval(coefficients, gray / scale)


def _measure_blockiness(gray: np.ndarray) -> float:
    """Return the mean gradient on the strongest 8-pixel JPEG grid, relative to the median grid."""
    ratios = []
    for axis in 0, 1:
        gradients = np.sqrt(np.abs(np.diff(gray, axis=axis))).mean(axis=1 - axis)
        by_phase = (
            gradients[: len(gradients) // BLOCK_SIZE * BLOCK_SIZE]
            .reshape(-1, BLOCK_SIZE)
            .mean(axis=0)
            + 1e-9
        )
        ratios.append(by_phase.max() / np.median(by_phase))
    return float(np.mean(ratios))


def _measure_detail_dependence(gray: np.ndarray, difference: np.ndarray) -> float:
    """Return the ratio of `difference` in textured to smooth blocks of similar brightness.

    The ratio is about 1 for noise, and higher for detail that blur or compression removed.
    """
    gradients = np.abs(np.diff(gray, axis=0))[:, 1:] + np.abs(np.diff(gray, axis=1))[1:]
    brightness, detail, magnitude = (
        compute_block_means(values, BLOCK_SIZE, BLOCK_SIZE).ravel()
        for values in (gray[1:, 1:], gradients, np.abs(difference[1:, 1:]))
    )
    ratios = []
    for group in np.array_split(np.argsort(brightness), max(1, len(brightness) // 64)):
        smooth, _, textured = np.array_split(magnitude[group[np.argsort(detail[group])]], 3)
        ratios.append((textured.mean() + 1e-9) / (smooth.mean() + 1e-9))
    return float(np.median(ratios))
