"""One primal-dual solver for ROF, Chambolle-Lions and colour TV.

Chambolle and Pock, "A first-order primal-dual algorithm for convex problems with applications to
imaging", 2011, with a ratio of primal to dual step size that changes at each iteration.
"""

import math

import numpy as np

from lcpde.kernels.variational import (
    GRADIENT_NORM_SQUARED,
    EnergySums,
    PrimalDualSolver,
    PrimalDualStep,
)
from lcpde.methods.variational.blur import compute_squared_norm_bound
from lcpde.methods.variational.minimizer import EnergyStatus, Minimizer

_U_STEP_FRACTION = 0.5
"""The fraction of the step-size budget of ∇(u - w) that u takes; w takes the rest."""
_RELAXATION, _RELAXATION_WITH_W = 1.9, 1.7
_BLUR_STEP_FRACTION = 0.35
"""The fraction of the step-size budget for the dual variable of the blurred data term."""


class SaddlePointMinimizer(Minimizer):
    """A minimizer whose subclass creates a `PrimalDualSolver` and chooses its step sizes."""

    solver: PrimalDualSolver

    def get_solution(self) -> np.ndarray:
        return self.solver.solution

    def get_input(self) -> np.ndarray:
        return self.solver.input


def compute_stiffness(first_radius: float, second_radius: float) -> float:
    """Return σ_q / σ_p for the weights of |∇(u - w)| and |∇²w|."""
    return 2.5 * min(max(second_radius / (first_radius + 1e-30), 0.03), 30.0) ** 2


class TotalVariationMinimizer(SaddlePointMinimizer):
    """Minimizes ν₁ Σ|∇(u - w)| + ν₂ Σ|∇²w| + ½‖Au - f‖².

    ν₁ is `first_order_weight` and ν₂ is `second_order_weight`; if that is None, w = 0. A is the
    convolution with `kernel`, if any. If `is_joint`, the norms couple the channels.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        first_order_weight: float,
        second_order_weight: float | None = None,
        kernel: np.ndarray | None = None,
        is_joint: bool = False,
    ) -> None:
        super().__init__(pixels, first_order_weight)
        radii = (
            self.clamp_weight(first_order_weight) / self.unit,
            self.clamp_weight(second_order_weight or 0.0) / self.unit,
        )
        self._has_blur, self._is_second_order = kernel is not None, second_order_weight is not None
        self._stiffness = compute_stiffness(*radii) if self._is_second_order else None
        self.solver = PrimalDualSolver(
            self.shape, radii, joint=is_joint, blur_kernel=kernel, stiffness=self._stiffness
        )
        self.load_pixels(pixels, self.solver.input, self.solver.solution)
        self._energies: list[float] = []
        if kernel is not None:
            self._blur_norm = compute_squared_norm_bound(kernel)
            self._contrast = self.solver.compute_sums().variation.sum() / pixels.size

    def run_iterations(self) -> None:
        steps = [
            self._compute_step_sizes(self.iteration + k) for k in range(self.iterations_per_check)
        ]
        steps[-1] = steps[-1]._replace(relaxation=1.0)
        self.solver.take_steps(steps)
        self.iteration += self.iterations_per_check

    def _compute_step_sizes(self, k: int) -> PrimalDualStep:
        """Return the step sizes for iteration `k`.

        The primal step decreases, and the dual steps are the largest that satisfy ‖Σ^½ K T^½‖ ≤ 1.
        With a blur the data term is not strongly convex, so the primal step scales with the
        expected distance to the solution, which is the image's contrast.
        """
        tau, sigma_y, budget = 1 / (1 + k / 2), 0.0, 1.0
        if self._is_second_order:
            tau = 0.4 / (1 + k / 10)
        if self._has_blur:
            tau = (0.2 if self._is_second_order else 1) * (1 + self._contrast) / (1 + k / 20)
            sigma_y = _BLUR_STEP_FRACTION / (self._blur_norm * tau)
            budget -= _BLUR_STEP_FRACTION
        sigma_p = budget / (GRADIENT_NORM_SQUARED * tau)
        if self._stiffness is None:
            return PrimalDualStep(tau, sigma_p, 0.0, sigma_y, _RELAXATION)
        sigma_p *= _U_STEP_FRACTION
        return PrimalDualStep(tau, sigma_p, sigma_p * self._stiffness, sigma_y, _RELAXATION_WITH_W)

    def get_status(self) -> EnergyStatus:
        """Return the status. Without a blur and w, `gap` is the duality gap, a strict bound.

        Otherwise the dual point is infeasible, so `gap` is at least the decrease of the energy over
        the last 2/5 of the iterations.
        """
        sums = self.solver.compute_sums()
        penalty = self._compute_penalty(sums)
        _, _, data_loss, pairing, residual = np.sum(sums, axis=1).tolist()
        gap = penalty - pairing + residual
        if self._has_blur or self._is_second_order:
            self._energies.append(data_loss + penalty)
            recent_energies = self._energies[max(0, 3 * len(self._energies) // 5 - 1) :]
            gap = max(
                gap,
                max(recent_energies) - recent_energies[-1]
                if len(recent_energies) > 1
                else math.inf,
            )
        return EnergyStatus(data_loss, penalty, gap)

    def _compute_penalty(self, sums: EnergySums) -> float:
        return float((self.solver.radii * (sums.variation, sums.curvature)).sum())


class ColorTvMinimizer(TotalVariationMinimizer):
    """Minimizes the color TV energy, as ROF with a weight rᶜ for each channel.

    λ‖TV‖ is the maximum of Σ rᶜ TVᶜ over ‖r‖ = λ, so the weights are dual variables too. The
    duality gap is a valid bound for any such r.
    """

    def __init__(self, pixels: np.ndarray, weight: float) -> None:
        super().__init__(pixels, weight)
        self._weight = float(self.solver.radii[0, 0])
        self.solver.radii[0] /= math.sqrt(pixels.shape[2])
        self._radii_direction, self._radii_step_size = np.zeros(pixels.shape[2]), 0.5

    def run_iterations(self) -> None:
        radii = self.solver.radii[0]
        if self._radii_direction.any():
            updated_radii = radii + self._radii_step_size * self._radii_direction
            radii[:] = updated_radii * (self._weight / np.linalg.norm(updated_radii))
        super().run_iterations()

    def _compute_penalty(self, sums: EnergySums) -> float:
        variation = sums.variation
        variation_norm = float(np.linalg.norm(variation))
        if variation_norm > 0:
            direction = self._weight * variation / variation_norm - self.solver.radii[0]
            # If the direction reverses, the previous update of the radii overshot.
            self._radii_step_size = (
                self._radii_step_size / 2
                if direction @ self._radii_direction < 0
                else min(self._radii_step_size * 1.2, 1.0)
            )
            self._radii_direction = direction
        return self._weight * variation_norm
