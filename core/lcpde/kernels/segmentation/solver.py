"""The buffers and the threading of the Chan-Vese iteration."""

import math
from functools import cached_property

import numpy as np

from lcpde._utils.threads import parallel_map, split_rows
from lcpde.kernels.grid import allocate_aligned
from lcpde.kernels.segmentation.chan_vese import (
    AREA,
    IMAGE_PLANE,
    INTENSITY_SUMS,
    reduce_row_sums,
    update_rows,
)
from lcpde.kernels.simd import LANES


class ChanVeseSolver:
    """Evolves a level-set function φ over an image.

    `means` is always float32 (2, C): the mean of each channel where φ > 0, and elsewhere.
    """

    def __init__(
        self, planes: np.ndarray, level_set: np.ndarray, weights: tuple[float, float, float, float]
    ) -> None:
        """`planes` is (C, H, W), `level_set` is φ(0) (H, W), and `weights` is μ, ν, λ₁, λ₂."""
        channel_count, height, self._width = planes.shape
        padded_width = (math.ceil(self._width / LANES) + 2) * LANES
        shape = height + 2, IMAGE_PLANE + channel_count, padded_width
        self._state = allocate_aligned(math.prod(shape)).reshape(shape)
        self._state[1:-1, IMAGE_PLANE:, LANES : LANES + self._width] = planes.swapaxes(0, 1)
        self._planes, self._weights = planes, np.array(weights, np.float32)
        self._current_plane = 0
        self._row_ranges = split_rows(height, height * self._width)
        self._row_sums = np.zeros((height, INTENSITY_SUMS + channel_count))
        self.set_level_set(level_set)

    @property
    def level_set(self) -> np.ndarray:
        """A view (H, W) of the current φ."""
        return self._state[1:-1, self._current_plane, LANES : LANES + self._width]

    def set_level_set(self, level_set: np.ndarray) -> None:
        """Replace φ with `level_set` (H, W)."""
        columns = slice(LANES - 1, LANES + self._width + 1)
        self._state[:, self._current_plane, columns] = np.pad(level_set, 1, "edge")

    def take_step(self, means: np.ndarray) -> None:
        """Advance φ by one step with fixed `means`."""
        arguments = self._state, self._width, self._current_plane, means, self._weights
        parallel_map(lambda rows: update_rows(*arguments, *rows, self._row_sums), self._row_ranges)
        self._current_plane = 1 - self._current_plane

    def iterate(self, means: np.ndarray) -> tuple[float, float, float]:
        """Take a step and update `means` in place; return the area, length and data loss.

        The area refers to φ after the step; the length and the data loss refer to φ before it.
        """
        self.take_step(means)
        return reduce_row_sums(self._row_sums, self._image_sums, means)

    def update_means(self, means: np.ndarray) -> None:
        """Set `means` from the current φ. The mean of an empty region is left unchanged."""
        inside = (self.level_set > 0).astype(np.float32)
        self._row_sums[:, AREA] = inside.sum(axis=1)
        self._row_sums[:, INTENSITY_SUMS:] = np.einsum("cyx,yx->yc", self._planes, inside)
        reduce_row_sums(self._row_sums, self._image_sums, means)

    @cached_property
    def _image_sums(self) -> np.ndarray:
        """The area and the intensity sums of the full image, (INTENSITY_SUMS + C,)."""
        sums = np.zeros_like(self._row_sums[0])
        sums[AREA] = self._planes[0].size
        sums[INTENSITY_SUMS:] = self._planes.sum(axis=(1, 2), dtype=float)
        return sums
