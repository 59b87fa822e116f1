"""The data term: a PDE's loss averaged over crops, in parallel but in a deterministic order."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Protocol

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.methods.pde.common.dataset import Crop
from lcpde.model.base import Model
from lcpde.optim.problem import L1Penalty
from lcpde.settings import Settings

BORDER_WIDTH = 2
"""The width in pixels of the crop border that the loss excludes."""
BATCH_SIZE = 8
MSE_FLOOR = 0.05
SYNTHETIC_MSE_FLOOR = 0.3
_FIXED_STREAM, _MINIBATCH_STREAM = 0, 1
"""Seed components that give the fixed set and the mini-batches independent random crops."""

DataLoss = Callable[[Crop], tuple[float, np.ndarray | None]]
"""Maps a crop to its loss and the loss's gradient, which is None unless it was requested."""


class CropDataset(Protocol):
    """A source of random training crops."""

    def sample_crop(
        self, rng: np.random.Generator, shape: tuple[int, int], basis: np.ndarray
    ) -> Crop: ...


class PdeProblem(Protocol):
    """A parameterized PDE and its training data. The coefficients are one flat vector `x`."""

    basis: np.ndarray
    crop_shape: tuple[int, int]
    l1: L1Penalty

    @property
    def learning_rate(self) -> np.ndarray | float:
        """The initial mini-batch learning rate: a scalar, or one value per coefficient."""

    @property
    def dataset(self) -> CropDataset: ...

    def initialize_coefficients(self, crops: list[Crop]) -> np.ndarray: ...

    def create_data_loss(self, x: np.ndarray, with_gradient: bool) -> DataLoss:
        """Return the per-crop loss function at the coefficients `x`."""

    def build_model(self, x: np.ndarray, settings: Settings) -> Model: ...


def compute_log_error(squared_error: float, crop: Crop) -> tuple[float, float]:
    """Return log(MSE + floor), and its derivative with respect to `squared_error` / 2.

    Its mean over crops corresponds to the mean PSNR. Synthetic crops have a higher floor, because
    their purpose is to prevent artifacts rather than to be fitted closely.
    """
    channel_count, height, width = crop.target.shape
    value_count = channel_count * (height - 2 * BORDER_WIDTH) * (width - 2 * BORDER_WIDTH)
    floored_mse = squared_error / value_count + (
        SYNTHETIC_MSE_FLOOR if crop.is_synthetic else MSE_FLOOR
    )
    return math.log(floored_mse), 2 / (value_count * floored_mse)


class CropLoss:
    """A `SmoothFunction` on a fixed set of `crop_count` crops. Each mini-batch has new crops."""

    def __init__(
        self, problem: PdeProblem, crop_count: int, seed: int, cancel: CancellationToken
    ) -> None:
        self._problem, self._seed, self._cancel = problem, seed, cancel
        self._cached_losses: tuple[np.ndarray, list] | None = None
        self.crops = parallel_map(partial(self._sample_crop, _FIXED_STREAM), range(crop_count))

    def compute_value(self, x: np.ndarray) -> float:
        return _average_values(self._evaluate_fixed_set(x, False))

    def compute_value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        cached, self._cached_losses = self._cached_losses, None
        losses = cached[1] if cached and cached[0] is x else self._evaluate_fixed_set(x, True)
        return _average_values(losses), _average_arrays([gradient for _, gradient in losses])

    def estimate_curvature(self, x: np.ndarray) -> np.ndarray:
        """Return the RMS of the per-crop gradients, as in Adam. The next step reuses them."""
        losses = self._evaluate_fixed_set(x, True)
        self._cached_losses = x, losses
        return np.sqrt(_average_arrays([np.square(gradient) for _, gradient in losses]))

    def evaluate_minibatch(self, x: np.ndarray, batch_index: int) -> tuple[float, np.ndarray]:
        data_loss = self._problem.create_data_loss(x, True)
        crop_indices = range(batch_index * BATCH_SIZE, (batch_index + 1) * BATCH_SIZE)
        losses = parallel_map(
            lambda crop_index: data_loss(self._sample_crop(_MINIBATCH_STREAM, crop_index)),
            crop_indices,
        )
        return _average_values(losses), _average_arrays([gradient for _, gradient in losses])

    def _sample_crop(self, stream: int, crop_index: int) -> Crop:
        check_cancelled(self._cancel)
        rng = np.random.default_rng([self._seed, stream, crop_index])
        return self._problem.dataset.sample_crop(rng, self._problem.crop_shape, self._problem.basis)

    def _evaluate_fixed_set(self, x: np.ndarray, with_gradient: bool) -> list:
        data_loss = self._problem.create_data_loss(x, with_gradient)

        def evaluate_crop(crop: Crop) -> tuple[float, np.ndarray | None]:
            check_cancelled(self._cancel)
            return data_loss(crop)

        return parallel_map(evaluate_crop, self.crops)


def _average_values(losses: list) -> float:
    return sum(value for value, _ in losses) / len(losses)


def _average_arrays(arrays: list) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return reduce(np.add, arrays) / len(arrays)
