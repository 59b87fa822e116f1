"""Kernels for the exact adjoint of the time steps. `grad_x` is ∂loss/∂x."""

import numpy as np

from lcpde.kernels.grid import Grid, clear_margin, fold_margin, get_grid, get_row
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.level_set.forward import (
    MAX_INVARIANTS,
    absolute,
    compute_differences,
    compute_preactivations,
    load_invariants,
)
from lcpde.kernels.level_set.layout import (
    GRAD_COARSE_SPEED,
    GRAD_HEAVISIDE,
    GRAD_JET,
    GRADIENT_PLANE_COUNT,
    IMAGE_PLANE,
    LEVEL_SET_INVARIANT_COUNT,
    PHI_PLANE,
    REACTION_COUNT,
    count_image_invariants,
    get_heaviside_plane,
)
from lcpde.kernels.pyramid import add_downsample_adjoint, downsample, get_full_bounds
from lcpde.kernels.simd import (
    LANES,
    Pointer,
    allocate_vectors,
    get_pointer,
    load_scalar,
    reduce_sum,
)

_MAX_WEIGHTS = (MAX_INVARIANTS + 2) * REACTION_COUNT


@inline_jit
def _backpropagate_speed(
    grids: tuple[Grid, Grid, Grid, Grid, Grid],
    image_invariant_count: int,
    weights: Pointer,
    grad_weights: np.ndarray,
) -> None:
    """Backpropagate through the speed of one level.

    Fill the gradient planes, which are `grids[4]`, and `grad_weights` (invariants + 2, reactions).
    """
    image, heaviside, coarse, grad_speed_plane, grad_planes = grids
    invariants, z = allocate_vectors(MAX_INVARIANTS), allocate_vectors(REACTION_COUNT)
    sums = allocate_vectors(_MAX_WEIGHTS)
    grad_invariants = allocate_vectors(LEVEL_SET_INVARIANT_COUNT)
    invariant_count = image_invariant_count + LEVEL_SET_INVARIANT_COUNT
    for y in range(image.height):
        for x in range(0, image.width, LANES):
            load_invariants(image, heaviside, coarse, image_invariant_count, y, x, invariants)
            compute_preactivations(invariants, invariant_count, weights, z)
            grad_speed = get_row(grad_speed_plane, 0, y)[x]
            for k in range(REACTION_COUNT):
                inverse_denominator = 1 / (1 + absolute(z[k]))
                rate_index = (invariant_count + 1) * REACTION_COUNT + k
                sums[rate_index] += grad_speed * z[k] * inverse_denominator
                z[k] = (
                    grad_speed
                    * load_scalar(weights, rate_index)
                    * inverse_denominator
                    * inverse_denominator
                )
                sums[invariant_count * REACTION_COUNT + k] += z[k]
            for index in range(invariant_count):
                for k in range(REACTION_COUNT):
                    sums[index * REACTION_COUNT + k] += z[k] * invariants[index]
            for index in range(LEVEL_SET_INVARIANT_COUNT):
                grad_invariants[index] = 0
                for k in range(REACTION_COUNT):
                    grad_invariants[index] += z[k] * load_scalar(
                        weights, (image_invariant_count + index) * REACTION_COUNT + k
                    )
            h_x, h_y = compute_differences(get_row(heaviside, 0, y) + x, heaviside.stride)
            v_x, v_y = compute_differences(get_row(image, 1, y) + x, image.stride)
            get_row(grad_planes, GRAD_COARSE_SPEED, y)[x] = grad_speed + grad_invariants[4]
            get_row(grad_planes, GRAD_JET, y)[x] = grad_invariants[0] - 4 * grad_invariants[1]
            get_row(grad_planes, GRAD_JET + 1, y)[x] = (
                2 * h_x * grad_invariants[2] + v_x * grad_invariants[3]
            )
            get_row(grad_planes, GRAD_JET + 2, y)[x] = (
                2 * h_y * grad_invariants[2] + v_y * grad_invariants[3]
            )
            get_row(grad_planes, GRAD_JET + 3, y)[x] = grad_invariants[1]
    for index in range(invariant_count + 2):
        for k in range(REACTION_COUNT):
            grad_weights[index, k] = reduce_sum(sums[index * REACTION_COUNT + k])


@inline_jit
def _backpropagate_jet(grad_planes: Grid) -> None:
    """Write the transposed finite differences of the GRAD_JET planes to plane GRAD_HEAVISIDE."""
    row_stride, plane_size = grad_planes.stride, grad_planes.plane_size
    for y in range(-1, grad_planes.height + 1):
        for x in range(-2, grad_planes.width + 1, LANES):
            grad_h = get_row(grad_planes, GRAD_JET, y) + x
            grad_h_x = grad_h + plane_size
            grad_h_y = grad_h + 2 * plane_size
            grad_laplacian = grad_h + 3 * plane_size
            neighbor_sum = (
                grad_laplacian[1]
                + grad_laplacian[-1]
                + grad_laplacian[row_stride]
                + grad_laplacian[-row_stride]
            )
            first_order = grad_h_x[-1] - grad_h_x[1] + grad_h_y[-row_stride] - grad_h_y[row_stride]
            get_row(grad_planes, GRAD_HEAVISIDE, y)[x] = grad_h[0] + neighbor_sum + first_order


@kernel
def run_adjoint(
    memory: np.ndarray,
    layout: np.ndarray,
    channel_count: int,
    weights: np.ndarray,
    grad_weights: np.ndarray,
) -> None:
    """Backpropagate through all steps, starting from ∂loss/∂φ in PHI_PLANE.

    `weights` and the output `grad_weights` are (steps, levels, invariants + 2, reactions).
    """
    step_count, level_count = weights.shape[:2]
    gradient_plane = get_heaviside_plane(channel_count, step_count)
    for step in range(step_count - 1, -1, -1):
        plane = get_heaviside_plane(channel_count, step)
        clear_margin(get_grid(memory, layout, 0, PHI_PLANE), 1, 1)
        for level in range(level_count):
            grad_planes = get_grid(memory, layout, level, gradient_plane)
            grids = (
                get_grid(memory, layout, level, IMAGE_PLANE),
                get_grid(memory, layout, level, plane),
                get_grid(memory, layout, level + 1, plane),
                get_grid(memory, layout, level, PHI_PLANE),
                grad_planes,
            )
            image_invariant_count = count_image_invariants(channel_count)
            _backpropagate_speed(
                grids,
                image_invariant_count,
                get_pointer(weights[step, level]),
                grad_weights[step, level],
            )
            clear_margin(grad_planes, GRADIENT_PLANE_COUNT, 3)
            grad_coarse_speed = get_grid(memory, layout, level + 1, PHI_PLANE)
            downsample(
                grad_planes, grad_coarse_speed, 1, get_full_bounds(grad_coarse_speed, 1), 4.0
            )
            fold_margin(grad_coarse_speed, 1, 1)
        if not step:
            return
        for level in range(level_count - 1, -1, -1):
            _backpropagate_jet(get_grid(memory, layout, level, gradient_plane))
            grad_heaviside = get_grid(memory, layout, level, gradient_plane + GRAD_HEAVISIDE)
            coarse = get_grid(memory, layout, level + 1, gradient_plane + GRAD_HEAVISIDE)
            add_downsample_adjoint(coarse, grad_heaviside, 1)
            fold_margin(grad_heaviside, 1, 1)
        grad_phi = get_grid(memory, layout, 0, PHI_PLANE)
        heaviside = get_grid(memory, layout, 0, plane)
        grad_heaviside = get_grid(memory, layout, 0, gradient_plane + GRAD_HEAVISIDE)
        for y in range(heaviside.height):
            for x in range(0, heaviside.width, LANES):
                inverse_denominator = 1 - absolute(get_row(heaviside, 0, y)[x])
                get_row(grad_phi, 0, y)[x] += (
                    0.5
                    * inverse_denominator
                    * inverse_denominator
                    * get_row(grad_heaviside, 0, y)[x]
                )
