"""The buffers and the threading of the parallel level sets energy."""

import math

import numpy as np

from lcpde._utils.threads import parallel_map, split_rows
from lcpde.kernels.simd import LANES
from lcpde.kernels.variational.fields import allocate_fields, get_field
from lcpde.kernels.variational.parallel_level_sets import (
    DATA_LOSS,
    PRODUCTS,
    evaluate_rows,
    write_trial_rows,
)
from lcpde.kernels.variational.secants import BASIS_SIZE, SLOT_COUNT


class ParallelLevelSetsEnergy:
    """The objective of `lcpde.optim.lbfgs`, with a point and its gradient in each slot.

    The caller writes the image to `input` and the first iterate to `get_point(0)`.
    """

    FIELD_COUNT = 2 * SLOT_COUNT + 1
    """The number of float32 variables for each sample of the image."""

    def __init__(self, shape: tuple[int, ...], weight: float, beta: float) -> None:
        """Allocate the slots for an image of `shape` (H, W, C). `weight` is the penalty's λ."""
        self._height, self._width, _ = shape
        self._state = allocate_fields(shape, self.FIELD_COUNT)
        has_right = (np.arange(self._width + LANES) < self._width - 1).astype(np.float32)
        self._energy_arguments = has_right, weight, beta
        self._row_ranges = split_rows(self._height, math.prod(shape))
        self.data_loss = 0.0
        """½‖u - f‖² at the point that was evaluated last."""

    @property
    def input(self) -> np.ndarray:
        """A writable view (C, H, W) of f."""
        return get_field(self._state, -1, self._width)

    def get_point(self, slot: int) -> np.ndarray:
        """Return a writable view (C, H, W) of the point in `slot`."""
        return get_field(self._state, 2 * slot, self._width)

    def get_gradient(self, slot: int) -> np.ndarray:
        """Return a view (C, H, W) of the energy's gradient at the point in `slot`."""
        return get_field(self._state, 2 * slot + 1, self._width)

    def evaluate(self, slots: np.ndarray, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """Fill the last of `slots` (SLOT_COUNT,); return its energy and the products.

        The point is that of the preceding slot plus `coefficients` (BASIS_SIZE,) times the basis.
        The products (2, BASIS_SIZE) are those of `secants.compute_row_products`.
        """
        trial_arguments = self._state, slots * self._state[0, :2].size, coefficients
        for top, bottom in self._row_ranges:
            write_trial_rows(*trial_arguments, top, top + 1)
            write_trial_rows(*trial_arguments, bottom - 1, bottom)
        row_sums = np.zeros((self._height, PRODUCTS + 2 * BASIS_SIZE))
        parallel_map(
            lambda rows: evaluate_rows(*trial_arguments, *self._energy_arguments, *rows, row_sums),
            self._row_ranges,
        )
        sums = row_sums.sum(axis=0)
        self.data_loss = float(sums[DATA_LOSS])
        return float(sums[:PRODUCTS].sum()), sums[PRODUCTS:].reshape(2, BASIS_SIZE)
