"""The stages for one row of a strip, shared by the forward step and its adjoint.

A step processes vertical strips of five vectors, so that its rows stay in the L1 cache. The
buffers of a strip start two pixels to the left of its output and are four pixels wider.
"""

from typing import NamedTuple

import numpy as np

from lcpde.kernels.diffusion.jet import compute_edge_jet
from lcpde.kernels.diffusion.layout import (
    BAND_COUNT,
    COS_PLANE,
    INPUT_PLANE,
    NOISE_GAIN_PLANE,
    PARENT_COUNT,
    SIN_PLANE,
    count_fluxes,
    count_invariants,
    get_coefficient_offsets,
    get_slot_plane,
    get_state_plane,
)
from lcpde.kernels.grid import Grid, get_grid, get_row
from lcpde.kernels.jit import inline_jit
from lcpde.kernels.pyramid import upsample_at
from lcpde.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    VectorArray,
    allocate_vectors,
    get_left_neighbors,
    get_right_neighbors,
    load_scalar,
    splat,
    sqrt,
)

STRIP_VECTORS = 5
STRIP_WIDTH = STRIP_VECTORS * LANES - 4
ENERGY_FLOOR = 0.25
"""Keeps the square root differentiable. Unit noise has an energy of at least 1,000 here."""

MAX_FLUXES, MAX_INVARIANTS = 2 * BAND_COUNT, 2 * BAND_COUNT + PARENT_COUNT
JET_VECTORS = 3 * BAND_COUNT * STRIP_VECTORS
FLUX_VECTORS, INVARIANT_VECTORS = MAX_FLUXES * STRIP_VECTORS, MAX_INVARIANTS * STRIP_VECTORS
JET_RING_VECTORS = 3 * JET_VECTORS
PENDING_VECTORS = 3 * 2 * STRIP_VECTORS

SparseMatrix = tuple[np.ndarray, np.ndarray]
"""Offsets and values of each row's nonzero entries. The last offset is the entry count."""


class Level(NamedTuple):
    """The planes and coefficients of one pyramid level at one time step."""

    static: Grid
    """The time-independent planes, starting at plane 0 of the workspace."""
    u: Grid
    coarser_parents: Grid
    has_coarser: bool
    is_first_step: bool
    channel_count: int
    coefficients: Pointer


@inline_jit
def get_level(
    memory: np.ndarray,
    layout: np.ndarray,
    channel_count: int,
    t: int,
    s: int,
    slot_count: int,
    coefficients: Pointer,
) -> Level:
    """Return the `Level` for time step `t` and pyramid level `s`."""
    coarser_index = min(s + 1, len(layout) - 1)
    u = get_grid(memory, layout, s, get_state_plane(channel_count, t, slot_count))
    parents = get_grid(memory, layout, coarser_index, get_slot_plane(channel_count, t % slot_count))
    return Level(
        get_grid(memory, layout, s, 0),
        u,
        parents,
        coarser_index > s,
        t == 0,
        channel_count,
        coefficients,
    )


@inline_jit
def get_jet_row(jets: VectorArray, y: int) -> VectorArray:
    """Return row `y` of the ring buffer `jets` (3, channels, vectors, bands)."""
    return jets + (y + 6) % 3 * JET_VECTORS


@inline_jit
def get_edge_direction(level: Level, y: int, x: int) -> tuple[Lanes, Lanes]:
    """Return the cosine and sine of the edge normal at (y, x)."""
    return get_row(level.static, COS_PLANE, y)[x], get_row(level.static, SIN_PLANE, y)[x]


@inline_jit
def compute_residual_jet(
    level: Level, c: int, y: int, x: int, u_jet: VectorArray, out: VectorArray
) -> None:
    """Fill `out` (bands,) with r = D f − D u of channel `c`; skipped in the first step."""
    if not level.is_first_step:
        cos, sin = get_edge_direction(level, y, x)
        compute_edge_jet(
            get_row(level.static, INPUT_PLANE + c, y) + x, level.static.stride, cos, sin, out
        )
        for b in range(BAND_COUNT):
            out[b] -= u_jet[b]


@inline_jit
def compute_jets(level: Level, y: int, left: int, vector_count: int, jets: VectorArray) -> None:
    """Fill row `y` of the ring buffer `jets` with the edge jets of u, starting at column `left`."""
    for c in range(level.channel_count):
        for v in range(vector_count):
            x = left + v * LANES
            cos, sin = get_edge_direction(level, y, x)
            out = get_jet_row(jets, y) + (c * STRIP_VECTORS + v) * BAND_COUNT
            compute_edge_jet(get_row(level.u, c, y) + x, level.u.stride, cos, sin, out)


@inline_jit
def _compute_column_energy(
    above: VectorArray, center: VectorArray, below: VectorArray, index: int
) -> Lanes:
    """Return the vertical (1, 2, 1) sum of the squared jet entries at `index`."""
    return (
        above[index] * above[index]
        + below[index] * below[index]
        + 2 * center[index] * center[index]
    )


@inline_jit
def blur_horizontally(columns: VectorArray, v: int) -> Lanes:
    """Return vector `v` of `columns` filtered with (1, 2, 1). The strip's end lanes are invalid."""
    left = get_left_neighbors(columns[v - 1] if v else splat(0), columns[v])
    right = get_right_neighbors(columns[v], columns[v + 1] if v < STRIP_VECTORS - 1 else splat(0))
    return left + right + 2 * columns[v]


@inline_jit
def compute_invariants(
    level: Level, y: int, left: int, vector_count: int, jets: VectorArray, out: VectorArray
) -> None:
    """Fill `out` (invariants, vectors) with each band's local RMS and the upsampled parents."""
    above, center, below = get_jet_row(jets, y - 1), get_jet_row(jets, y), get_jet_row(jets, y + 1)
    flux_count, columns = count_fluxes(level.channel_count), allocate_vectors(STRIP_VECTORS)
    for j in range(flux_count):
        offset = j % BAND_COUNT + j // BAND_COUNT * STRIP_VECTORS * BAND_COUNT
        for v in range(STRIP_VECTORS):
            columns[v] = _compute_column_energy(above, center, below, offset + v * BAND_COUNT)
        if j >= BAND_COUNT:
            for v in range(STRIP_VECTORS):
                columns[v] += _compute_column_energy(
                    above, center, below, offset + (STRIP_VECTORS + v) * BAND_COUNT
                )
        for v in range(STRIP_VECTORS):
            out[j * STRIP_VECTORS + v] = sqrt(blur_horizontally(columns, v) + ENERGY_FLOOR)
    if level.has_coarser:
        for k in range(PARENT_COUNT):
            for v in range(vector_count):
                x = left + v * LANES
                out[(flux_count + k) * STRIP_VECTORS + v] = upsample_at(
                    level.coarser_parents, k, y, x
                )


@inline_jit
def compress_weights(level: Level, transposed: bool) -> SparseMatrix:
    """Return the level's matrix w (fluxes, invariants), or its transpose, in sparse form."""
    row_count = count_fluxes(level.channel_count)
    column_count = count_invariants(level.channel_count)
    column_stride, row_stride = 1, column_count
    if transposed:
        row_count, column_count, column_stride, row_stride = (
            column_count,
            row_count,
            row_stride,
            column_stride,
        )
    offsets = np.empty((MAX_INVARIANTS, MAX_INVARIANTS + 1), np.int32)
    values = np.empty((MAX_INVARIANTS, MAX_INVARIANTS + 1), np.float32)
    for i in range(row_count):
        count = 0
        for j in range(column_count):
            offsets[i, count] = j * STRIP_VECTORS
            values[i, count] = load_scalar(level.coefficients, i * row_stride + j * column_stride)
            count += values[i, count] != 0
        offsets[i, MAX_INVARIANTS] = count
    return offsets, values


@inline_jit
def multiply_sparse_row(
    matrix: SparseMatrix, i: int, source: VectorArray, sums: VectorArray
) -> None:
    """Fill `sums` (vectors,) with row `i` of `matrix` times `source` (columns, vectors)."""
    offsets, values = matrix
    for v in range(STRIP_VECTORS):
        sums[v] = 0
    for k in range(offsets[np.uintp(i), MAX_INVARIANTS]):
        term, weight = source + offsets[np.uintp(i), k], values[np.uintp(i), k]
        for v in range(STRIP_VECTORS):
            sums[v] += weight * term[v]


@inline_jit
def differentiate_conductance(z: Lanes, conductance: Lanes) -> Lanes:
    """Return the derivative with respect to `z` of `conductance` = 1 / (1 + z²)²."""
    return -4 * (z * (1 + z * z)) * (conductance * conductance)


@inline_jit
def compute_noise_gains(level: Level, y: int, left: int, out: VectorArray) -> None:
    """Fill `out` (vectors,) with 1 + q · gain, which compensates for intensity-dependent noise."""
    q = load_scalar(level.coefficients, get_coefficient_offsets(level.channel_count)[2])
    for v in range(STRIP_VECTORS):
        out[v] = 1 + q * get_row(level.static, NOISE_GAIN_PLANE, y)[left + v * LANES]


@inline_jit
def compute_conductances(
    level: Level,
    y: int,
    left: int,
    weights: SparseMatrix,
    invariants: VectorArray,
    out: VectorArray,
    weighted_sums: VectorArray | None,
) -> None:
    """Fill `out` (fluxes, vectors) with 1 / (1 + z²)², from `invariants` (invariants, vectors).

    Unless it is None, `weighted_sums` (fluxes, vectors) receives Σⱼ wⱼ invⱼ for the adjoint.
    """
    biases = level.coefficients + get_coefficient_offsets(level.channel_count)[0]
    gains, sums = allocate_vectors(STRIP_VECTORS), allocate_vectors(STRIP_VECTORS)
    compute_noise_gains(level, y, left, gains)
    for i in range(count_fluxes(level.channel_count)):
        multiply_sparse_row(weights, i, invariants, sums)
        for v in range(STRIP_VECTORS):
            z = load_scalar(biases, i) + gains[v] * sums[v]
            root = 1 + z * z
            out[i * STRIP_VECTORS + v] = 1 / (root * root)
            if weighted_sums is not None:
                weighted_sums[i * STRIP_VECTORS + v] = sums[v]
