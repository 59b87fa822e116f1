"""The two vector passes of `lcpde.optim.lbfgs`, on one row.

For each slot a row holds a point and then its gradient, each of `size` elements. `slot_offsets`
(SLOT_COUNT,) has the offsets of the slots in elements, oldest first; the last is the trial point.
"""

import numpy as np

from lcpde.kernels.jit import inline_jit
from lcpde.kernels.simd import LANES, Pointer, VectorArray, allocate_vectors, reduce_sum, splat

HISTORY_SIZE = 3
"""The number of curvature pairs."""
SLOT_COUNT = HISTORY_SIZE + 2
"""The points that define the curvature pairs, and the trial point."""
BASIS_SIZE = 2 * HISTORY_SIZE + 1
_PRODUCT_COUNT = 2 * BASIS_SIZE


@inline_jit
def _load_basis(
    pointer: Pointer, size: int, slot_offsets: tuple[int, ...], out: VectorArray
) -> None:
    """Fill `out` (BASIS_SIZE,): point differences, gradient differences and the latest gradient."""
    for pair in range(HISTORY_SIZE):
        old, new = pointer + slot_offsets[pair], pointer + slot_offsets[pair + 1]
        out[pair], out[HISTORY_SIZE + pair] = new[0] - old[0], new[size] - old[size]
    out[BASIS_SIZE - 1] = pointer[slot_offsets[HISTORY_SIZE] + size]


@inline_jit
def write_trial_row(
    row: Pointer, size: int, slot_offsets: np.ndarray, coefficients: np.ndarray
) -> None:
    """Set the trial point to the latest point plus `coefficients` (BASIS_SIZE,) times the basis."""
    history_offsets = (slot_offsets[0], slot_offsets[1], slot_offsets[2], slot_offsets[3])
    trial = row + slot_offsets[4]
    basis, coefficient_vectors = allocate_vectors(BASIS_SIZE), allocate_vectors(BASIS_SIZE)
    for index in range(BASIS_SIZE):
        coefficient_vectors[index] = coefficients[index]
    for x in range(0, size, LANES):
        _load_basis(row + x, size, history_offsets, basis)
        displacement = splat(0.0)
        for index in range(BASIS_SIZE):
            displacement += basis[index] * coefficient_vectors[index]
        trial[x] = row[x + history_offsets[-1]] + displacement


@inline_jit
def compute_row_products(
    row: Pointer, size: int, slot_offsets: np.ndarray, products: np.ndarray
) -> None:
    """Fill `products` (2 · BASIS_SIZE,) with dot products in the basis that includes the trial.

    They are those of each basis vector with the latest gradient difference, then with the gradient.
    """
    history_offsets = slot_offsets[1], slot_offsets[2], slot_offsets[3], slot_offsets[4]
    basis, sums = allocate_vectors(BASIS_SIZE), allocate_vectors(_PRODUCT_COUNT)
    for x in range(0, size, LANES):
        _load_basis(row + x, size, history_offsets, basis)
        for index in range(_PRODUCT_COUNT):
            sums[index] += basis[BASIS_SIZE - 2 + index // BASIS_SIZE] * basis[index % BASIS_SIZE]
    for index in range(_PRODUCT_COUNT):
        products[index] = reduce_sum(sums[index])
