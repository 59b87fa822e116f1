"""The solvers for an L2 penalty: f(x) + λ/2 Σ weightᵢ xᵢ²."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lcpde.optim.conjugate_gradient import ConjugateGradients
from lcpde.optim.problem import Iterate, L1Penalty, SmoothFunction, SolverParameters
from lcpde.optim.solver import Solver


@dataclass(frozen=True)
class RidgeObjective:
    """A `SmoothFunction` with the L2 penalty added to it."""

    data_term: SmoothFunction
    weights: np.ndarray
    parameters: SolverParameters

    def compute_penalty(self, x: np.ndarray) -> float:
        return self.parameters.penalty_weight / 2 * float(np.sum(self.weights * x * x))

    def compute_value(self, x: np.ndarray) -> float:
        return self.data_term.compute_value(x) + self.compute_penalty(x)

    def compute_value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        return self._add_penalty(x, *self.data_term.compute_value_and_gradient(x))

    def evaluate_minibatch(self, x: np.ndarray, batch_index: int) -> tuple[float, np.ndarray]:
        return self._add_penalty(x, *self.data_term.evaluate_minibatch(x, batch_index))

    def estimate_curvature(self, x: np.ndarray) -> np.ndarray:
        return self.data_term.estimate_curvature(x)

    def _add_penalty(
        self, x: np.ndarray, value: float, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        penalty_gradient = self.parameters.penalty_weight * self.weights * x
        return value + self.compute_penalty(x), gradient + penalty_gradient


class RidgeSolver(Solver):
    """Runs `learned`, or conjugate gradients, which are preconditioned unless `name` is "cg"."""

    def __init__(
        self,
        name: str,
        smooth_function: SmoothFunction,
        l1: L1Penalty,
        x: np.ndarray,
        parameters: SolverParameters,
        **solver_options: Any,
    ) -> None:
        """Use `l1.weights` as the weights of the L2 penalty; no L1 penalty is applied."""
        self._objective = RidgeObjective(smooth_function, l1.weights, parameters)
        super().__init__(
            name, self._objective, L1Penalty(np.zeros_like(x)), x, parameters, **solver_options
        )
        if name != "learned":
            self.descent = ConjugateGradients(self._objective, x, is_preconditioned=name != "cg")

    def change_setting(self, name: str, value: Any) -> None:
        super().change_setting(name, value)
        if name == "lambda":
            self.descent.restart()

    def step(self) -> Iterate:
        # A mini-batch step reports the value at the previous x, so subtract the penalty there.
        previous_x = self.x if self.in_minibatch_phase else None
        iterate = super().step()
        penalty = self._objective.compute_penalty(iterate.x if previous_x is None else previous_x)
        return replace(iterate, data_term=iterate.data_term - penalty, penalty=penalty)
