"""Pixel dtype conversion. Integers span their dtype's range; floats use 0..1, unclipped."""

import numpy as np
from numpy.typing import DTypeLike


def get_white_level(dtype: DTypeLike) -> float:
    """Return the stored value that corresponds to 1: the maximum of an integer `dtype`, or 1."""
    pixel_dtype: np.dtype = np.dtype(dtype)
    return float(np.iinfo(pixel_dtype).max) if pixel_dtype.kind in "ui" else 1.0


def to_float(pixels: np.ndarray) -> np.ndarray:
    """Return `pixels` as float32 on the 0..1 scale. A float32 array is not copied."""
    if pixels.dtype == np.float32:
        return pixels
    return np.divide(pixels, get_white_level(pixels.dtype), dtype=np.float32)


def from_float(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Convert `values` from the 0..1 scale to `dtype`. Integers are rounded and saturated."""
    pixel_dtype: np.dtype = np.dtype(dtype)
    if pixel_dtype.kind == "f":
        return values.astype(pixel_dtype, copy=False)
    if pixel_dtype.kind == "b":
        return values > 0.5
    limits = np.iinfo(pixel_dtype)
    working_dtype = np.float32 if pixel_dtype.itemsize <= 2 else np.float64
    scaled = np.multiply(values, limits.max, dtype=working_dtype)
    max_value = np.floor(np.nextafter(float(limits.max) + 1, 0))
    return np.rint(scaled, out=scaled).clip(limits.min, max_value, out=scaled).astype(pixel_dtype)


def ensure_channel_axis(pixels: np.ndarray) -> np.ndarray:
    """Return a view of `pixels` with the shape (H, W, C)."""
    return pixels[..., None] if pixels.ndim == 2 else pixels


def drop_alpha(pixels: np.ndarray) -> np.ndarray:
    """Return a view of `pixels` without alpha, with the shape (H, W, 1) or (H, W, 3)."""
    image = ensure_channel_axis(pixels)
    return image[..., : 3 if image.shape[2] >= 3 else 1]


def to_kernel_input(pixels: np.ndarray) -> np.ndarray:
    """Return the (H, W, C) `pixels` as uint8, uint16 or float32, with non-finite values filled."""
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    with np.errstate(over="ignore"):
        return _fill_non_finite(to_float(pixels))


NAN_FILL_RADIUS = 4
"""The distance in pixels that finite values are propagated into a non-finite region."""


def _fill_non_finite(values: np.ndarray) -> np.ndarray:
    """Fill non-finite regions inward with neighbor means, so they do not disturb nearby pixels."""
    is_finite = np.isfinite(values)
    if is_finite.all():
        return values
    padding = ((1, 1), (1, 1), (0, 0))
    filled = np.pad(np.where(is_finite, values, np.float32(0)), padding)
    has_value = np.pad(is_finite, padding)
    y, x, c = np.nonzero(~is_finite)
    for _ in range(NAN_FILL_RADIUS):
        neighbor_indices = [(y + 1, x, c), (y + 1, x + 2, c), (y, x + 1, c), (y + 2, x + 1, c)]
        neighbor_counts = np.sum([has_value[index] for index in neighbor_indices], axis=0)
        is_fillable = neighbor_counts > 0
        fill_index = y[is_fillable] + 1, x[is_fillable] + 1, c[is_fillable]
        filled[fill_index] = (
            np.sum([filled[index][is_fillable] for index in neighbor_indices], axis=0)
            / neighbor_counts[is_fillable]
        )
        has_value[fill_index] = True
        y, x, c = y[~is_fillable], x[~is_fillable], c[~is_fillable]
    return filled[1:-1, 1:-1]
