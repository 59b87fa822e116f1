"""A multilevel preconditioner, which takes larger steps for lower spatial frequencies.

    update = g₀ force + g₁ (sum of its four neighbors) + Σₗ gₗ₊₁ Pˡ (Pᵀ/4)ˡ force

P upsamples by 2 with quadratic B-splines. Coarse levels have one additional sample on every side,
so that P needs no boundary condition and reproduces linear functions.
"""

from typing import NamedTuple

import numpy as np

from lcpde.kernels.grid import Grid, get_grid, get_row
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    get_pointer,
    interleave_low,
    keep_alive,
    take_even_lanes,
)

_FIRST_COLUMN = -2
"""The first column of a coarse row. `_upsample_at` requires it to be even."""


class Pyramid(NamedTuple):
    """A workspace with one plane for each channel, and the gains g (levels + 1,).

    The finest level holds the force.
    """

    memory: np.ndarray
    layout: np.ndarray
    gains: np.ndarray


@inline_jit
def get_level_grid(pyramid: Pyramid, level_index: int) -> Grid:
    """Return the grid of level `level_index`."""
    return get_grid(pyramid.memory, pyramid.layout, level_index, 0)


@inline_jit
def _apply_spline_taps(pointer: Pointer, stride: int) -> Lanes:
    """Return the response to the taps (1, 3, 3, 1) along `stride`."""
    return pointer[-stride] + pointer[2 * stride] + 3 * (pointer[0] + pointer[stride])


@inline_jit
def _downsample_horizontally(pointer: Pointer) -> Lanes:
    """Filter the two vectors at `pointer` along X and return their even samples."""
    return take_even_lanes(_apply_spline_taps(pointer, 1), _apply_spline_taps(pointer + LANES, 1))


@inline_jit
def _upsample_at(coarse: Grid, plane: int, y: int, x: int) -> Lanes:
    """Return the upsampled vector at (y, x) of the next finer level. `x` must be even."""
    near = get_row(coarse, plane, y >> 1) + (x >> 1)
    far = near + (coarse.stride if y & 1 else -coarse.stride)
    left, center, right = 3 * near[-1] + far[-1], 3 * near[0] + far[0], 3 * near[1] + far[1]
    return interleave_low(3 * center + left, 3 * center + right) * (1 / 16)


@kernel
def restrict_rows(
    pyramid: Pyramid, level_index: int, plane_count: int, top: int, bottom: int
) -> None:
    """Fill rows `top`..`bottom` of level `level_index` with Pᵀ/4 of the next finer level."""
    fine, coarse = get_level_grid(pyramid, level_index - 1), get_level_grid(pyramid, level_index)
    column_sums = np.zeros(fine.width + 4 * LANES, np.float32)
    sums = get_pointer(column_sums) + LANES
    for plane in range(plane_count):
        for y in range(top, bottom):
            source_row, target_row = get_row(fine, plane, 2 * y), get_row(coarse, plane, y)
            for x in range(-LANES * (level_index > 1), fine.width + 1, LANES):
                sums[x] = _apply_spline_taps(source_row + x, fine.stride)
            for x in range(_FIRST_COLUMN, coarse.width + 1, LANES):
                target_row[x] = _downsample_horizontally(sums + 2 * x) * (1 / 64)
    keep_alive(column_sums)


@kernel
def accumulate_coarse_levels(pyramid: Pyramid, plane_count: int) -> None:
    """Replace the restricted force in level 1 with the sum of the updates of all coarse levels."""
    level_count = len(pyramid.layout)
    for level_index in range(2, level_count):
        restrict_rows(
            pyramid,
            level_index,
            plane_count,
            np.int64(-1),
            get_level_grid(pyramid, level_index).height + 1,
        )
    for level_index in range(level_count - 1, 0, -1):
        fine, gain = get_level_grid(pyramid, level_index), pyramid.gains[level_index + 1]
        coarse = get_level_grid(pyramid, min(level_index + 1, level_count - 1))
        for plane in range(plane_count):
            for y in range(-1, fine.height + 1):
                target_row = get_row(fine, plane, y)
                for x in range(_FIRST_COLUMN, fine.width + 1, LANES):
                    scaled = target_row[x] * gain
                    target_row[x] = (
                        scaled + _upsample_at(coarse, plane, y, x)
                        if level_index < level_count - 1
                        else scaled
                    )


@inline_jit
def compute_update_at(
    force: Grid, coarse: Grid, gains: tuple[float, float], plane: int, y: int, x: int
) -> Lanes:
    """Return the preconditioned update at (y, x). `gains` is (g₀, g₁), and `coarse` is level 1."""
    pointer = get_row(force, plane, y) + x
    neighbor_sum = (pointer[-1] + pointer[1]) + (pointer[-force.stride] + pointer[force.stride])
    return pointer[0] * gains[0] + neighbor_sum * gains[1] + _upsample_at(coarse, plane, y, x)
