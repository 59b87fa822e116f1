"""Kernels for the parallel level sets energy and its gradient, fused with the L-BFGS passes.

`state` has the layout described in `fields`. Its fields are the point and the gradient of each
slot, then the input. `slot_offsets` and `coefficients` are described in `secants`.
"""

import numpy as np

from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    allocate_vectors,
    get_pointer,
    keep_alive,
    reduce_sum,
    splat,
    sqrt,
)
from lcpde.kernels.variational.operators import compute_divergence, compute_gradient
from lcpde.kernels.variational.secants import compute_row_products, write_trial_row

DATA_LOSS, PENALTY, PRODUCTS = range(3)
"""Columns of `sums`. The results of `compute_row_products` start at PRODUCTS."""


@inline_jit
def _compute_pair_penalty(ax: Lanes, ay: Lanes, bx: Lanes, by: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return the penalty of the gradients a and b, and two factors common to its derivatives."""
    aa, bb = ax * ax + ay * ay, bx * bx + by * by
    dot, cross = ax * bx + ay * by, ax * by - ay * bx
    norm_product, smoothed_dot = sqrt((aa + 1.0) * (bb + 1.0)), sqrt(dot * dot + 1.0)
    # Equal to norm_product - smoothed_dot, but free of cancellation.
    return (
        (aa + bb + cross * cross) / (norm_product + smoothed_dot),
        1.0 / norm_product,
        dot / smoothed_dot,
    )


@inline_jit
def _compute_flux_row(
    state: np.ndarray,
    channel_count: int,
    row: Pointer,
    has_right: Pointer,
    has_below: Lanes,
    beta: float,
    out: Pointer,
) -> float:
    """Write the fluxes of `row` to `out` (2, C, padded width) and return the row's penalty."""
    row_stride, padded_width, scale = state[0].size, state.shape[3], splat(1 / beta)
    gradients, fluxes, penalty = allocate_vectors(6), allocate_vectors(6), splat(0.0)
    for x in range(0, padded_width - LANES, LANES):
        for c in range(channel_count):
            dx, dy = compute_gradient(
                row + (x + c * padded_width), row_stride, has_right[x] * scale, has_below * scale
            )
            gradients[2 * c], gradients[2 * c + 1] = dx, dy
            fluxes[2 * c], fluxes[2 * c + 1] = 0.0, 0.0
        if channel_count == 1:
            value, inverse, _ = _compute_pair_penalty(
                gradients[0], gradients[1], splat(0.0), splat(0.0)
            )
            fluxes[0], fluxes[1] = gradients[0] * inverse, gradients[1] * inverse
            penalty += value
        for a in range(channel_count):
            for b in range(a):
                ax = gradients[2 * a]
                ay = gradients[2 * a + 1]
                bx = gradients[2 * b]
                by = gradients[2 * b + 1]
                value, inverse, cross_weight = _compute_pair_penalty(ax, ay, bx, by)
                diagonal_a = (bx * bx + by * by + 1.0) * inverse
                diagonal_b = (ax * ax + ay * ay + 1.0) * inverse
                fluxes[2 * a] += ax * diagonal_a - bx * cross_weight
                fluxes[2 * a + 1] += ay * diagonal_a - by * cross_weight
                fluxes[2 * b] += bx * diagonal_b - ax * cross_weight
                fluxes[2 * b + 1] += by * diagonal_b - ay * cross_weight
                penalty += value
        for c in range(channel_count):
            out[x + c * padded_width] = fluxes[2 * c]
            out[x + (channel_count + c) * padded_width] = fluxes[2 * c + 1]
    return reduce_sum(penalty)


@kernel
def write_trial_rows(
    state: np.ndarray, slot_offsets: np.ndarray, coefficients: np.ndarray, top: int, bottom: int
) -> None:
    """Write rows `top`..`bottom` of the trial point."""
    for y in range(top, bottom):
        write_trial_row(get_pointer(state[y + 1]), state[0, 0].size, slot_offsets, coefficients)


@kernel
def evaluate_rows(
    state: np.ndarray,
    slot_offsets: np.ndarray,
    coefficients: np.ndarray,
    has_right: np.ndarray,
    weight: float,
    beta: float,
    top: int,
    bottom: int,
    sums: np.ndarray,
) -> None:
    """Fill rows `top`..`bottom` of the trial slot and of `sums` (H, PRODUCTS + 2 · BASIS_SIZE).

    `write_trial_rows` must have written the first and last of these rows and the rows adjacent to
    the range. `has_right` (W + LANES,) masks the columns that have a right neighbor.
    """
    row_count, field_count, channel_count, padded_width = state.shape
    size = channel_count * padded_width
    # A ring buffer for the fluxes of the current and the previous row.
    fluxes = np.zeros((2, 2 * size), np.float32)
    for y in range(max(top - 1, 0), bottom):
        if top <= y < bottom - 2:
            write_trial_rows(state, slot_offsets, coefficients, y + 1, y + 2)
        row, has_below = get_pointer(state) + (y + 1) * field_count * size, splat(y < row_count - 3)
        point, input_row = row + slot_offsets[-1], row + (field_count - 1) * size
        flux, flux_row_stride = get_pointer(fluxes) + y % 2 * 2 * size, (2 if y % 2 else -2) * size
        # A constant channel count lets the compiler keep the channels in registers.
        if channel_count == 3:
            penalty = _compute_flux_row(
                state, 3, point + LANES, get_pointer(has_right), has_below, beta, flux + LANES
            )
        else:
            penalty = _compute_flux_row(
                state, 1, point + LANES, get_pointer(has_right), has_below, beta, flux + LANES
            )
        if y < top:
            continue
        data_loss = splat(0.0)
        for channel in range(channel_count):
            for x in range(channel * padded_width + LANES, (channel + 1) * padded_width, LANES):
                error = point[x] - input_row[x]
                data_loss += error * error
                point[x + size] = (
                    error
                    - compute_divergence(flux + x, flux + (x + size), flux_row_stride) * weight
                )
        sums[y, DATA_LOSS], sums[y, PENALTY] = reduce_sum(data_loss) / 2, weight * beta * penalty
        compute_row_products(row, size, slot_offsets, sums[y, PRODUCTS:])
    keep_alive(fluxes)
