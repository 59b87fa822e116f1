"""Tests of the L1 solvers, on a lasso problem."""

from itertools import pairwise

import numpy as np
import pytest

from lcpde.optim.problem import L1Penalty, SolverParameters, StopReason
from lcpde.optim.solver import Solver

cvxpy = pytest.importorskip("cvxpy")

UNKNOWN_COUNT, PENALTY_WEIGHT = 12, 0.1


class LeastSquares:
    def __init__(self):
        rng = np.random.default_rng(0)
        self.matrix = rng.normal(size=(80, UNKNOWN_COUNT)) * np.geomspace(0.5, 4, UNKNOWN_COUNT)
        self.target = self.matrix @ (np.arange(UNKNOWN_COUNT) % 3 - 1.0) + rng.normal(0, 0.1, 80)

    def compute_value(self, x):
        return self.compute_value_and_gradient(x)[0]

    def compute_value_and_gradient(self, x, rows=slice(None)):
        residual = self.matrix[rows] @ x - self.target[rows]
        return np.mean(residual**2) / 2, residual @ self.matrix[rows] / len(residual)

    def estimate_curvature(self, x):
        return np.mean(self.matrix**2, axis=0)

    def evaluate_minibatch(self, x, batch_index):
        return self.compute_value_and_gradient(
            x, np.random.default_rng(batch_index).integers(80, size=16)
        )


def create_solver(
    name, smooth_function=None, lower_bound=-np.inf, max_iterations=5000, l0=0.01, eta=2.0
):
    l1, parameters = (
        L1Penalty(np.ones(UNKNOWN_COUNT), lower_bound),
        SolverParameters(PENALTY_WEIGHT, eta),
    )
    options = {
        "l0": l0,
        "max_iterations": max_iterations,
        "minibatch_steps": 100,
        "learning_rate": 0.05,
    }
    return Solver(
        name, smooth_function or LeastSquares(), l1, np.zeros(UNKNOWN_COUNT), parameters, **options
    )


def run_until_stopped(solver):
    iterates = [solver.step()]
    while not iterates[-1].stop_reason:
        iterates.append(solver.step())
    return iterates


@pytest.mark.parametrize("name", ["ista", "fista", "hybrid", "learned"])
@pytest.mark.parametrize("lower_bound", [-np.inf, 0])
def test_solver_matches_cvxpy_lasso_solution_and_support(name, lower_bound):
    problem, x = LeastSquares(), cvxpy.Variable(UNKNOWN_COUNT, nonneg=lower_bound == 0)
    objective = cvxpy.sum_squares(
        problem.matrix @ x - problem.target
    ) / 160 + PENALTY_WEIGHT * cvxpy.norm1(x)
    cvxpy.Problem(cvxpy.Minimize(objective)).solve(cvxpy.CLARABEL)
    final_iterate = run_until_stopped(create_solver(name, lower_bound=lower_bound))[-1]
    assert final_iterate.stop_reason is StopReason.CONVERGED
    np.testing.assert_allclose(final_iterate.x, x.value, atol=1e-4)
    assert np.array_equal(final_iterate.x == 0, np.abs(x.value) < 1e-6)
    assert (final_iterate.x == 0).any()


@pytest.mark.parametrize("name", ["ista", "fista", "learned"])
def test_solver_objective_never_increases(name):
    objectives = [iterate.objective for iterate in run_until_stopped(create_solver(name))]
    assert all(current <= previous + 1e-14 for previous, current in pairwise(objectives))


def test_ista_matches_reference_algorithm_1():
    problem, solver, x, lipschitz = (
        LeastSquares(),
        create_solver("ista", eta=1.7),
        np.zeros(UNKNOWN_COUNT),
        0.01,
    )
    for _ in range(10):
        value, gradient = problem.compute_value_and_gradient(x)
        for backtrack_count in range(99):
            trial_lipschitz = 1.7**backtrack_count * lipschitz
            gradient_step = x - gradient / trial_lipschitz
            p = np.sign(gradient_step) * np.maximum(
                np.abs(gradient_step) - PENALTY_WEIGHT / trial_lipschitz, 0
            )
            if problem.compute_value(p) <= value + gradient @ (
                p - x
            ) + trial_lipschitz / 2 * np.sum((p - x) ** 2):
                break
        x, lipschitz, iterate = p, trial_lipschitz, solver.step()
        np.testing.assert_allclose(iterate.x, x)
        assert (iterate.lipschitz, iterate.backtrack_count) == (
            pytest.approx(lipschitz),
            backtrack_count,
        )


def test_fista_needs_fewer_iterations_than_ista():
    assert 3 * len(run_until_stopped(create_solver("fista"))) < len(
        run_until_stopped(create_solver("ista"))
    )


@pytest.mark.parametrize("name", ["ista", "fista", "learned"])
def test_change_setting_l0_resets_lipschitz(name):
    solver = create_solver(name)
    solver.step()
    solver.change_setting("l0", 1e4)
    assert solver.step().lipschitz == 1e4


def test_solver_iteration_limit_resets_on_resume():
    solver = create_solver("ista", max_iterations=3)
    for _ in range(2):
        stop_reasons = [iterate.stop_reason for iterate in run_until_stopped(solver)]
        assert stop_reasons == [None, None, StopReason.ITERATION_LIMIT]


def test_solver_stalls_on_wrong_gradient():
    class WrongGradientProblem(LeastSquares):
        def compute_value_and_gradient(self, x):
            value, gradient = super().compute_value_and_gradient(x + 1)
            return value, -gradient

    assert (
        run_until_stopped(create_solver("ista", WrongGradientProblem()))[-1].stop_reason
        is StopReason.STALLED
    )


def test_solver_diverges_on_non_finite_initial_value():
    problem = LeastSquares()
    problem.target[0] = np.nan
    assert create_solver("ista", problem).step().stop_reason is StopReason.DIVERGED
