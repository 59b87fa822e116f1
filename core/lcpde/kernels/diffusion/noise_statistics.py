"""Block-wise band energies, from which the noise is estimated."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from lcpde.kernels.diffusion.jet import compute_cartesian_jet
from lcpde.kernels.grid import get_grid, get_row, get_workspace, mirror_margin
from lcpde.kernels.jit import kernel
from lcpde.kernels.pyramid import downsample, get_full_bounds
from lcpde.kernels.simd import LANES, allocate_vectors, get_pointer, keep_alive, maximum


class BlockStatistic(IntEnum):
    """Indices along the first axis of the results of `compute_block_statistics`.

    White noise of variance 1 gives each energy a mean of 1 per pixel and channel.
    """

    MEAN_LUMINANCE = 0
    SECOND_ORDER = 1
    """The mean energy of the second derivatives of the luminance."""
    FOURTH_ORDER = 2
    CHROMA_SECOND_ORDER = 3
    CHROMA_FOURTH_ORDER = 4
    MIN_ENERGY = 5
    """The minimum over the pixels of the luminance's first- and second-order energy."""


_LUMINANCE, _SECOND, _FOURTH, _CHROMA_SECOND, _CHROMA_FOURTH, _MIN_ENERGY = map(int, BlockStatistic)
_STATISTIC_COUNT = len(BlockStatistic)


def compute_block_statistics(planes: np.ndarray, block_sizes: Sequence[int]) -> list[np.ndarray]:
    """Return a float32 array (statistics, block rows, block columns) for each pyramid level.

    `planes` is (C, H, W), luminance first. `block_sizes` has the block size in pixels of each
    level, finest first. Incomplete blocks are omitted.
    """
    channel_count, height, width = planes.shape
    workspace = get_workspace(height, width, [channel_count] * len(block_sizes), "noise_statistics")
    workspace.get_planes(0, channel_count)[:] = planes
    results = []
    for level, block_size in enumerate(block_sizes):
        out = np.empty((_STATISTIC_COUNT, *workspace.layout[level, 3:] // block_size), np.float32)
        _reduce_blocks(workspace.memory, workspace.layout, channel_count, level, block_size, out)
        results.append(out)
    return results


@kernel
def _reduce_blocks(
    memory: np.ndarray,
    layout: np.ndarray,
    channel_count: int,
    level: int,
    block_size: int,
    out: np.ndarray,
) -> None:
    """Fill `out` (statistics, block rows, block columns) for `level`.

    The image is downsampled from the previous level, so levels must be processed in order.
    """
    image = get_grid(memory, layout, level, 0)
    if level:
        downsample(
            get_grid(memory, layout, level - 1, 0),
            image,
            channel_count,
            get_full_bounds(image, 0),
            1.0,
        )
    mirror_margin(image, channel_count, 1)
    _, row_count, column_count = out.shape
    column_statistics = np.empty((_STATISTIC_COUNT, image.width + LANES), np.float32)
    for block_row in range(row_count):
        for x in range(0, column_count * block_size, LANES):
            sums = allocate_vectors(_STATISTIC_COUNT)
            sums[_MIN_ENERGY] = np.inf
            for y in range(block_row * block_size, (block_row + 1) * block_size):
                sums[_LUMINANCE] += get_row(image, 0, y)[x]
                for c in range(channel_count):
                    pointer = get_row(image, c, y) + x
                    dx, dy, xx, xy, yy, _, _, xxyy = compute_cartesian_jet(pointer, image.stride)
                    second_order = (xx * xx + 4 * xy * xy + yy * yy) * (1 / 88)
                    fourth_order = xxyy * xxyy * (1 / 36)
                    if c:
                        sums[_CHROMA_SECOND] += second_order
                        sums[_CHROMA_FOURTH] += fourth_order
                    else:
                        sums[_SECOND] += second_order
                        sums[_FOURTH] += fourth_order
                        energy = (dx * dx + dy * dy) * (1 / 48) + 0.5 * second_order
                        sums[_MIN_ENERGY] = -maximum(-sums[_MIN_ENERGY], -energy)
            for statistic in range(_STATISTIC_COUNT):
                get_pointer(column_statistics[statistic])[x] = sums[statistic]
        for block_column in range(column_count):
            for statistic in range(_STATISTIC_COUNT):
                value = column_statistics[statistic, block_column * block_size]
                for x in range(block_column * block_size + 1, (block_column + 1) * block_size):
                    other = column_statistics[statistic, x]
                    value = min(value, other) if statistic == _MIN_ENERGY else value + other
                out[statistic, block_row, block_column] = (
                    value if statistic == _MIN_ENERGY else value / block_size**2
                )
    keep_alive(column_statistics)
