"""The training problem of the compact PDE."""

import math

import numpy as np

from lcpde.kernels.invariants import compute_squared_error
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.dataset import Crop, RestorationDataset
from lcpde.methods.pde.common.loss import BORDER_WIDTH, DataLoss, compute_log_error
from lcpde.methods.pde.common.model import get_warm_start_condition
from lcpde.methods.pde.common.trainer import PdeTrainer
from lcpde.methods.pde.lcpde.formulation import Formulation
from lcpde.methods.pde.lcpde.least_squares import fit_initial_coefficients
from lcpde.methods.pde.lcpde.model import LcpdeModel
from lcpde.model.capabilities import SparseTerms
from lcpde.optim.problem import L1Penalty
from lcpde.settings import Settings

_INITIAL_DIFFUSIVITY = 0.2
"""The initial Laplacian coefficient per step; the stability limit is 1/4."""


class LcpdeProblem:
    """The `PdeProblem` of the `lcpde` method."""

    crop_shape = 64, 64
    learning_rate = 0.06
    model_class = LcpdeModel

    def __init__(self, context: TrainingContext) -> None:
        self._context = context
        is_undamped = context.settings["preset"] == "paper"
        initial_condition = get_warm_start_condition(
            context.initial_model, context.method, context.settings, "preset"
        )
        self.dataset = dataset = RestorationDataset(
            context,
            initial_condition,
            add_synthetic_images=not is_undamped,
            fit_initial_condition=not is_undamped,
        )
        unit = 1.0 if is_undamped else dataset.unit
        units = (
            context.initial_model.arrays["units"]
            if context.initial_model
            else (unit, dataset.brightness / unit)
        )
        has_indicator = self.model_class.has_indicator
        self.formulation = Formulation(
            is_undamped, dataset.channel_count, float(units[0]), float(units[1]), has_indicator
        )
        self.basis = self.formulation.basis / self.formulation.unit
        step_count = context.settings["time_steps"]
        self._coefficient_scales = self.formulation.scales / step_count
        self._coefficient_shape = (
            step_count,
            self.formulation.unknown_count,
            len(self._coefficient_scales),
        )
        self.l1 = L1Penalty(np.full(math.prod(self._coefficient_shape), 1 / step_count))

    def initialize_coefficients(self, crops: list[Crop]) -> np.ndarray:
        """Return the initial model's coefficients, or defaults that depend on the formulation.

        The undamped formulation uses a least-squares fit to `crops`. The damped one uses the heat
        equation for denoising, and zeros otherwise.
        """
        step_count, unknown_count, _ = self._coefficient_shape
        if isinstance(self._context.initial_model, SparseTerms):
            return self._context.initial_model.coefficients.astype(float).ravel()
        if self.formulation.is_undamped:
            return fit_initial_coefficients(
                crops, self.formulation, step_count, self._context.cancel
            ).ravel()
        a = np.zeros(self._coefficient_shape)
        laplacian_index = 1 + unknown_count + unknown_count * (unknown_count + 1) // 2
        if self.dataset.is_denoising:
            a[:, :, laplacian_index : laplacian_index + unknown_count] = (
                _INITIAL_DIFFUSIVITY * min(step_count, 10) * np.eye(unknown_count)
            )
        return a.ravel()

    def create_data_loss(self, x: np.ndarray, with_gradient: bool) -> DataLoss:
        formulation = self.formulation
        a = (x.reshape(self._coefficient_shape) * self._coefficient_scales).astype(np.float32)

        def evaluate_crop(crop: Crop) -> tuple[float, np.ndarray | None]:
            squared_error, gradient = compute_squared_error(
                crop.input,
                crop.target,
                a,
                formulation.damping,
                formulation.is_undamped,
                border=BORDER_WIDTH,
                with_gradient=with_gradient,
                initialize_auxiliary=formulation.initialize_indicator,
            )
            if math.isinf(squared_error):
                return math.inf, np.zeros(x.shape)
            value, derivative = (
                (squared_error / 2, 1.0)
                if formulation.is_undamped
                else compute_log_error(squared_error, crop)
            )
            return value, None if gradient is None else (
                derivative * self._coefficient_scales * gradient
            ).ravel()

        return evaluate_crop

    def build_model(self, x: np.ndarray, settings: Settings) -> LcpdeModel:
        units = np.array([self.formulation.unit, self.formulation.brightness])
        arrays = {"a": x.reshape(self._coefficient_shape).copy(), "units": units}
        return self.model_class(
            self._context.method, settings, arrays | self.dataset.initial_condition.arrays
        )


class LcpdeTrainer(PdeTrainer):
    """Trains an `LcpdeModel`."""

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context, LcpdeProblem(context))
