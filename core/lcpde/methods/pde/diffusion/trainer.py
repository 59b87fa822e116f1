"""The training problem of the learned diffusion."""

import math

import numpy as np

from lcpde.image.color import get_opponent_basis
from lcpde.kernels.diffusion import compute_squared_error
from lcpde.measure.noise import NoiseProfile, measure_noise
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.dataset import Crop, RestorationDataset
from lcpde.methods.pde.common.loss import BORDER_WIDTH, DataLoss, compute_log_error
from lcpde.methods.pde.common.model import get_warm_start_condition
from lcpde.methods.pde.common.trainer import PdeTrainer
from lcpde.methods.pde.common.training_image import TrainingImage
from lcpde.methods.pde.diffusion.calibration import Calibration
from lcpde.methods.pde.diffusion.coefficients import MIN_DIAGONAL_WEIGHT, Arrays, CoefficientLayout
from lcpde.methods.pde.diffusion.model import DiffusionModel
from lcpde.optim.problem import L1Penalty
from lcpde.settings import Settings

_LEARNING_RATE, _MOSAIC_LEARNING_RATE = 0.05, 0.015
"""For a mosaic u(0) is close to the target, so detail is large in its units: steps overshoot."""
_MIN_BIAS = -0.25
"""About minus the z that pure noise gives through the diagonal weight, so that z can reach 0."""
_FULL_RATE_IMAGE_COUNT = 400
"""With fewer images the exponents would overfit, so their learning rate is reduced."""


class DiffusionProblem:
    """The `PdeProblem` of the `diffusion` method, for restoration."""

    crop_shape = 73, 73
    """The largest size that fits one kernel strip and is odd at each of four levels."""

    def __init__(self, context: TrainingContext) -> None:
        self._context = context
        initial_condition = get_warm_start_condition(
            context.initial_model, context.method, context.settings, "levels"
        )
        self.dataset = dataset = RestorationDataset(
            context, initial_condition, add_synthetic_images=False
        )
        self.basis = get_opponent_basis(dataset.channel_count)
        step_count, level_count = context.settings["time_steps"], context.settings["levels"]
        self._layout = layout = CoefficientLayout(dataset.channel_count, step_count, level_count)
        penalty_weights = layout.flatten(
            layout.create_arrays(0, {"w": 1 / (step_count * level_count)})
        )
        self.l1 = L1Penalty(penalty_weights, layout.flatten(self._create_lower_bounds()))
        exponent_rate_factor = np.clip(len(dataset.images) / _FULL_RATE_IMAGE_COUNT, 0.1, 1)
        base_rate = (
            _MOSAIC_LEARNING_RATE if dataset.initial_condition.period > 1 else _LEARNING_RATE
        )
        self.learning_rate = base_rate * layout.flatten(
            layout.create_arrays(1, {"exponents": exponent_rate_factor})
        )
        profiles, rms_errors = zip(*dataset.map_images(self._measure_image), strict=True)
        self._rms_errors = [max(error, 0.1 * dataset.unit) for error in rms_errors]
        self._calibration = self._fit_calibration(profiles)
        valid_profiles = (profile if profile and profile.level else None for profile in profiles)
        self._noise_parameters = [
            self._calibration.compute_noise_parameters(profile) for profile in valid_profiles
        ]

    def _create_lower_bounds(self) -> Arrays:
        """Return the coefficients' lower bounds, which are finite only for a denoiser.

        The bounds make structure reduce a flux, and stop it far above the noise level. That holds
        for any image, so the model preserves text and colors that were absent from training.
        """
        if not self.dataset.is_denoising:
            return self._layout.create_arrays(-np.inf, {})
        lower_bounds = self._layout.create_arrays(-np.inf, {"w": 0, "bias": _MIN_BIAS, "q": 0})
        return self._set_diagonal_weights(lower_bounds)

    def _set_diagonal_weights(self, arrays: Arrays) -> Arrays:
        flux_count = self._layout.flux_count
        arrays["w"][..., :flux_count] = MIN_DIAGONAL_WEIGHT * np.eye(flux_count)
        return arrays

    def initialize_coefficients(self, crops: list[Crop]) -> np.ndarray:
        """Return the initial model's coefficients, or the defaults for training from scratch."""
        layout = self._layout
        if self._context.initial_model:
            return layout.flatten(self._context.initial_model.arrays)
        rate = 0.9 if self.dataset.is_denoising else 0.2
        arrays = layout.create_arrays(0, {"rate": rate, "fidelity": 0.7, "pull": 0.7, "q": 0.5})
        return layout.flatten(self._set_diagonal_weights(arrays))

    def create_data_loss(self, x: np.ndarray, with_gradient: bool) -> DataLoss:
        layout = self._layout
        arrays = layout.unflatten(x)
        unscaled_coefficients = layout.pack_coefficients(arrays)

        @np.errstate(over="ignore", invalid="ignore")  # A long trial step can overflow.
        def evaluate_crop(crop: Crop) -> tuple[float, np.ndarray | None]:
            noise_parameters = self._noise_parameters[crop.image_index]
            unit = noise_parameters.unit or self.dataset.unit
            invariant_scales = layout.compute_invariant_scales(
                arrays["exponents"], noise_parameters
            )
            coefficients = unscaled_coefficients.copy()
            layout.get_packed_w(coefficients)[:] *= invariant_scales.astype(np.float32)
            squared_error, packed_gradient = compute_squared_error(
                crop.input,
                crop.target,
                coefficients,
                noise_parameters.curve,
                scale=1 / unit,
                border=BORDER_WIDTH,
                with_gradient=with_gradient,
            )
            if math.isinf(squared_error):
                return math.inf, np.zeros(x.shape)
            weight = (unit / self._rms_errors[crop.image_index]) ** 2
            value, derivative = compute_log_error(weight * squared_error, crop)
            if packed_gradient is None:
                return value, None
            packed_gradient *= weight * derivative
            return value, layout.backpropagate_gradient(
                arrays, packed_gradient, invariant_scales, noise_parameters.spectrum
            )

        return evaluate_crop

    def build_model(self, x: np.ndarray, settings: Settings) -> DiffusionModel:
        arrays = self._layout.unflatten(x.copy()) | self.dataset.initial_condition.arrays
        arrays |= self._calibration.to_arrays()
        return DiffusionModel(self._context.method, settings, arrays)

    def _measure_image(self, image: TrainingImage) -> tuple[NoiseProfile | None, float]:
        """Return the noise profile of u(0), if the task is denoising, and its RMS error."""
        initial_states, targets = zip(*image.iterate_planes(self.basis), strict=True)
        patch_mses = [
            np.square(initial_state[:, ::4] - target[:, ::4]).mean()
            for initial_state, target in zip(initial_states, targets, strict=True)
        ]
        profile = measure_noise(initial_states) if self.dataset.is_denoising else None
        return profile, math.sqrt(np.mean(patch_mses))

    def _fit_calibration(self, profiles: tuple[NoiseProfile | None, ...]) -> Calibration:
        if initial_model := self._context.initial_model:
            return Calibration.from_arrays(initial_model.arrays)
        dataset = self.dataset
        measurements = [
            (profile, error)
            for profile, error in zip(profiles, self._rms_errors, strict=True)
            if profile and profile.level
        ]
        if not measurements:
            return Calibration.from_fixed_unit(dataset.unit)
        return Calibration.fit(dataset.unit, *zip(*measurements, strict=True))


class DiffusionTrainer(PdeTrainer):
    """Trains a `DiffusionModel`."""

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context, DiffusionProblem(context))
