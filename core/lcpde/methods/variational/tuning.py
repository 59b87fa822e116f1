"""The tuning objective of the classical restoration methods: the mean log MSE."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize_scalar

from lcpde._utils.threads import parallel_map
from lcpde.data.patch_dataset import Patch
from lcpde.image.dtypes import to_float
from lcpde.methods.base import TrainingContext
from lcpde.methods.supervision import load_image_dataset
from lcpde.methods.tuning import SearchSpace, Tuner, TuningObjective
from lcpde.methods.variational import MAX_BLUR_SIGMA
from lcpde.methods.variational.model import VariationalModel
from lcpde.optim.compass_search import CompassSearch

_VALUE_BUDGET = 2_400_000
"""The number of tuning pixels, times the number of fields that the solver holds for each."""
_BORDER = 6
_MAX_WEIGHT = 1e38
_EVALUATION_SETTINGS = {"tolerance": 1e-2, "component": "sum"}
"""These override the user's values while a candidate is evaluated."""
_BLUR_PIXEL_BUDGET = 100_000
_MIN_BLUR_IMPROVEMENT = 0.1
"""A measured blur is accepted only if it lowers the log MSE by this much."""


def create_tuner(context: TrainingContext) -> Tuner[VariationalModel]:
    """Return the trainer of a classical restoration method."""
    return Tuner(context, RestorationObjective)


class RestorationObjective(TuningObjective[VariationalModel]):
    """Tunes the regularization weights, after measuring the blur if that is on auto."""

    independent_settings = _EVALUATION_SETTINGS.keys()

    def __init__(self, context: TrainingContext, model: VariationalModel) -> None:
        self._cancel = context.cancel
        pairs = [pair for pair in context.pairs if pair.target is not None]
        self.patches = load_image_dataset(
            context, _VALUE_BUDGET // model.buffer_count, pairs
        ).patches
        self._inputs = [patch.input for patch in self.patches]
        self._targets = [patch.target for patch in self.patches]
        self._input_loss = _compute_log_mse(self._inputs, self._targets) if pairs else 0.0

    def create_search_space(self, model: VariationalModel) -> SearchSpace:
        """Return the search space, whose first direction scales all weights together."""
        fixed_settings = {}
        if model.settings.get("blur", 0) is None and not model.arrays:
            fixed_settings["blur"] = measure_blur(self.patches)
            model = model.with_settings(fixed_settings)
        names = [name for name in model.auto_weight_factors if model.settings[name] is None]
        estimates = [
            model.compute_weights(model.compute_image_statistics(image)) for image in self._inputs
        ]
        min_weight = math.exp(self._input_loss / 2) / (4 if model.kernel is None else 400)
        medians = {name: float(np.median([item[name] for item in estimates])) for name in names}
        weights = {name: min(max(medians[name], min_weight), _MAX_WEIGHT) for name in names}
        directions = np.triu(np.ones((len(names), len(names))))
        search = CompassSearch(directions, 1.0, 0.25) if names else None
        return SearchSpace(fixed_settings, weights, search)

    def offset_setting(self, name: str, value: float, octaves: float) -> float:
        return min(float(f"{value * 2**octaves:.3g}"), _MAX_WEIGHT)

    def compute_loss(self, model: VariationalModel) -> float:
        overrides = {
            name: value for name, value in _EVALUATION_SETTINGS.items() if name in model.settings
        }
        model = model.with_settings(overrides)
        results = parallel_map(lambda image: model.apply(image, cancel=self._cancel), self._inputs)
        return _compute_log_mse(results, self._targets)

    def normalize_loss(self, loss: float) -> float:
        """Return the MSE relative to that of the inputs."""
        return math.exp(min(loss - self._input_loss, 700))


def measure_blur(patches: Sequence[Patch]) -> float:
    """Return the σ in pixels of the Gaussian that best maps the targets to the inputs, or 0."""
    pixel_count = sum(math.prod(patch.shape) for patch in patches)
    patches = patches[:: math.ceil(pixel_count / _BLUR_PIXEL_BUDGET)]
    inputs = [patch.input for patch in patches]

    def compute_loss(sigma: float) -> float:
        blurred = [gaussian_filter(to_float(patch.target), sigma, axes=(0, 1)) for patch in patches]
        return _compute_log_mse(blurred, inputs)

    coarse_sigma = min((0.4, 0.8, 1.6, 3.2, 6.4, 12.8), key=compute_loss)
    bounds = coarse_sigma / 2, min(2 * coarse_sigma, MAX_BLUR_SIGMA)
    result = minimize_scalar(compute_loss, bounds=bounds, method="bounded", options={"xatol": 0.01})
    is_blurred = result.fun < compute_loss(0) - _MIN_BLUR_IMPROVEMENT
    return round(float(result.x), 2) if is_blurred else 0.0


def _compute_log_mse(images: list[np.ndarray], references: list[np.ndarray]) -> float:
    """Return the mean log MSE, which is affine in the mean PSNR, excluding a border."""
    errors = []
    for image, reference in zip(images, references, strict=True):
        interior_slices = tuple(
            slice(min(_BORDER, n // 4), n - min(_BORDER, n // 4)) for n in image.shape[:2]
        )
        difference = np.subtract(
            to_float(image[interior_slices]), to_float(reference[interior_slices]), dtype=float
        )
        errors.append(np.square(difference).mean())
    return float(np.log(np.add(errors, 1e-3 * np.mean(errors) + 1e-300)).mean())
