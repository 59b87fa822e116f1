"""Kernels for the exact adjoint of the forward steps, for a patch that fits in one strip.

`grad_x` is ∂loss/∂x.
"""

import numpy as np
from numba import f4, f8, i8

from lcpde.kernels.diffusion.layout import (
    BAND_COUNT,
    PARENT_COUNT,
    get_slot_plane,
    get_state_plane,
)
from lcpde.kernels.diffusion.strip import (
    FLUX_VECTORS,
    INVARIANT_VECTORS,
    JET_RING_VECTORS,
    JET_VECTORS,
    MAX_FLUXES,
    MAX_INVARIANTS,
    PENDING_VECTORS,
    STRIP_VECTORS,
    Level,
    compress_weights,
    compute_conductances,
    compute_invariants,
    compute_jets,
    get_level,
)
from lcpde.kernels.diffusion.strip_adjoint import (
    STRIP_LEFT,
    backpropagate_conductances,
    backpropagate_fluxes,
    backpropagate_jets,
    backpropagate_parents,
    backpropagate_rms,
    get_energy_row,
)
from lcpde.kernels.diffusion.sweep import STEP_RADIUS
from lcpde.kernels.grid import Grid, clear_planes, compute_residual, fold_margin, get_grid, get_row
from lcpde.kernels.jit import inline_jit, jitable, kernel
from lcpde.kernels.pyramid import add_downsample_adjoint, downsample, get_full_bounds
from lcpde.kernels.simd import LANES, allocate_vectors, get_pointer, reduce_sum

MAX_PATCH_WIDTH = STRIP_VECTORS * LANES - 2 * STEP_RADIUS
_GRAD_JET_VECTORS, _GRAD_ENERGY_VECTORS = 2 * JET_VECTORS, 3 * FLUX_VECTORS
_MAX_COEFFICIENTS = MAX_FLUXES * (MAX_INVARIANTS + 1) + 9 * BAND_COUNT + 1


@jitable
def get_target_plane(channel_count: int, step_count: int) -> int:
    """Return the first plane of the target.

    It is followed by the gradients of the update, u, the parents and the upsampled parents.
    """
    return get_slot_plane(channel_count, step_count + 1)


def count_training_planes(channel_count: int, step_count: int) -> int:
    """Return the number of planes at each level that `run_adjoint` needs."""
    return get_target_plane(channel_count, step_count) + 3 * channel_count + 2 * PARENT_COUNT


@inline_jit
def _backpropagate_step(
    level: Level,
    grad_update: Grid,
    grad_parents: Grid,
    grad_upsampled: Grid,
    grad_u: Grid,
    grad_coefficients: np.ndarray,
) -> None:
    """Backpropagate `grad_update` and `grad_parents` through one step of one level.

    Fill `grad_upsampled`, `grad_u` and `grad_coefficients` (count,).
    """
    height, vector_count = level.u.height, (level.u.width + 2 * STEP_RADIUS + LANES - 1) // LANES
    weights, transposed_weights = compress_weights(level, False), compress_weights(level, True)
    jets, invariants = allocate_vectors(JET_RING_VECTORS), allocate_vectors(INVARIANT_VECTORS)
    weighted_sums, conductances = allocate_vectors(FLUX_VECTORS), allocate_vectors(FLUX_VECTORS)
    grad_jets = allocate_vectors(_GRAD_JET_VECTORS)
    grad_energies = allocate_vectors(_GRAD_ENERGY_VECTORS)
    sums, pending = allocate_vectors(_MAX_COEFFICIENTS), allocate_vectors(PENDING_VECTORS)
    for y in range(-2, 0):
        compute_jets(level, y, STRIP_LEFT, vector_count, jets)
    # The last four iterations only flush the rows that remain in the ring buffers.
    for y in range(-1, height + 5):
        grad_jet, grad_energy = grad_jets + (y & 1) * JET_VECTORS, get_energy_row(grad_energies, y)
        if y <= height:
            compute_jets(level, y + 1, STRIP_LEFT, vector_count, jets)
            compute_invariants(level, y, STRIP_LEFT, vector_count, jets, invariants)
            compute_conductances(
                level, y, STRIP_LEFT, weights, invariants, conductances, weighted_sums
            )
            grad_conductances = allocate_vectors(FLUX_VECTORS)
            backpropagate_fluxes(
                level,
                y,
                vector_count,
                grad_update,
                jets,
                conductances,
                grad_conductances,
                grad_jet,
                sums,
            )
            backpropagate_conductances(
                level, y, weighted_sums, conductances, invariants, grad_conductances, sums
            )
            backpropagate_rms(
                level,
                y,
                vector_count,
                transposed_weights,
                invariants,
                grad_conductances,
                grad_parents,
                grad_energy,
            )
            backpropagate_parents(
                level, y, vector_count, transposed_weights, grad_conductances, grad_upsampled
            )
        else:
            for i in range(JET_VECTORS):
                grad_jet[i] = 0
            for i in range(FLUX_VECTORS):
                grad_energy[i] = 0
        grad_previous_jet = grad_jets + ((y - 1) & 1) * JET_VECTORS
        backpropagate_jets(
            level, y - 1, vector_count, jets, grad_previous_jet, grad_energies, pending, grad_u
        )
    for i in range(len(grad_coefficients)):
        grad_coefficients[i] = reduce_sum(sums[i])


@kernel
def run_adjoint(
    memory: np.ndarray,
    layout: np.ndarray,
    channel_count: int,
    coefficients: np.ndarray,
    border: int,
    grad_coefficients: np.ndarray,
) -> float:
    """Return the squared error between the result and the target, excluding `border` pixels.

    `run_forward` must have stored every time step. `coefficients` is (steps, levels, count).
    `grad_coefficients` has that shape and receives the gradient of half the squared error, or has
    length 0.
    """
    step_count, level_count = len(coefficients), len(layout)
    target_plane = get_target_plane(channel_count, step_count)
    update_plane = target_plane + channel_count
    u_plane = target_plane + 2 * channel_count
    parent_plane = target_plane + 3 * channel_count
    upsampled_plane = target_plane + 3 * channel_count + PARENT_COUNT
    result = get_grid(memory, layout, 0, get_state_plane(channel_count, step_count, step_count + 1))
    grad_result = get_grid(memory, layout, 0, update_plane)
    for s in range(level_count if len(grad_coefficients) else 0):
        clear_planes(
            get_grid(memory, layout, s, update_plane), 2 * channel_count + 2 * PARENT_COUNT
        )
    squared_error = compute_residual(
        result, get_grid(memory, layout, 0, target_plane), channel_count, border, grad_result
    )
    for t in range(len(grad_coefficients) - 1, -1, -1):
        for s in range(level_count):
            grad_update = get_grid(memory, layout, s, update_plane)
            grad_parents = get_grid(memory, layout, s, parent_plane)
            grad_u = get_grid(memory, layout, s, u_plane)
            grad_upsampled = get_grid(memory, layout, s, upsampled_plane)
            if s:
                downsample(
                    get_grid(memory, layout, s - 1, update_plane),
                    grad_update,
                    channel_count,
                    get_full_bounds(grad_u, 1),
                    4.0,
                )
                fold_margin(grad_update, channel_count, 1)
                downsample(
                    get_grid(memory, layout, s - 1, upsampled_plane),
                    grad_parents,
                    PARENT_COUNT,
                    get_full_bounds(grad_u, 1),
                    4.0,
                )
                fold_margin(grad_parents, PARENT_COUNT, 1)
            level = get_level(
                memory, layout, channel_count, t, s, step_count + 1, get_pointer(coefficients[t, s])
            )
            _backpropagate_step(
                level, grad_update, grad_parents, grad_upsampled, grad_u, grad_coefficients[t, s]
            )
        for s in range(level_count - 1, -1 if t else level_count, -1):
            grad_u = get_grid(memory, layout, s, u_plane)
            if s < level_count - 1:
                add_downsample_adjoint(
                    get_grid(memory, layout, s + 1, u_plane), grad_u, channel_count
                )
            fold_margin(grad_u, channel_count, STEP_RADIUS)
        grad_u = get_grid(memory, layout, 0, u_plane)
        for c in range(channel_count if t else 0):
            for y in range(grad_u.height):
                for x in range(0, grad_u.width, LANES):
                    get_row(grad_result, c, y)[x] += get_row(grad_u, c, y)[x]
    return squared_error


def compile_adjoint() -> None:
    """Compile the adjoint without running it, so that the forward kernels need not be compiled."""
    # A string signature would be cached under a different key than the one that calls look up.
    run_adjoint.compile((f4[::1], i8[:, ::1], i8, f4[:, :, ::1], i8, f8[:, :, ::1]))
