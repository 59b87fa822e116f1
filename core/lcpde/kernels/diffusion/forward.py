"""Kernels for the forward time steps."""

import numpy as np

from lcpde.kernels.diffusion.jet import scatter_flux
from lcpde.kernels.diffusion.layout import (
    BAND_COUNT,
    COS_PLANE,
    INPUT_PLANE,
    NOISE_GAIN_PLANE,
    PARENT_BANDS,
    PARENT_COUNT,
    SIN_PLANE,
    get_coefficient_offsets,
    get_slot_plane,
    get_state_plane,
    get_update_plane,
)
from lcpde.kernels.diffusion.strip import (
    FLUX_VECTORS,
    INVARIANT_VECTORS,
    JET_RING_VECTORS,
    PENDING_VECTORS,
    STRIP_VECTORS,
    STRIP_WIDTH,
    Level,
    compress_weights,
    compute_conductances,
    compute_invariants,
    compute_jets,
    compute_residual_jet,
    get_edge_direction,
    get_jet_row,
    get_level,
)
from lcpde.kernels.diffusion.sweep import (
    DIRECTION_RADIUS,
    STEP_RADIUS,
    compute_step_halo,
    downscale_rows,
    lag_rows,
)
from lcpde.kernels.grid import Grid, RowRange, get_grid, get_row, mirror_row_margins
from lcpde.kernels.jit import inline_jit, kernel
from lcpde.kernels.pyramid import Bounds, downsample, upsample_at
from lcpde.kernels.simd import (
    LANES,
    VectorArray,
    allocate_vectors,
    cast_to_pointer,
    get_pointer,
    load_scalar,
    prefetch,
    shift_three_lanes,
)

_OUTPUT_ROW_VECTORS = STRIP_VECTORS + 1
_OUTPUT_VECTORS = 3 * _OUTPUT_ROW_VECTORS
_PREFETCH_ROWS = 4


@inline_jit
def _prefetch_row(level: Level, y: int, x: int) -> None:
    """Prefetch the planes of row `y`: the hardware prefetcher does not follow a vertical strip."""
    for plane in (COS_PLANE, SIN_PLANE, NOISE_GAIN_PLANE):
        for v in range(STRIP_VECTORS):
            prefetch(get_row(level.static, plane, y), x + v * LANES)
    for v in range(STRIP_VECTORS // 2 + 1):
        prefetch(
            get_row(level.coarser_parents, y % PARENT_COUNT, y // 2 + 1),
            (x + LANES) // 2 + v * LANES,
        )


@inline_jit
def _diffuse_row(
    level: Level,
    c: int,
    y: int,
    left: int,
    vector_count: int,
    jets: VectorArray,
    conductances: VectorArray,
    pending: VectorArray,
    row_updates: VectorArray,
) -> None:
    """Scatter the fluxes of channel `c` in row `y` into `row_updates` (vectors,)."""
    rates = level.coefficients + (
        get_coefficient_offsets(level.channel_count)[1] + c * 3 * BAND_COUNT
    )
    residual = allocate_vectors(BAND_COUNT)
    flux = allocate_vectors(BAND_COUNT)
    carry = allocate_vectors(6)
    for v in range(vector_count):
        x, u_jet = left + v * LANES, get_jet_row(jets, y) + (c * STRIP_VECTORS + v) * BAND_COUNT
        prefetch(get_row(level.u, c, y + _PREFETCH_ROWS), x + LANES)
        prefetch(get_row(level.static, INPUT_PLANE + c, y + _PREFETCH_ROWS), x + LANES)
        compute_residual_jet(level, c, y, x, u_jet, residual)
        for b in range(BAND_COUNT):
            undamped_flux = (
                load_scalar(rates, b) * u_jet[b] + load_scalar(rates, BAND_COUNT + b) * residual[b]
            )
            conductance = conductances[(min(c, 1) * BAND_COUNT + b) * STRIP_VECTORS + v]
            flux[b] = (
                conductance * undamped_flux + load_scalar(rates, 2 * BAND_COUNT + b) * residual[b]
            )
        cos, sin = get_edge_direction(level, y, x)
        row_updates[v] = scatter_flux(flux, cos, sin, carry, pending + 2 * (c * STRIP_VECTORS + v))


@inline_jit
def _take_step(
    level: Level, bounds: Bounds, is_finest: bool, coarser_update: Grid, parents: Grid, out: Grid
) -> None:
    """Write to `bounds` of `out` the update of this level plus the upsampled `coarser_update`.

    On the finest level u is added too. The other levels also fill `parents`.
    """
    top, first_column, bottom, right = bounds
    weights = compress_weights(level, False)
    jets = allocate_vectors(JET_RING_VECTORS)
    invariants = allocate_vectors(INVARIANT_VECTORS)
    conductances = allocate_vectors(FLUX_VECTORS)
    pending, row_updates = allocate_vectors(PENDING_VECTORS), allocate_vectors(_OUTPUT_VECTORS)
    for start in range(first_column, right, STRIP_WIDTH):
        width, left = min(STRIP_WIDTH, right - start), start - 2
        vector_count = (width + 4 + LANES - 1) // LANES
        for y in range(top - 3, bottom + 1):
            compute_jets(level, y + 1, left, vector_count, jets)
            if y < top - 1:
                continue
            _prefetch_row(level, y + _PREFETCH_ROWS, left + LANES)
            compute_invariants(level, y, left, vector_count, jets, invariants)
            if not is_finest and top <= y < bottom:
                for k in range(PARENT_COUNT):
                    band_rms = cast_to_pointer(invariants + PARENT_BANDS[k] * STRIP_VECTORS)
                    for x in range(0, width, LANES):
                        prefetch(get_row(parents, k, y + _PREFETCH_ROWS), start + x + LANES)
                        get_row(parents, k, y)[start + x] = band_rms[x + 2]
            compute_conductances(level, y, left, weights, invariants, conductances, None)
            for c in range(level.channel_count):
                _diffuse_row(
                    level,
                    c,
                    y,
                    left,
                    vector_count,
                    jets,
                    conductances,
                    pending,
                    row_updates + c * _OUTPUT_ROW_VECTORS,
                )
            if y <= top:
                continue
            for c in range(level.channel_count):
                for x in range(0, width, LANES):
                    prefetch(get_row(out, c, y + _PREFETCH_ROWS), start + x + LANES)
                    index = c * _OUTPUT_ROW_VECTORS + x // LANES
                    update = shift_three_lanes(row_updates[index], row_updates[index + 1])
                    if level.has_coarser:
                        prefetch(get_row(coarser_update, c, y // 2 + 3), (start + x) // 2 + LANES)
                        update += upsample_at(coarser_update, c, y - 1, start + x)
                    if is_finest:
                        update += get_row(level.u, c, y - 1)[start + x]
                    get_row(out, c, y - 1)[start + x] = update


@inline_jit
def _get_level_bounds(
    grid: Grid, rows: RowRange, output_bounds: np.ndarray, margin: int, s: int
) -> Bounds:
    """Return the bounds of `rows` at level `s` that lie within `margin` of `output_bounds`.

    `output_bounds` (4,) and `margin` refer to the finest level. The left bound is even.
    """
    top, left = max((output_bounds[0] - margin) >> s, 0), max((output_bounds[1] - margin) >> s, 0)
    bottom = ((output_bounds[2] - 1 + margin) >> s) + 1
    right = ((output_bounds[3] - 1 + margin) >> s) + 1
    return max(top, rows[0]), left & ~1, min(bottom, grid.height, rows[1]), min(right, grid.width)


@kernel
def run_forward(
    memory: np.ndarray,
    layout: np.ndarray,
    channel_count: int,
    coefficients: np.ndarray,
    slot_count: int,
    output_bounds: np.ndarray,
    input_rows: RowRange,
) -> RowRange:
    """Advance all time steps as far as `input_rows` allow; return the newly completed result rows.

    `prepare_input` must have run on `input_rows`. `coefficients` is (steps, levels, count). Each
    step computes only the pixels that affect `output_bounds` (4,): top, left, bottom and right.
    """
    step_count, level_count = len(coefficients), len(layout)
    rows = lag_rows(input_rows, 1 + ((DIRECTION_RADIUS - 1) << (level_count - 1)))
    for t in range(step_count):
        margin = (step_count - 1 - t) * compute_step_halo(level_count)
        for s in range(1, level_count if t else 0):
            fine = get_grid(memory, layout, s - 1, get_state_plane(channel_count, t, slot_count))
            coarse = get_grid(memory, layout, s, get_state_plane(channel_count, t, slot_count))
            bounds = _get_level_bounds(
                coarse,
                downscale_rows(rows, s),
                output_bounds,
                margin + compute_step_halo(level_count),
                s,
            )
            downsample(fine, coarse, channel_count, bounds, 1.0)
            mirror_row_margins(coarse, channel_count, STEP_RADIUS, (bounds[0], bounds[2]))
        rows = lag_rows(downscale_rows(rows, level_count - 1), STEP_RADIUS)
        for s in range(level_count - 1, -1, -1):
            level = get_level(
                memory, layout, channel_count, t, s, slot_count, get_pointer(coefficients[t, s])
            )
            update = get_grid(
                memory, layout, min(s + 1, level_count - 1), get_update_plane(channel_count)
            )
            parents = get_grid(memory, layout, s, get_slot_plane(channel_count, t % slot_count))
            out = get_grid(
                memory,
                layout,
                s,
                get_update_plane(channel_count)
                if s
                else get_state_plane(channel_count, t + 1, slot_count),
            )
            bounds = _get_level_bounds(out, rows, output_bounds, margin + 2 * (2**s - 1), s)
            if bounds[0] < bounds[2]:
                _take_step(level, bounds, s == 0, update, parents, out)
            mirror_row_margins(out, channel_count, 1 if s else STEP_RADIUS, (bounds[0], bounds[2]))
            if s:
                mirror_row_margins(parents, PARENT_COUNT, 1, (bounds[0], bounds[2]))
                rows = 2 * rows[0] - 2, 2 * rows[1] - 2
    return rows
