"""Decoding of common mask encodings, and classification of targets as masks or images."""

from functools import reduce
from typing import Literal

import numpy as np

from lcpde.image.dtypes import ensure_channel_axis, get_white_level, to_float

BACKGROUND, UNLABELED, OBJECT = 0, 128, 255
"""The pixel values in the result of `as_mask`."""

TargetType = Literal["mask", "two-tone", "image", "blank"]
"""A "two-tone" target is mask-like, but has the intensities of its input, like clean text."""

_MAX_SAMPLED_PIXELS = 70_000
_VOC_VOID = 224 << 16 | 224 << 8 | 192
_TRIMAP_VALUES = {BACKGROUND, UNLABELED, OBJECT}
_INTENSITY_TOLERANCE = 0.04
_MIN_LABEL_FLATNESS = 0.25
"""The minimum flatness (see `_measure_levels`) of labels. The values of a soft edge have less."""
_MAX_PLATEAU = 1.02
_PHOTON_COUNT_LIMIT = 8


def as_mask(pixels: np.ndarray) -> np.ndarray:
    """Convert `pixels` to an (H, W) uint8 array of `BACKGROUND`, `OBJECT` and `UNLABELED`.

    Every label or color except the background's is an object, and soft edges are thresholded at
    half the object intensity. `UNLABELED` replaces NaN, negative labels, the 128 of a 0/128/255
    trimap, and the void color of Pascal VOC.
    """
    codes = _encode_colors(pixels)
    row_indices = _sample_rows(codes)
    levels, flatness = _measure_levels(codes, row_indices)
    plateau = _estimate_plateau(_compute_channel_max(pixels[row_indices]))
    if (
        len(levels) > 2
        and flatness < _MIN_LABEL_FLATNESS
        and 0.2 < plateau / get_white_level(pixels.dtype) < _MAX_PLATEAU
    ):
        foreground = _compute_channel_max(pixels) > plateau / 2
    else:
        foreground = codes != _find_background_code(codes, pixels.ndim == 3)
    mask = foreground.view(np.uint8) * np.uint8(OBJECT)
    if pixels.dtype.kind in "if":
        mask[~(codes >= 0)] = UNLABELED
    elif pixels.ndim == 3:
        mask[codes == _VOC_VOID] = UNLABELED
    elif _is_trimap(codes, levels):
        mask[codes == UNLABELED] = UNLABELED
    return mask


def classify_target(image: np.ndarray, target: np.ndarray) -> TargetType:
    """Return the type of `target`, whose input is `image`. Only clear evidence gives a mask."""
    codes = _encode_colors(target)
    row_indices = _sample_rows(codes)
    levels, flatness = _measure_levels(codes, row_indices)
    if target.dtype == bool or _is_annotation(target, levels):
        return "mask"
    if len(levels) < 2:
        return "blank"
    if _is_trimap(codes, levels):
        is_mask_candidate, levels, flatness = True, np.array(sorted(_TRIMAP_VALUES)), 1.0
    elif len(levels) == 2:
        is_mask_candidate = _is_coherent(codes, row_indices, levels[1])
    elif flatness < _MIN_LABEL_FLATNESS:
        is_mask_candidate = _is_soft_mask(target[row_indices])
    else:
        is_mask_candidate = _is_label_image(target, codes[row_indices], levels)
    if not is_mask_candidate:
        return "image"
    if (
        len(levels) > 2
        and flatness >= _MIN_LABEL_FLATNESS
        and _is_intensity_correlated(image[row_indices], target[row_indices])
    ):
        return "image"
    is_photon_count = image.dtype.kind in "ui" and image[row_indices].max() < _PHOTON_COUNT_LIMIT
    if is_photon_count or _has_matching_intensities(image[row_indices], target[row_indices]):
        return "two-tone"
    return "mask" if len(levels) > 2 or _has_mask_levels(target, levels) else "two-tone"


def _encode_colors(pixels: np.ndarray) -> np.ndarray:
    """Return an (H, W) array with one scalar code per pixel; equal colors have equal codes."""
    if pixels.ndim == 2:
        return pixels.view(np.uint8) if pixels.dtype == bool else pixels
    if pixels.dtype != np.uint8:
        return _compute_channel_max(pixels)
    codes = pixels[..., 0].astype(np.uint32)
    for channel in 1, 2:
        codes <<= 8
        codes |= pixels[..., channel]
    return codes


def _compute_channel_max(pixels: np.ndarray) -> np.ndarray:
    """Return the maximum over channels. NumPy's own reduction is slow along a short last axis."""
    return reduce(np.maximum, np.moveaxis(ensure_channel_axis(pixels), 2, 0))


def _sample_rows(codes: np.ndarray) -> np.ndarray:
    """Return row indices, sampled among rows with content so that one small object is included."""
    if codes.size <= _MAX_SAMPLED_PIXELS:
        return np.arange(len(codes))
    varying_rows = np.flatnonzero((codes != codes[0, 0]).any(axis=1))
    extreme_rows = np.array([0, codes.argmin(), codes.argmax()]) // codes.shape[1]
    return np.union1d(
        extreme_rows, varying_rows[:: 1 + len(varying_rows) * codes.shape[1] // _MAX_SAMPLED_PIXELS]
    )


def _measure_levels(codes: np.ndarray, row_indices: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the distinct codes in `row_indices`, and their flatness.

    Flatness is the median, over codes, of the fraction of a code's pixels that equal their right
    and lower neighbors.
    """
    sampled_rows, next_rows = codes[row_indices], codes[np.minimum(row_indices + 1, len(codes) - 1)]
    is_flat = (sampled_rows == next_rows) & (sampled_rows == np.roll(sampled_rows, -1, axis=1))
    levels, counts = np.unique(sampled_rows, return_counts=True)
    flat_levels, flat_counts = np.unique(sampled_rows[is_flat], return_counts=True)
    flat_fractions = np.zeros(len(levels))
    flat_fractions[np.searchsorted(levels, flat_levels)] = flat_counts
    is_valid = ~np.isnan(levels)
    flat_fractions = (flat_fractions / counts)[is_valid]
    return levels[is_valid], float(np.median(flat_fractions)) if len(flat_fractions) else 1.0


def _find_background_code(codes: np.ndarray, is_color: bool) -> float:
    """Return the code of the background, which is 0 if any pixel is 0.

    Otherwise it is the most frequent color of the border, or the lowest of several labels.
    """
    if not codes.all():
        return 0
    if is_color:
        border = np.concatenate([codes[0], codes[-1], codes[:, 0], codes[:, -1]])
        colors, counts = np.unique(border, return_counts=True)
        return colors[counts.argmax()]
    positive_codes = codes[codes > 0]
    return (
        positive_codes.min()
        if positive_codes.size and positive_codes.min() < positive_codes.max()
        else 0
    )


def _estimate_plateau(intensities: np.ndarray) -> float:
    """Return the intensity inside the objects of a soft-edged mask, or infinity if it has none."""
    finite_values = intensities[np.isfinite(intensities)]
    bright_values = finite_values[finite_values > finite_values.max(initial=0) / 2].astype(float)
    return float(np.percentile(bright_values, 75)) if bright_values.size else np.inf


def _is_trimap(codes: np.ndarray, levels: np.ndarray) -> bool:
    """Test all of `codes`, because `levels` can omit a stroke that lies between sampled rows."""
    is_candidate = codes.dtype == np.uint8 and set(levels.tolist()) <= _TRIMAP_VALUES
    return is_candidate and all(level in codes for level in _TRIMAP_VALUES)


def _is_annotation(target: np.ndarray, levels: np.ndarray) -> bool:
    """Return whether `target` has only -1, 0 and 1, and is int8 (a `MaskAnnotation`) or has -1."""
    is_signed = target.dtype == np.int8 or (target.dtype.kind == "i" and -1 in levels)
    return is_signed and set(levels.tolist()) <= {-1, 0, 1}


def _is_coherent(codes: np.ndarray, row_indices: np.ndarray, level: float) -> bool:
    """Return whether pixels of `level` form connected shapes or lines, unlike single photons."""
    sampled_rows, next_rows = (
        codes[row_indices] == level,
        codes[np.minimum(row_indices + 1, len(codes) - 1)] == level,
    )
    has_neighbor = (
        np.roll(sampled_rows, -1, 1)
        | next_rows
        | np.roll(next_rows, 1, 1)
        | np.roll(next_rows, -1, 1)
    )
    return bool(has_neighbor[sampled_rows].mean() > 0.6)


def _has_mask_levels(target: np.ndarray, levels: np.ndarray) -> bool:
    """Return whether two `levels` suggest a mask.

    Two nonzero gray levels suggest a drawing instead, unless they are the labels 1 and 2.
    """
    return bool(levels[0] == 0 or target.ndim == 3 or levels.tolist() == [1, 2])


def _is_soft_mask(sample: np.ndarray) -> bool:
    """Return whether `sample` is black and white, except for blurred edges and JPEG ringing."""
    intensities = to_float(_compute_channel_max(sample))
    plateau = _estimate_plateau(intensities)
    if not (0.45 if sample.ndim == 3 else 0.94) < plateau < _MAX_PLATEAU:
        return False
    foreground = intensities > plateau / 2
    edge_count = np.count_nonzero(foreground[:, 1:] != foreground[:, :-1])
    intermediate_count = np.count_nonzero(
        (intensities > 0.15 * plateau) & (intensities < 0.85 * plateau)
    )
    if not edge_count or intermediate_count > 6 * edge_count:
        return False
    return bool(
        np.median(intensities[~foreground]) < 0.02
        and np.median(intensities[foreground]) > 0.9 * plateau
    )


def _is_label_image(target: np.ndarray, sample: np.ndarray, levels: np.ndarray) -> bool:
    """Return whether flat regions are labels, rather than quantization bands of a dim image.

    Adjacent bands differ by one rank in `levels`, whereas labels often differ by more.
    """
    if target.ndim == 3:
        return target.dtype == np.uint8
    if levels[0] not in (-1, 0, 1) or (levels != np.rint(levels)).any():
        return False
    ranks = np.searchsorted(levels, sample)
    rank_steps = np.abs(np.diff(ranks, axis=1))
    is_above_rank_one = np.maximum(ranks[:, 1:], ranks[:, :-1])[rank_steps > 0] > 1
    return bool(
        is_above_rank_one.any() and (rank_steps[rank_steps > 0][is_above_rank_one] > 1).mean() > 0.3
    )


def _measure_regions(
    image: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the area, mean target intensity and mean input intensity of each target color."""
    _, region_indices, areas = np.unique(
        _encode_colors(target), return_inverse=True, return_counts=True
    )
    gray_images = (
        np.nan_to_num(ensure_channel_axis(to_float(pixels)).mean(axis=2))
        for pixels in (target, image)
    )
    target_means, input_means = (
        np.bincount(region_indices.ravel(), gray.ravel()) / areas for gray in gray_images
    )
    return areas, target_means, input_means


def _is_intensity_correlated(image: np.ndarray, target: np.ndarray) -> bool:
    """Return whether `image` is brighter where `target` is, which labels do not imply."""
    if target.ndim == 2 and target.dtype.kind != "f" and _has_sequential_labels(target):
        return False
    areas, target_means, input_means = _measure_regions(image, target)
    if (
        np.abs(input_means - target_means) < 2 * _INTENSITY_TOLERANCE * np.ptp(target_means)
    ).mean() > 0.75:
        return True
    if len(areas) < 5:
        return False
    # Exclude the background (the largest region): it differs from the objects in both images, for
    # any target type.
    areas[areas.argmax()] = 0
    (target_variance, covariance), (_, input_variance) = np.cov(
        target_means, input_means, aweights=areas
    )
    return bool(covariance > 0.9 * np.sqrt(target_variance * input_variance) > 0)


def _has_sequential_labels(target: np.ndarray) -> bool:
    return int(target.max()) <= 2 * len(np.unique(target))


def _has_matching_intensities(image: np.ndarray, target: np.ndarray) -> bool:
    """Return whether `image` is `target` plus noise. Medians are robust to clipped noise."""
    target_values = np.nan_to_num(_compute_channel_max(target)) / get_white_level(target.dtype)
    input_values = np.nan_to_num(_compute_channel_max(image)) / get_white_level(image.dtype)
    is_bright = target_values > (target_values.min() + target_values.max()) / 2
    if is_bright.all() or not is_bright.any():
        return False
    median_differences = [
        abs(np.median(input_values[class_mask]) - np.median(target_values[class_mask]))
        for class_mask in (is_bright, ~is_bright)
    ]
    return bool(max(median_differences) <= _INTENSITY_TOLERANCE * np.ptp(target_values))
