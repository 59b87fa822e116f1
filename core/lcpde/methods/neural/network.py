"""Network base classes, common layers, and conversion between tensors and NumPy arrays."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lcpde.errors import DivergedError, LcpdeError

WEIGHT_KEY_PREFIX = "network."
"""The prefix of the keys of the network's weights in `Model.arrays`."""

# Make PyTorch allocate huge pages: small-page faults can cost as much as the convolutions.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@cache
def get_device() -> torch.device:
    """Return the available accelerator, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def to_batch(images: Sequence[np.ndarray]) -> Tensor:
    """Stack (C, H, W) `images` as (N, C, H, W), in channels-last layout for fast convolution."""
    stacked = torch.from_numpy(np.stack(images, dtype=np.float32))
    return stacked.to(get_device(), memory_format=torch.channels_last)


def batch_to_planes(batch: Tensor) -> np.ndarray:
    """Return the first image of `batch` as (C, H, W); raise `DivergedError` if it is not finite."""
    planes = batch[0].detach().contiguous().cpu().numpy()
    if not np.isfinite(planes).all():
        raise DivergedError("the network overflowed on this image")
    return planes


def depth_to_space(blocks: Tensor, like: Tensor) -> Tensor:
    """Invert `space_to_depth`, and crop to the height and width of `like`."""
    return functional.pixel_shuffle(blocks, 2)[..., : like.shape[2], : like.shape[3]]


def space_to_depth(image: Tensor) -> Tensor:
    """Convert each 2 × 2 block to one pixel of 4 C channels, padding odd sizes by replication."""
    if any(padding := (0, image.shape[3] % 2, 0, image.shape[2] % 2)):
        image = functional.pad(image, padding, "replicate")
    return functional.pixel_unshuffle(image, 2).contiguous(memory_format=torch.channels_last)


def upsample_nearest(coarse: Tensor, like: Tensor) -> Tensor:
    """Repeat each pixel as a 2 × 2 block, and crop to the height and width of `like`."""
    return functional.interpolate(coarse, scale_factor=2)[..., : like.shape[2], : like.shape[3]]


def create_convolution(
    in_channels: int, out_channels: int, kernel_size: int = 3, dilation: int = 1, bias: bool = True
) -> nn.Conv2d:
    """Return a convolution that is zero-padded to preserve the height and width."""
    return nn.Conv2d(
        in_channels,
        out_channels,
        kernel_size,
        1,
        dilation * (kernel_size // 2),
        dilation,
        bias=bias,
    )


class ZeroInitializedConv2d(nn.Conv2d):
    """An output layer that is initialized to zero, so that an untrained residual is zero."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int = 3) -> None:
        super().__init__(in_channels, out_channels, kernel_size, padding=kernel_size // 2)


class StoredModule(nn.Module):
    """A module whose keys in a model file are independent of its attribute names."""

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        """Return every submodule and parameter by its stored key, which must never change."""
        raise NotImplementedError


def _iterate_tensors(module: nn.Module, prefix: str) -> Iterator[tuple[str, Tensor]]:
    """Yield each floating-point tensor of `module`, detached, with its full stored key.

    PyTorch's own layers and containers keep PyTorch's keys, such as `0.weight`.
    """
    members: Iterable[tuple[str, nn.Module | Tensor]]
    if isinstance(module, StoredModule):
        members = module.get_stored_members().items()
    else:
        members = chain(
            module.named_parameters(recurse=False),
            module.named_buffers(recurse=False),
            module.named_children(),
        )
    for key, member in members:
        if isinstance(member, nn.Module):
            yield from _iterate_tensors(member, f"{prefix}{key}.")
        elif member.is_floating_point():
            yield prefix + key, member.detach()


class Network(StoredModule):
    """A top-level module, whose weights are saved to and loaded from a model's arrays."""

    def initialize_weights(self, seed: int) -> Self:
        """Initialize the convolutions from `seed`, move to the device, and return `self`."""
        generator = torch.Generator().manual_seed(seed)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear", generator=generator)
                if isinstance(layer, ZeroInitializedConv2d):
                    nn.init.zeros_(layer.weight)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
        return self._move_to_device()

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Load the weights and return `self`. A missing or extra weight raises `LcpdeError`."""
        weights = self._get_weights()
        if unexpected_keys := {name for name in arrays if name.startswith(WEIGHT_KEY_PREFIX)} - set(
            weights
        ):
            raise LcpdeError(f"unexpected network array {min(unexpected_keys)!r}")
        for name, tensor in weights.items():
            tensor.copy_(torch.tensor(get_checked_array(arrays, name, tuple(tensor.shape))))
        return self._move_to_device()

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return a copy of each weight, by its stored key."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._get_weights().items()}

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def _get_weights(self) -> dict[str, Tensor]:
        return dict(_iterate_tensors(self, WEIGHT_KEY_PREFIX))

    def _move_to_device(self) -> Self:
        return self.to(get_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def get_checked_array(
    arrays: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...]
) -> np.ndarray:
    """Return `arrays[name]`; raise `LcpdeError` unless it is finite float32 of `shape`."""
    array = arrays.get(name)
    if array is None:
        raise LcpdeError(f"array {name!r} is missing; expected float32 of shape {shape}")
    if array.shape != shape or array.dtype != np.float32:
        raise LcpdeError(
            f"array {name!r} is {array.dtype} of shape {array.shape}; "
            f"expected float32 of shape {shape}"
        )
    if not np.isfinite(array).all():
        raise LcpdeError(f"array {name!r} contains values that are not finite")
    return array
