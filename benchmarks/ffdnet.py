"""FFDNet (Zhang, Zuo and Zhang, 2018) in PyTorch, optimized for CPU inference."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

_LAYER_COUNT = 12
_TILE_SIZE = 256
"""At half resolution. Tiles keep the activations in cache, which is faster than one pass."""


class Ffdnet:
    """The color network, with the weights of an .npz file."""

    def __init__(self, weights_path: Path) -> None:
        arrays = np.load(weights_path)
        self._layers = [
            (
                torch.tensor(arrays[f"weight{index}"]).contiguous(
                    memory_format=torch.channels_last
                ),
                torch.tensor(arrays[f"bias{index}"]),
            )
            for index in range(_LAYER_COUNT)
        ]

    @torch.inference_mode()
    def __call__(self, image: np.ndarray, sigma: float) -> np.ndarray:
        """Denoise a float32 `image` of shape (H, W, 3). It and `sigma` are on the 0..1 scale."""
        height, width, _ = image.shape
        padded = torch.tensor(np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge"))
        # The weights expect the column offset before the row offset, hence the transposes.
        planes = F.pixel_unshuffle(padded.permute(2, 1, 0), 2).transpose(1, 2)
        planes = torch.cat([planes, torch.full_like(planes[:1], sigma)])
        result = torch.empty_like(planes[:-1])
        for top in range(0, planes.shape[1], _TILE_SIZE):
            for left in range(0, planes.shape[2], _TILE_SIZE):
                y, x = min(top, _LAYER_COUNT), min(left, _LAYER_COUNT)
                bottom, right = top + _TILE_SIZE, left + _TILE_SIZE
                tile = planes[:, top - y : bottom + _LAYER_COUNT, left - x : right + _LAYER_COUNT]
                output = self._run_network(tile)[:, y : y + _TILE_SIZE, x : x + _TILE_SIZE]
                result[:, top:bottom, left:right] = output
        return F.pixel_shuffle(result.transpose(1, 2), 2).permute(2, 1, 0)[:height, :width].numpy()

    def _run_network(self, tile: torch.Tensor) -> torch.Tensor:
        x = tile[None].contiguous(memory_format=torch.channels_last)
        for weight, bias in self._layers[:-1]:
            x = F.conv2d(x, weight, bias, padding=1).relu_()
        return F.conv2d(x, *self._layers[-1], padding=1)[0]
