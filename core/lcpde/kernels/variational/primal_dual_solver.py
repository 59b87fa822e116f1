"""The buffers and the threading of the primal-dual iteration."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lcpde._utils.threads import parallel_map, split_rows
from lcpde.kernels.grid import Workspace
from lcpde.kernels.simd import LANES
from lcpde.kernels.variational.blur_weights import build_blur_weights
from lcpde.kernels.variational.energy_sums import EnergySums, sum_rows
from lcpde.kernels.variational.fields import allocate_fields, get_field
from lcpde.kernels.variational.multilevel import Pyramid, accumulate_coarse_levels, restrict_rows
from lcpde.kernels.variational.primal_dual import PrimalDualStep, run_steps
from lcpde.kernels.variational.problem import (
    FIRST_ORDER_FIELD_COUNT,
    SECOND_ORDER_FIELD_COUNT,
    F,
    Problem,
    U,
    W,
)

GRADIENT_NORM_SQUARED = 8
"""‖∇‖² for forward differences in two dimensions."""


class PrimalDualSolver:
    """Chambolle-Pock iterations for  r₁ Σ|∇(u - w)| + r₂ Σ|∇²w| + ½‖Au - f‖².

    All variables start at zero. The caller writes f to `input` and the first iterate to `solution`.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        radii: tuple[float, float],
        *,
        joint: bool = False,
        truncated: bool = False,
        blur_kernel: np.ndarray | None = None,
        stiffness: float | None = None,
    ) -> None:
        """Allocate the state for an image of `shape` (H, W, C). `radii` is r₁ and r₂.

        With `joint`, three channels share one norm. With `truncated`, the penalty is
        min(r₁|∇u|², r₂). A is the convolution with the 2-D `blur_kernel`, or the identity.
        `stiffness` is σ_q / σ_p, for which the steps of w are preconditioned; without it, w = 0.
        """
        self._shape = height, width, channel_count = shape
        second_order, blurred = stiffness is not None, blur_kernel is not None
        self.radii = np.empty((2, channel_count), np.float32)
        """(2, C): r₁ and r₂ of each channel. They may be modified in place between steps."""
        self.radii.T[:] = radii
        vertical, horizontal = build_blur_weights(
            np.ones((1, 1)) if blur_kernel is None else blur_kernel, height, width
        )
        x = np.arange(width + LANES)
        self._problem = Problem(
            state=allocate_fields(shape, self.count_fields(second_order, blurred)),
            width=width,
            masks=np.array([x < width - 1, (x > 0) & (x < width - 1), x < width], np.float32),
            radii=self.radii,
            joint=joint and channel_count == 3,
            truncated=truncated,
            second_order=second_order,
            blurred=blurred,
            vertical=vertical,
            horizontal=horizontal,
        )
        self._stencil_radius = max(1, vertical.shape[2] // 2)
        self._workspace, gains = Workspace(), np.zeros(0, np.float32)
        if stiffness is not None:
            level_count = max(2, (max(height, width) - 1).bit_length())
            plane_counts = [channel_count] * level_count
            self._workspace.allocate(height, width, plane_counts, False, None)
            gains = _compute_gains(stiffness, level_count)
        self._pyramid = Pyramid(self._workspace.memory, self._workspace.layout, gains)

    @staticmethod
    def count_fields(second_order: bool = False, blurred: bool = False) -> int:
        """Return the number of float32 variables for each sample of the image."""
        return (SECOND_ORDER_FIELD_COUNT if second_order else FIRST_ORDER_FIELD_COUNT) + blurred

    @property
    def input(self) -> np.ndarray:
        """A writable view (C, H, W) of f."""
        return self._get_field(F)

    @property
    def solution(self) -> np.ndarray:
        """A writable view (C, H, W) of u."""
        return self._get_field(U)

    @property
    def smooth_component(self) -> np.ndarray:
        """A writable view (C, H, W) of w. It exists only if `stiffness` was given."""
        return self._get_field(W)

    def take_steps(self, steps: Sequence[PrimalDualStep]) -> None:
        """Take one iteration for each of `steps`. The result is independent of the thread count."""
        table, second_order = np.array(steps, np.float32), self._problem.second_order
        steps_per_pass = 1 if second_order else max(1, len(table) // self._stencil_radius)
        for start in range(0, len(table), steps_per_pass):
            if second_order:
                self._precondition_force()
            self._run_pass(table[start : start + steps_per_pass])

    def compute_sums(self) -> EnergySums:
        """Return the terms of the energy and of the duality gap at the current iterate."""
        height, _, channel_count = self._shape
        sums = np.zeros((height, len(EnergySums._fields), channel_count))
        parallel_map(lambda rows: sum_rows(self._problem, *rows, sums), self._split_rows())
        return EnergySums(*sums.sum(axis=0))

    def _get_field(self, index: int) -> np.ndarray:
        """Return a view (C, H, W) of field `index`."""
        return get_field(self._problem.state, index, self._problem.width)

    def _split_rows(self, min_rows: int = 1) -> list[tuple[int, int]]:
        """Return one range of at least `min_rows` rows for each thread."""
        return split_rows(self._shape[0], math.prod(self._shape), min_rows)

    def _precondition_force(self) -> None:
        """Compute the coarse levels' update of w from the force in the pyramid's finest level."""
        height, _, channel_count = self._shape
        boundaries = [-1, *(top // 2 for top, _ in self._split_rows()[1:]), (height + 1) // 2 + 1]
        parallel_map(
            lambda rows: restrict_rows(self._pyramid, 1, channel_count, *rows), pairwise(boundaries)
        )
        accumulate_coarse_levels(self._pyramid, channel_count)

    def _run_pass(self, steps: np.ndarray) -> None:
        """Take `steps` (iterations, 6) with trapezoidal tiling.

        Each thread's row range first shrinks from stage to stage. The triangles that remain between
        the ranges are computed afterwards.
        """
        radius, height = self._stencil_radius, self._shape[0]
        row_ranges = self._split_rows(min_rows=6 * len(steps) * radius)
        trapezoids = [
            (top, bottom, radius * (top > 0), -radius * (bottom < height))
            for top, bottom in row_ranges
        ]
        triangles = [(top, top, -radius, radius) for top, _ in row_ranges[1:]]
        for tiles in trapezoids, triangles:
            parallel_map(lambda tile: run_steps(self._problem, self._pyramid, steps, *tile), tiles)


def _compute_gains(stiffness: float, level_count: int) -> np.ndarray:
    """Return the gains (level_count + 1,) with which `multilevel` approximates an inverse.

    The operator is L + (stiffness + 1/8) L², where L = −Δ. The finest level's stencil is the
    tangent of its inverse at the highest frequency, L = 8. The factors of the coarse levels are
    about the smallest that keep the sum below the inverse.
    """
    quadratic_weight = stiffness + 1 / GRADIENT_NORM_SQUARED
    value = 1 / (8 + 64 * quadratic_weight)
    slope = (1 + 16 * quadratic_weight) * value**2
    eigenvalues = 0.25 ** np.arange(level_count - 1)
    factors = np.where(eigenvalues == 1, 2.2, 1.55)
    coarse_gains = 1 / (0.9 * eigenvalues + factors * quadratic_weight * eigenvalues**2)
    return np.array([value + 4 * slope, slope, *coarse_gains], np.float32)
