"""Kernels for Getreuer's semi-implicit Chan-Vese step, updating all pixels simultaneously.

`state` is float32 (H + 2, 2 + C, padded width): two alternating planes of φ, then the C planes
of the image. `means` is (2, C): inside, then outside. `weights` is (4,): μ, ν, λ₁ and λ₂.
"""

import math

import numpy as np

from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    allocate_vectors,
    get_left_neighbors,
    get_pointer,
    keep_alive,
    load_scalar,
    reduce_sum,
    splat,
    sqrt,
    store_scalar,
    where_negative,
)

IMAGE_PLANE = 2
AREA, LENGTH, DATA_LOSS, INTENSITY_SUMS = range(4)
"""Columns of `sums`. The sum of each image plane over φ > 0 starts at INTENSITY_SUMS."""
_GRADIENT_EPSILON = 1e-4
"""Keeps 1 / |∇φ| finite where φ is constant."""
_TIME_STEP, _MIN_MEAN_DISTANCE = 4.0, 0.02


@inline_jit
def _compute_conductance(pointer: Pointer, normal_stride: int, tangent_stride: int) -> Lanes:
    """Return 1 / |∇φ| on the face between the pixels at offsets 0 and `normal_stride`."""
    normal = pointer[normal_stride] - pointer[0]
    tangent = 0.5 * (pointer[tangent_stride] - pointer[-tangent_stride])
    return 1 / sqrt(_GRADIENT_EPSILON + normal * normal + tangent * tangent)


@inline_jit
def _apply_heaviside(phi: Lanes) -> Lanes:
    """Return 1 in the lanes where `phi` > 0, and 0 in the others."""
    return where_negative(-phi, splat(1), splat(0))


@inline_jit
def _compute_time_step(means: np.ndarray, weights: np.ndarray) -> float:
    """Return Δt, inversely proportional to the distance between the two `means` and to λ₁ + λ₂."""
    squared_distance = 0.0
    for c in range(means.shape[1]):
        squared_distance += (means[0, c] - means[1, c]) ** 2
    return (
        2
        * _TIME_STEP
        / (
            max(math.sqrt(squared_distance), _MIN_MEAN_DISTANCE)
            * max(weights[2] + weights[3], 1e-6)
        )
    )


@inline_jit
def _update_row(
    state: np.ndarray,
    width: int,
    channel_count: int,
    y: int,
    source_plane: int,
    means: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Update row `y` of φ and fill `sums[y]`. `scratch` is (2, padded width)."""
    mu, nu, lambda1, lambda2 = weights[0], weights[1], weights[2], weights[3]
    inverse_time_step = splat(math.pi / _compute_time_step(means, weights))
    intensity_sums = allocate_vectors(3)
    mean_vectors = allocate_vectors(6)
    for c in range(channel_count):
        mean_vectors[c], mean_vectors[3 + c] = means[0, c], means[1, c]
    plane_stride, row_stride = state.shape[2], state.shape[1] * state.shape[2]
    start = get_pointer(state) + ((y + 1) * row_stride + LANES)
    column_mask = get_pointer(scratch)
    north_conductances = get_pointer(scratch) + scratch.shape[1]
    old_phi = start + source_plane * plane_stride
    new_phi = start + (1 - source_plane) * plane_stride
    area, length, data_loss = splat(0), splat(0), splat(0)
    previous_east = _compute_conductance(old_phi + -LANES, 1, row_stride)
    for x in range(0, width, LANES):
        pointer, image, mask = old_phi + x, start + (IMAGE_PLANE * plane_stride + x), column_mask[x]
        inside_cost, outside_cost = splat(0), splat(0)
        for c in range(channel_count):
            inside_error = image[c * plane_stride] - mean_vectors[c]
            outside_error = image[c * plane_stride] - mean_vectors[3 + c]
            inside_cost += inside_error * inside_error
            outside_cost += outside_error * outside_error
        outside_cost *= lambda2
        data_force = outside_cost - lambda1 * inside_cost
        east = _compute_conductance(pointer, 1, row_stride)
        south = _compute_conductance(pointer, row_stride, 1)
        west, north = get_left_neighbors(previous_east, east), north_conductances[x]
        neighbor_sum = (
            east * pointer[1]
            + west * pointer[-1]
            + south * pointer[row_stride]
            + north * pointer[-row_stride]
        )
        diagonal = inverse_time_step * (1 + pointer[0] * pointer[0])
        phi = diagonal * pointer[0] + mu * neighbor_sum - nu + data_force
        phi = mask * phi / (diagonal + mu * (east + west + south + north))

        was_inside, is_inside = _apply_heaviside(pointer[0]), _apply_heaviside(phi)
        right_jump = _apply_heaviside(pointer[1]) - was_inside
        lower_jump = _apply_heaviside(pointer[row_stride]) - was_inside
        right_jump, lower_jump = right_jump * right_jump, lower_jump * lower_jump
        length += mask * (right_jump + lower_jump - (2 - math.sqrt(2)) * right_jump * lower_jump)
        data_loss += mask * (outside_cost - was_inside * data_force)
        area += is_inside
        for c in range(channel_count):
            intensity_sums[c] += is_inside * image[c * plane_stride]
        previous_east, north_conductances[x], new_phi[x] = east, south, phi
    store_scalar(new_phi, -1, load_scalar(new_phi, 0))
    store_scalar(new_phi, width, load_scalar(new_phi, width - 1))
    sums[y, AREA] = reduce_sum(area)
    sums[y, LENGTH] = reduce_sum(length)
    sums[y, DATA_LOSS] = reduce_sum(data_loss)
    for c in range(channel_count):
        sums[y, INTENSITY_SUMS + c] = reduce_sum(intensity_sums[c])


@kernel
def update_rows(
    state: np.ndarray,
    width: int,
    source_plane: int,
    means: np.ndarray,
    weights: np.ndarray,
    top: int,
    bottom: int,
    sums: np.ndarray,
) -> None:
    """Step rows `top`..`bottom` of φ from `source_plane` to the other plane.

    These rows of `sums` (H, INTENSITY_SUMS + C) are filled. Length and data loss refer to φ before
    the step; area and intensity sums refer to φ after it.
    """
    row_count, plane_count, padded_width = state.shape
    # Row 0 masks the columns inside the image; row 1 holds the conductances to the row above.
    scratch = np.zeros((2, padded_width), np.float32)
    for x in range(width):
        scratch[0, x] = 1
    for x in range(0, width, LANES):
        pointer = get_pointer(state) + (
            (top * plane_count + source_plane) * padded_width + LANES + x
        )
        get_pointer(scratch)[padded_width + x] = _compute_conductance(
            pointer, plane_count * padded_width, 1
        )
    for y in range(top, bottom):
        # A constant channel count lets the compiler keep the channels in registers.
        if plane_count == IMAGE_PLANE + 3:
            _update_row(state, width, 3, y, source_plane, means, weights, scratch, sums)
        else:
            _update_row(state, width, 1, y, source_plane, means, weights, scratch, sums)
    for x in range(padded_width):
        if top == 0:
            state[0, 1 - source_plane, x] = state[1, 1 - source_plane, x]
        if bottom == row_count - 2:
            state[-1, 1 - source_plane, x] = state[-2, 1 - source_plane, x]
    keep_alive(scratch)


@kernel
def reduce_row_sums(
    sums: np.ndarray, image_sums: np.ndarray, means: np.ndarray
) -> tuple[float, float, float]:
    """Update `means` from `sums` (H, INTENSITY_SUMS + C); return area, length and data loss.

    `image_sums` (INTENSITY_SUMS + C,) holds the sums over the full image. The mean of an empty
    region is left unchanged.
    """
    inside_sums = np.zeros(len(image_sums))
    for y in range(len(sums)):
        for index in range(len(image_sums)):
            inside_sums[index] += sums[y, index]
    for c in range(means.shape[1]):
        if inside_sums[AREA] > 0:
            means[0, c] = inside_sums[INTENSITY_SUMS + c] / inside_sums[AREA]
        if inside_sums[AREA] < image_sums[AREA]:
            means[1, c] = (image_sums[INTENSITY_SUMS + c] - inside_sums[INTENSITY_SUMS + c]) / (
                image_sums[AREA] - inside_sums[AREA]
            )
    return inside_sums[AREA], inside_sums[LENGTH], inside_sums[DATA_LOSS]
