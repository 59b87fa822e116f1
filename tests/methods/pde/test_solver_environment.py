"""Tests of the environment in which the solver's policy is trained."""

from dataclasses import replace

import numpy as np
import pytest

solver_environment = pytest.importorskip("lcpde.methods.pde.solver_environment")


@pytest.mark.slow
def test_train_solver_policy_updates_weights_deterministically(monkeypatch):
    overrides = {
        "_TASK_SPECS": solver_environment._TASK_SPECS[:1],
        "_WARM_START_STEP_COUNT": 2,
        "_EPISODE_LENGTH_RANGE": (2, 4),
        "_PPO_CONFIG": replace(solver_environment._PPO_CONFIG, rollout_steps=4, batch_size=32),
    }
    for name, value in overrides.items():
        monkeypatch.setattr(solver_environment, name, value)
    first_round, second_round = solver_environment.train_solver_policy(2, seed=1)
    _, repeated_round = solver_environment.train_solver_policy(2, seed=1)
    assert np.isfinite(second_round.reward)
    assert not np.array_equal(first_round.policy.layers[-1], second_round.policy.layers[-1])
    np.testing.assert_array_equal(repeated_round.policy.layers[-1], second_round.policy.layers[-1])
