"""Selects a solver by name and enforces its iteration limit."""

from dataclasses import replace
from typing import Any

import numpy as np

from lcpde.optim.backtracking import Fista, Ista
from lcpde.optim.learned_step import LearnedStepSolver
from lcpde.optim.minibatch import MiniBatchSolver
from lcpde.optim.problem import (
    DescentMethod,
    Iterate,
    L1Penalty,
    SmoothFunction,
    SolverParameters,
    StopReason,
)

_DESCENT_CLASSES = {"ista": Ista, "learned": LearnedStepSolver}


class Solver:
    """Runs `ista`, `fista`, `learned` or `hybrid`, which is mini-batch steps followed by `fista`.

    `iteration_count` is reset by each step that has a `stop_reason`, so the solver can be resumed
    for another `max_iterations`.
    """

    def __init__(
        self,
        name: str,
        smooth_function: SmoothFunction,
        l1: L1Penalty,
        x: np.ndarray,
        parameters: SolverParameters,
        *,
        l0: float,
        max_iterations: int,
        minibatch_steps: int = 0,
        learning_rate: np.ndarray | float = 0.02,
    ) -> None:
        self.parameters, self.max_iterations = parameters, max_iterations
        total_steps = minibatch_steps if name == "hybrid" else 0
        self.minibatch_solver = MiniBatchSolver(
            smooth_function, l1, parameters, x, total_steps, learning_rate
        )
        self.descent: DescentMethod = _DESCENT_CLASSES.get(name, Fista)(
            smooth_function, l1, parameters, x, l0
        )
        self.iteration_count = 0
        """The number of full-batch iterations since the last stop or setting change."""

    @property
    def x(self) -> np.ndarray:
        return self.descent.x

    @property
    def in_minibatch_phase(self) -> bool:
        """Whether the next step is on a mini-batch."""
        return self.minibatch_solver.step_count < self.minibatch_solver.total_steps

    @property
    def inactive_settings(self) -> frozenset[str]:
        """The names of the live settings that have no effect in the current phase."""
        return (
            frozenset({"l0", "eta"}) if self.in_minibatch_phase else self.descent.ignored_settings
        )

    def change_setting(self, name: str, value: Any) -> None:
        """Set the live setting `name` to `value`, and reset `iteration_count`."""
        self.iteration_count = 0
        if name == "lambda":
            self.parameters.penalty_weight = value
        elif name == "eta":
            self.parameters.eta = value
        elif name == "l0":
            self.descent.reset(value)

    def step(self) -> Iterate:
        """Take one mini-batch step or one full-batch iteration, depending on the phase."""
        if self.in_minibatch_phase:
            iterate = self.minibatch_solver.step()
            self.descent.x = iterate.x
            return iterate
        iterate = self.descent.step()
        self.iteration_count += 1
        if self.iteration_count >= self.max_iterations and not iterate.stop_reason:
            iterate = replace(iterate, stop_reason=StopReason.ITERATION_LIMIT)
        if iterate.stop_reason:
            self.iteration_count = 0
        return iterate
