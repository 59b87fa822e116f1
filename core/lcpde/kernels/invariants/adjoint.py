"""Kernels for the exact adjoint of the forward steps. `grad_x` is ∂loss/∂x."""

import numpy as np

from lcpde.kernels.grid import (
    Grid,
    clear_margin,
    clear_planes,
    compute_residual,
    fold_margin,
    get_grid,
    get_row,
)
from lcpde.kernels.invariants.forward import (
    HESSIAN_WEIGHT,
    MAX_CHANNELS,
    MAX_DERIVATIVES,
    MAX_INVARIANTS,
    compute_invariants_at,
    count_invariants,
    get_derivatives,
    get_pair_offset,
)
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import (
    LANES,
    Pointer,
    VectorArray,
    allocate_vectors,
    get_pointer,
    load_scalar,
    reduce_sum,
    splat,
)

_MAX_COEFFICIENTS = MAX_CHANNELS * MAX_INVARIANTS


def count_training_planes(step_count: int, channel_count: int) -> int:
    """Return the plane count for u at every time, the target, `grad_u` and the five `grad_jet`."""
    return (step_count + 1 + 2 + 5) * channel_count


@inline_jit
def _backpropagate_invariants(
    channel_indices: tuple[int, ...],
    jet: VectorArray,
    grad_invariants: VectorArray,
    grad_jet: VectorArray,
) -> None:
    """Add the contribution of `grad_invariants` to `grad_jet` (channels, 5)."""
    n = len(channel_indices)
    pair_count = n * (n + 1) // 2
    for p in range(n):
        px, py, pxx, pxy, pyy = get_derivatives(jet, p)
        grad_p = grad_jet + 5 * p
        grad_p[2] += grad_invariants[1 + n + pair_count + p]
        grad_p[4] += grad_invariants[1 + n + pair_count + p]
        for q in range(n):
            if q >= p:
                qx, qy, qxx, qxy, qyy = get_derivatives(jet, q)
                grad_pair, grad_q = grad_invariants + (get_pair_offset(n, p) + q), grad_jet + 5 * q
                grad_outer_xx = grad_pair[1 + n]
                grad_outer_xy = splat(0)
                grad_outer_yy = grad_pair[1 + n]
                for r in range(n):
                    _, _, xx, xy, yy = get_derivatives(jet, r)
                    grad_cubic = grad_pair[1 + 2 * n + (1 + r) * pair_count]
                    grad_r = grad_jet + 5 * r
                    grad_outer_xx += grad_cubic * xx
                    grad_outer_xy += grad_cubic * xy
                    grad_outer_yy += grad_cubic * yy
                    grad_r[2] += grad_cubic * (px * qx)
                    grad_r[3] += grad_cubic * (px * qy + py * qx)
                    grad_r[4] += grad_cubic * (py * qy)
                grad_trace = grad_pair[1 + 2 * n + (1 + n) * pair_count]
                grad_p[0] = grad_p[0] + grad_outer_xx * qx + grad_outer_xy * qy
                grad_p[1] = grad_p[1] + grad_outer_yy * qy + grad_outer_xy * qx
                grad_q[0] = grad_q[0] + grad_outer_xx * px + grad_outer_xy * py
                grad_q[1] = grad_q[1] + grad_outer_yy * py + grad_outer_xy * px
                grad_p[2] += grad_trace * qxx
                grad_p[3] += 2 * grad_trace * qxy
                grad_p[4] += grad_trace * qyy
                grad_q[2] += grad_trace * pxx
                grad_q[3] += 2 * grad_trace * pxy
                grad_q[4] += grad_trace * pyy


@inline_jit
def _backpropagate_pointwise(
    u: Grid,
    a: Pointer,
    channel_indices: tuple[int, ...],
    damping: float,
    grad_u: Grid,
    grad_jet: Grid,
    grad_a: np.ndarray,
) -> None:
    """Backpropagate through the pointwise part of one step.

    Update `grad_u` in place, and fill `grad_jet` and `grad_a` (channels, invariants).
    """
    n = len(channel_indices)
    invariant_count = count_invariants(n)
    jet, local_grad_jet = allocate_vectors(MAX_DERIVATIVES), allocate_vectors(MAX_DERIVATIVES)
    invariants, sums = allocate_vectors(MAX_INVARIANTS), allocate_vectors(_MAX_COEFFICIENTS)
    grad_output, damped_grad_output = allocate_vectors(MAX_CHANNELS), allocate_vectors(MAX_CHANNELS)
    for y in range(u.height):
        for x in range(0, u.width, LANES):
            g, decay = compute_invariants_at(
                get_row(u, 0, y) + x, u, channel_indices, damping, jet, invariants
            )
            for c in range(n):
                grad_output[c] = get_row(grad_u, c, y)[x]
                damped_grad_output[c] = g * grad_output[c]
            for i in range(1 + n):
                grad_invariant = splat(0)
                for c in range(n):
                    sums[c * invariant_count + i] += grad_output[c] * invariants[i]
                    grad_invariant += load_scalar(a, c * invariant_count + i) * grad_output[c]
                invariants[i] = grad_invariant
            grad_log_g = splat(0)
            for i in range(1 + n, invariant_count):
                grad_invariant, invariant = splat(0), invariants[i]
                for c in range(n):
                    sums[c * invariant_count + i] += damped_grad_output[c] * invariant
                    grad_invariant += (
                        load_scalar(a, c * invariant_count + i) * damped_grad_output[c]
                    )
                grad_log_g += grad_invariant * invariant
                invariants[i] = grad_invariant
            energy_factor = -2 * decay * grad_log_g
            for c in range(n):
                get_row(grad_u, c, y)[x] = grad_output[c] + invariants[1 + c]
                dx, dy, dxx, dxy, dyy = get_derivatives(jet, c)
                grad_channel_jet = local_grad_jet + 5 * c
                hessian_factor = HESSIAN_WEIGHT * energy_factor
                grad_channel_jet[0], grad_channel_jet[1] = energy_factor * dx, energy_factor * dy
                grad_channel_jet[2] = hessian_factor * dxx
                grad_channel_jet[3] = 2 * hessian_factor * dxy
                grad_channel_jet[4] = hessian_factor * dyy
            _backpropagate_invariants(channel_indices, jet, invariants, local_grad_jet)
            for k in range(5 * n):
                get_row(grad_jet, k, y)[x] = local_grad_jet[k]
    for c in range(n):
        for i in range(invariant_count):
            grad_a[c, i] = reduce_sum(sums[c * invariant_count + i])


@inline_jit
def _backpropagate_stencils(grad_jet: Grid, n: int, grad_u: Grid) -> None:
    """Add the transposed finite differences of `grad_jet` to the `n` planes of `grad_u`."""
    row_stride = grad_jet.stride
    for c in range(n):
        for y in range(-1, grad_u.height + 1):
            for x in range(-1, grad_u.width + 1, LANES):
                dx = get_row(grad_jet, 5 * c, y) + x
                dy = dx + grad_jet.plane_size
                dxx = dy + grad_jet.plane_size
                dxy = dxx + grad_jet.plane_size
                dyy = dxy + grad_jet.plane_size
                first_order = dx[-1] - dx[1] + dy[-row_stride] - dy[row_stride]
                second_order = (
                    dxx[-1] + dxx[1] + dyy[-row_stride] + dyy[row_stride] - 2 * (dxx[0] + dyy[0])
                )
                mixed = (
                    dxy[-row_stride - 1]
                    + dxy[row_stride + 1]
                    - dxy[-row_stride + 1]
                    - dxy[row_stride - 1]
                )
                get_row(grad_u, c, y)[x] += 0.5 * first_order + second_order + 0.25 * mixed


@kernel
def run_adjoint(
    memory: np.ndarray,
    layout: np.ndarray,
    a: np.ndarray,
    channel_indices: tuple[int, ...],
    damping: float,
    zero_border: bool,
    target_channel_count: int,
    border: int,
    grad_a: np.ndarray,
) -> float:
    """Return the squared error of the first `target_channel_count` channels, excluding `border`.

    `run_forward` must have stored every time step. `a` is (steps, channels, invariants). `grad_a`
    has that shape and receives the gradient of half the squared error, or has length 0.
    """
    n, step_count = len(channel_indices), len(a)
    result = get_grid(memory, layout, 0, step_count * n)
    target = get_grid(memory, layout, 0, (step_count + 1) * n)
    grad_u = get_grid(memory, layout, 0, (step_count + 2) * n)
    grad_jet = get_grid(memory, layout, 0, (step_count + 3) * n)
    clear_planes(grad_u, 6 * n if len(grad_a) else 0)
    squared_error = compute_residual(result, target, target_channel_count, border, grad_u)
    for t in range(len(grad_a) - 1, -1, -1):
        u = get_grid(memory, layout, 0, t * n)
        _backpropagate_pointwise(
            u, get_pointer(a[t]), channel_indices, damping, grad_u, grad_jet, grad_a[t]
        )
        _backpropagate_stencils(grad_jet, n, grad_u)
        if zero_border:
            clear_margin(grad_u, n, 1)
        else:
            fold_margin(grad_u, n, 1)
    return squared_error
