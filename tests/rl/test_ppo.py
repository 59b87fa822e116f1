"""Tests of PPO training."""

import numpy as np
import pytest

from lcpde.rl.network import PolicySpec

ppo = pytest.importorskip("lcpde.rl.ppo")


class LinearTargetEnvironment(ppo.MultiAgentEnvironment):
    """One-step episodes in which the optimal action is −observation / 2."""

    def __init__(self, agent_count):
        super().__init__(PolicySpec("toy", observation_size=1, action_size=1), agent_count)
        self.rng = np.random.default_rng(0)

    def reset(self):
        self.observations = self.rng.uniform(-1, 1, (self.num_envs, 1))
        return self.observations

    def apply_actions(self, actions):
        rewards = -np.abs(actions + self.observations / 2)[:, 0]
        return self.reset(), rewards, np.ones(self.num_envs, bool)


@pytest.mark.slow
def test_train_policy_learns_optimal_actions():
    config = ppo.PpoConfig(
        rollout_steps=2,
        batch_size=256,
        epoch_count=4,
        discount=0,
        learning_rate=5e-3,
        initial_action_std=0.3,
    )
    *_, progress = ppo.train_policy(LinearTargetEnvironment(256), config, round_count=12, seed=0)
    actions = progress.policy.compute_actions(np.array([[-0.8], [0.8]]))
    np.testing.assert_allclose(actions, [[0.4], [-0.4]], atol=0.1)
