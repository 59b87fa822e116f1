"""The recurrent restoration step, and the stop policy's observations of it."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lcpde.methods.neural.network import (
    Network,
    ZeroInitializedConv2d,
    create_convolution,
    space_to_depth,
)

STEP_RADIUS = 10
OBSERVATION_SIZE = 12
MAX_FEATURE_VALUE = 8
_HIDDEN_CHANNELS = 40
_MIN_NOISE_LEVEL = 1e-3
_NORMAL_MAD = 0.6745


class Restorer(Network):
    """u ← u + f(u, y), in units of the noise level, on blocks from `space_to_depth`."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            create_convolution(8 * channel_count, _HIDDEN_CHANNELS), nn.ReLU(inplace=True),
            create_convolution(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS), nn.ReLU(inplace=True),
            create_convolution(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS), nn.ReLU(inplace=True),
            ZeroInitializedConv2d(_HIDDEN_CHANNELS, 4 * channel_count),
        )  # fmt: skip

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        return {"layers": self.layers}

    def forward(self, u: Tensor, y: Tensor) -> Tensor:
        """Return the next u. f receives only differences, so it ignores a brightness offset."""
        block_means = u.unflatten(1, (-1, 4)).mean(2)
        local_means = functional.avg_pool2d(
            functional.pad(block_means, (1, 1, 1, 1), "replicate"), 3, 1
        )
        detail = u - local_means.repeat_interleave(4, 1)
        features = torch.cat([detail, y - u], 1).contiguous(memory_format=torch.channels_last)
        return u + self.layers(features) / 4

    def iterate_states(self, noisy: Tensor) -> Iterator[Tensor]:
        """Yield u₀ = y, u₁, u₂, ... indefinitely, each in the layout of `space_to_depth`."""
        u = y = space_to_depth(noisy)
        while True:
            yield u
            u = self(u, y)

    def iterate_observations(
        self, noisy: Tensor, max_steps: int
    ) -> Iterator[tuple[Tensor, np.ndarray]]:
        """Yield each uₙ as blocks, with (N, OBSERVATION_SIZE) features of uₙ and uₙ₊₁ − uₙ."""
        states = self.iterate_states(noisy)
        u = y = next(states)
        noise = _compute_diagonal_band(y).abs().flatten(2).median(2).values / _NORMAL_MAD
        min_channel_noise = noise.amin(1) + _MIN_NOISE_LEVEL
        luminance_noise = noise[:, 0] + _MIN_NOISE_LEVEL
        noise_level = torch.where(
            min_channel_noise > 2 * _MIN_NOISE_LEVEL, min_channel_noise, luminance_noise
        )
        previous_update = torch.zeros_like(y)
        for step in count():
            next_u = next(states)
            update, residual = next_u - u, y - u
            features = [
                torch.full_like(noise_level, step / max_steps),
                noise_level.log() / 2,
                (luminance_noise / noise_level).log(),
                4 * _compute_rms(update) / noise_level,
                8 * _compute_rms(update),
                4 * (_compute_rms(residual) / noise_level - 1),
                (_compute_rms(_compute_diagonal_band(u)) / noise_level + 0.01).log() / 2,
                2 * _compute_cosine(update, residual),
                _compute_cosine(update, previous_update),
                2 * _compute_cosine(update[:, 0::2], update[:, 1::2]),
                8 * _compute_cosine(residual[:, 0::2], residual[:, 1::2]),
                8 * _compute_cosine(residual, _subtract_block_means(u)),
            ]
            observations = (
                torch.stack(features, 1).nan_to_num().clamp(-MAX_FEATURE_VALUE, MAX_FEATURE_VALUE)
            )
            yield u, observations.cpu().numpy()
            u, previous_update = next_u, update


def estimate_noise_level(observation: np.ndarray) -> float:
    """Return the noise level that `observation` encodes, in the network's units."""
    return math.exp(2 * observation[1])


def _compute_diagonal_band(blocks: Tensor) -> Tensor:
    """Return the diagonal band of the Haar transform."""
    return (blocks[:, 0::4] - blocks[:, 1::4] - blocks[:, 2::4] + blocks[:, 3::4]) / 2


def _subtract_block_means(blocks: Tensor) -> Tensor:
    """Return `blocks` minus the mean of each 2 × 2 block."""
    return blocks - blocks.unflatten(1, (-1, 4)).mean(2).repeat_interleave(4, 1)


def _compute_rms(batch: Tensor) -> Tensor:
    return torch.linalg.vector_norm(batch, dim=(1, 2, 3)) / math.sqrt(batch[0].numel())


def _compute_cosine(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).mean((1, 2, 3)) / (_compute_rms(a) * _compute_rms(b) + 1e-12)
