"""Conversion between interleaved pixels and float32 planes, with an affine color transform."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lcpde.image.dtypes import get_white_level
from lcpde.kernels.jit import inline_jit, kernel


def to_planes(
    pixels: np.ndarray, color_matrix: np.ndarray | None = None, out: np.ndarray | None = None
) -> np.ndarray:
    """Convert (H, W, C) `pixels` to float32 planes (P, H, W) on the 0..1 scale; C is 1 or 3.

    `color_matrix` is an affine transform of shape (P, C + 1), with the offsets in its last column.
    The default is the identity. If `out` (P, H, W) is given, it is filled and returned.
    """
    height, width, channel_count = pixels.shape
    color_matrix = (
        np.eye(channel_count, channel_count + 1) if color_matrix is None else color_matrix
    )
    if out is None:
        out = np.empty((len(color_matrix), height, width), np.float32)
    weights = color_matrix.astype(np.float32)
    weights[:, :-1] /= np.float32(get_white_level(pixels.dtype))
    if not _has_packed_rows(pixels):
        pixels = np.ascontiguousarray(pixels)
    _deinterleave(*_flatten_view(pixels, False), weights, *_flatten_view(out, True), height, width)
    return out


def from_planes(
    planes: np.ndarray, out: np.ndarray, color_matrix: np.ndarray | None = None
) -> None:
    """Convert float32 `planes` (C, H, W) to interleaved pixels in `out` (H, W, C); C is 1 or 3.

    `color_matrix` (C, C + 1) is applied first. Integer outputs are rounded and clipped.
    """
    channel_count, height, width = planes.shape
    color_matrix = (
        np.eye(channel_count, channel_count + 1) if color_matrix is None else color_matrix
    )
    scale = get_white_level(out.dtype)
    weights = (color_matrix * scale).astype(np.float32)
    limits = -np.inf, np.inf
    if out.dtype.kind == "u":
        weights[:, -1] += 0.5
        limits = 0, scale
    if planes.strides[2] != 4 or min(planes.strides) < 0:
        planes = np.ascontiguousarray(planes)
    packed = out if _has_packed_rows(out) else np.empty(out.shape, out.dtype)
    min_value, max_value = np.array(limits, np.float32)
    _interleave(
        *_flatten_view(planes, False),
        weights,
        *_flatten_view(packed, True),
        height,
        width,
        min_value,
        max_value,
    )
    if packed is not out:
        out[:] = packed


def _has_packed_rows(pixels: np.ndarray) -> bool:
    """Return whether `pixels` (H, W, C) is aligned, with contiguous rows in ascending order."""
    return pixels[0].flags.c_contiguous and pixels.strides[0] >= 0 and pixels.flags.aligned


def _flatten_view(array: np.ndarray, writeable: bool) -> tuple[np.ndarray, int, int]:
    """Return the memory spanned by the 3-D `array` as a 1-D view, and its two outer strides.

    The strides are in elements. All views then have one Numba type, so a kernel is compiled once.
    """
    element_strides = [stride // array.itemsize for stride in array.strides]
    span = 1 + sum(
        (size - 1) * element_stride
        for size, element_stride in zip(array.shape, element_strides, strict=True)
    )
    return (
        as_strided(array, (span,), (array.itemsize,), writeable=writeable),
        element_strides[0],
        element_strides[1],
    )


@kernel
def _deinterleave(
    pixels: np.ndarray,
    pixel_row_stride: int,
    _: int,
    weights: np.ndarray,
    planes: np.ndarray,
    plane_stride: int,
    plane_row_stride: int,
    height: int,
    width: int,
) -> None:
    """Fill the flattened `planes` (P, H, W) from the flattened `pixels` (H, W, C).

    `weights` is (P, C + 1).
    """
    for y in range(height):
        source = pixels[y * pixel_row_stride :]
        for c in range(len(weights)):
            target = planes[c * plane_stride + y * plane_row_stride :]
            first_weight = weights[c, 0]
            offset = weights[c, -1]
            if weights.shape[1] == 2:
                for x in range(width):
                    target[x] = offset + first_weight * np.float32(source[x])
            else:
                second_weight, third_weight = weights[c, 1], weights[c, 2]
                for x in range(width):
                    index = np.uintp(3 * x)
                    value = offset + first_weight * np.float32(source[index])
                    value += second_weight * np.float32(source[index + np.uintp(1)])
                    target[x] = value + third_weight * np.float32(source[index + np.uintp(2)])


@inline_jit
def _apply_affine(weights: tuple[float, ...], a: float, b: float, c: float) -> float:
    """Return the dot product of the four `weights` and (a, b, c, 1)."""
    return weights[3] + weights[0] * a + weights[1] * b + weights[2] * c


@inline_jit
def _clip_value(value: float, min_value: float, max_value: float) -> float:
    """Clip `value` to `min_value`..`max_value`. NaN propagates."""
    return min_value if value < min_value else max_value if value > max_value else value


@kernel
def _interleave(
    planes: np.ndarray,
    plane_stride: int,
    plane_row_stride: int,
    weights: np.ndarray,
    pixels: np.ndarray,
    pixel_row_stride: int,
    _: int,
    height: int,
    width: int,
    min_value: float,
    max_value: float,
) -> None:
    """Fill the flattened `pixels` (H, W, C) from the flattened `planes` (C, H, W).

    `weights` is (C, C + 1).
    """
    for y in range(height):
        target, first_plane = pixels[y * pixel_row_stride :], planes[y * plane_row_stride :]
        if len(weights) == 1:
            gain, offset = weights[0, 0], weights[0, 1]
            for x in range(width):
                target[x] = _clip_value(offset + gain * first_plane[x], min_value, max_value)
        else:
            second_plane, third_plane = first_plane[plane_stride:], first_plane[2 * plane_stride :]
            red = weights[0, 0], weights[0, 1], weights[0, 2], weights[0, 3]
            green = weights[1, 0], weights[1, 1], weights[1, 2], weights[1, 3]
            blue = weights[2, 0], weights[2, 1], weights[2, 2], weights[2, 3]
            for x in range(width):
                a, b, c, index = first_plane[x], second_plane[x], third_plane[x], np.uintp(3 * x)
                target[index] = _clip_value(_apply_affine(red, a, b, c), min_value, max_value)
                target[index + np.uintp(1)] = _clip_value(
                    _apply_affine(green, a, b, c), min_value, max_value
                )
                target[index + np.uintp(2)] = _clip_value(
                    _apply_affine(blue, a, b, c), min_value, max_value
                )
