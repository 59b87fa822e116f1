"""Correlation with a stencil that can differ between the phases of a mosaic."""

import numpy as np

from lcpde.kernels.jit import kernel
from lcpde.kernels.simd import LANES, allocate_vectors, get_pointer

_BLOCK_VECTORS = 4


def apply_stencil(planes: np.ndarray, stencil: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Correlate float32 `planes` (C, H, W) with `stencil` and add `offsets` (P,); return (P, H, W).

    `stencil` is (period, period, P, C, size, size), indexed first by the phase of the output pixel
    along Y and X. Borders are mirrored.
    """
    period, radius = len(stencil), stencil.shape[-1] // 2
    _, height, width = planes.shape
    padding = -width % (_BLOCK_VECTORS * LANES)
    padded = np.pad(planes, ((0, 0), (radius, radius), (radius, radius + padding)), "reflect")
    lane_weights = np.moveaxis(stencil[:, np.arange(LANES) % period], 1, -1)
    result = np.empty((len(offsets), height, width + padding), np.float32)
    _correlate(
        padded, np.ascontiguousarray(lane_weights, np.float32), offsets.astype(np.float32), result
    )
    return result[..., :width]


@kernel
def _correlate(
    padded: np.ndarray, lane_weights: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (P, H, W) from `padded` (C, H + size − 1, W + size − 1) and `offsets` (P,).

    `lane_weights` is (period, P, C, size, size, LANES). W is a multiple of the block width.
    """
    period, output_count, input_count, size, _, _ = lane_weights.shape
    sums = allocate_vectors(_BLOCK_VECTORS)
    for y in range(out.shape[1]):
        for plane in range(output_count):
            for x in range(0, out.shape[2], _BLOCK_VECTORS * LANES):
                for k in range(_BLOCK_VECTORS):
                    sums[k] = offsets[plane]
                for source_plane in range(input_count):
                    for dy in range(size):
                        source_row = get_pointer(padded[source_plane, y + dy]) + x
                        weights = get_pointer(lane_weights[y % period, plane, source_plane, dy])
                        for dx in range(size):
                            for k in range(_BLOCK_VECTORS):
                                sums[k] += weights[dx * LANES] * source_row[dx + k * LANES]
                for k in range(_BLOCK_VECTORS):
                    get_pointer(out[plane, y])[x + k * LANES] = sums[k]
