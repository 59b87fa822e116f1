"""Adapts a `PatchDataset` of masks to the segmentation networks: features and random warps."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.data.loading import cancellable_map
from lcpde.data.mask_supervision import MaskPatch
from lcpde.kernels.planes import to_planes
from lcpde.measure.masks import BACKGROUND, OBJECT
from lcpde.measure.thresholds import IntensityStatistics
from lcpde.methods.base import TrainingContext
from lcpde.methods.neural import MAX_DOWNSCALE_FACTOR
from lcpde.methods.neural.network import to_batch
from lcpde.methods.supervision import load_mask_dataset

_PIXEL_BUDGET = 16_000_000
_MAX_CROP_SIZE, _MIN_CROP_SIZE = 96, 16
_TARGET_THICKNESS = 4.5
"""Images are downscaled until the objects' ratio of area to perimeter is near this, in pixels."""
_UNWARPED_FRACTION = 0.25
_MAX_LOG_ZOOM, _MAX_ROTATION = 0.3, 0.2
_MAX_LOG_GAIN, _MAX_OFFSET, _MAX_HUE_ROTATION = 0.3, 0.2, 0.3
_RANDOM_HUE_FRACTION = 0.2


class Batch(NamedTuple):
    """Crops at the working resolution, each field of shape (N, C, H, W)."""

    image: Tensor
    target: Tensor
    """The fraction of each pixel's labeled area that is object."""
    weight: Tensor
    """The fraction of each pixel that is labeled."""

    def compute_mean(self, values: Tensor) -> Tensor:
        """Return the mean of `values` over the labeled pixels."""
        return (values * self.weight).sum() / self.weight.sum().clamp(min=1)


def compute_features(
    pixels: np.ndarray, statistics: IntensityStatistics, channel_count: int, downscale_factor: int
) -> Tensor:
    """Return downscaled brightness and chroma, normalized to about ±1 by `statistics`."""
    color_transform = statistics.get_color_transform(pixels.shape[2], channel_count)
    color_transform[0, -1] -= 0.5
    color_transform *= np.array([2, 4, 4])[:channel_count, None]
    planes = _downscale_planes(to_planes(pixels, color_transform), downscale_factor)
    return planes.nan_to_num().clamp(-1e6, 1e6).asinh()


class SegmentationDataset:
    """The features and labels of every patch at the working resolution."""

    def __init__(
        self, context: TrainingContext, downscale_factor: int | None, factor_multiplier: int = 1
    ) -> None:
        """If `downscale_factor` is None, estimate it; `factor_multiplier` scales estimates > 1."""
        self._dataset = dataset = load_mask_dataset(context, _PIXEL_BUDGET)
        patch_size = float(np.median([math.sqrt(patch.target.size) for patch in dataset.patches]))
        self.channel_count = dataset.input_channel_count
        if not downscale_factor:
            thickness = _measure_thickness(dataset.patches)
            factor = int(np.clip(round(thickness / _TARGET_THICKNESS), 1, max(patch_size // 64, 1)))
            downscale_factor = min(
                factor * factor_multiplier if factor > 1 else 1, MAX_DOWNSCALE_FACTOR
            )
        self.downscale_factor = downscale_factor
        self._crop_size = int(
            np.clip(patch_size // downscale_factor, _MIN_CROP_SIZE, _MAX_CROP_SIZE)
        )
        tensors = cancellable_map(self._transform_patch, dataset.patches, context.cancel)
        self._tensors = dict(zip(dataset.patches, tensors, strict=True))

    def sample_batch(self, rng: np.random.Generator, batch_size: int) -> Batch:
        """Draw `batch_size` augmented crops."""
        crops = torch.cat([self._sample_crop(rng) for _ in range(batch_size)])
        image, foreground, background = crops.split([self.channel_count, 1, 1], 1)
        weight = foreground + background
        image = image.contiguous(memory_format=torch.channels_last)
        return Batch(image, foreground / weight.clamp(min=1e-6), weight)

    def _transform_patch(self, patch: MaskPatch) -> Tensor:
        """Stack the features, the object fraction and the background fraction as channels."""
        factor, statistics = self.downscale_factor, patch.intensity_statistics
        with limit_torch_threads():
            features = compute_features(patch.input, statistics, self.channel_count, factor)
            one_hot = np.array([patch.target == OBJECT, patch.target == BACKGROUND])
            return torch.cat([features, _downscale_planes(one_hot, factor)], 1).contiguous()

    def _sample_crop(self, rng: np.random.Generator) -> Tensor:
        """Draw a flipped, rotated and zoomed crop. Pixels outside the patch are unlabeled."""
        _, patch = self._dataset.sample_patch(rng)
        tensor, size = self._tensors[patch], self._crop_size
        is_warped = rng.random() >= _UNWARPED_FRACTION
        log_zoom, angle = is_warped * rng.uniform(-1, 1, 2) * (_MAX_LOG_ZOOM, _MAX_ROTATION)
        source_size = round(size * math.exp(log_zoom)) * self.downscale_factor
        region = patch.sampler.sample_region((source_size, source_size), rng)
        center = np.add(region.start, region.stop)[::-1] / (2 * self.downscale_factor)
        linear = math.exp(log_zoom) * _make_rotation_matrix(angle) * (rng.choice([-1, 1]), 1)
        affine = np.column_stack([size * linear, 2 * center.round() + size % 2])
        affine = affine / np.array(tensor.shape[:1:-1])[:, None] - (0, 0, 1)
        grid = functional.affine_grid(tensor.new_tensor(affine[None]), [1, 1, size, size], False)
        return self._jitter_colors(functional.grid_sample(tensor, grid, align_corners=False), rng)

    def _jitter_colors(self, crop: Tensor, rng: np.random.Generator) -> Tensor:
        matrix, offsets = np.eye(crop.shape[1]), np.zeros(crop.shape[1])
        matrix[0, 0] = math.exp(rng.uniform(-_MAX_LOG_GAIN, _MAX_LOG_GAIN))
        offsets[: self.channel_count] = rng.uniform(-_MAX_OFFSET, _MAX_OFFSET, self.channel_count)
        if self.channel_count == 3:
            hue_angle = rng.uniform(-1, 1)
            hue_angle *= math.pi if rng.random() < _RANDOM_HUE_FRACTION else _MAX_HUE_ROTATION
            saturation = math.exp(2 * rng.uniform(-_MAX_LOG_GAIN, _MAX_LOG_GAIN))
            matrix[1:3, 1:3] = saturation * _make_rotation_matrix(hue_angle)
        weights = crop.new_tensor(matrix[..., None, None])
        return functional.conv2d(crop, weights, crop.new_tensor(offsets))


def _downscale_planes(planes: np.ndarray, factor: int) -> Tensor:
    return functional.avg_pool2d(to_batch([planes]), factor, ceil_mode=True)


def _make_rotation_matrix(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _measure_thickness(patches: list[MaskPatch]) -> float:
    """Return the median ratio of object area to perimeter, which is half the radius of a disk."""
    ratios = []
    for patch in patches:
        is_object = patch.target == OBJECT
        edge_count = sum(np.count_nonzero(np.diff(is_object, axis=axis)) for axis in (0, 1))
        if edge_count:
            ratios.append(np.count_nonzero(is_object) / (edge_count * math.pi / 4))
    return float(np.median(ratios)) if ratios else 0.0
