"""Geometric augmentation of channel-first arrays, whose last two axes are Y and X."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Orientation:
    """One of the eight symmetries of a square: an optional transposition, followed by flips."""

    transpose: bool = False
    flip_y: bool = False
    flip_x: bool = False

    @classmethod
    def from_index(cls, index: int) -> "Orientation":
        """Return the symmetry whose three fields are the bits of `index`, which is 0 to 7."""
        return cls(bool(index & 1), bool(index & 2), bool(index & 4))

    def get_source_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the spatial shape that `apply` maps to `shape`."""
        return (*shape[:-2], shape[-1], shape[-2]) if self.transpose else shape

    def apply(self, planes: np.ndarray, padded_shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Return a reoriented view of `planes`, or a copy if it needs padding to `padded_shape`."""
        if self.transpose:
            planes = planes.swapaxes(-2, -1)
        if padded_shape is not None:
            planes = pad_to_shape(planes, padded_shape)
        return planes[..., :: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


def pad_to_shape(
    planes: np.ndarray, shape: tuple[int, ...], mode: Literal["reflect", "symmetric"] = "reflect"
) -> np.ndarray:
    """Pad the end of each spatial axis of `planes` to `shape`, with this `numpy.pad` mode."""
    if planes.shape[1:] == shape:
        return planes
    sizes = zip(shape, planes.shape[1:], strict=True)
    return np.pad(planes, [(0, 0), *((0, padded - size) for padded, size in sizes)], mode)
