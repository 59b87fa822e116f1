"""The state of a primal-dual iteration for  r₁|∇(u - w)| + r₂|∇²w| + ½‖Au - f‖².

The state has the layout described in `fields`. The fields from W on exist only with the
second-order term. With a blur, an additional last field is the dual variable of the data term.
"""

from typing import NamedTuple

import numpy as np

from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import LANES, Lanes, Pointer, get_pointer, splat
from lcpde.kernels.variational.operators import (
    blur_row,
    compute_divergence,
    compute_gradient,
    compute_hessian,
    compute_hessian_adjoint,
)

F, U, U_EXTRAPOLATED, PX, PY, W, W_EXTRAPOLATED, QXX, QXY, QYY = range(10)
FIRST_ORDER_FIELD_COUNT, SECOND_ORDER_FIELD_COUNT = W, QYY + 1
HAS_RIGHT_MASK, INTERIOR_MASK, IMAGE_MASK = range(3)


class Problem(NamedTuple):
    """The arrays and flags that the primal-dual kernels take."""

    state: np.ndarray
    width: int
    masks: np.ndarray
    """(3, W + LANES): whether a column has a right neighbor, has both, and is in the image."""
    radii: np.ndarray
    """(2, C): r₁ and r₂ of each channel."""
    joint: bool
    """Whether three channels share one norm."""
    truncated: bool
    """Whether the penalty is instead Mumford and Shah's min(r₁|∇u|², r₂)."""
    second_order: bool
    blurred: bool
    vertical: np.ndarray
    """(2, terms, taps, positions), as is `horizontal`: the weights of A and of its adjoint."""
    horizontal: np.ndarray


class Row(NamedTuple):
    """One row of one channel of the state. Strides are in elements."""

    start: Pointer
    """Points to the first pixel of field F."""
    channel_stride: int
    field_stride: int
    row_stride: int
    has_below: Lanes
    interior_y: Lanes


@inline_jit
def get_state_row(problem: Problem, y: int, channel: int) -> Row:
    """Return row `y` of `channel`."""
    row_count, field_count, channel_count, padded_width = problem.state.shape
    field_stride = channel_count * padded_width
    row_stride, has_below = field_count * field_stride, y < row_count - 3
    start = get_pointer(problem.state) + ((y + 1) * row_stride + channel * padded_width + LANES)
    return Row(
        start, padded_width, field_stride, row_stride, splat(has_below), splat(has_below and y > 0)
    )


@inline_jit
def compute_derivatives(
    problem: Problem, row: Row, x: int, channel: int, order: int, extrapolated: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Return ∇(u - w) and a zero for `order` 1, or ∇²w for `order` 2.

    `channel` is relative to `row`. `extrapolated` is 1 to read the extrapolated fields, else 0.
    """
    pointer = row.start + (x + channel * row.channel_stride + extrapolated * row.field_stride)
    masks = get_pointer(problem.masks)
    has_right, w = masks[x], pointer + W * row.field_stride
    if order == 2:
        interior_x = masks[x + INTERIOR_MASK * problem.masks.shape[1]]
        return compute_hessian(
            w, row.row_stride, interior_x, has_right * row.has_below, row.interior_y
        )
    dx, dy = compute_gradient(
        pointer + U * row.field_stride, row.row_stride, has_right, row.has_below
    )
    if problem.second_order:
        wx, wy = compute_gradient(w, row.row_stride, has_right, row.has_below)
        dx, dy = dx - wx, dy - wy
    return dx, dy, splat(0.0)


@inline_jit
def compute_dual_divergence(row: Row, x: int) -> Lanes:
    """Return div p at column `x`."""
    return compute_divergence(
        row.start + (x + PX * row.field_stride),
        row.start + (x + PY * row.field_stride),
        row.row_stride,
    )


@inline_jit
def compute_w_force(row: Row, x: int) -> Lanes:
    """Return the negative gradient of the Lagrangian with respect to w at column `x`."""
    pointer, field_stride = row.start + x, row.field_stride
    second_order_term = compute_hessian_adjoint(
        pointer + QXX * field_stride,
        pointer + QXY * field_stride,
        pointer + QYY * field_stride,
        row.row_stride,
    )
    return -(compute_dual_divergence(row, x) + second_order_term)


@inline_jit
def allocate_blur_scratch(problem: Problem) -> np.ndarray:
    """Return the zeroed float32 buffer (3, padded width + taps) that `apply_blur` needs."""
    return np.zeros((3, problem.horizontal.shape[2] + problem.horizontal.shape[3]), np.float32)


@kernel
def apply_blur(
    problem: Problem, y: int, channel: int, adjoint: int, extrapolated: int, out: np.ndarray
) -> None:
    """Write row `y` of A u to `out[0]`, or if `adjoint` is 1, of Aᵀ (last field) to `out[1]`.

    `extrapolated` is 1 to read the extrapolated u. `out` is from `allocate_blur_scratch`.
    """
    row = get_state_row(problem, y, channel)
    source = row.start + (
        row.row_stride - row.field_stride if adjoint else (U + extrapolated) * row.field_stride
    )
    vertical, horizontal = problem.vertical[adjoint], problem.horizontal[adjoint]
    intermediate, result = get_pointer(out[2]) + horizontal.shape[1] // 2, get_pointer(out[adjoint])
    blur_row(source, row.row_stride, y, problem.width, vertical, horizontal, intermediate, result)
