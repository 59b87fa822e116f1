"""The base classes and losses of the three neural segmentation methods."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.measure.thresholds import IntensityStatistics
from lcpde.methods.base import TrainingContext
from lcpde.methods.neural.model import NetworkModel, encode_scalars
from lcpde.methods.neural.network import batch_to_planes
from lcpde.methods.neural.segmentation.dataset import Batch, SegmentationDataset, compute_features
from lcpde.methods.neural.trainer import NetworkTrainer, NetworkType, check_initial_model
from lcpde.model.segmentation import SegmentationModel
from lcpde.model.tile_processor import TileContext
from lcpde.settings import Settings

_DOWNSCALED_TILE_PIXELS, _MAX_TILE_PIXELS = 1 << 19, 1 << 23
_MIN_BATCH_NORM_MOMENTUM = 0.02
"""Of batch normalization. It starts higher, or the early previews of a run would be empty."""


class LevelSetStatistics(NamedTuple):
    """The per-image values that all tiles share."""

    intensity_statistics: IntensityStatistics
    means: tuple[Tensor, ...] = ()
    """c₁ and c₂ for each time step, if the network needs them."""
    phi: Tensor | None = None
    """The final φ of the downscaled image, if computing `means` already produced it."""


class NeuralLevelSetModel(NetworkModel, SegmentationModel):
    """Computes φ on the image downscaled by `downscale_factor`, and upsamples it bilinearly."""

    network_type: ClassVar[Any]
    """The `Network` subclass. Its constructor takes the channel count."""
    stride: ClassVar[int] = 1

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self.channels_in = self.channel_count = self.get_stored_channel_count()
        self.load_weights(self.network_type(self.channel_count))
        self.downscale_factor = settings["shrink"] or 1
        self.time_steps = settings.get("time_steps", 0)
        self.active_step_count: int = self.time_steps
        self.halo = (self.receptive_radius + 2) * self.downscale_factor
        self.alignment = self.stride * self.downscale_factor
        self.tile_pixels = min(_DOWNSCALED_TILE_PIXELS * self.downscale_factor**2, _MAX_TILE_PIXELS)

    @property
    @abstractmethod
    def receptive_radius(self) -> int:
        """The radius of the receptive field, in pixels of the downscaled image."""

    @abstractmethod
    def compute_phi(self, image: Tensor, context: TileContext[LevelSetStatistics]) -> Tensor:
        """Return φ as (1, 1, H, W) for `image`, the (1, C, H, W) output of `compute_features`."""

    def compute_image_statistics(self, pixels: np.ndarray) -> LevelSetStatistics:
        return LevelSetStatistics(IntensityStatistics.from_pixels(pixels))

    @limit_torch_threads()
    def compute_level_set(
        self, tile: np.ndarray, context: TileContext[LevelSetStatistics]
    ) -> np.ndarray:
        statistics = context.image_statistics
        if statistics.phi is not None:
            rows, columns = context.input_region.downscale(self.downscale_factor).slices
            phi = statistics.phi[..., rows, columns]
        else:
            phi = self.compute_phi(
                compute_features(
                    tile, statistics.intensity_statistics, self.channel_count, self.downscale_factor
                ),
                context,
            )
        phi = functional.interpolate(
            phi.contiguous(), scale_factor=self.downscale_factor, mode="bilinear"
        )
        rows, columns = context.output_region.slices
        return batch_to_planes(phi[..., rows, columns])[0]


class NeuralLevelSetTrainer(NetworkTrainer[NetworkType]):
    """Trains the network of `model_type` on augmented crops of a `SegmentationDataset`."""

    model_type: ClassVar[type[NeuralLevelSetModel]]
    weight_decay = 0.05
    downscale_multiplier: ClassVar[int] = 1
    crops_per_shard: ClassVar[int] = 4

    def __init__(self, context: TrainingContext) -> None:
        initial_factor = (
            context.initial_model.settings.get("shrink") if context.initial_model else None
        )
        self._dataset = SegmentationDataset(
            context, context.settings["shrink"] or initial_factor, self.downscale_multiplier
        )
        check_initial_model(context, self._dataset.channel_count)
        super().__init__(context, self.model_type.network_type(self._dataset.channel_count))
        self._momentum_step_offset = 3 / _MIN_BATCH_NORM_MOMENTUM if context.initial_model else 0
        self.settings["shrink"] = self._dataset.downscale_factor

    @abstractmethod
    def compute_batch_loss(self, network: NetworkType, batch: Batch) -> tuple[Tensor, ...]:
        """Return the data term on `batch` and, if any, the penalty."""

    def compute_loss(self, network: NetworkType, rng: np.random.Generator) -> tuple[Tensor, ...]:
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = max(
                    3 / (3 + self.step_count + self._momentum_step_offset), _MIN_BATCH_NORM_MOMENTUM
                )
        return self.compute_batch_loss(
            network, self._dataset.sample_batch(rng, self.crops_per_shard)
        )

    def build_model(self) -> NeuralLevelSetModel:
        arrays = self.network.to_arrays() | encode_scalars(
            {"channels": self._dataset.channel_count}
        )
        return self.model_type(self.context.method, dict(self.settings), arrays)


def compute_cross_entropy(phi: Tensor, batch: Batch) -> Tensor:
    """Return the binary cross-entropy of the logits `phi`, averaged over the labeled pixels."""
    return batch.compute_mean(
        functional.binary_cross_entropy_with_logits(phi, batch.target, reduction="none")
    )


def compute_mask_loss(phi: Tensor, batch: Batch) -> Tensor:
    """Return the cross-entropy plus 1 − soft IoU, which keeps rare objects from being ignored."""
    inside = phi.sigmoid()
    intersection = batch.compute_mean(inside * batch.target)
    union = batch.compute_mean(inside + batch.target) - intersection
    return compute_cross_entropy(phi, batch) + 1 - (intersection + 1e-4) / (union + 1e-4)


def compute_region_means(image: Tensor, inside: Tensor) -> Tensor:
    """Return the means c₁ and c₂ of `image` for the soft mask `inside`, as (2, N, C, 1, 1)."""
    inside_fraction = inside.mean((2, 3), keepdim=True)
    masked_mean, image_mean = (
        values.mean((2, 3), keepdim=True) for values in (image * inside, image)
    )
    return torch.stack(
        [
            masked_mean / (inside_fraction + 1e-4),
            (image_mean - masked_mean) / (1 + 1e-4 - inside_fraction),
        ]
    )
