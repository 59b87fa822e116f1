"""Linear operators and their adjoints, evaluated on one row of a zero-padded plane.

Differences that would cross the image border are zeroed by masks: `has_right` and `has_below`
(the next pixel exists), `interior_x` and `interior_y` (both neighbors exist). The adjoints need
no masks, because their inputs are zero at those positions.
"""

import numpy as np

from lcpde.kernels.jit import inline_jit
from lcpde.kernels.simd import LANES, Lanes, Pointer, allocate_vectors, get_pointer, splat

_SQRT_2 = 2**0.5
_BLOCK_VECTORS = 4
BLUR_BLOCK_WIDTH = _BLOCK_VECTORS * LANES
"""The blur processes blocks of this many pixels, and may overrun a row by up to one block."""


@inline_jit
def compute_gradient(
    u: Pointer, row_stride: int, has_right: Lanes, has_below: Lanes
) -> tuple[Lanes, Lanes]:
    """Return the masked forward differences of `u` along X and Y."""
    return (u[1] - u[0]) * has_right, (u[row_stride] - u[0]) * has_below


@inline_jit
def compute_divergence(px: Pointer, py: Pointer, row_stride: int) -> Lanes:
    """Return the divergence of (`px`, `py`): the negative adjoint of `compute_gradient`."""
    return (px[0] - px[-1]) + (py[0] - py[-row_stride])


@inline_jit
def _compute_second_difference(u: Pointer, stride: int) -> Lanes:
    """Return the second difference of `u` along `stride`."""
    return (u[stride] - u[0]) - (u[0] - u[-stride])


@inline_jit
def _compute_mixed_difference(u: Pointer, column_stride: int, row_stride: int) -> Lanes:
    """Return √2 times the mixed difference of `u` along the two strides."""
    return ((u[row_stride + column_stride] - u[row_stride]) - (u[column_stride] - u[0])) * _SQRT_2


@inline_jit
def compute_hessian(
    u: Pointer, row_stride: int, interior_x: Lanes, has_diagonal: Lanes, interior_y: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the masked u_xx, √2 u_xy and u_yy, whose Euclidean norm is |∇²u|."""
    return (
        _compute_second_difference(u, 1) * interior_x,
        _compute_mixed_difference(u, 1, row_stride) * has_diagonal,
        _compute_second_difference(u, row_stride) * interior_y,
    )


@inline_jit
def compute_hessian_adjoint(xx: Pointer, xy: Pointer, yy: Pointer, row_stride: int) -> Lanes:
    """Apply the adjoint of `compute_hessian` to (`xx`, `xy`, `yy`)."""
    return (
        _compute_second_difference(xx, 1)
        + _compute_mixed_difference(xy, -1, -row_stride)
        + _compute_second_difference(yy, row_stride)
    )


@inline_jit
def blur_row(
    row: Pointer,
    row_stride: int,
    y: int,
    width: int,
    vertical: np.ndarray,
    horizontal: np.ndarray,
    scratch: Pointer,
    out: Pointer,
) -> None:
    """Write row `y` of a sum of separable banded operators to `out`. `row` is input row `y`.

    `vertical` is (terms, taps, height) and `horizontal` is (terms, taps, padded width). `scratch`
    is one row, with finite values within the horizontal radius on both sides.
    """
    term_count, kernel_height, height = vertical.shape
    _, kernel_width, padded_width = horizontal.shape
    radius_y, radius_x = kernel_height // 2, kernel_width // 2
    sums = allocate_vectors(_BLOCK_VECTORS)
    for term in range(term_count):
        for x in range(0, width, BLUR_BLOCK_WIDTH):
            for k in range(_BLOCK_VECTORS):
                sums[k] = 0.0
            for tap in range(max(0, radius_y - y), min(kernel_height, height + radius_y - y)):
                source, weight = row + (x + (tap - radius_y) * row_stride), vertical[term, tap, y]
                for k in range(_BLOCK_VECTORS):
                    sums[k] += source[k * LANES] * weight
            for k in range(_BLOCK_VECTORS):
                scratch[x + k * LANES] = sums[k]
        for x in range(0, width, BLUR_BLOCK_WIDTH):
            for k in range(_BLOCK_VECTORS):
                sums[k] = out[x + k * LANES] if term else splat(0.0)
            for tap in range(kernel_width):
                source = scratch + (x + tap - radius_x)
                weights = get_pointer(horizontal) + ((term * kernel_width + tap) * padded_width + x)
                if radius_x <= x <= width - radius_x - BLUR_BLOCK_WIDTH:
                    # The weights are independent of the position in the interior of the row.
                    for k in range(_BLOCK_VECTORS):
                        sums[k] += source[k * LANES] * horizontal[term, tap, radius_x]
                else:
                    for k in range(_BLOCK_VECTORS):
                        sums[k] += source[k * LANES] * weights[k * LANES]
            for k in range(_BLOCK_VECTORS):
                out[x + k * LANES] = sums[k]
