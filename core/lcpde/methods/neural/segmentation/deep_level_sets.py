"""Hu, Shuai, Liu and Wang, CVPR 2017: a CNN predicts φ; its loss has the Chan-Vese energy."""

import torch
from torch import Tensor, nn

from lcpde.methods.neural.network import (
    Network,
    ZeroInitializedConv2d,
    depth_to_space,
    space_to_depth,
)
from lcpde.methods.neural.segmentation import unet
from lcpde.methods.neural.segmentation.base import (
    NeuralLevelSetModel,
    NeuralLevelSetTrainer,
    compute_cross_entropy,
    compute_region_means,
)
from lcpde.methods.neural.segmentation.dataset import Batch
from lcpde.model.description import Equation
from lcpde.model.tile_processor import TileContext


class LevelSetNetwork(Network):
    """A U-Net that maps (N, C, H, W) features to φ of shape (N, 1, H, W)."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.features = unet.UNet(channel_count)
        self.head = ZeroInitializedConv2d(unet.WIDTHS[0], 4, 1)

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        return {"features": self.features, "head": self.head}

    def forward(self, image: Tensor) -> Tensor:
        return depth_to_space(self.head(self.features(space_to_depth(image))), image)


class DeepLevelSetsModel(NeuralLevelSetModel):
    """Predicts φ directly, without time steps."""

    network_type, stride, receptive_radius = LevelSetNetwork, unet.STRIDE, unet.RECEPTIVE_RADIUS

    def compute_phi(self, image: Tensor, context: TileContext) -> Tensor:
        return unet.average_with_flip(self.network, image)

    def equations(self) -> list[Equation]:
        length, variance = (f"{self.settings[name]:g}" for name in ("length", "variance"))
        return [
            Equation(
                f"Level set: a network of {self.network.parameter_count:,} weights",
                "φ = CNN(u₀)",
                r"\varphi = \mathrm{CNN}(u_0)",
            ),
            Equation(
                "Training loss, with H = H(φ)",
                f"∫ (H − target)² + {length} |∇H| + {variance} (|u₀ − c₁|² H + |u₀ − c₂|² (1 − H))",
                rf"\int (H - \mathrm{{target}})^2 + {length}\,|\nabla H| + {variance}\,"
                r"(|u_0 - c_1|^2 H + |u_0 - c_2|^2 (1 - H))",
            ),
        ]


class DeepLevelSetsTrainer(NeuralLevelSetTrainer[LevelSetNetwork]):
    """Minimizes the mask's squared error plus the weighted Chan-Vese energy."""

    model_type = DeepLevelSetsModel

    def compute_batch_loss(self, network: LevelSetNetwork, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the data term and the Chan-Vese energy.

        The data term includes a cross-entropy whose weight decays to 0 over the run, because the
        gradient of the squared error vanishes at confident errors.
        """
        phi = network(batch.image)
        inside = phi.sigmoid()
        data_loss = batch.compute_mean((inside - batch.target).square())
        data_loss = data_loss + (1 - self.progress_fraction) * compute_cross_entropy(phi, batch)
        length, variance = compute_chan_vese_energy(batch.image, inside)
        return data_loss, self.settings["length"] * length + self.settings["variance"] * variance


def compute_chan_vese_energy(image: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    """Return the contour length and the within-region variance of `image`, both per pixel."""
    dy, dx = inside.diff(dim=2)[..., :-1], inside.diff(dim=3)[..., :-1, :]
    length = torch.sqrt(dy * dy + dx * dx + 1e-8).mean()
    # The means minimize the variance, so the gradient with respect to them is zero.
    inside_error, outside_error = (
        (image - compute_region_means(image, inside.detach())).square().mean(2, keepdim=True)
    )
    return length, outside_error.lerp(inside_error, inside).mean()
