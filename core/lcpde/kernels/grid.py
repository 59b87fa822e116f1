"""Padded float32 planes, whose margins free the kernels from boundary logic.

A `Workspace` is one allocation that holds a stack of planes for each pyramid level. Kernels
receive it as two arrays: `memory`, float32 (size,), and `layout`, int64 (levels, 5).
"""

import threading
from typing import Literal, NamedTuple

import numpy as np

from lcpde.kernels.jit import inline_jit
from lcpde.kernels.simd import (
    LANES,
    Pointer,
    get_pointer,
    load_scalar,
    reduce_sum,
    splat,
    store_scalar,
)

MARGIN_ROWS = 8
_MARGIN_COLUMNS = 4 * LANES
"""Columns between the end of one row and the start of the next. Vectors may overrun into them."""

RowRange = tuple[int, int]
"""Start (inclusive) and stop (exclusive)."""
Purpose = Literal["inference", "noise_statistics", "training"]
_thread_workspaces = threading.local()


class Grid(NamedTuple):
    """The planes of one pyramid level. `stride` and `plane_size` are in elements."""

    origin: Pointer
    stride: int
    plane_size: int
    height: int
    width: int


class Workspace:
    """Reusable scratch memory for a pyramid of padded planes."""

    def __init__(self) -> None:
        """Create an empty workspace."""
        self.memory = np.zeros(0, np.float32)
        self.layout = np.zeros((0, 5), np.int64)
        """(levels, 5): each level's `Grid`, with `origin` as an index into `memory`."""
        self._allocation_key: tuple[object, ...] = ()
        self._used_size = 0

    def allocate(
        self,
        height: int,
        width: int,
        plane_counts: list[int],
        zero_fill: bool,
        live_row_count: int | None,
    ) -> None:
        """Lay out `plane_counts[level]` planes at each level, reusing `memory` if possible.

        `zero_fill` clears reused memory when the layout changes. If a top-to-bottom sweep accesses
        only `live_row_count` rows at a time, the planes overlap: each extends into the rows of the
        next plane that are no longer live.
        """
        if self._allocation_key == (height, width, plane_counts, live_row_count):
            return
        self._allocation_key = height, width, plane_counts, live_row_count
        grids, used_size = [], 0
        for level, plane_count in enumerate(plane_counts):
            row_count = height if live_row_count is None else min(height, live_row_count >> level)
            # An odd number of cache lines maps adjacent rows and planes to different cache sets.
            stride = (-(-(width + _MARGIN_COLUMNS) // LANES) | 1) * LANES
            plane_size = (row_count + 2 * MARGIN_ROWS | 1) * stride
            origin = used_size + MARGIN_ROWS * stride + LANES
            grids.append((origin, stride, plane_size, height, width))
            used_size += (
                plane_count * plane_size + (height - row_count) * stride + 2 * _MARGIN_COLUMNS
            )
            height, width = (height + 1) // 2, (width + 1) // 2
        self.layout, self._used_size = np.array(grids, np.int64), used_size
        if used_size > self.memory.size:
            self.memory = allocate_aligned(used_size)
        elif zero_fill:
            self.clear()

    def clear(self) -> None:
        """Zero all memory. Adjoints multiply the margins by zero, so these must not hold NaN."""
        self.memory[:] = 0

    def clear_coarsest_level(self) -> None:
        """Zero all planes of the coarsest level, including their margins."""
        origin, stride = self.layout[-1, :2]
        self.memory[origin - MARGIN_ROWS * stride - LANES : self._used_size] = 0

    def get_planes(self, first_plane: int, plane_count: int) -> np.ndarray:
        """Return a (plane_count, height, width) view of the finest level."""
        origin, stride, plane_size, height, width = self.layout[0].tolist()
        start = 4 * (origin + first_plane * plane_size)
        strides = 4 * plane_size, 4 * stride, 4
        return np.ndarray((plane_count, height, width), np.float32, self.memory, start, strides)


def get_workspace(
    height: int,
    width: int,
    plane_counts: list[int],
    purpose: Purpose,
    live_row_count: int | None = None,
) -> Workspace:
    """Return this thread's workspace for `purpose`, laid out by `Workspace.allocate`.

    It is cached between calls, because faulting in new memory costs as much as a time step.
    """
    workspaces = vars(_thread_workspaces)
    workspace = workspaces.get(purpose) or workspaces.setdefault(purpose, Workspace())
    workspace.allocate(height, width, plane_counts, purpose == "training", live_row_count)
    return workspace


def allocate_aligned(size: int) -> np.ndarray:
    """Return a zeroed float32 array of shape (size,) that is aligned to a cache line."""
    memory = np.zeros(size + LANES, np.float32)
    return memory[-memory.ctypes.data // 4 % LANES :][:size]


@inline_jit
def get_grid(memory: np.ndarray, layout: np.ndarray, level: int, first_plane: int) -> Grid:
    """Return the grid of `level` whose plane 0 is the workspace's plane `first_plane`."""
    plane_size = layout[level, 2]
    origin = get_pointer(memory) + (layout[level, 0] + first_plane * plane_size)
    return Grid(origin, layout[level, 1], plane_size, layout[level, 3], layout[level, 4])


@inline_jit
def get_row(grid: Grid, plane: int, y: int) -> Pointer:
    """Return a pointer to pixel (y, 0) of `plane`."""
    return grid.origin + (plane * grid.plane_size + y * grid.stride)


@inline_jit
def _reflect_index(index: int, size: int) -> int:
    """Map `index` into range(size) by reflection about the first and last samples."""
    if -size < index < 2 * size - 1:
        return min(abs(index), 2 * size - 2 - index)
    period = max(2 * size - 2, 1)
    index = abs(index) % period
    return min(index, period - index)


@inline_jit
def mirror_margin(grid: Grid, plane_count: int, margin: int) -> None:
    """Fill `margin` pixels around each plane by reflection about the outermost pixels."""
    mirror_row_margins(grid, plane_count, margin, (0, grid.height))


@inline_jit
def mirror_row_margins(grid: Grid, plane_count: int, margin: int, rows: RowRange) -> None:
    """Fill the part of the margin that `mirror_margin` copies from `rows`."""
    top, bottom = rows
    start_index = 0 if top <= margin else margin
    stop_index = 2 * margin if bottom == grid.height else margin
    for plane in range(plane_count if top < bottom else 0):
        for y in range(top, bottom):
            target = get_row(grid, plane, y)
            for distance in range(1, margin + 1):
                left, right = -distance, grid.width - 1 + distance
                store_scalar(target, left, load_scalar(target, _reflect_index(left, grid.width)))
                store_scalar(target, right, load_scalar(target, _reflect_index(right, grid.width)))
        for index in range(start_index, stop_index):
            y = index - margin if index < margin else grid.height + index - margin
            source = get_row(grid, plane, _reflect_index(y, grid.height))
            target = get_row(grid, plane, y)
            for x in range(-margin, grid.width + margin, LANES):
                target[x] = source[x]


@inline_jit
def fold_margin(grid: Grid, plane_count: int, margin: int) -> None:
    """Apply the adjoint of `mirror_margin`: add the margin to its source pixels, then zero it."""
    for plane in range(plane_count):
        for index in range(2 * margin):
            y = index - margin if index < margin else grid.height + index - margin
            interior_row = get_row(grid, plane, _reflect_index(y, grid.height))
            margin_row = get_row(grid, plane, y)
            for x in range(-margin, grid.width + margin, LANES):
                interior_row[x] += margin_row[x]
        for distance in range(1, margin + 1):
            left, right = -distance, grid.width - 1 + distance
            left_source = _reflect_index(left, grid.width)
            right_source = _reflect_index(right, grid.width)
            for y in range(grid.height):
                pixels = get_row(grid, plane, y)
                store_scalar(
                    pixels,
                    left_source,
                    load_scalar(pixels, left_source) + load_scalar(pixels, left),
                )
                store_scalar(
                    pixels,
                    right_source,
                    load_scalar(pixels, right_source) + load_scalar(pixels, right),
                )
    clear_margin(grid, plane_count, margin)


@inline_jit
def clear_margin(grid: Grid, plane_count: int, margin: int) -> None:
    """Zero at least `margin` pixels around each plane."""
    for plane in range(plane_count):
        for y in range(-margin, grid.height + margin):
            target_row = get_row(grid, plane, y)
            if not 0 <= y < grid.height:
                for x in range(0, grid.width, LANES):
                    target_row[x] = 0
            target_row[-LANES] = target_row[grid.width] = target_row[grid.width + LANES] = 0


@inline_jit
def clear_planes(grid: Grid, plane_count: int) -> None:
    """Zero the first `plane_count` planes, including their margins."""
    start = get_row(grid, 0, -MARGIN_ROWS) + -LANES
    for x in range(0, plane_count * grid.plane_size, LANES):
        start[x] = 0


@inline_jit
def compute_residual(result: Grid, target: Grid, plane_count: int, border: int, out: Grid) -> float:
    """Write `result` − `target` to `out` and return its sum of squares.

    `out` is zero in its margin and in the outermost `border` pixels.
    """
    clear_planes(out, plane_count)
    squared_error = 0.0
    for plane in range(plane_count):
        sums = splat(0)
        for y in range(border, out.height - border):
            result_row = get_row(result, plane, y)
            target_row = get_row(target, plane, y)
            out_row = get_row(out, plane, y)
            for x in range(0, out.width, LANES):
                out_row[x] = result_row[x] - target_row[x]
            right = out.width - border
            out_row[border - LANES] = out_row[right] = out_row[right + LANES] = 0
            for x in range(0, out.width, LANES):
                sums += out_row[x] * out_row[x]
        squared_error += reduce_sum(sums)
    return squared_error
