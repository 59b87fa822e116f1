"""The regularizer Ψ: a sum over the image of a local density, so it applies at any size."""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from lcpde.methods.neural.network import Network, create_convolution, space_to_depth

_FILTER_COUNT, _FILTER_SIZE = 32, 5
_GROUP_COUNT = 24
_SQRT_EPSILON = 0.01
_FFT_SHAPE = 16, 16


class Critic(Network):
    """Sums a concave function of the local RMS of learned filters, singly and in learned groups.

    All weights after the filters are nonnegative. Otherwise Ψ has no lower bound, and gradient
    descent with a blur amplifies spurious texture indefinitely.
    """

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.filters = create_convolution(channel_count, _FILTER_COUNT, _FILTER_SIZE, bias=False)
        self.groups = create_convolution(_FILTER_COUNT, _GROUP_COUNT, bias=False)
        self.filter_weights = create_convolution(_FILTER_COUNT, 1, 1, bias=False)
        self.group_weights = create_convolution(_GROUP_COUNT, 1, 1, bias=False)

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        return {
            "filters": self.filters,
            "groups": self.groups,
            "filter_prices": self.filter_weights,
            "group_prices": self.group_weights,
        }

    def forward(self, u: Tensor) -> Tensor:
        """Return Ψ for each image of the (N, C, H, W) batch `u`."""
        energies = _compute_block_energies(_compute_responses(u, self._compute_block_filters()))
        filter_penalty = _compute_penalty(energies, self.filter_weights)
        group_energies = self._compute_group_energies(energies)
        return 4 * (filter_penalty + _compute_penalty(group_energies, self.group_weights))

    def compute_gradient(self, u: Tensor) -> tuple[Tensor, Tensor]:
        """Return ∇Ψ = Fᵀ W F u for the filters F, and the weights W of each 2 × 2 block."""
        filters = self._compute_block_filters()
        responses = _compute_responses(u, filters)
        weights = self._compute_block_weights(_compute_block_energies(responses))
        multiply = Tensor.mul if responses.requires_grad else Tensor.mul_
        weighted = multiply(responses, weights[:, None]).flatten(1, 2)
        gradient_blocks = functional.conv_transpose2d(weighted, filters)
        padded = functional.pixel_shuffle(gradient_blocks, 2)
        return torch.ops.aten.replication_pad2d_backward(padded, u, _get_padding(u)), weights

    def compute_hessian_diagonal(self, weights: Tensor) -> Tensor:
        """Return the diagonal of Fᵀ W F for each block and channel, where W is `weights`."""
        gains = self._compute_zero_mean_filters().square().sum((2, 3), keepdim=True)
        return functional.conv2d(weights, gains.transpose(0, 1))

    def compute_spectral_bound(self) -> float:
        """Bound the ratio of Fᵀ W F to its diagonal over all frequencies, on a constant image."""
        constant_image_weights = self._compute_block_weights(
            self.filters.weight.new_zeros(1, _FILTER_COUNT, 5, 5)
        )[..., 2:3, 2:3]
        scaled = (
            self._compute_zero_mean_filters()
            * (
                constant_image_weights.transpose(0, 1)
                / (self.compute_hessian_diagonal(constant_image_weights) + 1e-12)
            ).sqrt()
        )
        spectra = torch.fft.rfft2(scaled, _FFT_SHAPE)
        return (spectra[:, None] * spectra[:, :, None].conj()).sum(0).abs().sum(0).max().item()

    def _compute_zero_mean_filters(self) -> Tensor:
        """Return the filters minus their means, so that Ψ is invariant to a brightness offset."""
        return self.filters.weight - self.filters.weight.mean((2, 3), keepdim=True)

    def _compute_block_filters(self) -> Tensor:
        """Return the filters for `space_to_depth` input, shifted to each pixel of a 2 × 2 block.

        This layout has more channels, and convolution is inefficient with few channels.
        """
        filters = self._compute_zero_mean_filters()
        shifted_filters = [
            functional.pad(filters, (x, 1 - x, y, 1 - y)) for y, x in product((0, 1), (0, 1))
        ]
        return space_to_depth(torch.cat(shifted_filters))

    def _compute_group_energies(self, energies: Tensor) -> Tensor:
        return functional.conv2d(energies, self.groups.weight.square(), padding=1)

    def _compute_block_weights(self, energies: Tensor) -> Tensor:
        group_derivatives = _compute_penalty_derivative(
            self._compute_group_energies(energies), self.group_weights
        )
        block_weights = functional.conv_transpose2d(
            group_derivatives, self.groups.weight.square(), padding=1
        )
        return block_weights.add_(_compute_penalty_derivative(energies, self.filter_weights))


def _get_padding(u: Tensor) -> list[int]:
    """Return the padding of `u` for the filter radius and an even height and width."""
    radius = _FILTER_SIZE // 2
    return [radius, radius + u.shape[3] % 2, radius, radius + u.shape[2] % 2]


def _compute_responses(u: Tensor, filters: Tensor) -> Tensor:
    """Return the filter responses, of shape (N, 4 block pixels, filters, H / 2, W / 2)."""
    blocks = space_to_depth(functional.pad(u, _get_padding(u), "replicate"))
    return functional.conv2d(blocks, filters).unflatten(1, (4, _FILTER_COUNT))


def _compute_block_energies(responses: Tensor) -> Tensor:
    """Return the mean of the squared `responses` over the pixels of each block."""
    first, *others = responses.unbind(1)
    total = first.square()
    for other in others:
        total.addcmul_(other, other)
    return total.div_(4).contiguous(memory_format=torch.channels_last)


def _compute_penalty(energies: Tensor, weight_layer: nn.Conv2d) -> Tensor:
    totals = torch.log1p(torch.sqrt(energies + _SQRT_EPSILON)).sum((2, 3))
    return totals @ weight_layer.weight.abs().flatten()


def _compute_penalty_derivative(energies: Tensor, weight_layer: nn.Conv2d) -> Tensor:
    """Return twice the derivative of `_compute_penalty` with respect to each energy."""
    offset_energies = energies + _SQRT_EPSILON
    return weight_layer.weight.abs() / (offset_energies + offset_energies.sqrt())
