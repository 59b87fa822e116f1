"""Trains any `PdeProblem` with any solver."""

from typing import Any

import numpy as np

from lcpde.errors import DivergedError
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.loss import CropLoss, PdeProblem
from lcpde.model.base import Model
from lcpde.optim.problem import SolverParameters, StopReason
from lcpde.optim.solver import Solver
from lcpde.progress import Progress

_STEPS_PER_CHECKPOINT = 100
_FIRST_CHECKPOINT_STEP = 20
_ITERATIONS_PER_CHECKPOINT = 2
_STEPS_PER_ITERATION = 20
"""The approximate cost of a full-batch iteration in mini-batch steps, for the progress bar."""


class PdeTrainer:
    """Adapts a `Solver` on a `PdeProblem` to the trainer interface."""

    solver_class = Solver

    def __init__(
        self, context: TrainingContext, problem: PdeProblem, minibatch_multiplier: int = 1
    ) -> None:
        """`minibatch_multiplier` scales the `minibatch_steps` setting, for slow convergence."""
        self._problem, self._settings = problem, dict(context.settings)
        settings = context.settings
        loss = CropLoss(problem, settings["crops"], context.seed, context.cancel)
        minibatch_steps = minibatch_multiplier * settings["minibatch_steps"]
        self._solver = self.solver_class(
            settings["solver"],
            loss,
            problem.l1,
            problem.initialize_coefficients(loss.crops),
            SolverParameters(settings["lambda"], settings["eta"]),
            l0=settings["l0"],
            max_iterations=settings["iterations"],
            minibatch_steps=0 if context.initial_model else minibatch_steps,
            learning_rate=problem.learning_rate,
        )
        self._planned_minibatch_steps = self._solver.minibatch_solver.total_steps

    def step(self) -> Progress:
        """Take one solver step. Raise `DivergedError` if the objective is not finite."""
        solver = self._solver
        is_minibatch_step = solver.in_minibatch_phase
        iterate = solver.step()
        if iterate.stop_reason is StopReason.DIVERGED:
            raise DivergedError("the PDE diverged on the training pairs; increase time_steps")
        if is_minibatch_step:
            step_count = solver.minibatch_solver.step_count
            extra_checkpoints = _FIRST_CHECKPOINT_STEP, solver.minibatch_solver.total_steps
            is_checkpoint = (
                step_count % _STEPS_PER_CHECKPOINT == 0 or step_count in extra_checkpoints
            )
        else:
            is_checkpoint = solver.iteration_count % _ITERATIONS_PER_CHECKPOINT == 1
        completed_steps = (
            min(solver.minibatch_solver.step_count, self._planned_minibatch_steps)
            + _STEPS_PER_ITERATION * solver.iteration_count
        )
        planned_steps = self._planned_minibatch_steps + _STEPS_PER_ITERATION * solver.max_iterations
        if iterate.stop_reason:
            self._planned_minibatch_steps = 0
        return Progress(
            "mini-batch" if is_minibatch_step else solver.descent.phase,
            iterate.objective,
            iterate.data_term,
            iterate.penalty,
            iterate.lipschitz,
            iterate.backtrack_count,
            int(np.count_nonzero(iterate.x * self._problem.l1.weights)),
            fraction=1.0 if iterate.stop_reason else completed_steps / planned_steps,
            stop_reason=iterate.stop_reason and iterate.stop_reason.value,
            is_checkpoint=is_checkpoint,
        )

    def change_setting(self, name: str, value: Any) -> None:
        self._settings[name] = value
        self._solver.change_setting(name, value)

    def build_model(self) -> Model:
        return self._problem.build_model(self._solver.x, dict(self._settings))

    @property
    def inactive_settings(self) -> frozenset[str]:
        return self._solver.inactive_settings
