"""Trains the stop policy with the DQN of Stable-Baselines3."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.methods.neural.durr.policy import HIDDEN_SIZES, STOP, Episode, StopPolicy
from lcpde.methods.neural.durr.restorer import MAX_FEATURE_VALUE, OBSERVATION_SIZE

_ACTIONS_PER_ROUND, _ACTIONS_PER_UPDATE = 128, 4
_LEARNING_RATE = 2e-3
_MAX_REWARD = 1.0
"""In dB. Without clipping, the first steps' gains would dominate those near the stop step."""


class StoppingEnvironment(gymnasium.Env):
    """Replays episodes. `CONTINUE` is rewarded with the PSNR gain; `STOP` ends the episode."""

    def __init__(self, episodes: list[Episode]) -> None:
        self._episodes = episodes
        self.observation_space = gymnasium.spaces.Box(
            -MAX_FEATURE_VALUE, MAX_FEATURE_VALUE, (OBSERVATION_SIZE,)
        )
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start at a random step, so that late steps are sampled even if the policy stops early."""
        super().reset(seed=seed)
        self._episode = self._episodes[self.np_random.integers(len(self._episodes))]
        self._step_index = int(self.np_random.integers(len(self._episode.psnr) - 1))
        return self._get_observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        psnr = self._episode.psnr
        if action == STOP:
            return self._get_observation(), 0.0, True, False, {}
        self._step_index += 1
        gain = np.clip(
            psnr[self._step_index] - psnr[self._step_index - 1], -_MAX_REWARD, _MAX_REWARD
        )
        return self._get_observation(), float(gain), self._step_index == len(psnr) - 1, False, {}

    def _get_observation(self) -> np.ndarray:
        return self._episode.observations[self._step_index].copy()


class QLearning:
    """Trains a DQN on `episodes`, in `round_count` calls of `train_round`."""

    def __init__(self, episodes: list[Episode], round_count: int, seed: int) -> None:
        self.round_count, self.completed_rounds = round_count, 0
        self._agent = DQN(
            "MlpPolicy",
            StoppingEnvironment(episodes),
            learning_rate=lambda _: _LEARNING_RATE * (1 - self.completed_rounds / round_count),
            buffer_size=min(round_count * _ACTIONS_PER_ROUND, 100_000),
            learning_starts=0,
            batch_size=256,
            gamma=0.7,
            train_freq=_ACTIONS_PER_UPDATE,
            target_update_interval=4 * _ACTIONS_PER_ROUND,
            exploration_initial_eps=0.4,
            exploration_final_eps=0.4,
            policy_kwargs={"net_arch": list(HIDDEN_SIZES)},
            seed=seed % 2**32,
            device="cpu",
        )
        self._agent.set_logger(Logger(None, []))

    def train_round(self) -> None:
        with limit_torch_threads():
            self._agent.learn(_ACTIONS_PER_ROUND, log_interval=10**9, reset_num_timesteps=False)
        self.completed_rounds += 1

    def export_policy(self) -> StopPolicy:
        """Return a copy of the current Q-network as a `StopPolicy`."""
        arrays = [weights.detach().numpy().copy() for weights in self._agent.q_net.parameters()]
        return StopPolicy(list(zip(arrays[::2], arrays[1::2], strict=True)))
