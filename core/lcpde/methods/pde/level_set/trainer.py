"""The training problem of the level-set equation."""

import math
from functools import partial

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.kernels.level_set import compute_loss
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.dataset import Crop
from lcpde.methods.pde.common.loss import DataLoss
from lcpde.methods.pde.common.trainer import PdeTrainer
from lcpde.methods.pde.level_set.dataset import LevelSetDataset
from lcpde.methods.pde.level_set.model import LevelSetModel, get_weights_shape
from lcpde.optim.problem import L1Penalty
from lcpde.settings import Settings

_LEARNING_RATE = 0.03
_PENALTY_SCALE = 12.0
"""Scales λ so that a value suited to restoration keeps a similar fraction of the terms."""
_INITIAL_WEIGHT_STD, _INITIAL_REACTION_RATE = 0.3, 0.05
_CROP_SIZES = {1: 128, 3: 176}
"""The crop size in pixels by channel count. Objects in color photographs need more context."""
_INITIAL_SCALE_FACTOR = 2.0
_UNION_SMOOTHING = 0.02
"""The fraction of the labeled area added to the union, to smooth the IoU of an empty crop."""


def compute_mask_loss(phi: np.ndarray, signs: np.ndarray) -> tuple[float, np.ndarray]:
    """Return cross-entropy + (1 − soft IoU) over the labeled pixels, and its gradient in `phi`.

    `signs` is 1 on objects, −1 on the background, and 0 on unlabeled pixels.
    """
    labeled_mask, object_mask = np.abs(signs), np.maximum(signs, 0)
    labeled_count, object_area = max(float(labeled_mask.sum()), 1.0), float(object_mask.sum())
    margin = (signs * phi).clip(-30, 30)
    inverse_probability = 1 + np.exp(margin)
    cross_entropy = (
        float((labeled_mask * (np.log(inverse_probability) - margin)).sum(dtype=float))
        / labeled_count
    )
    error_probability = labeled_mask / inverse_probability
    false_negatives = float((error_probability * object_mask).sum(dtype=float))
    total_error = float(error_probability.sum(dtype=float))
    union = object_area + total_error - false_negatives + _UNION_SMOOTHING * labeled_count
    iou_derivative = 1 / union - total_error / union**2 * (1 - object_mask)
    gradient = (
        -signs * error_probability * (1 / labeled_count + iou_derivative * (1 - error_probability))
    )
    return cross_entropy + total_error / union, gradient


class LevelSetProblem:
    """The `PdeProblem` of the `diffusion` method, for segmentation."""

    learning_rate: np.ndarray | float = _LEARNING_RATE

    def __init__(self, context: TrainingContext) -> None:
        self._context, self.dataset = context, LevelSetDataset(context)
        self._initial_model = initial_model = context.initial_model
        channel_count = (initial_model and initial_model.channels_in) or self.dataset.channel_count
        self.basis, self.crop_shape = np.eye(channel_count), (_CROP_SIZES[channel_count],) * 2
        self._weights_shape = get_weights_shape(context.settings, channel_count)
        if initial_model and not (
            isinstance(initial_model, LevelSetModel)
            and initial_model.weights.shape == self._weights_shape
        ):
            raise LcpdeError(
                f"cannot continue from this {initial_model.method} model; expected a "
                f"{context.method} segmentation model with "
                f"time_steps={context.settings['time_steps']} and "
                f"levels={context.settings['levels']}"
            )
        penalty_weights = np.zeros(self._weights_shape)
        penalty_weights[:, :, :-2] = _PENALTY_SCALE / math.prod(self._weights_shape[:2])
        self.l1 = L1Penalty(penalty_weights.ravel())
        self._initial_scale = 0.0

    def initialize_coefficients(self, crops: list[Crop]) -> np.ndarray:
        """Return the initial model's weights or random ones, and set the scale of φ(0).

        φ(0) is an Otsu threshold, scaled by the contrast between objects and background in `crops`.
        """
        if isinstance(self._initial_model, LevelSetModel):
            self._initial_scale = self._initial_model.initial_scale
            return self._initial_model.weights.ravel().astype(float)
        intensities = np.concatenate([crop.input[0].clip(0, 1).ravel() for crop in crops])
        signs = np.concatenate([crop.target.ravel() for crop in crops])
        if signs.min() < 0 < signs.max():
            contrast = intensities[signs > 0].mean(dtype=float) - intensities[signs < 0].mean(
                dtype=float
            )
            self._initial_scale = round(_INITIAL_SCALE_FACTOR * float(contrast), 2)
        rng = np.random.default_rng(self._context.seed)
        weights = _INITIAL_WEIGHT_STD * rng.standard_normal(self._weights_shape)
        weights[:, :, -1] = _INITIAL_REACTION_RATE
        return weights.ravel()

    def create_data_loss(self, x: np.ndarray, with_gradient: bool) -> DataLoss:
        weights = x.reshape(self._weights_shape).astype(np.float32)

        def evaluate_crop(crop: Crop) -> tuple[float, np.ndarray | None]:
            loss_function = partial(compute_mask_loss, signs=crop.target[0])
            value, gradient = compute_loss(
                crop.input, self._initial_scale, weights, loss_function, with_gradient=with_gradient
            )
            if not with_gradient:
                return value, None
            return value, np.zeros(x.size) if gradient is None else gradient.ravel()

        return evaluate_crop

    def build_model(self, x: np.ndarray, settings: Settings) -> LevelSetModel:
        weights = x.reshape(self._weights_shape).astype(np.float32)
        arrays = {
            "w": weights[:, :, :-2].swapaxes(2, 3).copy(),
            "bias": weights[:, :, -2].copy(),
            "rate": weights[:, :, -1].copy(),
            "start": np.array([self._initial_scale], np.float32),
        }
        return LevelSetModel(self._context.method, settings, arrays)


class LevelSetTrainer(PdeTrainer):
    """Trains a `LevelSetModel`."""

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context, LevelSetProblem(context), minibatch_multiplier=3)
