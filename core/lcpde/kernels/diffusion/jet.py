"""The jet of eight derivatives on a 3×3 stencil in edge coordinates, and its transpose."""

import math

import numpy as np

from lcpde.kernels.jit import inline_jit
from lcpde.kernels.simd import Lanes, Pointer, VectorArray, get_left_neighbors, multiply_add, splat

BAND_NORMS = np.sqrt([2, 2, 1 / 4, 1 / 2, 1 / 4, 2, 2, 1]) / 16
"""(8,): the factors with which the bands and the binomial blur form a tight frame."""
MIXED_SCALE = 2 * math.sqrt(2)

LanesTriple = tuple[Lanes, Lanes, Lanes]


@inline_jit
def _apply_taps(previous: Lanes, center: Lanes, following: Lanes) -> LanesTriple:
    """Return the responses to the taps (1, 2, 1), (−1, 0, 1) and (1, −2, 1)."""
    outer = previous + following
    return multiply_add(2, center, outer), following - previous, multiply_add(-2, center, outer)


@inline_jit
def _apply_taps_transposed(zeroth: Lanes, first: Lanes, second: Lanes) -> LanesTriple:
    """Apply the transpose of `_apply_taps` to the responses of order 0, 1 and 2."""
    even = zeroth + second
    return even - first, 2 * (zeroth - second), even + first


@inline_jit
def compute_cartesian_jet(pointer: Pointer, row_stride: int) -> tuple[Lanes, ...]:
    """Return the unnormalized derivatives x, y, xx, xy, yy, xyy, xxy and xxyy at `pointer`."""
    left = _apply_taps(pointer[-row_stride - 1], pointer[-1], pointer[row_stride - 1])
    center = _apply_taps(pointer[-row_stride], pointer[0], pointer[row_stride])
    right = _apply_taps(pointer[-row_stride + 1], pointer[1], pointer[row_stride + 1])
    _, x, xx = _apply_taps(left[0], center[0], right[0])
    y, xy, xxy = _apply_taps(left[1], center[1], right[1])
    yy, xyy, xxyy = _apply_taps(left[2], center[2], right[2])
    return x, y, xx, xy, yy, xyy, xxy, xxyy


@inline_jit
def compute_edge_jet(
    pointer: Pointer, row_stride: int, cos: Lanes, sin: Lanes, out: VectorArray
) -> None:
    """Fill `out` (8,) with the derivatives w, v, ww, wv, vv, wvv, wwv and wwvv at `pointer`.

    w is the edge normal (`cos`, `sin`), and v is the tangent.
    """
    x, y, xx, xy, yy, xyy, xxy, xxyy = compute_cartesian_jet(pointer, row_stride)
    cos2, sin2 = cos * cos - sin * sin, 2 * cos * sin
    trace, skew, mixed = xx + yy, xx - yy, MIXED_SCALE * xy
    aligned = cos2 * skew + sin2 * mixed
    out[0], out[1] = cos * x + sin * y, cos * y - sin * x
    out[2], out[3], out[4] = trace + aligned, cos2 * mixed - sin2 * skew, trace - aligned
    out[5], out[6], out[7] = cos * xyy + sin * xxy, cos * xxy - sin * xyy, xxyy


@inline_jit
def _scatter_horizontally(zeroth: Lanes, first: Lanes, second: Lanes, carry: VectorArray) -> Lanes:
    """Apply the transposed taps along X and return the sums for one pixel to the left.

    `carry` (2,) holds the partial sums of the previous vector.
    """
    to_left, to_center, to_right = _apply_taps_transposed(zeroth, first, second)
    partial = to_center + get_left_neighbors(carry[0], to_right)
    result = to_left + get_left_neighbors(carry[1], partial)
    carry[0], carry[1] = to_right, partial
    return result


@inline_jit
def scatter_flux(
    flux: VectorArray, cos: Lanes, sin: Lanes, carry: VectorArray, pending: VectorArray
) -> Lanes:
    """Apply the transpose of `compute_edge_jet` to `flux` (8,), for vectors in row-major order.

    Return the completed sums for the pixels one row above and one column to the left. `carry` (6,)
    holds partial sums along a row and `pending` (2,) along a column; both start at zero.
    """
    cos2, sin2 = cos * cos - sin * sin, 2 * cos * sin
    x, y = cos * flux[0] - sin * flux[1], sin * flux[0] + cos * flux[1]
    trace, aligned = flux[2] + flux[4], flux[2] - flux[4]
    skew, xy = cos2 * aligned - sin2 * flux[3], MIXED_SCALE * (sin2 * aligned + cos2 * flux[3])
    xyy, xxy = cos * flux[5] - sin * flux[6], sin * flux[5] + cos * flux[6]
    zeroth = _scatter_horizontally(splat(0), x, trace + skew, carry)
    first = _scatter_horizontally(y, xy, xxy, carry + 2)
    second = _scatter_horizontally(trace - skew, xyy, flux[7], carry + 4)
    to_above, to_center, to_below = _apply_taps_transposed(zeroth, first, second)
    result = pending[0] + to_above
    pending[0], pending[1] = pending[1] + to_center, to_below
    return result
