"""The training environment of the scheme's policy. Each cell face of each problem is an agent."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lcpde.conservation.fluxes import FLUXES, Flux
from lcpde.conservation.initial_conditions import compute_cell_means, generate_random_profile
from lcpde.conservation.stepping import (
    COURANT_NUMBER,
    coarsen_grid,
    take_reference_step,
    take_weno5_step,
)
from lcpde.conservation.weighting import POLICY_SPEC, LearnedStep
from lcpde.rl.ppo import MultiAgentEnvironment, PolicyProgress, PpoConfig, train_policy

TRAINING_FLUXES = "burgers", "quartic", "cubic", "buckley-leverett", "advection"
_CELL_COUNT, _EPISODE_STEP_COUNT, _REFINEMENT = 48, 64, 8
_PROBLEMS_PER_FLUX = 10
_EPISODES_PER_REFERENCE = 2
"""Reference solutions are expensive, so each is used in about this many episodes."""
_REWARD_SCALE = 100
_NEGATIVE_REWARD_WEIGHT = 1.5
"""The factor on negative rewards, so that the scheme is rarely worse than WENO5."""
_PPO_CONFIG = PpoConfig(
    _EPISODE_STEP_COUNT,
    batch_size=2560,
    epoch_count=2,
    discount=0.5,
    learning_rate=3e-3,
    initial_action_std=0.15,
)


class _ProblemBatch:
    """A growing pool of random problems with one flux, and the current episode's sample of it."""

    def __init__(self, flux: Flux, rng: np.random.Generator) -> None:
        self._flux, self._rng, self._mesh_ratio = flux, rng, COURANT_NUMBER / flux.max_speed
        self._references: list[np.ndarray] = []
        self._episode_count = 0

    def start_episode(self) -> None:
        if self._episode_count % _EPISODES_PER_REFERENCE == 0:
            self._references.extend(self._generate_references())
        self._episode_count += 1
        indices = self._rng.choice(len(self._references), _PROBLEMS_PER_FLUX, replace=False)
        self._reference_states = iter(np.stack([self._references[i] for i in indices], axis=1))
        self._set_state(next(self._reference_states))

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        """Take one time step, and return the (problems, cells) rewards.

        A face's reward is the reduction of the absolute error in its two cells, relative to a WENO5
        step from the same state.
        """
        reference, u = next(self._reference_states), self.step.apply_actions(actions)
        error_reduction = np.abs(
            take_weno5_step(self._u, self._flux, self._mesh_ratio) - reference
        ) - np.abs(u - reference)
        self._set_state(u)
        rewards = (error_reduction + np.roll(error_reduction, -1, axis=1)) / np.ptp(
            self._flux.state_range
        )
        return np.minimum(rewards, _NEGATIVE_REWARD_WEIGHT * rewards)

    def _set_state(self, u: np.ndarray) -> None:
        self._u, self.step = u, LearnedStep(u, self._flux, self._mesh_ratio)

    def _generate_references(self) -> np.ndarray:
        """Return the (problems, steps + 1, cells) reference solutions of new random problems."""
        jump_counts = self._rng.choice([0, 2, 2, 3, 4, 5], _PROBLEMS_PER_FLUX)
        grid_sizes = self._rng.choice([_CELL_COUNT, _CELL_COUNT * _REFINEMENT], _PROBLEMS_PER_FLUX)
        profiles = map(partial(generate_random_profile, self._rng), jump_counts, grid_sizes)
        fine_u = np.stack(
            [
                compute_cell_means(profile, self._flux, _CELL_COUNT * _REFINEMENT)
                for profile in profiles
            ]
        )
        states = [coarsen_grid(fine_u, _REFINEMENT)]
        for _ in range(_EPISODE_STEP_COUNT):
            fine_u = take_reference_step(fine_u, self._flux, self._mesh_ratio, _REFINEMENT)
            states.append(coarsen_grid(fine_u, _REFINEMENT))
        return np.stack(states, axis=1)


class SchemeEnvironment(MultiAgentEnvironment):
    """Runs one `_ProblemBatch` for each of `TRAINING_FLUXES`, in synchronized episodes."""

    def __init__(self, seed: int) -> None:
        # The second seed entry makes the training data independent of `find_profile`'s data.
        rng = np.random.default_rng([seed, 1])
        self._batches = [_ProblemBatch(FLUXES[name], rng) for name in TRAINING_FLUXES]
        super().__init__(POLICY_SPEC, len(self._batches) * _PROBLEMS_PER_FLUX * _CELL_COUNT)

    def reset(self) -> np.ndarray:
        self._step_count = 0
        for batch in self._batches:
            batch.start_episode()
        return self._get_observations()

    def apply_actions(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        actions_by_batch = actions.reshape(len(self._batches), _PROBLEMS_PER_FLUX, _CELL_COUNT, -1)
        rewards = np.ravel(
            [
                batch.apply_actions(batch_actions)
                for batch, batch_actions in zip(self._batches, actions_by_batch, strict=True)
            ]
        )
        self._step_count += 1
        is_done = self._step_count == _EPISODE_STEP_COUNT
        observations = self.reset() if is_done else self._get_observations()
        return observations, _REWARD_SCALE * rewards, np.full(self.num_envs, is_done)

    def _get_observations(self) -> np.ndarray:
        observations = [batch.step.get_observations() for batch in self._batches]
        return np.array(observations, np.float32).reshape(self.num_envs, -1)


def train_scheme_policy(round_count: int, seed: int) -> Iterator[PolicyProgress]:
    """Train a policy from scratch with PPO for `round_count` rounds, and yield the progress."""
    return train_policy(SchemeEnvironment(seed), _PPO_CONFIG, round_count, seed)
