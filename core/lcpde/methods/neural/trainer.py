"""Trains any network with Adam, on all cores or on a GPU."""

import math
from abc import ABC, abstractmethod
from collections import deque
from copy import deepcopy
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from lcpde._utils.cancellation import check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.errors import DivergedError, LcpdeError
from lcpde.methods.base import TrainingContext
from lcpde.methods.neural.network import Network
from lcpde.model.base import Model
from lcpde.progress import Progress

NetworkType = TypeVar("NetworkType", bound=Network)

ITERATION_LIMIT_REASON = "took all its iterations"
_CHECKPOINT_COUNT = 12
_EARLY_CHECKPOINT_ITERATIONS = 1, 25, 75
_WARM_UP_FRACTION = 0.03
_LOSS_SMOOTHING_WINDOW = 40


class NetworkTrainer(ABC, Generic[NetworkType]):
    """A `Trainer` that takes one AdamW step per iteration. Subclasses define the loss."""

    inactive_settings: frozenset[str] = frozenset()
    phase: ClassVar[str] = "network"
    shard_count: ClassVar[int] = 2
    """The number of shards per batch. It is constant, so results are equal on any thread count."""
    weight_decay: ClassVar[float] = 0.0

    def __init__(self, context: TrainingContext, network: NetworkType) -> None:
        self.context, self.settings = context, dict(context.settings)
        if context.initial_model is None:
            self.network = network.initialize_weights(context.seed)
        else:
            self.network = network.load_arrays(context.initial_model.arrays)
        self._parameters = [p for p in self.network.parameters() if p.requires_grad]
        # The replicas share the weights, but have separate batch normalization statistics.
        self._replicas = [self.network] + [
            deepcopy(self.network, {id(p): p for p in self._parameters})
            for _ in range(self.shard_count - 1)
        ]
        self._optimizer = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.99), weight_decay=self.weight_decay, fused=True
        )
        self._recent_losses: deque[np.ndarray] = deque(maxlen=_LOSS_SMOOTHING_WINDOW)
        self.step_count = 0

    @abstractmethod
    def compute_loss(self, network: NetworkType, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Sample one shard of a batch, and return its data term and, if any, its penalty."""

    @abstractmethod
    def build_model(self) -> Model:
        """Return a model with a copy of the current weights."""

    @property
    def progress_fraction(self) -> float:
        """The completed fraction of the current run or resumption, before the next step."""
        return self.step_count / self.settings["iterations"] % 1

    def step(self) -> Progress:
        iteration_count = self.settings["iterations"]
        iteration = self.step_count % iteration_count + 1
        loss_terms, gradients = zip(
            *parallel_map(self._compute_shard_gradient, range(self.shard_count)), strict=True
        )
        if not np.isfinite(loss_terms).all():
            raise DivergedError("the network diverged in training; try a lower learning rate")
        with limit_torch_threads():
            self._update_weights(gradients, iteration / iteration_count)
        self.step_count += 1
        self._recent_losses.append(np.mean(loss_terms, axis=0))
        means = np.mean(self._recent_losses, axis=0).tolist()
        data_term, penalty = means if len(means) > 1 else (None, None)
        return Progress(
            self.phase,
            sum(means),
            data_term,
            penalty,
            fraction=iteration / iteration_count,
            stop_reason=ITERATION_LIMIT_REASON if iteration == iteration_count else None,
            is_checkpoint=iteration in _EARLY_CHECKPOINT_ITERATIONS
            or iteration % max(iteration_count // _CHECKPOINT_COUNT, 50) == 0,
        )

    def change_setting(self, name: str, value: Any) -> None:
        self.settings[name] = value

    def _compute_shard_gradient(self, shard_index: int) -> tuple[list[float], tuple[Tensor, ...]]:
        """Return the loss terms of one shard, and the gradient of their sum."""
        check_cancelled(self.context.cancel)
        rng = np.random.default_rng([self.context.seed, self.step_count, shard_index])
        with limit_torch_threads():
            loss_terms = torch.stack(self.compute_loss(self._replicas[shard_index], rng))
            gradient = torch.autograd.grad(
                loss_terms.sum(), self._parameters, materialize_grads=True
            )
        return loss_terms.tolist(), gradient

    def _update_weights(
        self, gradients: tuple[tuple[Tensor, ...], ...], completed_fraction: float
    ) -> None:
        """Take an optimizer step on the sum of the shards' `gradients`.

        The learning rate has a linear warm-up and a cosine decay. `completed_fraction` is the
        fraction of the run that is complete after this step.
        """
        schedule_factor = (
            min(completed_fraction / _WARM_UP_FRACTION, 1)
            * (1 + math.cos(math.pi * self.progress_fraction))
            / 2
        )
        self._optimizer.param_groups[0]["lr"] = schedule_factor * self.settings["rate"]
        for parameter, *shard_gradients in zip(self._parameters, *gradients, strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(
                sum(shard_gradients[1:], shard_gradients[0])
            )
        torch.nn.utils.clip_grad_norm_(self._parameters, self.shard_count, foreach=True)
        self._optimizer.step()


def check_initial_model(context: TrainingContext, channel_count: int) -> None:
    """Raise `LcpdeError` if `context.initial_model` has another method or `channel_count`."""
    if context.initial_model is None:
        return
    if context.initial_model.method != context.method:
        raise LcpdeError(
            f"{context.method} cannot continue from a model of the method "
            f"{context.initial_model.method}"
        )
    if context.initial_model.channels_in != channel_count:
        color_mode = "grey" if context.initial_model.channels_in == 1 else "colour"
        raise LcpdeError(
            f"the images must be {color_mode} to continue from a model of {color_mode} images"
        )
