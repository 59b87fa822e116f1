"""The adjoints of the stages in `strip`. `grad_x` is ∂loss/∂x.

Buffers have the shapes of their forward counterparts. `sums` accumulates the gradient of the
packed coefficients, one vector for each coefficient.
"""

from lcpde.kernels.diffusion.jet import compute_edge_jet, scatter_flux
from lcpde.kernels.diffusion.layout import (
    BAND_COUNT,
    NOISE_GAIN_PLANE,
    PARENT_BANDS,
    PARENT_COUNT,
    count_fluxes,
    count_invariants,
    get_coefficient_offsets,
)
from lcpde.kernels.diffusion.strip import (
    FLUX_VECTORS,
    STRIP_VECTORS,
    Level,
    SparseMatrix,
    blur_horizontally,
    compute_noise_gains,
    compute_residual_jet,
    differentiate_conductance,
    get_edge_direction,
    get_jet_row,
    multiply_sparse_row,
)
from lcpde.kernels.grid import Grid, get_row
from lcpde.kernels.jit import inline_jit
from lcpde.kernels.simd import LANES, VectorArray, allocate_vectors, load_scalar

STRIP_LEFT = -2
"""The first column of the buffers of the single strip."""


@inline_jit
def backpropagate_fluxes(
    level: Level,
    y: int,
    vector_count: int,
    grad_update: Grid,
    jets: VectorArray,
    conductances: VectorArray,
    grad_conductances: VectorArray,
    grad_jets: VectorArray,
    sums: VectorArray,
) -> None:
    """Backpropagate row `y` of `grad_update` to `grad_conductances`, `grad_jets` and the rates."""
    residual, grad_flux = allocate_vectors(BAND_COUNT), allocate_vectors(BAND_COUNT)
    for c in range(level.channel_count):
        rate_offset = get_coefficient_offsets(level.channel_count)[1] + c * 3 * BAND_COUNT
        rates, grad_rates = level.coefficients + rate_offset, sums + rate_offset
        for v in range(vector_count):
            x, index = STRIP_LEFT + v * LANES, (c * STRIP_VECTORS + v) * BAND_COUNT
            u_jet = get_jet_row(jets, y) + index
            cos, sin = get_edge_direction(level, y, x)
            compute_residual_jet(level, c, y, x, u_jet, residual)
            compute_edge_jet(
                get_row(grad_update, c, y) + x, grad_update.stride, cos, sin, grad_flux
            )
            for b in range(BAND_COUNT):
                alpha, beta = load_scalar(rates, b), load_scalar(rates, BAND_COUNT + b)
                i = (min(c, 1) * BAND_COUNT + b) * STRIP_VECTORS + v
                grad_undamped_flux = grad_flux[b] * conductances[i]
                grad_rates[b] += grad_undamped_flux * u_jet[b]
                grad_rates[BAND_COUNT + b] += grad_undamped_flux * residual[b]
                grad_rates[2 * BAND_COUNT + b] += grad_flux[b] * residual[b]
                grad_conductances[i] += grad_flux[b] * (alpha * u_jet[b] + beta * residual[b])
                delta = load_scalar(rates, 2 * BAND_COUNT + b)
                grad_jets[index + b] = (alpha - beta) * grad_undamped_flux - delta * grad_flux[b]


@inline_jit
def backpropagate_conductances(
    level: Level,
    y: int,
    weighted_sums: VectorArray,
    conductances: VectorArray,
    invariants: VectorArray,
    grad_conductances: VectorArray,
    sums: VectorArray,
) -> None:
    """Accumulate the gradients of w, the biases and q in `sums`.

    `grad_conductances` is overwritten with the gradient of `weighted_sums`.
    """
    bias_offset, _, q_offset = get_coefficient_offsets(level.channel_count)
    invariant_count = count_invariants(level.channel_count)
    gains, grad_sum = allocate_vectors(STRIP_VECTORS), allocate_vectors(STRIP_VECTORS)
    compute_noise_gains(level, y, STRIP_LEFT, gains)
    for i in range(count_fluxes(level.channel_count)):
        grad_bias, grad_q = sums[bias_offset + i], sums[q_offset]
        for v in range(STRIP_VECTORS):
            index = i * STRIP_VECTORS + v
            z = load_scalar(level.coefficients, bias_offset + i) + gains[v] * weighted_sums[index]
            grad_z = differentiate_conductance(z, conductances[index]) * grad_conductances[index]
            grad_bias += grad_z
            grad_q += (
                grad_z
                * weighted_sums[index]
                * get_row(level.static, NOISE_GAIN_PLANE, y)[STRIP_LEFT + v * LANES]
            )
            grad_conductances[index] = grad_sum[v] = grad_z * gains[v]
        sums[bias_offset + i], sums[q_offset] = grad_bias, grad_q
        for j in range(invariant_count):
            grad_weight = sums[i * invariant_count + j]
            for v in range(STRIP_VECTORS):
                grad_weight += grad_sum[v] * invariants[j * STRIP_VECTORS + v]
            sums[i * invariant_count + j] = grad_weight


@inline_jit
def backpropagate_rms(
    level: Level,
    y: int,
    vector_count: int,
    transposed_weights: SparseMatrix,
    invariants: VectorArray,
    grad_sums: VectorArray,
    grad_parents: Grid,
    grad_energy: VectorArray,
) -> None:
    """Backpropagate `grad_sums` and `grad_parents` through the RMS and its horizontal blur."""
    grad_rms = allocate_vectors(STRIP_VECTORS)
    for j in range(count_fluxes(level.channel_count)):
        multiply_sparse_row(transposed_weights, j, grad_sums, grad_rms)
        for k in range(PARENT_COUNT):
            for v in range(STRIP_VECTORS):
                if j == PARENT_BANDS[k] and v < vector_count:
                    grad_rms[v] += get_row(grad_parents, k, y)[STRIP_LEFT + v * LANES]
        for v in range(STRIP_VECTORS):
            grad_rms[v] /= invariants[j * STRIP_VECTORS + v]
        for v in range(STRIP_VECTORS):
            grad_energy[j * STRIP_VECTORS + v] = blur_horizontally(grad_rms, v)


@inline_jit
def backpropagate_parents(
    level: Level,
    y: int,
    vector_count: int,
    transposed_weights: SparseMatrix,
    grad_sums: VectorArray,
    grad_upsampled: Grid,
) -> None:
    """Backpropagate `grad_sums` to row `y` of the upsampled parents."""
    grad_parent = allocate_vectors(STRIP_VECTORS)
    for k in range(PARENT_COUNT):
        multiply_sparse_row(
            transposed_weights, count_fluxes(level.channel_count) + k, grad_sums, grad_parent
        )
        for v in range(vector_count):
            get_row(grad_upsampled, k, y)[STRIP_LEFT + v * LANES] = grad_parent[v]


@inline_jit
def get_energy_row(ring: VectorArray, y: int) -> VectorArray:
    """Return row `y` of the ring buffer `ring` (3, fluxes, vectors)."""
    return ring + (y + 6) % 3 * FLUX_VECTORS


@inline_jit
def backpropagate_jets(
    level: Level,
    y: int,
    vector_count: int,
    jets: VectorArray,
    grad_jets: VectorArray,
    grad_energies: VectorArray,
    pending: VectorArray,
    out: Grid,
) -> None:
    """Backpropagate row `y` through the vertical blur and the jet, completing row y − 1 of `out`.

    `grad_energies` must hold rows y − 1 to y + 1.
    """
    above, below = get_energy_row(grad_energies, y - 1), get_energy_row(grad_energies, y + 1)
    center = get_energy_row(grad_energies, y)
    flux = allocate_vectors(BAND_COUNT)
    for c in range(level.channel_count):
        carry = allocate_vectors(6)
        for v in range(vector_count):
            x, index = STRIP_LEFT + v * LANES, (c * STRIP_VECTORS + v) * BAND_COUNT
            for b in range(BAND_COUNT):
                i = (min(c, 1) * BAND_COUNT + b) * STRIP_VECTORS + v
                grad_energy = above[i] + below[i] + 2 * center[i]
                flux[b] = grad_jets[index + b] + grad_energy * get_jet_row(jets, y)[index + b]
            cos, sin = get_edge_direction(level, y, x)
            result = scatter_flux(flux, cos, sin, carry, pending + 2 * (c * STRIP_VECTORS + v))
            get_row(out, c, y - 1)[x - 1] = result
