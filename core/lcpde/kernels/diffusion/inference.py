"""Evolves an image of any height in scratch memory of bounded height."""

from collections.abc import Callable, Iterator

import numpy as np

from lcpde.image.region import Region
from lcpde.kernels.diffusion.forward import run_forward
from lcpde.kernels.diffusion.layout import check_coefficients, get_slot_plane, get_state_plane
from lcpde.kernels.diffusion.prepare import prepare_input
from lcpde.kernels.diffusion.sweep import count_live_rows, iterate_batches
from lcpde.kernels.grid import get_workspace

_SLOT_COUNT = 2


def evolve_in_batches(
    read_rows: Callable[[np.ndarray, slice], object],
    shape: tuple[int, int, int],
    coefficients: np.ndarray,
    noise_curve: np.ndarray,
    output_region: Region,
) -> Iterator[tuple[Region, np.ndarray, np.ndarray]]:
    """Yield `(region, input, result)` for consecutive row ranges that cover `output_region`.

    `read_rows(out, rows)` must write `rows` of the input, of `shape` (C, H, W), to the float32
    array `out` (C, len(rows), W). The yielded arrays are (C, *region.shape) views of this thread's
    scratch memory, valid until the iterator advances.
    """
    channel_count, height, width = shape
    check_coefficients(coefficients, channel_count)
    step_count, level_count, _ = coefficients.shape
    plane_counts = [get_slot_plane(channel_count, _SLOT_COUNT)] * level_count
    live_row_count = count_live_rows(step_count, level_count)
    workspace = get_workspace(height, width, plane_counts, "inference", live_row_count)
    input_planes, result_planes = (
        workspace.get_planes(get_state_plane(channel_count, t, _SLOT_COUNT), channel_count)
        for t in (0, step_count)
    )
    # At the bottom and right borders, a pixel can depend by reflection on the coarsest cell that
    # precedes its own, so that cell must be computed too.
    cell_size = 2 ** (level_count - 1) + 1
    start = min(output_region.top, height - cell_size), min(output_region.left, width - cell_size)
    bounds = np.array([*start, *output_region.stop])
    common_arguments = workspace.memory, workspace.layout, channel_count
    for rows, row_range in iterate_batches(height):
        read_rows(input_planes[:, rows], rows)
        prepare_input(*common_arguments, noise_curve, row_range)
        top, bottom = run_forward(*common_arguments, coefficients, _SLOT_COUNT, bounds, row_range)
        region = Region((top, 0), (bottom, width)).intersect(output_region)
        if region.top < region.bottom:
            index = slice(None), *region.slices
            yield region, input_planes[index], result_planes[index]
