"""Trains DURR in two phases: the restorer, then the stop policy."""

from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from lcpde._utils.cancellation import check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.color import get_opponent_basis
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.neural.durr.model import DurrModel
from lcpde.methods.neural.durr.policy import Episode, StopPolicy
from lcpde.methods.neural.durr.q_learning import QLearning
from lcpde.methods.neural.durr.restorer import Restorer
from lcpde.methods.neural.model import encode_scalars
from lcpde.methods.neural.network import depth_to_space, to_batch
from lcpde.methods.neural.trainer import ITERATION_LIMIT_REASON, NetworkTrainer, check_initial_model
from lcpde.methods.pde.common.dataset import RestorationDataset
from lcpde.progress import Progress

_CROP_SIZE, _CROPS_PER_SHARD = 48, 4
_EPISODE_CROP_SIZE, _EPISODES_PER_SHARD = 112, 2
_ITERATIONS_PER_EPISODE, _ITERATIONS_PER_ROUND = 5, 10
_TRAINED_STEP_FRACTION = 0.7
"""The fraction of `time_steps` used in training. The rest allow for higher noise levels."""
_GRAY_PROBABILITY = 0.08
_RESTORER_PROGRESS_FRACTION = 0.85
_MSE_EPSILON = 1e-4


class DurrTrainer(NetworkTrainer[Restorer]):
    """Trains the restorer with a step count proportional to the noise level, then the policy."""

    phase = "restorer"

    def __init__(self, context: TrainingContext) -> None:
        title = find_method(context.method).title
        if any(pair.target is None for pair in context.pairs):
            raise LcpdeError(f"{title} needs a target for each image, or clean images to degrade")
        initial_model = (
            context.initial_model if isinstance(context.initial_model, DurrModel) else None
        )
        # A network is unconstrained, so it preserves text and pure colors only if trained on them.
        self._dataset = dataset = RestorationDataset(
            context,
            initial_model.initial_condition if initial_model else None,
            add_synthetic_images=True,
        )
        check_initial_model(context, dataset.initial_condition.channels_in)
        if not dataset.is_denoising:
            message = (
                f"The inputs differ from the targets by more than noise; {title} is a denoiser."
            )
            context.diagnostics.add(Diagnostic("not-only-noise", message))
        super().__init__(context, Restorer(dataset.channel_count))
        self._unit = initial_model.unit if initial_model else dataset.unit
        self._max_trained_steps = max(
            round(_TRAINED_STEP_FRACTION * context.settings["time_steps"]), 1
        )
        self._steps_per_noise = self._max_trained_steps / context.settings["most_noise"]
        """The number of steps per unit of the noise level."""
        self._policy: StopPolicy | None = None
        self._episodes: list[Episode] | None = None
        self._q_learning: QLearning | None = None

    def compute_loss(self, network: Restorer, rng: np.random.Generator) -> tuple[Tensor]:
        step_count = int(rng.integers(self._max_trained_steps)) + 1
        jittered_steps = np.minimum(
            step_count + rng.uniform(-0.5, 0.5, _CROPS_PER_SHARD), self._max_trained_steps
        )
        noisy, clean = self._sample_crops(rng, _CROP_SIZE, jittered_steps / self._steps_per_noise)
        final_state = next(islice(network.iterate_states(noisy), step_count, None))
        return (_compute_log_mse(depth_to_space(final_state, noisy), clean).mean(),)

    def step(self) -> Progress:
        if self._episodes is not None:
            return self._step_policy(self._episodes)
        self._policy = None
        progress = super().step()
        if progress.stop_reason:
            self._episodes = []
        return replace(
            progress, fraction=_RESTORER_PROGRESS_FRACTION * progress.fraction, stop_reason=None
        )

    def build_model(self) -> DurrModel:
        arrays = self.network.to_arrays() | self._dataset.initial_condition.arrays
        arrays |= encode_scalars({"unit": self._unit, "pace": self._steps_per_noise})
        policy_arrays = self._policy.arrays if self._policy else {}
        return DurrModel(self.context.method, dict(self.settings), arrays | policy_arrays)

    def _step_policy(self, episodes: list[Episode]) -> Progress:
        """Train the policy for one round. About the first third of the rounds add episodes."""
        iterations = self.settings["iterations"]
        if len(episodes) <= iterations // _ITERATIONS_PER_EPISODE:
            first_index = len(episodes)
            for new_episodes in parallel_map(
                self._record_episodes, range(first_index, first_index + self.shard_count)
            ):
                episodes += new_episodes
        round_count = -(-iterations // _ITERATIONS_PER_ROUND)
        q_learning = self._q_learning = self._q_learning or QLearning(
            episodes, round_count, self.context.seed
        )
        q_learning.train_round()
        policy = q_learning.export_policy()
        fraction = q_learning.completed_rounds / q_learning.round_count
        if fraction > 0.5:
            self._policy = policy
        if fraction == 1:
            self._episodes = self._q_learning = None
        return Progress(
            "stop policy",
            policy.compute_regret(episodes),
            fraction=_RESTORER_PROGRESS_FRACTION + (1 - _RESTORER_PROGRESS_FRACTION) * fraction,
            stop_reason=ITERATION_LIMIT_REASON if fraction == 1 else None,
            is_checkpoint=False,
        )

    def _record_episodes(self, index: int) -> list[Episode]:
        """Return new episodes at random noise levels. `index` selects their random stream."""
        rng = np.random.default_rng([self.context.seed, index, self.shard_count])
        noise_levels = rng.uniform(0, self.settings["most_noise"], _EPISODES_PER_SHARD)
        max_steps, observations, log_errors = self.settings["time_steps"], [], []
        with limit_torch_threads(), torch.no_grad():
            noisy, clean = self._sample_crops(rng, _EPISODE_CROP_SIZE, noise_levels)
            for blocks, features in islice(
                self.network.iterate_observations(noisy, max_steps), max_steps + 1
            ):
                check_cancelled(self.context.cancel)
                observations.append(features)
                log_errors.append(
                    _compute_log_mse(depth_to_space(blocks, noisy), clean).cpu().numpy()
                )
        psnr = -10 / np.log(10) * np.stack(log_errors, 1)
        return list(map(Episode, np.stack(observations, 1), psnr))

    def _sample_crops(
        self, rng: np.random.Generator, crop_size: int, noise_levels: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """Return noisy and clean batches, with the pairs' noise scaled to `noise_levels`."""
        basis = get_opponent_basis(self._dataset.channel_count) / self._unit
        noisy, clean = [], []
        for noise_level in noise_levels:
            crop = self._dataset.sample_crop(rng, (crop_size, crop_size), basis)
            noise = crop.input - crop.target
            noise *= noise_level / max(float(np.sqrt(np.square(noise).mean())), 1e-6)
            channel_mask = np.ones((len(basis), 1, 1), np.float32)
            channel_mask[1:] = rng.random() >= _GRAY_PROBABILITY
            clean.append(channel_mask * crop.target)
            noisy.append(clean[-1] + channel_mask * noise)
        return to_batch(noisy), to_batch(clean)


def _compute_log_mse(results: Tensor, targets: Tensor) -> Tensor:
    """Return the log MSE of each image. Its mean is affine in the mean PSNR."""
    return ((results - targets).square().mean((1, 2, 3)) + _MSE_EPSILON).log()
