"""The vector operations of L-BFGS in NumPy."""

import numpy as np

from lcpde.kernels.variational import SLOT_COUNT


class ArrayObjective:
    """An objective for `Lbfgs` that stores its points and gradients as arrays (SLOT_COUNT, N)."""

    def __init__(self, value_and_gradient, initial_point):
        """`value_and_gradient` maps a point (N,) to a scalar and an array (N,)."""
        self._evaluate = value_and_gradient
        self.points, self.gradients = np.zeros((2, SLOT_COUNT, len(initial_point)))
        self.points[0] = initial_point

    def _compute_basis(self, slots):
        """Return the basis (BASIS_SIZE, N) of the points in `slots`."""
        points, gradients = self.points[slots], self.gradients[slots]
        return np.vstack([np.diff(points, axis=0), np.diff(gradients, axis=0), gradients[-1]])

    def __call__(self, slots, coefficients):
        """Fill the last of `slots`; return its value and the products (2, BASIS_SIZE)."""
        self.points[slots[-1]] = self.points[slots[-2]] + coefficients @ self._compute_basis(
            slots[:-1]
        )
        value, self.gradients[slots[-1]] = self._evaluate(self.points[slots[-1]])
        basis = self._compute_basis(slots[1:])
        return value, basis[-2:] @ basis.T
