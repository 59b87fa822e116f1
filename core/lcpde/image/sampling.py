"""Selects and extracts patches that represent an image too large to process in full."""

import math
from collections.abc import Callable

import numpy as np

from lcpde.image.dtypes import ensure_channel_axis, to_kernel_input
from lcpde.image.region import Region

PATCH_SIZE, MIN_PATCH_SIZE = 256, 96
_ALIGNMENT = 16
"""Patch offsets are multiples of this, which preserves the Bayer and JPEG block phases."""
_INVERSE_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_PLASTIC_RATIO = 1.324717957244746
"""Generates a low-discrepancy sequence in two dimensions, as the golden ratio does in one."""


def sample_grid_regions(shape: tuple[int, ...], pixel_budget: int) -> list[Region]:
    """Return evenly spread patches of about `pixel_budget` pixels, or the full image if it fits."""
    return _sample_square_regions(
        shape, pixel_budget, lambda i, count: ((i + 0.5) / count, 0.5 + i * _INVERSE_GOLDEN_RATIO)
    )


def sample_progressive_regions(
    shape: tuple[int, ...], pixel_budget: int, offset: float
) -> list[Region]:
    """Return patches like `sample_grid_regions`, but less evenly spread.

    Increasing `pixel_budget` only appends patches. `offset` shifts the sequence of positions.
    """
    return _sample_square_regions(
        shape,
        pixel_budget,
        lambda i, _: (offset + i / _PLASTIC_RATIO, offset + i / _PLASTIC_RATIO**2),
    )


def extract_region(image: np.ndarray, region: Region) -> np.ndarray:
    """Return `region` as a contiguous kernel input. A crop is copied, so `image` can be freed."""
    patch = to_kernel_input(ensure_channel_axis(image)[region.slices])
    return np.ascontiguousarray(patch) if region.shape == image.shape[:2] else patch.copy()


def _sample_square_regions(
    shape: tuple[int, ...],
    pixel_budget: int,
    get_position: Callable[[int, int], tuple[float, float]],
) -> list[Region]:
    """Return square regions, clipped to `shape`, of about `pixel_budget` pixels in total.

    `get_position(index, count)` returns a region's position as fractions, modulo 1, of the longer
    and the shorter axis.
    """
    height, width = shape[:2]
    if height * width <= pixel_budget:
        return [Region.from_shape(shape[:2])]
    patch_size = max(min(PATCH_SIZE, math.isqrt(pixel_budget)), MIN_PATCH_SIZE)
    patch_height, patch_width = min(patch_size, height), min(patch_size, width)
    count = max(1, pixel_budget // (patch_height * patch_width))
    regions = []
    for index in range(count):
        y_fraction, x_fraction = get_position(index, count)[:: -1 if width > height else 1]
        top = int(y_fraction % 1 * (height - patch_height)) // _ALIGNMENT * _ALIGNMENT
        left = int(x_fraction % 1 * (width - patch_width)) // _ALIGNMENT * _ALIGNMENT
        regions.append(Region((top, left), (top + patch_height, left + patch_width)))
    return regions
