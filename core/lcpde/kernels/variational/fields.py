"""The memory layout of a solver's state: a float32 array (H + 2, fields, C, padded width).

A field is one variable of the solver. There is a row of zeros above and below the image, and
`LANES` zeros to the left of each row.
"""

import math

import numpy as np

from lcpde.kernels.grid import allocate_aligned
from lcpde.kernels.simd import LANES


def allocate_fields(shape: tuple[int, ...], field_count: int) -> np.ndarray:
    """Return a zeroed state with `field_count` fields for an image of `shape` (H, W, C)."""
    height, width, channel_count = shape
    state_shape = height + 2, field_count, channel_count, LANES + math.ceil(width / LANES) * LANES
    return allocate_aligned(math.prod(state_shape)).reshape(state_shape)


def get_field(state: np.ndarray, index: int, width: int) -> np.ndarray:
    """Return a view (C, H, width) of field `index` of `state`."""
    return state[1:-1, index, :, LANES : LANES + width].swapaxes(0, 1)


def count_padded_pixels(height: int, width: int) -> int:
    """Return an upper bound on the float32 that a solver allocates per field and channel."""
    return (height + 2) * (width + 2 * LANES)
