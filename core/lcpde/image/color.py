"""The orthonormal opponent color basis, in which the learned PDEs operate."""

import numpy as np

_OPPONENT_BASIS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
OPPONENT_NAMES = "Y", "U", "V"


def get_opponent_basis(channel_count: int) -> np.ndarray:
    """Return the rows luminance, red - blue and red + blue - 2 green; the identity for gray."""
    return _OPPONENT_BASIS if channel_count == 3 else np.eye(1)


def to_affine(matrix: np.ndarray) -> np.ndarray:
    """Return `matrix` with an appended column of zero offsets."""
    return np.column_stack([matrix, np.zeros(len(matrix))])
