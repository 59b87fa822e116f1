"""Adapts a `PatchDataset` of masks to the level-set PDE: feature scaling and signed labels."""

import math

import numpy as np

from lcpde.data.augmentation import Orientation
from lcpde.kernels.planes import to_planes
from lcpde.measure.masks import BACKGROUND, OBJECT
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.dataset import Crop
from lcpde.methods.supervision import load_mask_dataset

_LOG_GAIN_STD, _OFFSET_STD = 0.2, 0.03
_LABEL_SIGNS = np.zeros(256, np.float32)
_LABEL_SIGNS[[BACKGROUND, OBJECT]] = -1, 1


class LevelSetDataset:
    """Inputs are normalized brightness and chroma. Targets are ±1, or 0 where unlabeled."""

    def __init__(self, context: TrainingContext) -> None:
        self._dataset = load_mask_dataset(context)
        self.channel_count = self._dataset.input_channel_count

    def sample_crop(
        self, rng: np.random.Generator, shape: tuple[int, int], basis: np.ndarray
    ) -> Crop:
        """Draw a crop with a random orientation, and a random error in its normalization."""
        index, patch = self._dataset.sample_patch(rng)
        slices = patch.sampler.sample_region(shape, rng).slices
        color_map = patch.intensity_statistics.get_color_transform(
            patch.input.shape[-1], len(basis)
        )
        color_map *= math.exp(_LOG_GAIN_STD * rng.standard_normal())
        color_map[0, -1] += _OFFSET_STD * rng.standard_normal()
        orientation = Orientation(*map(bool, rng.integers(0, 2, 3)))
        features = orientation.apply(to_planes(patch.input[slices], color_map))
        mask = orientation.apply(patch.target[slices][None])
        return Crop(index, features, _LABEL_SIGNS.take(mask))
