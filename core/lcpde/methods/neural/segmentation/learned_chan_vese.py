"""Akal and Barbu, ICIP 2019: the Chan-Vese flow, with a small CNN instead of curvature."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from lcpde._utils.cancellation import check_cancelled
from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.image.color import OPPONENT_NAMES
from lcpde.image.sampling import extract_region, sample_grid_regions
from lcpde.measure.thresholds import IntensityStatistics
from lcpde.methods.neural.network import Network, ZeroInitializedConv2d, create_convolution
from lcpde.methods.neural.segmentation.base import (
    LevelSetStatistics,
    NeuralLevelSetModel,
    NeuralLevelSetTrainer,
    compute_mask_loss,
    compute_region_means,
)
from lcpde.methods.neural.segmentation.dataset import Batch, compute_features
from lcpde.model.description import Equation, Term, build_linear_equation
from lcpde.model.tile_processor import TileContext

_HIDDEN_CHANNELS, _KERNEL_SIZE, _DILATION = 6, 5, 5
_MAX_SAMPLED_PIXELS = 1 << 18


class ChanVeseFlow(Network):
    """φ ← φ + g(φ) − ν − λ₁ (u₀ − c₁)² + λ₂ (u₀ − c₂)². The step h and μ are in the weights."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.initial_phi = nn.Sequential(
            create_convolution(channel_count, 8, 1), nn.Tanh(), create_convolution(8, 1, 1)
        )
        self.g = nn.Sequential(
            nn.Tanh(),
            create_convolution(1, _HIDDEN_CHANNELS, _KERNEL_SIZE),
            nn.ReLU(inplace=True),
            create_convolution(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS, dilation=_DILATION),
            nn.ReLU(inplace=True),
            ZeroInitializedConv2d(_HIDDEN_CHANNELS, 1, 1),
        )
        self.log_lambdas = nn.Parameter(torch.full((2, channel_count, 1, 1), -3.0))

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        return {"first_phi": self.initial_phi, "g": self.g, "log_lambdas": self.log_lambdas}

    @property
    def nu(self) -> float:
        return -self.g[-1].get_parameter("bias").item()

    def forward(self, phi: Tensor, image: Tensor, means: Tensor) -> Tensor:
        """Return the next φ. The two squares are expanded, so that `image` is traversed once."""
        (lambda1, lambda2), (c1, c2) = self.log_lambdas.exp(), means
        constant_term = (lambda2 * c2 * c2 - lambda1 * c1 * c1).sum(1, keepdim=True)
        image_term = image * torch.addcmul(
            2 * (lambda1 * c1 - lambda2 * c2), lambda2 - lambda1, image
        )
        return phi + self.g(phi) + image_term.sum(1, keepdim=True) + constant_term

    def evolve(self, image: Tensor, share_means: bool = False) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each φₙ with its c₁ and c₂, indefinitely.

        The means are computed per image or, if `share_means`, over the full batch.
        """
        phi = self.initial_phi(image)
        while True:
            image_and_mask = image, phi.sigmoid()
            if share_means:
                image_and_mask = (
                    torch.cat([*image_and_mask[0]], 1)[None],
                    torch.cat([*image_and_mask[1]], 1)[None],
                )
            means = compute_region_means(*image_and_mask)
            yield phi, means
            phi = self(phi, image, means)


class LearnedChanVeseModel(NeuralLevelSetModel):
    """Segments an image with `time_steps` steps of a `ChanVeseFlow`."""

    network_type = ChanVeseFlow
    network: ChanVeseFlow

    @property
    def receptive_radius(self) -> int:
        return (_KERNEL_SIZE // 2 + _DILATION) * self.time_steps

    @limit_torch_threads()
    def compute_image_statistics(self, pixels: np.ndarray) -> LevelSetStatistics:
        """Compute the global c₁ and c₂ of each step. With those fixed, the flow is local."""
        intensity_statistics = IntensityStatistics.from_pixels(pixels)
        factor = self.downscale_factor
        shape = tuple(-(-size // factor) for size in pixels.shape[:2])
        regions = (
            region.upscale(factor) for region in sample_grid_regions(shape, _MAX_SAMPLED_PIXELS)
        )
        patches = [
            compute_features(
                extract_region(pixels, region), intensity_statistics, self.channel_count, factor
            )
            for region in regions
        ]
        flow = self.network.evolve(torch.cat(patches), share_means=True)
        phis, means = zip(*islice(flow, self.active_step_count + 1), strict=True)
        return LevelSetStatistics(
            intensity_statistics, means[:-1], phis[-1] if phis[-1].shape[2:] == shape else None
        )

    def compute_phi(self, image: Tensor, context: TileContext[LevelSetStatistics]) -> Tensor:
        phi = self.network.initial_phi(image)
        for means in context.image_statistics.means:
            check_cancelled(context.cancel)
            phi = self.network(phi, image, means)
        return phi

    def equations(self) -> list[Equation]:
        terms = [Term(1.0, "g(φ)", r"g(\varphi)"), Term(-self.network.nu, "", "")]
        weights = self.network.log_lambdas.exp().flatten(1).tolist()
        for region_index, sign in enumerate((-1, 1)):
            for name, weight in zip(OPPONENT_NAMES, weights[region_index], strict=False):
                square = f"({name} − c{'₁₂'[region_index]})²", f"({name} - c_{region_index + 1})^2"
                terms.append(Term(sign * weight, *square))
        parameter_count = sum(parameter.numel() for parameter in self.network.g.parameters())
        section = f"Level set: g is a network of {parameter_count} weights"
        return [build_linear_equation(section, "∂φ/∂t", r"\partial\varphi / \partial t", terms)]


class LearnedChanVeseTrainer(NeuralLevelSetTrainer[ChanVeseFlow]):
    """Backpropagates the mask loss of the final φ through all time steps."""

    model_type = LearnedChanVeseModel
    weight_decay = 0.0
    crops_per_shard = 2
    downscale_multiplier = 2
    """The flow's receptive radius is half that of the U-Net."""

    def compute_batch_loss(self, network: ChanVeseFlow, batch: Batch) -> tuple[Tensor]:
        phi, _ = next(islice(network.evolve(batch.image), self.settings["time_steps"], None))
        return (compute_mask_loss(phi, batch),)
