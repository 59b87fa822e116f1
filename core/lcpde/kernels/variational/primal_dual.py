"""Kernels for the Chambolle-Pock iteration on a `Problem`.

`step` is a float32 array (6,) with the fields of a `PrimalDualStep`.
"""

from typing import NamedTuple

import numpy as np

from lcpde.kernels.grid import get_row
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import (
    LANES,
    allocate_vectors,
    get_pointer,
    keep_alive,
    maximum,
    splat,
    sqrt,
    where_negative,
)
from lcpde.kernels.variational.multilevel import Pyramid, compute_update_at, get_level_grid
from lcpde.kernels.variational.problem import (
    IMAGE_MASK,
    PX,
    QXX,
    U_EXTRAPOLATED,
    W_EXTRAPOLATED,
    F,
    Problem,
    U,
    W,
    allocate_blur_scratch,
    apply_blur,
    compute_derivatives,
    compute_dual_divergence,
    compute_w_force,
    get_state_row,
)


class PrimalDualStep(NamedTuple):
    """The step sizes of one iteration: τ for u, and σ for each dual variable."""

    tau: float
    sigma_p: float
    sigma_q: float = 0.0
    sigma_y: float = 0.0
    """For the dual variable of the data term, which exists only with a blur."""
    relaxation: float = 1.0
    extrapolation: float = 1.0


TAU, SIGMA_P, SIGMA_Q, SIGMA_Y, RELAXATION, EXTRAPOLATION = range(6)
_PRIMAL, _DUAL, _FORCE = range(3)


@inline_jit
def _update_u(
    problem: Problem, y: int, channel: int, step: np.ndarray, scratch: np.ndarray
) -> None:
    """Take the primal step on row `y` of u, and store its extrapolation."""
    row, tau = get_state_row(problem, y, channel), step[TAU]
    relaxation, extrapolation = step[RELAXATION], np.float32(1) + step[EXTRAPOLATION]
    implicit_tau = tau / (np.float32(1) + tau)
    if problem.blurred:
        apply_blur(problem, y, channel, np.int64(1), np.int64(0), scratch)
    back_projection = get_pointer(scratch) + scratch.shape[1]
    for x in range(0, problem.width, LANES):
        pointer = row.start + x
        u, force = pointer[U * row.field_stride], compute_dual_divergence(row, x)
        update = (
            (force - back_projection[x]) * tau
            if problem.blurred
            else (pointer[F] - u + force) * implicit_tau
        )
        pointer[U * row.field_stride] = u + update * relaxation
        pointer[U_EXTRAPOLATED * row.field_stride] = u + update * extrapolation


@inline_jit
def _update_w(problem: Problem, pyramid: Pyramid, y: int, channel: int, step: np.ndarray) -> None:
    """Take the preconditioned primal step on row `y` of w, and store its extrapolation."""
    row = get_state_row(problem, y, channel)
    force = get_level_grid(pyramid, 0)
    coarse = get_level_grid(pyramid, 1)
    gains = pyramid.gains[0], pyramid.gains[1]
    image_mask = get_pointer(problem.masks) + IMAGE_MASK * problem.masks.shape[1]
    relaxation = step[RELAXATION] / step[SIGMA_P]
    extrapolation = (np.float32(1) + step[EXTRAPOLATION]) / step[SIGMA_P]
    for x in range(0, problem.width, LANES):
        pointer = row.start + x
        w = pointer[W * row.field_stride]
        update = compute_update_at(force, coarse, gains, channel, y, x) * image_mask[x]
        pointer[W * row.field_stride] = w + update * relaxation
        pointer[W_EXTRAPOLATED * row.field_stride] = w + update * extrapolation


@inline_jit
def _update_dual(
    problem: Problem, y: int, first_channel: int, channel_count: int, order: int, step: np.ndarray
) -> None:
    """Take the proximal dual step on row `y` of p (`order` 1) or q (`order` 2).

    The `channel_count` channels from `first_channel` on share one norm.
    """
    row, component_count = get_state_row(problem, y, first_channel), order + 1
    duals = row.start + (PX if order == 1 else QXX) * row.field_stride
    sigma, relaxation = step[SIGMA_P if order == 1 else SIGMA_Q], step[RELAXATION]
    radius = problem.radii[order - 1, first_channel]
    safe_radius = max(radius, np.float32(1e-30))
    quadratic_scale = splat(2.0 * safe_radius / (sigma + 2.0 * safe_radius))
    threshold = splat(problem.radii[1, first_channel] * sigma * (sigma / safe_radius + 2.0))
    candidates = allocate_vectors(9)
    for x in range(0, problem.width, LANES):
        squared_norm = splat(0.0)
        for channel in range(channel_count):
            derivatives = compute_derivatives(problem, row, x, channel, order, 1)
            for component in range(component_count):
                value = (
                    duals[x + channel * row.channel_stride + component * row.field_stride]
                    + derivatives[component] * sigma
                )
                candidates[3 * channel + component] = value
                squared_norm += value * value
        if order == 1 and problem.truncated:
            scale = where_negative(threshold - squared_norm, splat(0.0), quadratic_scale)
        else:
            scale = radius / maximum(sqrt(squared_norm), safe_radius)
        for channel in range(channel_count):
            for component in range(component_count):
                dual = duals + (x + channel * row.channel_stride + component * row.field_stride)
                dual[0] = (
                    dual[0] + (candidates[3 * channel + component] * scale - dual[0]) * relaxation
                )


@inline_jit
def _update_dual_channels(problem: Problem, y: int, order: int, step: np.ndarray) -> None:
    """Apply `_update_dual` to all channels of row `y`, jointly or separately."""
    if problem.joint:
        _update_dual(problem, y, 0, 3, order, step)
    else:
        for channel in range(problem.state.shape[2]):
            _update_dual(problem, y, channel, 1, order, step)


@inline_jit
def _update_data_dual(
    problem: Problem, y: int, channel: int, step: np.ndarray, scratch: np.ndarray
) -> None:
    """Take the dual step of the data term on row `y`."""
    row = get_state_row(problem, y, channel)
    apply_blur(problem, y, channel, np.int64(0), np.int64(1), scratch)
    blurred, dual = get_pointer(scratch), row.start + (row.row_stride - row.field_stride)
    rate = step[RELAXATION] * step[SIGMA_Y] / (np.float32(1) + step[SIGMA_Y])
    for x in range(0, problem.width, LANES):
        dual[x] = dual[x] + (blurred[x] - row.start[x] - dual[x]) * rate


@inline_jit
def _store_w_force(problem: Problem, pyramid: Pyramid, y: int, channel: int) -> None:
    """Write the force on w in row `y` to the finest level of `pyramid`."""
    row, force = get_state_row(problem, y, channel), get_row(get_level_grid(pyramid, 0), channel, y)
    for x in range(0, problem.width, LANES):
        force[x] = compute_w_force(row, x)


@kernel
def run_steps(
    problem: Problem,
    pyramid: Pyramid,
    steps: np.ndarray,
    top: int,
    bottom: int,
    top_slope: int,
    bottom_slope: int,
) -> None:
    """Take all `steps` (iterations, 6) in one wavefront pass over the rows, for cache locality.

    An iteration has a primal and a dual stage. With w, a third stage stores the force on w in
    `pyramid`. Each stage lags its predecessor by the stencil radius, and stage s covers the rows
    from `top + s * top_slope` to `bottom + s * bottom_slope`.
    """
    scratch, channel_count = allocate_blur_scratch(problem), problem.state.shape[2]
    radius, stage_count = max(1, problem.vertical.shape[2] // 2), 3 if problem.second_order else 2
    for leading_row in range(top, bottom + stage_count * len(steps) * (radius + bottom_slope)):
        for index in range(len(steps)):
            for stage_type in range(stage_count):
                stage = index * stage_count + stage_type
                y, step = leading_row - stage * radius, steps[index]
                if not top + stage * top_slope <= y < bottom + stage * bottom_slope:
                    continue
                if stage_type == _DUAL:
                    _update_dual_channels(problem, y, 1, step)
                    if problem.second_order:
                        _update_dual_channels(problem, y, 2, step)
                for channel in range(channel_count):
                    if stage_type == _PRIMAL:
                        _update_u(problem, y, channel, step, scratch)
                        if problem.second_order:
                            _update_w(problem, pyramid, y, channel, step)
                    elif stage_type == _FORCE:
                        _store_w_force(problem, pyramid, y, channel)
                    elif problem.blurred:
                        _update_data_dual(problem, y, channel, step, scratch)
    keep_alive(scratch)
