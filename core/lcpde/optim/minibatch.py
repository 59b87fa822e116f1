"""Proximal steps on mini-batches, in Adam's metric."""

import math

import numpy as np

from lcpde.optim.problem import Iterate, L1Penalty, SmoothFunction, SolverParameters

_BETA_1, _BETA_2 = 0.9, 0.99
"""The decay rates of Adam's first and second moment estimates."""
_WARMUP_STEP_COUNT = 20
_MAX_GRADIENT_NORM_RATIO = 3.0


class MiniBatchSolver:
    """Proximal Adam. `learning_rate` decays to 0 on a cosine schedule over `total_steps`."""

    def __init__(
        self,
        smooth_function: SmoothFunction,
        l1: L1Penalty,
        parameters: SolverParameters,
        x: np.ndarray,
        total_steps: int,
        learning_rate: np.ndarray | float,
    ) -> None:
        self.smooth_function, self.l1 = smooth_function, l1
        self.parameters, self.x = parameters, x
        self.total_steps, self.learning_rate = total_steps, learning_rate
        self.step_count = 0
        self._first_moment, self._second_moment = np.zeros_like(x), np.zeros_like(x)
        self._last_finite_x = x

    def step(self) -> Iterate:
        """Take one step. On a non-finite result, restore the last finite x and halve the rate."""
        value, gradient = self.smooth_function.evaluate_minibatch(self.x, self.step_count)
        self.step_count += 1
        if math.isfinite(value) and np.isfinite(gradient).all():
            self._last_finite_x = self.x
            self._apply_gradient(gradient)
        else:
            self.x, self.learning_rate = self._last_finite_x, self.learning_rate / 2
        return Iterate(
            self.x, value, self.parameters.penalty_weight * self.l1.compute_value(self.x)
        )

    def _apply_gradient(self, gradient: np.ndarray) -> None:
        if self.step_count > _WARMUP_STEP_COUNT:
            # Clip the gradient: one outlier would dominate both moments for about 100 steps.
            mean_squared_norm = self._second_moment.sum() / self._compute_bias_correction(_BETA_2)
            max_norm = _MAX_GRADIENT_NORM_RATIO * math.sqrt(mean_squared_norm)
            norm = math.sqrt(np.square(gradient).sum())
            gradient = gradient * (max_norm / norm) if norm > max_norm > 0 else gradient
        self._first_moment += (1 - _BETA_1) * (gradient - self._first_moment)
        self._second_moment += (1 - _BETA_2) * (gradient * gradient - self._second_moment)
        decay = (1 + math.cos(math.pi * (self.step_count - 1) / self.total_steps)) / 2
        learning_rate = self.learning_rate * decay * min(1, self.step_count / _WARMUP_STEP_COUNT)
        gradient_rms = np.sqrt(self._second_moment / self._compute_bias_correction(_BETA_2))
        step_size = learning_rate / (gradient_rms + 1e-12)
        updated_x = self.x - step_size * self._first_moment / self._compute_bias_correction(_BETA_1)
        self.x = self.l1.apply_prox(updated_x, self.parameters.penalty_weight * step_size)

    def _compute_bias_correction(self, beta: float) -> float:
        return 1 - beta**self.step_count
