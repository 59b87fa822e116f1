"""Proximal gradient descent with a backtracking search for the Lipschitz constant L."""

import math

import numpy as np

from lcpde.optim.problem import (
    Iterate,
    L1Penalty,
    SmoothFunction,
    SolverParameters,
    StopReason,
    compute_diagonal_metric,
)

_MAX_LIPSCHITZ = 1e18
_LIPSCHITZ_RELAXATION = 1.3
"""The factor by which `Fista` divides L before each search, so that L can decrease."""
_METRIC_FLOOR = 0.05


class Ista:
    """Algorithm 1 of Zhao, Hou, Lin and Fang. L never decreases; the objective never increases."""

    phase = "backtracking"
    ignored_settings: frozenset[str] = frozenset()

    def __init__(
        self,
        smooth_function: SmoothFunction,
        l1: L1Penalty,
        parameters: SolverParameters,
        x: np.ndarray,
        lipschitz: float,
        tolerance: float = 1e-7,
    ) -> None:
        self.smooth_function, self.l1 = smooth_function, l1
        self.parameters, self.x = parameters, x
        self.lipschitz = lipschitz
        self.tolerance = tolerance
        """The step length, relative to max |x|, at or below which the solver stops."""

    def reset(self, lipschitz: float) -> None:
        self.lipschitz = lipschitz

    def restart(self) -> None:
        """Do nothing: ISTA has no state other than x and L."""

    def step(self) -> Iterate:
        return self._accept_iterate(self._run_backtracking(self.x, self.lipschitz, 1.0))

    def _accept_iterate(self, iterate: Iterate) -> Iterate:
        self.x = iterate.x
        if iterate.stop_reason in (None, StopReason.CONVERGED) and iterate.lipschitz is not None:
            self.lipschitz = iterate.lipschitz
        return iterate

    def _run_backtracking(
        self, y: np.ndarray, lipschitz: float, metric: np.ndarray | float
    ) -> Iterate:
        """Return the proximal step from `y` for the smallest i with F(p) ≤ Q(p, y) at L ηⁱ.

        This is equation 9 of the paper, with L = `lipschitz` scaled by the diagonal `metric`.
        """
        penalty_weight = self.parameters.penalty_weight
        value, gradient = self.smooth_function.compute_value_and_gradient(y)
        if not (math.isfinite(value) and np.isfinite(gradient).all()):
            return Iterate(
                y,
                value,
                penalty_weight * self.l1.compute_value(y),
                lipschitz,
                0,
                StopReason.DIVERGED,
            )
        backtrack_count = 0
        while lipschitz < _MAX_LIPSCHITZ:
            scale = lipschitz * metric
            p = self.l1.apply_prox(y - gradient / scale, penalty_weight / scale)
            displacement = p - y
            if np.abs(displacement).max() <= self.tolerance * np.abs(y).max():
                break
            trial_value = self.smooth_function.compute_value(p)
            if trial_value <= value + np.sum(displacement * (gradient + scale / 2 * displacement)):
                return Iterate(
                    p,
                    trial_value,
                    penalty_weight * self.l1.compute_value(p),
                    lipschitz,
                    backtrack_count,
                )
            lipschitz *= self.parameters.eta
            backtrack_count += 1
        stop_reason = StopReason.STALLED if backtrack_count else StopReason.CONVERGED
        return Iterate(
            y,
            value,
            penalty_weight * self.l1.compute_value(y),
            lipschitz,
            backtrack_count,
            stop_reason,
        )


class Fista(Ista):
    """Beck and Teboulle's FISTA in a diagonal metric, restarted when the objective increases."""

    _metric: np.ndarray | None = None
    _previous_iterate: Iterate | None = None
    _previous_x: np.ndarray | None = None
    _momentum_step_count = 0

    def reset(self, lipschitz: float) -> None:
        super().reset(lipschitz)
        self.restart()

    def restart(self) -> None:
        self._previous_iterate = None

    def step(self) -> Iterate:
        if self._metric is None:
            self._metric = compute_diagonal_metric(self.smooth_function, self.x, _METRIC_FLOOR)
        lipschitz = (
            self.lipschitz / _LIPSCHITZ_RELAXATION if self._previous_iterate else self.lipschitz
        )
        iterate = self._step_with_momentum(lipschitz, self._metric)
        momentum_step_count = self._momentum_step_count + 1 if iterate else 1
        iterate = iterate or self._run_backtracking(self.x, lipschitz, self._metric)
        self._previous_x, self._previous_iterate = self.x, iterate
        self._momentum_step_count = momentum_step_count
        return self._accept_iterate(iterate)

    def _step_with_momentum(self, lipschitz: float, metric: np.ndarray) -> Iterate | None:
        """Return the step from the extrapolated point, or None if the momentum must restart."""
        if self._previous_iterate is None or self._previous_x is None:
            return None
        y = self.x + self._momentum_step_count / (self._momentum_step_count + 3) * (
            self.x - self._previous_x
        )
        iterate = self._run_backtracking(y, lipschitz, metric)
        penalty = self.parameters.penalty_weight * self.l1.compute_value(self.x)
        max_objective = self._previous_iterate.data_term + penalty
        return iterate if not iterate.stop_reason and iterate.objective <= max_objective else None
