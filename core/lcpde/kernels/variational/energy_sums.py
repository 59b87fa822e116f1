"""Kernels for the sums that make up the energy and the duality gap of a `Problem`."""

from typing import NamedTuple

import numpy as np

from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import LANES, get_pointer, keep_alive, maximum, reduce_sum, splat, sqrt
from lcpde.kernels.variational.problem import (
    PX,
    QXX,
    Problem,
    U,
    allocate_blur_scratch,
    apply_blur,
    compute_derivatives,
    compute_dual_divergence,
    compute_w_force,
    get_state_row,
)


class EnergySums(NamedTuple):
    """Sums over all pixels, each of shape (C,). A joint norm is attributed to channel 0."""

    variation: np.ndarray
    """The first-order penalty divided by r₁."""
    curvature: np.ndarray
    """The second-order penalty divided by r₂."""
    data_loss: np.ndarray
    """½‖Au - f‖²."""
    pairing: np.ndarray
    """⟨∇(u - w), p⟩ + ⟨∇²w, q⟩."""
    residual: np.ndarray
    """Half the squared residual of the Euler-Lagrange equations."""


VARIATION, CURVATURE, DATA_LOSS, PAIRING, RESIDUAL = range(5)


@inline_jit
def _sum_penalty(
    problem: Problem, y: int, first_channel: int, channel_count: int, order: int, sums: np.ndarray
) -> None:
    """Write the penalty of `order` in row `y` to `sums`, and add its dual pairing.

    The `channel_count` channels from `first_channel` on share one norm.
    """
    row = get_state_row(problem, y, first_channel)
    duals = row.start + (PX if order == 1 else QXX) * row.field_stride
    max_squared_norm = problem.radii[1, first_channel] / problem.radii[0, first_channel]
    norms, pairing = splat(0.0), splat(0.0)
    for x in range(0, problem.width, LANES):
        squared_norm = splat(0.0)
        for channel in range(channel_count):
            derivatives = compute_derivatives(problem, row, x, channel, order, 0)
            for component in range(order + 1):
                squared_norm += derivatives[component] * derivatives[component]
                pairing += (
                    derivatives[component]
                    * duals[x + channel * row.channel_stride + component * row.field_stride]
                )
        norms += (
            -maximum(-squared_norm, -max_squared_norm) if problem.truncated else sqrt(squared_norm)
        )
    sums[y, VARIATION if order == 1 else CURVATURE, first_channel] = reduce_sum(norms)
    sums[y, PAIRING, first_channel] += reduce_sum(pairing)


@inline_jit
def _sum_data_terms(
    problem: Problem, y: int, channel: int, scratch: np.ndarray, sums: np.ndarray
) -> None:
    """Write the data loss and the residual of row `y` of `channel` to `sums`."""
    row = get_state_row(problem, y, channel)
    for adjoint in range(2 if problem.blurred else 0):
        apply_blur(problem, y, channel, adjoint, np.int64(0), scratch)
    blurred = get_pointer(scratch) if problem.blurred else row.start + U * row.field_stride
    back_projection = get_pointer(scratch) + scratch.shape[1]
    data_loss, residual = splat(0.0), splat(0.0)
    for x in range(0, problem.width, LANES):
        error = blurred[x] - row.start[x]
        data_loss += error * error
        force = (back_projection[x] if problem.blurred else error) - compute_dual_divergence(row, x)
        residual += force * force
        if problem.blurred:
            dual_residual = error - row.start[x + row.row_stride - row.field_stride]
            residual += dual_residual * dual_residual
        if problem.second_order:
            force = compute_w_force(row, x)
            residual += force * force
    sums[y, DATA_LOSS, channel] = reduce_sum(data_loss) / 2
    sums[y, RESIDUAL, channel] = reduce_sum(residual) / 2


@kernel
def sum_rows(problem: Problem, top: int, bottom: int, sums: np.ndarray) -> None:
    """Fill rows `top`..`bottom` of the zeroed `sums` (H, 5, C), in the order of `EnergySums`."""
    scratch, group_size = allocate_blur_scratch(problem), 3 if problem.joint else 1
    for y in range(top, bottom):
        for channel in range(problem.state.shape[2]):
            _sum_data_terms(problem, y, channel, scratch, sums)
            if channel % group_size == 0:
                _sum_penalty(problem, y, channel, group_size, 1, sums)
                if problem.second_order:
                    _sum_penalty(problem, y, channel, group_size, 2, sums)
    keep_alive(scratch)
