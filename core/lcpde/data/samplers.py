"""Samplers, which draw the position of a crop in a patch with any number of spatial axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lcpde.image.region import Region


class Sampler(Protocol):
    """A probability distribution over the crop positions in one patch."""

    def sample_region(self, crop_shape: tuple[int, ...], rng: np.random.Generator) -> Region:
        """Return a region of `crop_shape`, truncated along any axis where the patch is smaller."""


@dataclass(frozen=True)
class UniformSampler:
    """Draws every position in a patch of `patch_shape` with equal probability."""

    patch_shape: tuple[int, ...]

    def sample_region(self, crop_shape: tuple[int, ...], rng: np.random.Generator) -> Region:
        sizes = zip(self.patch_shape, crop_shape, strict=True)
        start = [rng.integers(max(limit - size, 0) + 1) for limit, size in sizes]
        return clamp_region(start, crop_shape, self.patch_shape)


@dataclass(frozen=True)
class AnchoredSampler:
    """Draws crops that contain an anchor, so that rare objects and sparse labels are sampled."""

    patch_shape: tuple[int, ...]
    anchors: np.ndarray
    """Pixel coordinates, of shape (anchor count, axis count)."""

    def sample_region(self, crop_shape: tuple[int, ...], rng: np.random.Generator) -> Region:
        anchor = self.anchors[rng.integers(len(self.anchors))]
        return clamp_region(anchor - rng.integers(0, crop_shape), crop_shape, self.patch_shape)


def clamp_region(
    start: Sequence[int | np.integer] | np.ndarray,
    shape: tuple[int, ...],
    array_shape: tuple[int, ...],
) -> Region:
    """Return the region of `shape` nearest to `start` in `array_shape`, truncated if too large."""
    axes = zip(start, shape, array_shape, strict=True)
    offset = [max(min(int(index), limit - size), 0) for index, size, limit in axes]
    return Region.from_shape(tuple(map(min, shape, array_shape))).translate(offset)


def sample_coordinates(mask: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` true elements of `mask` with replacement, or none if it has none.

    The result has one row of coordinates for each draw. Drawing a row of `mask` and then a column
    avoids allocating the coordinates of every true element.
    """
    rows = mask.reshape(-1, mask.shape[-1])
    true_counts = np.count_nonzero(rows, axis=1)
    if not true_counts.any():
        return np.zeros((0, mask.ndim), int)
    row_indices = rng.choice(len(rows), count, p=true_counts / true_counts.sum())
    draws = zip(row_indices, rng.integers(true_counts[row_indices]), strict=True)
    column_indices = [np.flatnonzero(rows[row_index])[rank] for row_index, rank in draws]
    return np.column_stack([*np.unravel_index(row_indices, mask.shape[:-1]), column_indices])
