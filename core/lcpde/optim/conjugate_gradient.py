"""Nonlinear conjugate gradients."""

import math
from collections.abc import Callable

import numpy as np

from lcpde.optim.problem import Iterate, SmoothFunction, StopReason, compute_diagonal_metric

_MAX_TRIAL_COUNT, _SUFFICIENT_TRIAL_COUNT = 40, 3
_STEP_SIZE_TOLERANCE = 0.25
_METRIC_FLOOR = 1e-3
_RELATIVE_TOLERANCE = 1e-9


def run_line_search(
    line_function: Callable[[float], float], value: float, slope: float, step_size: float
) -> tuple[float, float, int]:
    """Approximately minimize `line_function`, starting with a trial at `step_size`.

    Each further trial is at the minimum of the parabola through `value` and `slope` at 0 and the
    previous trial. Return the best step size (0 if no trial was below `value`), the value there,
    and the number of trials.
    """
    best_step_size, best_value = 0.0, value
    for trial_count in range(1, _MAX_TRIAL_COUNT + 1):
        trial_value = line_function(step_size)
        if trial_value < best_value:
            best_step_size, best_value = step_size, trial_value
        quadratic_term = trial_value - value - slope * step_size
        factor = -slope * step_size / (2 * quadratic_term) if quadratic_term > 0 else math.inf
        factor = min(max(factor, 0.1), 4.0) if math.isfinite(trial_value) else 0.1
        if best_step_size and (
            abs(factor - 1) < _STEP_SIZE_TOLERANCE or trial_count >= _SUFFICIENT_TRIAL_COUNT
        ):
            break
        step_size *= factor
    return best_step_size, best_value, trial_count


class ConjugateGradients:
    """Polak–Ribière conjugate gradients with restarts. The objective never increases."""

    phase = "conjugate gradients"
    ignored_settings = frozenset({"l0", "eta"})

    def __init__(
        self, smooth_function: SmoothFunction, x: np.ndarray, is_preconditioned: bool
    ) -> None:
        self.smooth_function, self.x = smooth_function, x
        self._metric = None if is_preconditioned else np.ones_like(x)
        self._previous_linear_change: float | None = None
        """Slope times step size of the previous step, which predicts the next step size."""
        self._previous_vectors: tuple[np.ndarray, np.ndarray] | None = None
        """The gradient and the search direction of the previous step."""

    def reset(self, lipschitz: float) -> None:
        """Do nothing: the line search does not use `lipschitz`."""

    def restart(self) -> None:
        self._previous_vectors = self._previous_linear_change = None

    def step(self) -> Iterate:
        if self._metric is None:
            self._metric = compute_diagonal_metric(self.smooth_function, self.x, _METRIC_FLOOR)
        value, gradient = self.smooth_function.compute_value_and_gradient(self.x)
        if not (math.isfinite(value) and np.isfinite(gradient).all()):
            return self._create_iterate(value, 0, StopReason.DIVERGED)
        trial_count = 0
        for direction in self._compute_directions(gradient, self._metric):
            slope = float(np.sum(gradient * direction))
            if slope >= 0:
                continue
            step_size, new_value, search_trial_count = self._search_direction(
                direction, value, slope
            )
            trial_count += search_trial_count
            if step_size:
                self.x = self.x + step_size * direction
                self._previous_vectors, self._previous_linear_change = (
                    (gradient, direction),
                    slope * step_size,
                )
                has_converged = value - new_value <= _RELATIVE_TOLERANCE * abs(value)
                return self._create_iterate(
                    new_value, trial_count, StopReason.CONVERGED if has_converged else None
                )
        self.restart()
        return self._create_iterate(
            value, trial_count, StopReason.STALLED if trial_count else StopReason.CONVERGED
        )

    def _compute_directions(self, gradient: np.ndarray, metric: np.ndarray) -> list[np.ndarray]:
        """Return the conjugate direction, if any, followed by steepest descent as the fallback."""
        steepest_descent = -gradient / metric
        if self._previous_vectors is None:
            return [steepest_descent]
        previous_gradient, direction = self._previous_vectors
        beta = np.sum(steepest_descent * (previous_gradient - gradient)) / np.sum(
            previous_gradient * previous_gradient / metric
        )
        return (
            [steepest_descent + beta * direction, steepest_descent]
            if beta > 0
            else [steepest_descent]
        )

    def _search_direction(
        self, direction: np.ndarray, value: float, slope: float
    ) -> tuple[float, float, int]:
        initial_step_size = (
            self._previous_linear_change / slope
            if self._previous_linear_change
            else 0.01 / np.abs(direction).max()
        )
        return run_line_search(
            lambda t: self.smooth_function.compute_value(self.x + t * direction),
            value,
            slope,
            initial_step_size,
        )

    def _create_iterate(
        self, value: float, trial_count: int, stop_reason: StopReason | None
    ) -> Iterate:
        return Iterate(self.x, value, 0.0, None, max(trial_count - 1, 0), stop_reason)
