"""The reinforcement learning environment of the solver's policy: short runs on the samples."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.loss import CropLoss, PdeProblem
from lcpde.methods.pde.diffusion.trainer import DiffusionProblem
from lcpde.methods.pde.lcpde.trainer import LcpdeProblem
from lcpde.optim.learned_step import POLICY_SPEC, LearnedStepSolver
from lcpde.optim.minibatch import MiniBatchSolver
from lcpde.optim.problem import EvaluationCounter, SolverParameters
from lcpde.rl.network import create_untrained_policy
from lcpde.rl.ppo import MultiAgentEnvironment, PolicyProgress, PpoConfig, train_policy
from lcpde.samples import SAMPLES

_PROBLEM_CLASSES: dict[str, Callable[[TrainingContext], PdeProblem]] = {
    "diffusion": DiffusionProblem,
    "lcpde": LcpdeProblem,
}
_TASK_SPECS = (
    ("diffusion", "microscopy", {"time_steps": 2, "levels": 3}),
    ("diffusion", "microscopy", {"time_steps": 3, "levels": 2}),
    ("diffusion", "denoising", {"time_steps": 2, "levels": 2}),
    ("diffusion", "deblurring", {"time_steps": 2, "levels": 1}),
    ("lcpde", "denoising", {"time_steps": 5}),
    ("lcpde", "jpeg", {"time_steps": 5}),
)
"""The method, the sample name and the setting overrides of each training task."""
_CROP_COUNT, _CROP_SHAPE = 3, (41, 41)
_WARM_START_STEP_COUNT, _WARM_START_FRACTION = 100, 0.25
_EPISODE_LENGTH_RANGE = 40, 100
_AGENT_COUNT = 16
_MEAN_DECREASE_DECAY = 0.9
_VALUE_COST = 0.35
"""The cost of a value evaluation, relative to a gradient evaluation."""
_COST_PENALTY = 0.55
"""The reward subtracted per gradient evaluation: about the reward that one typically yields."""
_PPO_CONFIG = PpoConfig(
    rollout_steps=128,
    batch_size=256,
    epoch_count=6,
    discount=0.8,
    learning_rate=2e-3,
    initial_action_std=0.2,
)


@dataclass(frozen=True)
class _TrainingTask:
    problem: PdeProblem
    penalty_weight: float
    initial_points: tuple[np.ndarray, np.ndarray]
    """The default initial coefficients, and the result of the warm start's mini-batch steps."""


def _create_task(
    method: str, sample_name: str, setting_overrides: dict[str, int], seed: int
) -> _TrainingTask:
    pairs = next(item for item in SAMPLES if item.name == sample_name).pairs()
    settings = find_method(method).resolve_settings(setting_overrides)
    context = TrainingContext(method, pairs, settings, seed, None, CancellationToken())
    problem = _PROBLEM_CLASSES[method](context)
    problem.crop_shape = _CROP_SHAPE
    loss = CropLoss(problem, _CROP_COUNT, seed, CancellationToken())
    initial_x, penalty_weight = problem.initialize_coefficients(loss.crops), settings["lambda"]
    warm_start_solver = MiniBatchSolver(
        loss,
        problem.l1,
        SolverParameters(penalty_weight),
        initial_x,
        _WARM_START_STEP_COUNT,
        problem.learning_rate,
    )
    for _ in range(_WARM_START_STEP_COUNT):
        warm_start_solver.step()
    return _TrainingTask(problem, penalty_weight, (initial_x, warm_start_solver.x))


class _Episode:
    """One solver run, with a random length, crop set, λ and initial point."""

    def __init__(self, task: _TrainingTask, rng: np.random.Generator) -> None:
        self._loss = EvaluationCounter(
            CropLoss(task.problem, _CROP_COUNT, int(rng.integers(2**32)), CancellationToken())
        )
        parameters = SolverParameters(task.penalty_weight * 10 ** rng.uniform(-0.7, 1))
        initial_x = task.initial_points[rng.random() < _WARM_START_FRACTION]
        self._solver = LearnedStepSolver(
            self._loss,
            task.problem.l1,
            parameters,
            initial_x,
            1.0,
            create_untrained_policy(POLICY_SPEC),
        )
        self._state = self._solver.compute_step_state()
        self._mean_decrease = self._state.quadratic_model.predicted_decrease
        self._remaining_iterations = int(rng.integers(*_EPISODE_LENGTH_RANGE))

    @property
    def is_done(self) -> bool:
        return self._remaining_iterations <= 0 or self._state.safeguard_step.stop_reason is not None

    def get_observation(self) -> np.ndarray:
        return self._solver.get_observation(self._state)

    def apply_action(self, action: np.ndarray) -> float:
        """Return the reward: the objective's decrease relative to its recent mean, minus cost."""
        previous_objective, previous_cost = self._state.objective, self._get_total_cost()
        self._solver.take_trial_step(self._state, action)
        self._state = self._solver.compute_step_state()
        self._remaining_iterations -= 1
        decrease = max(previous_objective - self._state.objective, 0)
        decrease_reward = math.log2(1 + decrease / self._mean_decrease)
        self._mean_decrease += (1 - _MEAN_DECREASE_DECAY) * (
            min(decrease, 5 * self._mean_decrease) - self._mean_decrease
        )
        return decrease_reward - _COST_PENALTY * (self._get_total_cost() - previous_cost)

    def _get_total_cost(self) -> float:
        return self._loss.gradient_count + _VALUE_COST * self._loss.value_count


class SolverEnvironment(MultiAgentEnvironment):
    """Steps `_AGENT_COUNT` episodes together, and replaces each one when it ends."""

    def __init__(self, seed: int) -> None:
        super().__init__(POLICY_SPEC, _AGENT_COUNT)
        self._rng = np.random.default_rng(seed)
        self._tasks = [_create_task(*spec, seed) for spec in _TASK_SPECS]

    def reset(self) -> np.ndarray:
        self._episodes = [self._start_episode() for _ in range(self.num_envs)]
        return self._get_observations()

    def apply_actions(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rewards = np.array(list(map(_Episode.apply_action, self._episodes, actions.astype(float))))
        done_mask = np.array([episode.is_done for episode in self._episodes])
        self._episodes = [
            self._start_episode() if episode.is_done else episode for episode in self._episodes
        ]
        return self._get_observations(), rewards, done_mask

    def _start_episode(self) -> _Episode:
        return _Episode(self._tasks[self._rng.integers(len(self._tasks))], self._rng)

    def _get_observations(self) -> np.ndarray:
        return np.array([episode.get_observation() for episode in self._episodes], np.float32)


def train_solver_policy(round_count: int, seed: int) -> Iterator[PolicyProgress]:
    """Yield the policy of `LearnedStepSolver` after each of `round_count` PPO rounds."""
    return train_policy(SolverEnvironment(seed), _PPO_CONFIG, round_count, seed)
