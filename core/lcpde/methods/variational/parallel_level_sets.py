"""The parallel level sets energy, which is smooth but not convex, minimized by L-BFGS."""

import numpy as np

from lcpde.kernels.variational import ParallelLevelSetsEnergy
from lcpde.methods.variational.minimizer import EnergyStatus, Minimizer
from lcpde.optim.lbfgs import Lbfgs


class ParallelLevelSetsMinimizer(Minimizer):
    """Takes one L-BFGS step per iteration. `weight` is λ; `beta` is the edge threshold β."""

    def __init__(self, pixels: np.ndarray, weight: float, beta: float) -> None:
        super().__init__(pixels, weight)
        value_range = self.value_range or self.unit
        self.energy = ParallelLevelSetsEnergy(
            self.shape,
            self.clamp_weight(weight) / self.unit,
            # Outside these limits the penalty's fourth powers exceed the range of float32.
            min(max(beta, value_range * 1e-6), value_range * 1e6) / self.unit,
        )
        self.load_pixels(pixels, self.energy.get_point(0), self.energy.input)
        self.search = Lbfgs(self.energy.evaluate)
        self._is_stalled, self._data_term = False, 0.0

    def run_iterations(self) -> None:
        self.iteration += 1
        self._is_stalled = not self.search.step()
        if not self._is_stalled:
            self._data_term = self.energy.data_loss

    def get_status(self) -> EnergyStatus:
        """Return the status. `gap` is ½‖∇E‖², which is a bound where the penalty is convex."""
        gap = 0.0 if self._is_stalled else self.search.squared_gradient_norm / 2
        return EnergyStatus(self._data_term, self.search.value - self._data_term, gap)

    def get_solution(self) -> np.ndarray:
        return self.energy.get_point(self.search.best_slot)

    def get_input(self) -> np.ndarray:
        return self.energy.input
