"""Kernels for the time-independent planes: input pyramid, edge directions and noise gain."""

import numpy as np

from lcpde.kernels.diffusion.jet import MIXED_SCALE, compute_cartesian_jet
from lcpde.kernels.diffusion.layout import COS_PLANE, INPUT_PLANE, NOISE_GAIN_PLANE
from lcpde.kernels.diffusion.sweep import (
    DIRECTION_RADIUS,
    STEP_RADIUS,
    clip_rows,
    downscale_rows,
    lag_rows,
)
from lcpde.kernels.grid import Grid, RowRange, get_grid, get_row, mirror_row_margins
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.pyramid import downsample
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    get_pointer,
    keep_alive,
    maximum,
    splat,
    sqrt,
    where_negative,
)

_DIRECTION_MARGIN = STEP_RADIUS - 1
"""The margin in pixels in which a step reads the edge direction."""
_RING_ROWS = 8


@inline_jit
def _apply_binomial_window(pointer: Pointer, offsets: tuple[int, ...]) -> Lanes:
    """Return the unnormalized seven-tap binomial sum of the vectors at `offsets`."""
    outer = (
        pointer[offsets[0]] + pointer[offsets[6]] + 6 * (pointer[offsets[1]] + pointer[offsets[5]])
    )
    return outer + 15 * (pointer[offsets[2]] + pointer[offsets[4]]) + 20 * pointer[offsets[3]]


@inline_jit
def _get_ring_offsets(y: int, stride: int) -> tuple[int, ...]:
    """Return the offsets of rows y − 3 to y + 3 in the ring buffer."""
    first, size = (y - 3) * stride, _RING_ROWS * stride
    return (
        first % size, (first + stride) % size, (first + 2 * stride) % size,
        (first + 3 * stride) % size, (first + 4 * stride) % size, (first + 5 * stride) % size,
        (first + 6 * stride) % size,
    )  # fmt: skip


@inline_jit
def _compute_edge_directions(image: Grid, rows: RowRange, out: Grid) -> None:
    """Write the cosine and sine of the normal of edges and ridges to `rows` of `out`.

    The normal is the principal axis of the structure tensor of the luminance's first and second
    derivatives.
    """
    top = rows[0] if rows[0] > _DIRECTION_MARGIN else -_DIRECTION_MARGIN
    bottom, stride = min(rows[1], image.height + _DIRECTION_MARGIN), image.stride
    right = image.width + _DIRECTION_MARGIN + DIRECTION_RADIUS - 1
    column_offsets = (-3, -2, -1, 0, 1, 2, 3)
    # For each of the two tensor components: a ring buffer of rows, then one row for their sum.
    tensor = np.zeros((2, (_RING_ROWS + 1) * stride + 2 * LANES), np.float32)
    sum_offset = _RING_ROWS * stride
    for y in range(top - 6, bottom):
        diagonal = get_pointer(tensor[0]) + 2 * LANES
        off_diagonal = get_pointer(tensor[1]) + 2 * LANES
        row_offsets = _get_ring_offsets(y, stride)
        for x in range(-LANES, right, LANES):
            dx, dy, xx, xy, yy, _, _, _ = compute_cartesian_jet(
                get_row(image, 0, y + 3) + x, stride
            )
            diagonal[row_offsets[6] + x] = 2 * (dx * dx - dy * dy) + (xx * xx - yy * yy)
            off_diagonal[row_offsets[6] + x] = 4 * dx * dy + MIXED_SCALE * xy * (xx + yy)
        if y < top:
            continue
        for x in range(-LANES, right, LANES):
            diagonal[sum_offset + x] = _apply_binomial_window(diagonal + x, row_offsets)
            off_diagonal[sum_offset + x] = _apply_binomial_window(off_diagonal + x, row_offsets)
        for x in range(-LANES, image.width + _DIRECTION_MARGIN, LANES):
            a = _apply_binomial_window(diagonal + (sum_offset + x), column_offsets)
            b = _apply_binomial_window(off_diagonal + (sum_offset + x), column_offsets)
            magnitude = maximum(a, -a) + 1e-20
            scale = 1 / maximum(magnitude, maximum(b, -b))
            magnitude, b = magnitude * scale, b * scale
            magnitude += sqrt(magnitude * magnitude + b * b)
            scale = 1 / sqrt(magnitude * magnitude + b * b)
            get_row(out, 0, y)[x] = scale * where_negative(a, b, magnitude)
            get_row(out, 1, y)[x] = scale * where_negative(a, magnitude, b)
    keep_alive(tensor)


@inline_jit
def _evaluate_noise_curve(image: Grid, rows: RowRange, noise_curve: np.ndarray, out: Grid) -> None:
    """Write the piecewise linear `noise_curve` of the blurred luminance to `rows` of `out`.

    `noise_curve` is (knots, 3): position, value, and slope up to the next knot.
    """
    row_stride = image.stride
    for y in range(*rows):
        for x in range(0, image.width, LANES):
            pointer = get_row(image, 0, y) + x
            neighbor_sum = (
                pointer[-row_stride - 1]
                + pointer[-row_stride + 1]
                + pointer[row_stride - 1]
                + pointer[row_stride + 1]
            )
            neighbor_sum += 2 * (
                pointer[-1] + pointer[1] + pointer[-row_stride] + pointer[row_stride]
            )
            luminance = (neighbor_sum + 4 * pointer[0]) * (1 / 16)
            value = splat(noise_curve[0, 1])
            for knot in range(len(noise_curve)):
                distance = luminance - noise_curve[knot, 0]
                value = where_negative(
                    distance, value, noise_curve[knot, 1] + noise_curve[knot, 2] * distance
                )
            get_row(out, 0, y)[x] = value


@kernel
def prepare_input(
    memory: np.ndarray,
    layout: np.ndarray,
    channel_count: int,
    noise_curve: np.ndarray,
    input_rows: RowRange,
) -> None:
    """Update the time-independent planes of all levels for the newly written `input_rows`.

    The input is at INPUT_PLANE of the finest level. `noise_curve` is (knots, 3).
    """
    for level in range(len(layout)):
        image = get_grid(memory, layout, level, INPUT_PLANE)
        noise_gain = get_grid(memory, layout, level, NOISE_GAIN_PLANE)
        rows = downscale_rows(lag_rows(input_rows, 1), level)
        top, bottom = clip_rows(rows, image)
        if level:
            finer = get_grid(memory, layout, level - 1, NOISE_GAIN_PLANE)
            downsample(
                finer,
                noise_gain,
                INPUT_PLANE - NOISE_GAIN_PLANE + channel_count,
                (top, 0, bottom, noise_gain.width),
                1.0,
            )
        new_rows = (top, bottom) if level else clip_rows(input_rows, image)
        mirror_row_margins(image, channel_count, _DIRECTION_MARGIN + DIRECTION_RADIUS, new_rows)
        if not level:
            _evaluate_noise_curve(image, (top, bottom), noise_curve, noise_gain)
        mirror_row_margins(noise_gain, 1, 1, (top, bottom))
        _compute_edge_directions(
            image, lag_rows(rows, DIRECTION_RADIUS), get_grid(memory, layout, level, COS_PLANE)
        )
