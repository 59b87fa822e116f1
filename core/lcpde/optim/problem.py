"""Types shared by the solvers, which minimize F(x) = f(x) + λ · penalty(x) for a smooth f."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np


class SmoothFunction(Protocol):
    """The smooth term f. A non-finite value means that `x` is outside the stable domain of f."""

    def compute_value(self, x: np.ndarray) -> float: ...

    def compute_value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]: ...

    def estimate_curvature(self, x: np.ndarray) -> np.ndarray:
        """Return a non-negative vector that is roughly proportional to the Hessian's diagonal."""

    def evaluate_minibatch(self, x: np.ndarray, batch_index: int) -> tuple[float, np.ndarray]:
        """Return the value and the gradient on mini-batch `batch_index`."""


def compute_diagonal_metric(
    smooth_function: SmoothFunction, x: np.ndarray, floor: float
) -> np.ndarray:
    """Return the curvature estimate at `x`, normalized to a mean of 1, plus `floor`."""
    curvature = np.nan_to_num(smooth_function.estimate_curvature(x), posinf=0)
    return curvature / (curvature.mean() or 1) + floor


@dataclass
class SolverParameters:
    """λ and the backtracking factor η. Solvers read them at each iteration, so they can change."""

    penalty_weight: float
    eta: float = 2.0


@dataclass(frozen=True)
class L1Penalty:
    """The penalty Σ weightsᵢ |xᵢ|, with an optional lower bound on x."""

    weights: np.ndarray
    """The weight of each unknown; 0 if it is not penalized."""
    lower_bound: np.ndarray | float = -np.inf
    """The inclusive lower bound of the unknowns."""

    def compute_value(self, x: np.ndarray) -> float:
        return float(np.sum(self.weights * np.abs(x)))

    def apply_prox(self, x: np.ndarray, step_size: np.ndarray | float) -> np.ndarray:
        """Return the proximal map of `step_size` · penalty: soft thresholding, then clipping."""
        threshold = step_size * self.weights
        return np.maximum(x - np.clip(x, -threshold, threshold), self.lower_bound)


class StopReason(StrEnum):
    """The reason why a solver stopped. The values are displayed and stored."""

    ITERATION_LIMIT = "reached the iteration limit"
    CONVERGED = "converged"
    STALLED = "stalled: backtracking found no step that lowers the objective"
    DIVERGED = "diverged: the objective is not finite"


@dataclass(frozen=True)
class Iterate:
    """The result of one solver step. `penalty` includes the factor λ."""

    x: np.ndarray
    data_term: float
    penalty: float
    lipschitz: float | None = None
    backtrack_count: int | None = None
    stop_reason: StopReason | None = None

    @property
    def objective(self) -> float:
        return self.data_term + self.penalty


class DescentMethod(Protocol):
    """A full-batch solver, whose iterations evaluate f on all of the data."""

    x: np.ndarray
    phase: str
    ignored_settings: frozenset[str]
    """The names of the live settings that have no effect on this solver."""

    def step(self) -> Iterate: ...

    def reset(self, lipschitz: float) -> None:
        """Make the next backtracking search start at exactly L = `lipschitz`."""

    def restart(self) -> None:
        """Discard the state of previous iterations. Call it after f has changed."""


class EvaluationCounter:
    """A `SmoothFunction` wrapper that counts evaluations, to compare the costs of solvers."""

    def __init__(self, smooth_function: SmoothFunction) -> None:
        self._smooth_function = smooth_function
        self.evaluate_minibatch = smooth_function.evaluate_minibatch
        self.gradient_count = 0
        """The number of gradient evaluations; a curvature estimate counts as one."""
        self.value_count = 0
        """The number of evaluations without a gradient."""

    def compute_value(self, x: np.ndarray) -> float:
        self.value_count += 1
        return self._smooth_function.compute_value(x)

    def compute_value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        self.gradient_count += 1
        return self._smooth_function.compute_value_and_gradient(x)

    def estimate_curvature(self, x: np.ndarray) -> np.ndarray:
        self.gradient_count += 1
        return self._smooth_function.estimate_curvature(x)
