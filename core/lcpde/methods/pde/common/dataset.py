"""Adapts a `PatchDataset` to a restoration PDE: the initial condition, units and crops."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lcpde._utils.cancellation import check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.data.augmentation import Orientation
from lcpde.image.color import to_affine
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.initial_condition import InitialCondition
from lcpde.methods.pde.common.initial_condition_fit import fit_training_images
from lcpde.methods.pde.common.synthetic_images import generate_synthetic_images
from lcpde.methods.pde.common.training_image import TrainingImage
from lcpde.methods.supervision import load_image_dataset

ResultT = TypeVar("ResultT")

_SYNTHETIC_FRACTION = 0.1
_STATISTICS_CROP_SHAPE = 192, 192
_MIN_NOISE_COEFFICIENT = 0.35
"""Threshold on the regression of the input's finite differences on those of the error.

The coefficient is 1 for additive noise, 1/2 for two noisy frames, and 0 for lost detail.
"""


@dataclass(frozen=True)
class Crop:
    """One training sample, as (channels, height, width) planes in the PDE's basis."""

    image_index: int
    input: np.ndarray
    target: np.ndarray
    is_synthetic: bool = False


class RestorationDataset:
    """The training images of a restoration PDE, and their statistics."""

    def __init__(
        self,
        context: TrainingContext,
        initial_condition: InitialCondition | None,
        *,
        add_synthetic_images: bool,
        fit_initial_condition: bool = True,
    ) -> None:
        """Load `context.pairs`, and fit `initial_condition` if it is None.

        `add_synthetic_images` applies only if the pairs' degradation can be reproduced. Without
        `fit_initial_condition`, u(0) is the input whenever it has as many channels as the target.
        """
        self._cancel = context.cancel
        dataset = load_image_dataset(context)
        self.channel_count = max(patch.target.shape[-1] for patch in dataset.patches)
        if not fit_initial_condition and dataset.input_channel_count == self.channel_count:
            initial_condition = InitialCondition(to_affine(np.eye(self.channel_count)))
        self.images = fit_training_images(dataset, initial_condition, context)
        """The real images, followed by any synthetic ones."""
        self.initial_condition = self.images[0].initial_condition
        self._real_count = len(self.images)
        moments = np.array(self.map_images(self._compute_moments)).T
        squared_errors, squared_inputs, covariances, variances = moments
        self.brightness = float(np.sqrt(squared_inputs.mean())) or 1.0
        """The RMS of u(0)."""
        self.unit = max(float(np.sqrt(np.median(squared_errors))), 1e-4 * self.brightness)
        """The median RMS of u(0) − target."""
        self.is_denoising = (
            self.initial_condition.stencil is None
            and covariances.sum() > _MIN_NOISE_COEFFICIENT * variances.sum()
        )
        """Whether u(0) − target is additive noise, as opposed to lost detail."""
        is_reproducible = self.is_denoising or dataset.groups[0].supervision.degradation
        if add_synthetic_images and is_reproducible:
            self.images += generate_synthetic_images(self.images, context.seed)

    def sample_crop(
        self, rng: np.random.Generator, shape: tuple[int, int], basis: np.ndarray
    ) -> Crop:
        """Draw a crop in a random orientation, padded to `shape` if its image is smaller."""
        real_count, total_count = self._real_count, len(self.images)
        is_synthetic = total_count > real_count and rng.random() < _SYNTHETIC_FRACTION
        index_range = (real_count, total_count) if is_synthetic else (0, real_count)
        index = int(rng.integers(*index_range))
        orientation = Orientation.from_index(int(rng.integers(8)))
        planes = self.images[index].sample_planes(rng, orientation.get_source_shape(shape), basis)
        initial_state, target = (orientation.apply(array, shape) for array in planes)
        return Crop(index, initial_state, target, is_synthetic)

    def map_images(self, function: Callable[[TrainingImage], ResultT]) -> list[ResultT]:
        """Apply `function` to each image in parallel, checking for cancellation before each."""

        def process_image(image: TrainingImage) -> ResultT:
            check_cancelled(self._cancel)
            return function(image)

        return parallel_map(process_image, self.images)

    def _compute_moments(self, image: TrainingImage) -> tuple[float, float, float, float]:
        rng, basis = np.random.default_rng(0), np.eye(self.channel_count)
        initial_state, target = image.sample_planes(rng, _STATISTICS_CROP_SHAPE, basis)
        error = initial_state - target
        input_dx, error_dx = np.diff(initial_state), np.diff(error)
        covariance, variance = (input_dx * error_dx).sum(), np.square(error_dx).sum()
        return np.square(error).mean(), np.square(initial_state).mean(), covariance, variance
