"""Converts a blur kernel to the separable banded weights of `operators.blur_row`."""

import numpy as np

from lcpde.kernels.variational.operators import BLUR_BLOCK_WIDTH


def build_blur_weights(
    kernel: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertical and horizontal weights (2, terms, taps, positions) of the 2-D `kernel`.

    Index 0 of the first axis is the convolution of a mirrored image; index 1 is its adjoint.
    """
    columns, rows = _separate_kernel(kernel)
    vertical = _build_banded_weights(columns, height, height)
    return vertical, _build_banded_weights(rows, width, width + BLUR_BLOCK_WIDTH)


def _separate_kernel(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the fewest columns and rows, each (terms, taps), with outer products summing to it."""
    supports = np.asarray(kernel.any(axis=1)), np.asarray(kernel.any(axis=0))
    margins = [int(min(support.argmax(), support[::-1].argmax())) for support in supports]
    trimmed = kernel[tuple(slice(m, n - m) for m, n in zip(margins, kernel.shape, strict=True))]
    columns, singular_values, rows = np.linalg.svd(trimmed, full_matrices=False)
    is_significant = singular_values > 1e-6 * singular_values[0]
    return (columns * singular_values).T[is_significant], rows[is_significant]


def _build_banded_weights(taps: np.ndarray, size: int, padded_size: int) -> np.ndarray:
    """Return the convolutions with `taps` (terms, taps) along one axis, and their transposes.

    Element `[adjoint, term, t, i]` is the weight of input `i + t - radius` in output `i`. The
    mirroring is folded into the weights, so that one kernel applies both A and its exact adjoint.
    """
    term_count, tap_count = taps.shape
    radius = tap_count // 2
    weights = np.zeros((2, term_count, tap_count, padded_size), np.float32)
    outputs = np.arange(size)
    mirrored = np.pad(outputs, radius, mode="symmetric")
    for tap in range(tap_count):
        inputs = mirrored[outputs + 2 * radius - tap]
        np.add.at(weights[0].T, (outputs, inputs - outputs + radius), taps[:, tap])
        np.add.at(weights[1].T, (inputs, outputs - inputs + radius), taps[:, tap])
    return weights
