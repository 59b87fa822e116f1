"""Trains the critic to be small on clean images and large on degraded ones, as in a WGAN."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.data.loading import cancellable_map
from lcpde.methods.base import TrainingContext
from lcpde.methods.neural.adversarial.critic import Critic
from lcpde.methods.neural.adversarial.dataset import AdversarialDataset, sample_crop
from lcpde.methods.neural.adversarial.model import AdversarialModel
from lcpde.methods.neural.adversarial.observation import compute_gain_and_radius, create_observation
from lcpde.methods.neural.model import encode_scalars
from lcpde.methods.neural.network import batch_to_planes, to_batch
from lcpde.methods.neural.trainer import NetworkTrainer, check_initial_model
from lcpde.progress import Progress

_CROP_SIZE, _CROPS_PER_SHARD = 32, 8
_GRADIENT_PENALTY_WEIGHT = 20.0
_RELATIVE_DAMPING = 0.04
"""Relative to a Wiener filter's damping. It is low for a sharp, if noisy, initial estimate."""


class AdversarialTrainer(NetworkTrainer[Critic]):
    """Trains a `Critic` on unpaired crops, with a one-sided gradient penalty."""

    phase = "critic"
    _last_progress: Progress | None = None
    _progress_to_repeat: Progress | None = None

    def __init__(self, context: TrainingContext) -> None:
        dataset = AdversarialDataset(context)
        check_initial_model(context, dataset.channel_count)
        super().__init__(context, Critic(dataset.channel_count))
        kernel, noise = dataset.select_blur_kernel(), dataset.estimate_noise()
        damping = _RELATIVE_DAMPING * noise**2 / max(dataset.measure_roughness(), noise**2 / 100)
        self._constants = encode_scalars(
            {"channels": dataset.channel_count, "noise": noise, "damping": damping}
        )
        if kernel is not None:
            self._constants["kernel"] = kernel.astype(np.float32)
        unit = noise * compute_gain_and_radius(kernel, damping)[0]

        def compute_initial_estimate(pixels: np.ndarray) -> np.ndarray:
            with limit_torch_threads():
                observation = create_observation(
                    dataset.convert_to_planes(pixels, unit), kernel, damping
                )
                return batch_to_planes(observation.remove_padding(observation.initial_estimate))

        self._degraded_images = cancellable_map(
            compute_initial_estimate, dataset.degraded_images, context.cancel
        )
        self._clean_images = cancellable_map(
            lambda pixels: dataset.convert_to_planes(pixels, unit),
            dataset.clean_images,
            context.cancel,
        )

    def compute_loss(self, network: Critic, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Return the Wasserstein loss and the gradient penalty.

        Ψ is divided by the sample count and its gradient norm is an RMS, so that neither depends on
        the crop size.
        """
        clean, degraded = (
            to_batch([sample_crop(images, _CROP_SIZE, rng) for _ in range(_CROPS_PER_SHARD)])
            for images in (self._clean_images, self._degraded_images)
        )
        mean_scores = network(torch.cat([clean, degraded])).unflatten(0, (2, -1)).mean(1)
        interpolation_weights = to_batch(list(rng.random((_CROPS_PER_SHARD, 1, 1, 1))))
        gradient, _ = network.compute_gradient(clean.lerp(degraded, interpolation_weights))
        gradient_rms = (gradient.square().mean((1, 2, 3)) + 1e-12).sqrt()
        penalty = (gradient_rms - 1).relu().square().mean()
        return (mean_scores[0] - mean_scores[1]) / clean[
            0
        ].numel(), _GRADIENT_PENALTY_WEIGHT * penalty

    def step(self) -> Progress:
        repeated_progress, self._progress_to_repeat = self._progress_to_repeat, None
        self._last_progress = repeated_progress or super().step()
        return self._last_progress

    def change_setting(self, name: str, value: Any) -> None:
        """Set `name`. The critic is independent of λ, so changing λ does not retrain it.

        This applies to a finished run, whose next `step` repeats its final progress.
        """
        super().change_setting(name, value)
        is_finished = self._last_progress and self._last_progress.stop_reason
        self._progress_to_repeat = self._last_progress if name == "lambda" and is_finished else None

    def build_model(self) -> AdversarialModel:
        arrays = self.network.to_arrays() | self._constants
        return AdversarialModel(self.context.method, dict(self.settings), arrays)
