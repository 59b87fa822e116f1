"""A small U-Net. Its input is in the layout of `space_to_depth`, which quarters its cost."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, cast

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from lcpde.methods.neural.network import StoredModule, create_convolution, upsample_nearest

WIDTHS = 24, 32, 48, 64
STRIDE = 2 ** len(WIDTHS)
RECEPTIVE_RADIUS = 112


class _ConvNormRelu(nn.Sequential):
    def __init__(self, in_channels: int, out_channels: int, dilation: int = 1) -> None:
        super().__init__(
            create_convolution(in_channels, out_channels, dilation=dilation, bias=False),
            nn.BatchNorm2d(out_channels),
            nn.ReLU(inplace=True),
        )

    def forward(self, features: Tensor) -> Tensor:
        """Apply the layers. In inference, batch normalization is fused into the convolution."""
        if self.training:
            return super().forward(features)
        convolution, norm, relu = cast(Any, self)
        statistics = norm.running_mean, norm.running_var, norm.eps
        weight, bias = fuse_conv_bn_weights(
            convolution.weight, None, *statistics, norm.weight, norm.bias
        )
        return relu(
            functional.conv2d(features, weight, bias, 1, convolution.padding, convolution.dilation)
        )


class UNet(StoredModule):
    """Maps blocks from `space_to_depth` to `WIDTHS[0]` features per block."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(
                _ConvNormRelu(in_channels, out_channels),
                _ConvNormRelu(out_channels, out_channels, 1 + (out_channels == WIDTHS[-1])),
            )
            for in_channels, out_channels in pairwise((4 * channel_count, *WIDTHS))
        )
        decoder_widths = list(pairwise(WIDTHS[::-1]))
        self.projections = nn.ModuleList(
            create_convolution(in_channels, out_channels, 1)
            for in_channels, out_channels in decoder_widths
        )
        self.decoder = nn.ModuleList(
            _ConvNormRelu(out_channels, out_channels) for _, out_channels in decoder_widths
        )

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        return {"down": self.encoder, "narrow": self.projections, "up": self.decoder}

    def forward(self, blocks: Tensor) -> Tensor:
        levels = [self.encoder[0](blocks)]
        for layers in self.encoder[1:]:
            levels.append(layers(functional.avg_pool2d(levels[-1], 2, ceil_mode=True)))
        features = levels.pop()
        for projection, layer, skip_features in zip(
            self.projections, self.decoder, levels[::-1], strict=True
        ):
            features = layer(skip_features + upsample_nearest(projection(features), skip_features))
        return features


def average_with_flip(compute_phi: Callable[[Tensor], Tensor], image: Tensor) -> Tensor:
    """Return the mean of `compute_phi` on `image` and on its horizontal flip.

    Padding to a multiple of `STRIDE` keeps the flipped image aligned with the tile grid.
    """
    padded = functional.pad(image, (0, -image.shape[3] % STRIDE))
    return (compute_phi(image) + compute_phi(padded.flip(3)).flip(3)[..., : image.shape[3]]) / 2
