"""Binomial downsampling and bilinear upsampling by 2. Upsampling is 4 times the transpose."""

from lcpde.kernels.grid import Grid, get_row
from lcpde.kernels.jit import inline_jit
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    get_left_neighbors,
    get_right_neighbors,
    interleave_low,
    take_even_lanes,
)

Bounds = tuple[int, int, int, int]
"""Top, left, bottom and right; bottom and right are exclusive."""


@inline_jit
def get_full_bounds(grid: Grid, margin: int) -> Bounds:
    """Return the bounds of `grid`, expanded by `margin` pixels."""
    return -margin, -margin, grid.height + margin, grid.width + margin


@inline_jit
def _filter_vertically(pointer: Pointer, row_stride: int) -> Lanes:
    """Return the vertical (1, 2, 1) filter response at `pointer`."""
    return pointer[-row_stride] + pointer[row_stride] + 2 * pointer[0]


@inline_jit
def downsample(fine: Grid, coarse: Grid, plane_count: int, bounds: Bounds, factor: float) -> None:
    """Fill `bounds` of `coarse` with `factor` times the blurred and decimated planes of `fine`."""
    top, left, bottom, right = bounds
    for plane in range(plane_count):
        for y in range(top, bottom):
            source_row, target_row = get_row(fine, plane, 2 * y), get_row(coarse, plane, y)
            previous = _filter_vertically(source_row + (2 * left - LANES), fine.stride)
            for x in range(left, right, LANES):
                a = _filter_vertically(source_row + 2 * x, fine.stride)
                b = _filter_vertically(source_row + (2 * x + LANES), fine.stride)
                first = get_left_neighbors(previous, a) + get_right_neighbors(a, b) + 2 * a
                second = get_left_neighbors(a, b) + get_right_neighbors(b, b) + 2 * b
                target_row[x] = factor / 16 * take_even_lanes(first, second)
                previous = b


@inline_jit
def upsample_at(coarse: Grid, plane: int, y: int, x: int) -> Lanes:
    """Return the upsampled vector at (y, x) of the next finer level. `x` must be even."""
    above = get_row(coarse, plane, y >> 1) + (x >> 1)
    below = get_row(coarse, plane, (y + 1) >> 1) + (x >> 1)
    row_sum = above[0] + below[0]
    return 0.25 * interleave_low(row_sum + row_sum, row_sum + (above[1] + below[1]))


@inline_jit
def add_downsample_adjoint(coarse: Grid, fine: Grid, plane_count: int) -> None:
    """Add the adjoint of `downsample` of `coarse` to `fine` and one pixel of its margin."""
    for plane in range(plane_count):
        for y in range(-1, fine.height + 1):
            target_row = get_row(fine, plane, y)
            for x in range(-2, fine.width + 1, LANES):
                target_row[x] += 0.25 * upsample_at(coarse, plane, y, x)
