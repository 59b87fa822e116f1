"""Level set evolution that decreases the Chan-Vese energy.

Getreuer, "Chan-Vese segmentation", Image Processing On Line, 2012.
"""

import math
from collections import deque

import numpy as np

from lcpde.kernels.segmentation import ChanVeseSolver
from lcpde.methods.variational.minimizer import EnergyDescent, EnergyStatus

Weights = tuple[float, float, float, float]
"""μ, ν, λ₁ and λ₂."""


class ContourEvolution(EnergyDescent):
    """Minimizes μ Length + ν Area + λ₁ Σ_inside |f − c₁|² + λ₂ Σ_outside |f − c₂|²."""

    def __init__(
        self,
        planes: np.ndarray,
        level_set: np.ndarray,
        weights: Weights,
        convergence_window: int = 6,
    ) -> None:
        """`planes` is (C, H, W), and `level_set` is the initial (H, W) φ, positive inside.

        The status's `gap` is the range of the last `convergence_window` energies.
        """
        self.solver = ChanVeseSolver(planes, level_set, weights)
        self._weights, self._pixel_count = weights, level_set.size
        self._energies = deque([math.inf], convergence_window)
        self._status: EnergyStatus | None = None
        self.means = np.zeros((2, len(planes)), np.float32)
        self.solver.update_means(self.means)

    def swap_regions(self) -> None:
        """Exchange inside and outside, by negating the level set."""
        self.means = self.means[::-1].copy()
        self.solver.set_level_set(-self.solver.level_set)
        self.solver.update_means(self.means)

    def run_iterations(self) -> None:
        area, length, data_loss = self.solver.iterate(self.means)
        self.iteration += 1
        mu, nu = self._weights[:2]
        # If `nu` < 0, penalize the outside area instead, so that the energy stays positive.
        penalty = mu * length + max(nu * area, nu * (area - self._pixel_count))
        self._energies.append(data_loss + penalty)
        self._status = EnergyStatus(data_loss, penalty, max(self._energies) - min(self._energies))

    def get_status(self) -> EnergyStatus:
        """Return the energy before the last step. If there was no step yet, take one."""
        if self._status is None:
            self.run_iterations()
        assert self._status
        return self._status
