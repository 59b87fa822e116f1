"""WENO5 of Jiang and Shu. a..e are five consecutive cell means; the face lies between c and d."""

from typing import Any

import numpy as np

from lcpde.kernels.jit import inline_jit, jitable, kernel

LINEAR_WEIGHTS = 0.1, 0.6, 0.3
"""The weights for which the combination of the three parabolas is of fifth order."""
_EPSILON = 1e-6


@jitable
def evaluate_parabolas(a: Any, b: Any, c: Any, d: Any, e: Any) -> tuple[Any, Any, Any]:
    """Return 6 times the face value of the parabola over each three consecutive cells.

    The arguments are scalars, or arrays of one shape, which the results then have too.
    """
    return 2 * a - 7 * b + 11 * c, 5 * c + 2 * d - b, 2 * c + 5 * d - e


@jitable
def compute_smoothness(a: Any, b: Any, c: Any, d: Any, e: Any) -> tuple[Any, Any, Any]:
    """Return the smoothness indicator β of each parabola, with the shape of the arguments."""
    return (
        13 / 12 * (a - 2 * b + c) ** 2 + 0.25 * (a - 4 * b + 3 * c) ** 2,
        13 / 12 * (b - 2 * c + d) ** 2 + 0.25 * (b - d) ** 2,
        13 / 12 * (c - 2 * d + e) ** 2 + 0.25 * (3 * c - 4 * d + e) ** 2,
    )


@inline_jit
def _reconstruct_face(a: float, b: float, c: float, d: float, e: float) -> float:
    """Return the face value: the mean of the three parabolas under the nonlinear weights."""
    q0, q1, q2 = evaluate_parabolas(a, b, c, d, e)
    b0, b1, b2 = compute_smoothness(a, b, c, d, e)
    s0, s1, s2 = (b0 + _EPSILON) ** 2, (b1 + _EPSILON) ** 2, (b2 + _EPSILON) ** 2
    w0 = LINEAR_WEIGHTS[0] * s1 * s2
    w1 = LINEAR_WEIGHTS[1] * s0 * s2
    w2 = LINEAR_WEIGHTS[2] * s0 * s1
    return (w0 * q0 + w1 * q1 + w2 * q2) / (6 * (w0 + w1 + w2))


@kernel
def _reconstruct_rows(padded: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Fill `left` and `right`, both (rows, cells), from `padded` (rows, cells + 5)."""
    for row in range(len(padded)):
        u = padded[row]
        for j in range(left.shape[1]):
            left[row, j] = _reconstruct_face(u[j], u[j + 1], u[j + 2], u[j + 3], u[j + 4])
            right[row, j] = _reconstruct_face(u[j + 5], u[j + 4], u[j + 3], u[j + 2], u[j + 1])


def pad_periodic(u: np.ndarray) -> np.ndarray:
    """Pad `u` (rows, cells) periodically to (rows, cells + 5).

    The six cells around the right face of cell j then have the indices j..j + 5.
    """
    return np.concatenate([u[:, -2:], u, u[:, :3]], axis=1)


def reconstruct_faces(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the left and right states at the right face of each cell of the periodic rows `u`.

    All three arrays are (rows, cells).
    """
    left, right = np.empty(u.shape), np.empty(u.shape)
    _reconstruct_rows(pad_periodic(u), left, right)
    return left, right
