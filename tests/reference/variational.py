"""The classical energies from sparse matrices, for NumPy and for cvxpy. Images are (H, W, C)."""

from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.linalg import aslinearoperator

cp = pytest.importorskip("cvxpy")


def _build_difference(size):
    """Return the forward difference matrix (size, size), whose last row is zero."""
    matrix = np.zeros((size, size))
    matrix[:-1] = np.diff(np.eye(size), axis=0)
    return matrix


def _build_second_difference(size):
    """Return the second difference matrix (size, size), whose first and last rows are zero."""
    matrix = np.zeros((size, size))
    matrix[1:-1] = np.diff(np.eye(size), 2, axis=0)
    return matrix


def build_gradient_matrices(height, width):
    """Return the matrices (H · W, H · W) of ∂x and ∂y."""
    return [
        sparse.kron(np.eye(height), _build_difference(width), "csr"),
        sparse.kron(_build_difference(height), np.eye(width), "csr"),
    ]


def build_hessian_matrices(height, width):
    """Return the matrices (H · W, H · W) of ∂xx, √2 ∂xy and ∂yy."""
    return [
        sparse.kron(np.eye(height), _build_second_difference(width), "csr"),
        sparse.kron(_build_difference(height), _build_difference(width), "csr") * np.sqrt(2),
        sparse.kron(_build_second_difference(height), np.eye(width), "csr"),
    ]


def _iterate_prolongations(size):
    """Yield the interpolation matrix from each coarser level to `size` samples.

    A coarse level has one additional sample at each end.
    """
    product, fine = np.eye(size), np.arange(size)
    while True:
        size = (size + 1) // 2
        coarse = np.arange(-1, size + 1)
        product = product @ np.maximum(1 - abs((fine[:, None] - 0.5) / 2 - coarse), 0)
        fine = coarse
        yield product


def build_multilevel_operator(height, width, gains):
    """Return the preconditioner (H · W, H · W) with `gains` (levels + 1,)."""
    adjacency = [sparse.csr_matrix(np.eye(n, k=1) + np.eye(n, k=-1)) for n in (width, height)]
    total = aslinearoperator(
        gains[0] * sparse.eye(height * width) + gains[1] * sparse.kronsum(*adjacency)
    )
    levels = zip(
        gains[2:], _iterate_prolongations(height), _iterate_prolongations(width), strict=False
    )
    for level, (gain, vertical, horizontal) in enumerate(levels, 1):
        prolongation = aslinearoperator(sparse.kron(vertical, horizontal, "csr"))
        total += float(gain) / 4**level * prolongation @ prolongation.T
    return total


def apply_blur(image, kernel):
    """Convolve the mirrored `image` (H, W, C) with the 2-D `kernel`; None is the identity."""
    if kernel is None:
        return image
    radius_y, radius_x = kernel.shape[0] // 2, kernel.shape[1] // 2
    padded = np.pad(image, ((radius_y, radius_y), (radius_x, radius_x), (0, 0)), mode="symmetric")
    convolved = ndimage.convolve(padded, kernel[..., None], mode="constant")
    return convolved[radius_y : radius_y + image.shape[0], radius_x : radius_x + image.shape[1]]


def build_blur_matrix(kernel, height, width):
    """Return the matrix (H · W, H · W) of `apply_blur`."""
    impulses = np.eye(height * width).reshape(height, width, -1)
    return sparse.csr_matrix(apply_blur(impulses, kernel).reshape(height * width, -1))


def _build_variation(matrices, u, joint):
    """Return the cvxpy expression for the sum of the norms of `matrices` times `u` (H · W, C)."""
    if joint:
        return cp.sum(cp.norm(cp.hstack([matrix @ u for matrix in matrices]), axis=1))
    return sum(_build_variation(matrices, u[:, c : c + 1], True) for c in range(u.shape[1]))


class Energy:
    """The energy of ROF, Chambolle-Lions or color TV as a cvxpy expression."""

    def __init__(
        self, f, first_weight, second_weight=None, kernel=None, joint=True, color_tv=False
    ):
        """Build the energy for the image `f` (H, W, C).

        `second_weight` adds the smooth component w. `color_tv` selects Blomgren and Chan's norm.
        """
        height, width, channel_count = f.shape
        self.u, self.w = (cp.Variable((height * width, channel_count)) for _ in range(2))
        gradient = build_gradient_matrices(height, width)
        if color_tv:
            channel_variations = [
                _build_variation(gradient, self.u[:, c : c + 1], True) for c in range(channel_count)
            ]
            penalty = first_weight * cp.norm(cp.hstack(channel_variations))
        elif second_weight is None:
            penalty = first_weight * _build_variation(gradient, self.u, joint)
        else:
            penalty = first_weight * _build_variation(gradient, self.u - self.w, joint)
            penalty += second_weight * _build_variation(
                build_hessian_matrices(height, width), self.w, joint
            )
        residual = build_blur_matrix(kernel, height, width) @ self.u - f.reshape(-1, channel_count)
        self.expression = penalty + cp.sum_squares(residual) / 2

    def evaluate(self, u, w=None):
        """Return the energy of `u` and `w`, both (H, W, C)."""
        self.u.value = u.reshape(self.u.shape).astype(float)
        self.w.value = (u if w is None else w).reshape(self.u.shape).astype(float)
        return self.expression.value

    def compute_minimum(self):
        """Return the minimum energy."""
        return cp.Problem(cp.Minimize(self.expression)).solve(cp.CLARABEL)


def compute_parallel_level_sets_energy(u, f, weight, beta):
    """Return the energy of `u` for the image `f`, both (H, W, C)."""
    height, width, channel_count = u.shape
    matrices = build_gradient_matrices(height, width)
    gradients = [
        np.array([m @ u[..., c].ravel() for m in matrices]) / beta for c in range(channel_count)
    ]
    if channel_count == 1:
        gradients.append(np.zeros_like(gradients[0]))
    penalty = sum(
        np.sqrt(1 + (a * a).sum(0)) * np.sqrt(1 + (b * b).sum(0)) - np.sqrt(1 + (a * b).sum(0) ** 2)
        for a, b in combinations(gradients, 2)
    )
    return weight * beta * np.sum(penalty) + np.square(u - f).sum() / 2
