"""Tests of the policy-driven solver."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde._utils.cancellation import Cancelled
from lcpde.optim.backtracking import Fista, Ista
from lcpde.optim.learned_step import POLICY_SPEC, LearnedStepSolver, QuadraticModel
from lcpde.optim.problem import EvaluationCounter, L1Penalty, SolverParameters, StopReason
from lcpde.rl.network import create_untrained_policy
from lcpde.training import Run
from support.pair_directories import FAST_SETTINGS
from support.runs import make_noisy_pairs

UNKNOWN_COUNT = 60


class IllConditionedProblem:
    """Ill-conditioned least squares, whose value is infinite where max |x| ≥ 4."""

    evaluate_minibatch = None

    def __init__(self):
        rng = np.random.default_rng(0)
        rotation = np.linalg.qr(rng.normal(size=(UNKNOWN_COUNT, UNKNOWN_COUNT)))[0]
        self.matrix = np.geomspace(0.02, 3, UNKNOWN_COUNT)[:, None] * rotation
        self.solution = rng.normal(size=UNKNOWN_COUNT)

    def compute_value(self, x):
        return self.compute_value_and_gradient(x)[0]

    def compute_value_and_gradient(self, x):
        residual = self.matrix @ (x - self.solution)
        return residual @ residual / 2 if np.abs(x).max() < 4 else np.inf, residual @ self.matrix

    def estimate_curvature(self, x):
        return np.sum(self.matrix**2, axis=0)


def create_solver(solver_class=LearnedStepSolver, smooth_function=None, l0=1.0, **options):
    l1, parameters = L1Penalty(np.ones(UNKNOWN_COUNT)), SolverParameters(1e-4)
    return solver_class(
        smooth_function or IllConditionedProblem(),
        l1,
        parameters,
        np.zeros(UNKNOWN_COUNT),
        l0,
        **options,
    )


def compute_final_objective(gradient_count, solver_class, **options):
    """Return the objective that a solver reaches with `gradient_count` gradient evaluations."""
    counter = EvaluationCounter(IllConditionedProblem())
    solver = create_solver(solver_class, counter, **options)
    while counter.gradient_count < gradient_count:
        iterate = solver.step()
    return iterate.objective


def test_quadratic_model_finds_exact_minimum():
    hessian, descent_rates = np.array([[2.0, -1.5], [-1.5, 3.0]]), np.array([1.0, 0.2])
    quadratic_model = QuadraticModel.fit(descent_rates, np.diag(hessian), hessian[0, 1])
    actual = (
        quadratic_model.optimal_step * quadratic_model.step_multiplier,
        quadratic_model.momentum,
    )
    np.testing.assert_allclose(actual, np.linalg.solve(hessian, descent_rates))


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)), min_size=2, max_size=12))
def test_take_trial_step_decreases_objective_for_any_action(actions):
    solver = create_solver()
    iterates = [
        solver.take_trial_step(solver.compute_step_state(), np.array(action)) for action in actions
    ]
    assert all(current.objective < previous.objective for previous, current in pairwise(iterates))
    assert iterates[-1].data_term == IllConditionedProblem().compute_value(solver.x)


def test_pretrained_policy_outperforms_baselines_on_unseen_problem():
    assert compute_final_objective(33, LearnedStepSolver) < compute_final_objective(100, Ista)
    assert compute_final_objective(50, LearnedStepSolver) < compute_final_objective(50, Fista)
    assert compute_final_objective(50, LearnedStepSolver) < 0.8 * compute_final_objective(
        50, LearnedStepSolver, policy=create_untrained_policy(POLICY_SPEC)
    )


def test_learned_solver_applies_live_settings():
    solver = create_solver()
    for _ in range(5):
        solver.step()
    solver.reset(1e-3)
    solver.parameters.eta = 3.0
    iterate = solver.step()
    assert iterate.backtrack_count > 2
    assert iterate.lipschitz == pytest.approx(1e-3 * 3.0**iterate.backtrack_count)
    solver.parameters.penalty_weight = 100.0
    assert StopReason.CONVERGED in [solver.step().stop_reason for _ in range(30)]
    assert not solver.x.any()


@pytest.mark.parametrize("cancelled_call_number", range(1, 9))
def test_step_cancellation_preserves_solver_state(cancelled_call_number):
    class CancellingProblem(IllConditionedProblem):
        call_count = 0

        def compute_value_and_gradient(self, x):
            self.call_count += 1
            if self.call_count == cancelled_call_number:
                raise Cancelled
            return super().compute_value_and_gradient(x)

    solver, reference_solver = create_solver(smooth_function=CancellingProblem()), create_solver()
    with pytest.raises(Cancelled):
        for _ in range(9):
            solver.step()
            reference_solver.step()
    np.testing.assert_array_equal(solver.step().x, reference_solver.step().x)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["diffusion", "lcpde", "lpde"])
def test_learned_solver_trains_each_pde_with_setting_changes(method):
    run = Run(make_noisy_pairs(), method, FAST_SETTINGS | {"solver": "learned", "iterations": 6})
    first_history = list(run.steps())
    assert [progress.phase for progress in first_history] == ["backtracking"] * 6
    assert all(
        current.objective < previous.objective for previous, current in pairwise(first_history)
    )
    run.change("l0", 1e3)
    run.change("lambda", 0)
    second_history = list(run.steps())
    assert second_history[0].lipschitz == 1e3
    assert second_history[0].penalty == 0 < first_history[-1].penalty
    assert second_history[-1].data_term < first_history[-1].data_term
