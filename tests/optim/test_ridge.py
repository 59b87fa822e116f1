"""Tests of the solvers for an L2 penalty."""

from itertools import pairwise

import numpy as np
import pytest

from lcpde.optim.problem import L1Penalty, SolverParameters, StopReason
from lcpde.optim.ridge import RidgeSolver


class LeastSquares:
    def __init__(self):
        rng = np.random.default_rng(0)
        self.matrix = rng.standard_normal((40, 12)) * np.geomspace(1, 10, 12)
        self.target = rng.standard_normal(40)

    def compute_value(self, x):
        return np.square(self.matrix @ x - self.target).sum() / 2

    def compute_value_and_gradient(self, x):
        return self.compute_value(x), self.matrix.T @ (self.matrix @ x - self.target)

    def estimate_curvature(self, x):
        return np.square(self.matrix).sum(axis=0)


@pytest.mark.parametrize(("name", "max_step_count"), [("cg", 150), ("hybrid", 40)])
def test_ridge_solver_converges_monotonically_to_closed_form(name, max_step_count):
    problem, weights = LeastSquares(), np.linspace(0, 2, 12)
    solver = RidgeSolver(
        name,
        problem,
        L1Penalty(weights),
        np.zeros(12),
        SolverParameters(3.0),
        l0=1,
        max_iterations=999,
    )
    iterates = [solver.step()]
    while not iterates[-1].stop_reason and len(iterates) < max_step_count:
        iterates.append(solver.step())
    normal_matrix = problem.matrix.T @ problem.matrix + np.diag(3 * weights)
    assert iterates[-1].stop_reason is StopReason.CONVERGED
    np.testing.assert_allclose(
        solver.x, np.linalg.solve(normal_matrix, problem.matrix.T @ problem.target), atol=1e-3
    )
    assert iterates[-1].data_term == pytest.approx(problem.compute_value(solver.x))
    assert all(current.objective <= previous.objective for previous, current in pairwise(iterates))
