"""Kernels for the invariants and the forward time steps."""

import numpy as np

from lcpde.kernels.grid import Grid, get_grid, get_row, mirror_margin
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.level_set.layout import (
    IMAGE_PLANE,
    LEVEL_SET_INVARIANT_COUNT,
    PHI_PLANE,
    REACTION_COUNT,
    count_image_invariants,
    get_heaviside_plane,
)
from lcpde.kernels.pyramid import downsample, get_full_bounds, upsample_at
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    VectorArray,
    allocate_vectors,
    get_pointer,
    load_scalar,
    maximum,
    sqrt,
)

MAX_INVARIANTS = 18


@inline_jit
def absolute(z: Lanes) -> Lanes:
    """Return |z| in each lane."""
    return maximum(z, -z)


@inline_jit
def softsign(z: Lanes) -> Lanes:
    """Return σ(z) = z / (1 + |z|) in each lane."""
    return z / (1 + absolute(z))


@inline_jit
def compute_differences(pointer: Pointer, row_stride: int) -> tuple[Lanes, Lanes]:
    """Return the unnormalized central differences along X and Y."""
    return pointer[1] - pointer[-1], pointer[row_stride] - pointer[-row_stride]


@inline_jit
def _compute_squared_gradient(pointer: Pointer, row_stride: int) -> Lanes:
    """Return the squared norm of the central differences."""
    dx, dy = compute_differences(pointer, row_stride)
    return dx * dx + dy * dy


@inline_jit
def _compute_laplacian(pointer: Pointer, row_stride: int) -> Lanes:
    """Return the five-point Laplacian."""
    return pointer[1] + pointer[-1] + pointer[row_stride] + pointer[-row_stride] - 4 * pointer[0]


@inline_jit
def _compute_derivative_invariants(image: Grid, channel_count: int) -> None:
    """Fill the planes of `image` that hold derivatives of its downsampled invariants."""
    row_stride, plane_size = image.stride, image.plane_size
    for y in range(image.height):
        for x in range(0, image.width, LANES):
            u = get_row(image, 0, y) + x
            v, out = u + plane_size, u + (channel_count + 2) * plane_size
            stretch = u[1] + u[-1] - u[row_stride] - u[-row_stride]
            shear = 0.5 * (
                u[row_stride + 1] + u[-row_stride - 1] - u[row_stride - 1] - u[1 - row_stride]
            )
            out[0] = sqrt(_compute_squared_gradient(u, row_stride))
            out[plane_size] = _compute_laplacian(u, row_stride)
            out[2 * plane_size] = sqrt(stretch * stretch + shear * shear)
            out[3 * plane_size] = sqrt(_compute_squared_gradient(v, row_stride))
            out[4 * plane_size] = _compute_laplacian(v, row_stride)
            if channel_count == 3:
                a, b = u + 3 * plane_size, u + 4 * plane_size
                out[5 * plane_size] = sqrt(
                    _compute_squared_gradient(a, row_stride)
                    + _compute_squared_gradient(b, row_stride)
                )
                out[6 * plane_size] = _compute_laplacian(a, row_stride)
                out[7 * plane_size] = _compute_laplacian(b, row_stride)


@kernel
def prepare_input(
    memory: np.ndarray, layout: np.ndarray, channel_count: int, initial_scale: float
) -> None:
    """Compute the image invariants at every level, and φ(0) = `initial_scale` · u.

    On entry the plane of u holds the luminance, and the planes of U and V hold any chroma.
    """
    image = get_grid(memory, layout, 0, IMAGE_PLANE)
    plane_size = image.plane_size
    mirror_margin(image, 1, 1)
    for y in range(image.height):
        for x in range(0, image.width, LANES):
            u = get_row(image, 0, y) + x
            u[2 * plane_size] = 2 * softsign(sqrt(_compute_squared_gradient(u, image.stride)))
    for y in range(image.height):
        for x in range(0, image.width, LANES):
            u = get_row(image, 0, y) + x
            luminance = u[0]
            u[0] = 4 * softsign(0.5 * luminance - 0.25)
            u[plane_size] = 2 * softsign(4 * luminance) - 1
            u[(PHI_PLANE - IMAGE_PLANE) * plane_size] = initial_scale * u[0]
            for plane in range(3, channel_count + 2):
                u[plane * plane_size] = 2 * softsign(2 * u[plane * plane_size])
    for level in range(len(layout) - 1):
        image = get_grid(memory, layout, level, IMAGE_PLANE)
        coarse = get_grid(memory, layout, level + 1, IMAGE_PLANE)
        mirror_margin(image, channel_count + 2, 1)
        _compute_derivative_invariants(image, channel_count)
        downsample(image, coarse, channel_count + 2, get_full_bounds(coarse, 0), 1.0)


@inline_jit
def load_invariants(
    image: Grid, heaviside: Grid, coarse: Grid, image_count: int, y: int, x: int, out: VectorArray
) -> None:
    """Fill `out` with the `image_count` image invariants at (y, x), then those of the level set."""
    pointer, h = get_row(image, 0, y) + x, get_row(heaviside, 0, y) + x
    for index in range(image_count):
        out[index] = pointer[index * image.plane_size]
    h_x, h_y = compute_differences(h, heaviside.stride)
    v_x, v_y = compute_differences(pointer + image.plane_size, image.stride)
    out[image_count], out[image_count + 1] = h[0], _compute_laplacian(h, heaviside.stride)
    out[image_count + 2], out[image_count + 3] = h_x * h_x + h_y * h_y, v_x * h_x + v_y * h_y
    out[image_count + 4] = upsample_at(coarse, 1, y, x)


@inline_jit
def compute_preactivations(
    invariants: VectorArray, invariant_count: int, weights: Pointer, z: VectorArray
) -> None:
    """Fill `z` (reactions,) with the biases plus the weighted sums of `invariants`."""
    for k in range(REACTION_COUNT):
        z[k] = load_scalar(weights, invariant_count * REACTION_COUNT + k)
    for index in range(invariant_count):
        for k in range(REACTION_COUNT):
            z[k] += load_scalar(weights, index * REACTION_COUNT + k) * invariants[index]


@inline_jit
def _compute_speed(
    image: Grid, heaviside: Grid, coarse: Grid, image_invariant_count: int, weights: Pointer
) -> None:
    """Write the speed F of one level to plane 1 of `heaviside`."""
    invariants, z = allocate_vectors(MAX_INVARIANTS), allocate_vectors(REACTION_COUNT)
    invariant_count = image_invariant_count + LEVEL_SET_INVARIANT_COUNT
    for y in range(image.height):
        for x in range(0, image.width, LANES):
            load_invariants(image, heaviside, coarse, image_invariant_count, y, x, invariants)
            compute_preactivations(invariants, invariant_count, weights, z)
            speed = invariants[invariant_count - 1]
            for k in range(REACTION_COUNT):
                speed += load_scalar(
                    weights, (invariant_count + 1) * REACTION_COUNT + k
                ) * softsign(z[k])
            get_row(heaviside, 1, y)[x] = speed


@kernel
def take_step(
    memory: np.ndarray, layout: np.ndarray, channel_count: int, weights: np.ndarray, slot: int
) -> None:
    """Advance φ by one time step, storing H and F in `slot`.

    `weights` is (levels, invariants + 2, reactions). The workspace has one additional level,
    whose F must be zero.
    """
    plane = get_heaviside_plane(channel_count, slot)
    phi, heaviside = get_grid(memory, layout, 0, PHI_PLANE), get_grid(memory, layout, 0, plane)
    for y in range(heaviside.height):
        for x in range(0, heaviside.width, LANES):
            get_row(heaviside, 0, y)[x] = softsign(0.5 * get_row(phi, 0, y)[x])
    for level in range(len(weights)):
        fine = get_grid(memory, layout, level, plane)
        coarse = get_grid(memory, layout, level + 1, plane)
        mirror_margin(fine, 1, 1)
        downsample(fine, coarse, 1, get_full_bounds(coarse, 0), 1.0)
    for level in range(len(weights) - 1, -1, -1):
        fine = get_grid(memory, layout, level, plane)
        coarse = get_grid(memory, layout, level + 1, plane)
        mirror_margin(get_grid(memory, layout, level + 1, plane + 1), 1, 1)
        image = get_grid(memory, layout, level, IMAGE_PLANE)
        _compute_speed(
            image, fine, coarse, count_image_invariants(channel_count), get_pointer(weights[level])
        )
    for y in range(heaviside.height):
        for x in range(0, heaviside.width, LANES):
            get_row(phi, 0, y)[x] += get_row(heaviside, 1, y)[x]
