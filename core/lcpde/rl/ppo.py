"""Trains a policy with the proximal policy optimization (PPO) of Stable-Baselines3."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.progress import ProgressEvent
from lcpde.rl.network import HIDDEN_SIZES, Policy, PolicySpec


@dataclass(frozen=True)
class PpoConfig:
    """The hyperparameters of `train_policy`."""

    rollout_steps: int
    """The number of steps that each agent takes in one round."""
    batch_size: int
    epoch_count: int
    discount: float
    learning_rate: float
    initial_action_std: float
    """The standard deviation of the actions at the start of training."""


@dataclass(frozen=True)
class PolicyProgress(ProgressEvent):
    """The policy and the mean reward after one PPO round."""

    policy: Policy
    reward: float

    @property
    def message(self) -> str:
        return f"reward={self.reward:.3g}"


class MultiAgentEnvironment(VecEnv):
    """A vectorized environment of `agent_count` agents that share one policy."""

    def __init__(self, spec: PolicySpec, agent_count: int) -> None:
        self.policy_spec = spec
        observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (spec.observation_size,))
        super().__init__(
            agent_count, observation_space, gymnasium.spaces.Box(-1, 1, (spec.action_size,))
        )

    @abstractmethod
    def apply_actions(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the next observations, the rewards, and a mask of the agents that were reset."""

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        return *self.apply_actions(self._actions), [{}] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list:
        return [None] * self.num_envs

    def _ignore_call(self, *_: Any, **__: Any) -> Any:
        """Implement the `VecEnv` methods for sub-environments, which this class does not have."""

    close = set_attr = env_method = env_is_wrapped = _ignore_call


def train_policy(
    environment: MultiAgentEnvironment, config: PpoConfig, round_count: int, seed: int
) -> Iterator[PolicyProgress]:
    """Yield the policy after each of `round_count` rounds. The learning rate decays linearly."""
    completed_count = 0
    ppo = PPO(
        "MlpPolicy",
        environment,
        learning_rate=lambda _: config.learning_rate * (1 - completed_count / round_count),
        n_steps=config.rollout_steps,
        batch_size=config.batch_size,
        n_epochs=config.epoch_count,
        gamma=config.discount,
        gae_lambda=0.9,
        policy_kwargs={
            "net_arch": list(HIDDEN_SIZES),
            "log_std_init": math.log(config.initial_action_std),
        },
        seed=seed % 2**32,
        device="cpu",
    )
    ppo.set_logger(Logger(None, []))
    while completed_count < round_count:
        with limit_torch_threads():
            ppo.learn(
                config.rollout_steps * environment.num_envs,
                log_interval=10**9,
                reset_num_timesteps=False,
            )
        completed_count += 1
        reward = float(ppo.rollout_buffer.rewards.mean())
        yield PolicyProgress(_export_policy(ppo), reward, fraction=completed_count / round_count)


def _export_policy(ppo: PPO) -> Policy:
    """Convert the actor network of `ppo` to a NumPy `Policy`."""
    modules = *ppo.policy.mlp_extractor.policy_net, ppo.policy.action_net
    linear_layers = (module for module in modules if isinstance(module, torch.nn.Linear))
    return Policy(
        [
            torch.vstack([layer.weight.T, layer.bias]).detach().double().numpy()
            for layer in linear_layers
        ]
    )
