"""Compare the convergence of `ista`, `fista` and `learned` on problems outside the training set.

    python benchmarks/learned_solver.py DATA_DIRECTORY [--crops 24] [--plot FILE.png]

DATA_DIRECTORY contains polyu/, microscopy/, bsds/ and nuclei/, each with train/. Two ablations,
"untrained" and "plane rule", isolate the contribution of the policy.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.tables import CellValue, Column, Table
from lcpde.data.pairing import pairs_from
from lcpde.figures.chart import COLORS, DASHES, Chart, Series
from lcpde.figures.export import save_charts
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.loss import CropLoss
from lcpde.methods.pde.diffusion.trainer import DiffusionProblem
from lcpde.methods.pde.lcpde.trainer import LcpdeProblem
from lcpde.methods.pde.level_set.trainer import LevelSetProblem
from lcpde.model.task_types import RESTORE, SEGMENT
from lcpde.optim.backtracking import Fista, Ista
from lcpde.optim.learned_step import ACTION_RANGES, POLICY_SPEC, LearnedStepSolver
from lcpde.optim.problem import EvaluationCounter, Iterate, SolverParameters
from lcpde.rl.network import create_untrained_policy

MAX_GRADIENT_COUNT, PAIR_COUNT = 100, 8
CASES: dict[str, tuple[str, type, str, str | None]] = {
    "diffusion, PolyU": ("diffusion", DiffusionProblem, "polyu", None),
    "diffusion, microscopy": ("diffusion", DiffusionProblem, "microscopy", None),
    "diffusion, BSDS σ 50": ("diffusion", DiffusionProblem, "bsds", "gaussian:50"),
    "diffusion, nuclei masks": ("diffusion", LevelSetProblem, "nuclei", None),
    "lcpde, PolyU": ("lcpde", LcpdeProblem, "polyu", None),
    "lcpde, BSDS blur": ("lcpde", LcpdeProblem, "bsds", "blur:1+gaussian:5"),
}
"""The method, problem class, dataset and degradation of each case."""


class QuadraticModelSolver(LearnedStepSolver):
    """An ablation without a policy: each trial step minimizes the quadratic model."""

    def step(self) -> Iterate:
        state = self.compute_step_state()
        action = math.log(state.quadratic_model.step_multiplier), state.quadratic_model.momentum
        return self.take_trial_step(state, action / ACTION_RANGES)


SOLVERS: dict[str, Callable[..., Ista | Fista | LearnedStepSolver]] = {
    "ista": Ista,
    "fista": Fista,
    "learned": LearnedStepSolver,
    "untrained": partial(LearnedStepSolver, policy=create_untrained_policy(POLICY_SPEC)),
    "plane rule": QuadraticModelSolver,
}


@dataclass(frozen=True)
class ConvergenceCurve:
    """The cumulative evaluation counts and the objective after each iteration."""

    gradient_counts: np.ndarray
    value_counts: np.ndarray
    """Evaluations of the objective without its gradient."""
    objectives: np.ndarray

    def format_cost(self, target_objective: float) -> str:
        """Return "GRADIENTS + VALUES", the evaluations needed to reach `target_objective`."""
        indices = np.flatnonzero(self.objectives <= target_objective)
        if not len(indices):
            return "not reached"
        return f"{self.gradient_counts[indices[0]]:.0f} + {self.value_counts[indices[0]]:.0f}"

    def get_objective(self, gradient_count: int) -> float:
        """Return the objective after at most `gradient_count` gradient evaluations."""
        return float(self.objectives[self.gradient_counts <= gradient_count][-1])


def run_solvers(data_directory: Path, case: str, crop_count: int) -> dict[str, ConvergenceCurve]:
    """Run every solver with the same crops, initial coefficients and default settings."""
    method, problem_class, dataset, degradation = CASES[case]
    task_type = SEGMENT if problem_class is LevelSetProblem else RESTORE
    pairs = pairs_from(data_directory / dataset / "train", degradation)
    pairs = task_type.configure_pairs(pairs[:: max(len(pairs) // PAIR_COUNT, 1)][:PAIR_COUNT])
    settings = find_method(method).resolve_settings({})
    problem = problem_class(TrainingContext(method, pairs, settings, 0, None, CancellationToken()))
    loss = CropLoss(problem, crop_count, 0, CancellationToken())
    initial_coefficients = problem.initialize_coefficients(loss.crops)
    parameters = SolverParameters(settings["lambda"], settings["eta"])
    curves = {}
    for name, create_solver in SOLVERS.items():
        counter, points = EvaluationCounter(loss), []
        solver = create_solver(
            counter, problem.l1, parameters, initial_coefficients, settings["l0"]
        )
        while counter.gradient_count < MAX_GRADIENT_COUNT:
            iterate = solver.step()
            objective = iterate.data_term + iterate.penalty
            points.append((counter.gradient_count, counter.value_count, objective))
            if iterate.stop_reason:
                break
        curves[name] = ConvergenceCurve(*np.transpose(points))
    return curves


def build_rows(case: str, curves: dict[str, ConvergenceCurve]) -> list[list[CellValue]]:
    targets = [curves[name].get_objective(MAX_GRADIENT_COUNT) for name in ("ista", "fista")]
    return [
        [
            case,
            name,
            curve.get_objective(33),
            curve.get_objective(MAX_GRADIENT_COUNT),
            curve.value_counts[-1],
            *map(curve.format_cost, targets),
        ]
        for name, curve in curves.items()
    ]


def build_chart(case: str, curves: dict[str, ConvergenceCurve]) -> Chart:
    series = []
    for index, (name, curve) in enumerate(curves.items()):
        dashes = DASHES[2] if index > 2 else ()  # The ablations are dashed.
        x, y = curve.gradient_counts[3:], curve.objectives[3:]
        series.append(Series(name, COLORS[index], x, y, dashes))
    return Chart("Gradient evaluations", case, tuple(series))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--crops", type=int, default=24)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    results = {case: run_solvers(arguments.data_directory, case, arguments.crops) for case in CASES}
    columns = [Column("Task"), Column("Solver")]
    columns += Column("After 33", ".4f"), Column("After 100", ".4f"), Column("Values", ".0f")
    columns += Column("To reach ista's 100"), Column("To reach fista's 100")
    rows = [row for case, curves in results.items() for row in build_rows(case, curves)]
    print(Table(columns, rows).as_markdown())
    if arguments.plot:
        charts = [build_chart(case, curves) for case, curves in results.items()]
        save_charts(arguments.plot, [charts[0::3], charts[1::3], charts[2::3]], rows)


if __name__ == "__main__":
    main()
