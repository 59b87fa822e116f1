"""Power-of-two image pyramids, which make the cost of display proportional to the screen size."""

import numpy as np

from lcpde._utils.threads import parallel_map
from lcpde.image.dtypes import ensure_channel_axis, get_white_level
from lcpde.image.region import Region
from lcpde.measure.statistics import compute_block_means

_CHUNK_ROW_COUNT = 64
"""The number of rows that are downscaled at a time, so that they fit in the CPU cache."""
_MAX_DIRECT_FACTOR = 4
"""Levels with a larger factor are computed from the next finer level, not from full resolution."""


class Pyramid:
    """The pixels of one region of an image, with lazily computed downscaled levels.

    `region` locates `pixels` in the image; by default they are the full image.
    """

    def __init__(
        self, pixels: np.ndarray, region: Region | None = None, value_scale: float | None = None
    ) -> None:
        self.pixels = ensure_channel_axis(pixels)
        self.region = region or Region.from_shape(pixels.shape[:2])
        self.value_scale = value_scale or get_white_level(pixels.dtype)
        """The value that is reported to the user for a normalized value of 1."""
        self._levels = {1: self.pixels}

    def contains_region(self, region: Region) -> bool:
        """Return whether `region`, in image coordinates, is inside `self.region`."""
        return region.intersect(self.region) == region

    def get_level(self, factor: int) -> np.ndarray:
        """Return the normalized float32 means of `factor`-sized blocks, or `pixels` for 1."""
        if factor not in self._levels:
            source_factor = 1 if factor <= _MAX_DIRECT_FACTOR else factor // 2
            source = self.get_level(source_factor)
            self._levels[factor] = _compute_block_means(source, factor // source_factor)
        return self._levels[factor]

    def read_region(self, region: Region, factor: int = 1) -> np.ndarray:
        """Return `region` of level `factor`. It must be contained, and aligned to `factor`."""
        if self.region.top % factor or self.region.left % factor:
            return Pyramid(self.read_region(region)).get_level(factor)
        return self.get_level(factor)[region.relative_to(self.region).downscale(factor).slices]

    def subsample_region(self, region: Region, factor: int) -> np.ndarray:
        """Like `read_region`, but return the first pixel of each block instead of its mean."""
        return self.read_region(region)[::factor, ::factor]

    def select_factor(self, max_pixel_count: int) -> int:
        """Return the smallest factor whose level has at most `max_pixel_count` pixels."""
        factor = 1
        while self.region.downscale(factor).size > max_pixel_count:
            factor *= 2
        return factor


def align_region(region: Region, factor: int, image_shape: tuple[int, ...]) -> Region:
    """Expand `region` to multiples of `factor`, and clip it to `image_shape`."""
    return region.downscale(factor).upscale(factor).intersect(Region.from_shape(image_shape[:2]))


def subsample_mosaic(pixels: np.ndarray, factor: int) -> np.ndarray:
    """Downscale a Bayer mosaic by `factor`, preserving the 2 x 2 pattern that means would mix."""

    def select_indices(size: int) -> np.ndarray:
        output_indices = np.arange(-(-size // factor))
        indices = output_indices * factor + output_indices % 2
        return np.where(indices < size, indices, indices - 2)

    return pixels[np.ix_(select_indices(pixels.shape[0]), select_indices(pixels.shape[1]))]


def _compute_block_means(pixels: np.ndarray, factor: int) -> np.ndarray:
    """Return the normalized block means of (H, W, C) `pixels`. Partial blocks are edge-padded."""
    height, width, channel_count = pixels.shape
    shape = Region.from_shape((height, width)).downscale(factor).shape
    means = np.empty((*shape, channel_count), np.float32)
    scale = 1 / (factor * get_white_level(pixels.dtype))

    def downscale_chunk(top: int) -> None:
        chunk = pixels[top : top + _CHUNK_ROW_COUNT]
        if len(chunk) % factor or width % factor:
            chunk = np.pad(chunk, ((0, -len(chunk) % factor), (0, -width % factor), (0, 0)), "edge")
        with np.errstate(invalid="ignore", over="ignore"):
            row_sums = chunk.reshape(-1, factor, *chunk.shape[1:]).sum(axis=1, dtype=np.float32)
            for channel in range(channel_count):
                out = means[top // factor : (top + _CHUNK_ROW_COUNT) // factor, :, channel]
                np.multiply(compute_block_means(row_sums[..., channel], 1, factor), scale, out=out)

    parallel_map(downscale_chunk, range(0, height, _CHUNK_ROW_COUNT))
    return means
