"""Limited-memory BFGS on dot products only, so that an iteration is one pass over the data.

The objective stores `SLOT_COUNT` points with their gradients. The latest `HISTORY_SIZE + 1` of them
define a basis: the steps between the points, the gradient differences, and the latest gradient,
each group ordered from oldest to newest.
"""

from collections.abc import Callable

import numpy as np

from lcpde.kernels.variational import BASIS_SIZE, HISTORY_SIZE, SLOT_COUNT

_SUFFICIENT_DECREASE = 1e-4
_MAX_HALVING_COUNT = 40

TrialFunction = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
"""Evaluates a trial point, given the slot indices (oldest first) and the step's coefficients.

The coefficients refer to the basis of all slots except the last. The function writes the trial
point and its gradient to the last slot. It returns the value there, and a (2, BASIS_SIZE) array:
the dot products of the basis of all slots except the first with its own last two vectors.
"""


class Lbfgs:
    """L-BFGS with an Armijo backtracking line search, on the Gram matrix of the basis."""

    def __init__(self, evaluate_trial: TrialFunction) -> None:
        """Start at the point in slot 0. All slots must contain finite values."""
        self._evaluate_trial = evaluate_trial
        self.value, dot_products = evaluate_trial(
            np.array([0] * (SLOT_COUNT - 1) + [1]), np.zeros(BASIS_SIZE)
        )
        self._slots = [1] * (SLOT_COUNT - 1)
        self._gram = np.zeros((BASIS_SIZE, BASIS_SIZE))
        """The Gram matrix of the basis. Only the entries that the recursion reads are valid.

        It never reads the product of a step with a step, or with an older gradient difference.
        """
        self._gram[-1, -1] = dot_products[-1, -1]
        self._inverse_hessian_scale = 1.0

    @property
    def best_slot(self) -> int:
        """The index of the slot that contains the best point so far."""
        return self._slots[-1]

    @property
    def squared_gradient_norm(self) -> float:
        """The squared norm of the gradient at the best point."""
        return float(self._gram[-1, -1])

    def step(self) -> bool:
        """Run one iteration. Return False, and keep the best point, if no step lowers the value."""
        step_coefficients = self._compute_direction()
        slope = self._gram[-1] @ step_coefficients
        slots = [*self._slots, min(set(range(SLOT_COUNT)) - set(self._slots))]
        for _ in range(_MAX_HALVING_COUNT if slope < 0 else 0):
            value, dot_products = self._evaluate_trial(np.array(slots), step_coefficients)
            if value < self.value + _SUFFICIENT_DECREASE * slope:
                self.value, self._slots = value, slots[1:]
                self._update_history(dot_products)
                return True
            step_coefficients, slope = step_coefficients / 2, slope / 2
        return False

    def _compute_direction(self) -> np.ndarray:
        """Run the two-loop recursion, skipping the pairs whose curvature is not positive."""
        gram, step_coefficients, alphas = self._gram, -np.eye(BASIS_SIZE)[-1], {}
        curvatures = gram.diagonal(HISTORY_SIZE)[:HISTORY_SIZE]
        for pair_index in reversed(np.flatnonzero(curvatures > 0)):
            alphas[pair_index] = gram[pair_index] @ step_coefficients / curvatures[pair_index]
            step_coefficients[HISTORY_SIZE + pair_index] -= alphas[pair_index]
        step_coefficients *= self._inverse_hessian_scale
        for pair_index, alpha in reversed(alphas.items()):
            step_coefficients[pair_index] += (
                alpha - gram[HISTORY_SIZE + pair_index] @ step_coefficients / curvatures[pair_index]
            )
        return step_coefficients

    def _update_history(self, dot_products: np.ndarray) -> None:
        """Drop the oldest pair from the Gram matrix, and add the newest from `dot_products`."""
        self._gram = np.roll(self._gram, -1, axis=(0, 1))
        self._gram[HISTORY_SIZE - 1] = self._gram[:, HISTORY_SIZE - 1] = 0
        self._gram[-2:], self._gram[:, -2:] = dot_products, dot_products.T
        curvature, squared_change_norm = dot_products[0, HISTORY_SIZE - 1], dot_products[0, -2]
        if curvature > 0 and squared_change_norm > 0:
            self._inverse_hessian_scale = curvature / squared_change_norm
