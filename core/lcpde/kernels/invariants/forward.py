"""Kernels for the forward time steps."""

import numpy as np

from lcpde.kernels.grid import Grid, clear_margin, get_grid, get_row, mirror_margin
from lcpde.kernels.jit import inline_jit, jitable, kernel
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    VectorArray,
    allocate_vectors,
    get_pointer,
    load_scalar,
    splat,
)

MAX_CHANNELS = 4
MAX_DERIVATIVES = 5 * MAX_CHANNELS
MAX_INVARIANTS = 69
HESSIAN_WEIGHT = 1 / 16
QUADRATIC_DAMPING = 0.05
"""The coefficient of e² in 1 / g. It makes the cubic terms decay at high-contrast edges."""


@jitable
def count_invariants(n: int) -> int:
    """Return the number of invariants of `n` channels."""
    return 1 + 2 * n + (2 + n) * (n * (n + 1) // 2)


def check_coefficients(coefficients: np.ndarray, channel_count: int) -> None:
    """Raise ValueError unless `coefficients` is (steps, channel_count, invariants)."""
    expected = channel_count, count_invariants(channel_count)
    if coefficients.shape[1:] != expected:
        raise ValueError(
            f"coefficients has shape {coefficients.shape}; expected {expected} for each step"
        )


@inline_jit
def get_derivatives(jet: VectorArray, channel: int) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Return the x, y, xx, xy and yy derivatives of `channel` from `jet` (channels, 5)."""
    channel_jet = jet + 5 * channel
    return channel_jet[0], channel_jet[1], channel_jet[2], channel_jet[3], channel_jet[4]


@inline_jit
def get_pair_offset(n: int, p: int) -> int:
    """Return the offset that, added to q, gives the index of the pair (p, q) of `n` channels."""
    return p * n - p * (p + 1) // 2


@inline_jit
def compute_invariants_at(
    center: Pointer,
    u: Grid,
    channel_indices: tuple[int, ...],
    damping: float,
    jet: VectorArray,
    invariants: VectorArray,
) -> tuple[Lanes, Lanes]:
    """Fill `jet` (channels, 5) and the undamped `invariants` at `center`; return g, −(log g)′."""
    n = len(channel_indices)
    pair_count = n * (n + 1) // 2
    energy = splat(0)
    invariants[0] = 1
    for c in range(n):
        pointer = center + c * u.plane_size
        above, below = pointer + -u.stride, pointer + u.stride
        x, y = 0.5 * (pointer[1] - pointer[-1]), 0.5 * (below[0] - above[0])
        xx, yy = pointer[1] + pointer[-1] - 2 * pointer[0], below[0] + above[0] - 2 * pointer[0]
        xy = 0.25 * ((below[1] + above[-1]) - (below[-1] + above[1]))
        channel_jet = jet + 5 * c
        channel_jet[0] = x
        channel_jet[1] = y
        channel_jet[2] = xx
        channel_jet[3] = xy
        channel_jet[4] = yy
        invariants[1 + c] = pointer[0]
        invariants[1 + n + pair_count + c] = xx + yy
        energy += x * x + y * y + HESSIAN_WEIGHT * (xx * xx + 2 * xy * xy + yy * yy)
    for p in range(n):
        px, py, pxx, pxy, pyy = get_derivatives(jet, p)
        for q in range(n):
            if q >= p:
                qx, qy, qxx, qxy, qyy = get_derivatives(jet, q)
                pair_invariants = invariants + (get_pair_offset(n, p) + q)
                outer_xx, outer_xy, outer_yy = px * qx, px * qy + py * qx, py * qy
                pair_invariants[1 + n] = outer_xx + outer_yy
                for r in range(n):
                    _, _, xx, xy, yy = get_derivatives(jet, r)
                    pair_invariants[1 + 2 * n + (1 + r) * pair_count] = (
                        outer_xx * xx + outer_xy * xy + outer_yy * yy
                    )
                pair_invariants[1 + 2 * n + (1 + n) * pair_count] = (
                    pxx * qxx + 2 * pxy * qxy + pyy * qyy
                )
    e = damping * energy
    g = 1 / (1 + e + QUADRATIC_DAMPING * e * e)
    return g, g * (damping + 2 * QUADRATIC_DAMPING * damping * e)


@inline_jit
def _take_step(
    u: Grid, a: Pointer, channel_indices: tuple[int, ...], damping: float, out: Grid
) -> None:
    """Write one Euler step of `u` to `out`. `a` points to (channels, invariants) coefficients."""
    n = len(channel_indices)
    invariant_count = count_invariants(n)
    jet = allocate_vectors(MAX_DERIVATIVES)
    invariants = allocate_vectors(MAX_INVARIANTS)
    rates = allocate_vectors(4)
    for y in range(u.height):
        for x in range(0, u.width, LANES):
            g, _ = compute_invariants_at(
                get_row(u, 0, y) + x, u, channel_indices, damping, jet, invariants
            )
            for c in range(n):
                rates[c] = 0
            for i in range(1 + n, invariant_count):
                for c in range(n):
                    rates[c] += load_scalar(a, c * invariant_count + i) * invariants[i]
            for c in range(n):
                increment = g * rates[c]
                for i in range(1 + n):
                    increment += load_scalar(a, c * invariant_count + i) * invariants[i]
                get_row(out, c, y)[x] = invariants[1 + c] + increment


@kernel
def run_forward(
    memory: np.ndarray,
    layout: np.ndarray,
    a: np.ndarray,
    channel_indices: tuple[int, ...],
    damping: float,
    zero_border: bool,
    slot_count: int,
) -> None:
    """Take one Euler step for each block of `a` (steps, channels, invariants), which includes Δt.

    u(t) starts at plane (t mod slot_count) · channels. Inference needs two slots; the adjoint
    needs steps + 1.
    """
    n = len(channel_indices)
    for t in range(len(a)):
        u = get_grid(memory, layout, 0, t % slot_count * n)
        if zero_border:
            clear_margin(u, n, 1)
        else:
            mirror_margin(u, n, 1)
        _take_step(
            u,
            get_pointer(a[t]),
            channel_indices,
            damping,
            get_grid(memory, layout, 0, (t + 1) % slot_count * n),
        )


@kernel
def write_invariants(
    memory: np.ndarray, layout: np.ndarray, channel_indices: tuple[int, ...]
) -> None:
    """Write the undamped invariants of the first planes, with a zero border, to the next planes."""
    n = len(channel_indices)
    u = get_grid(memory, layout, 0, 0)
    jet, invariants = allocate_vectors(MAX_DERIVATIVES), allocate_vectors(MAX_INVARIANTS)
    clear_margin(u, n, 1)
    for y in range(u.height):
        for x in range(0, u.width, LANES):
            compute_invariants_at(get_row(u, 0, y) + x, u, channel_indices, 0.0, jet, invariants)
            for i in range(count_invariants(n)):
                get_row(u, n + i, y)[x] = invariants[i]
