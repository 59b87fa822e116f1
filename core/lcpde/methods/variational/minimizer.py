"""The base classes of the iterative energy solvers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import parallel_map, split_rows
from lcpde.image.dtypes import get_white_level
from lcpde.kernels.planes import from_planes, to_planes
from lcpde.optim.problem import StopReason
from lcpde.progress import Progress


class EnergyStatus(NamedTuple):
    """The terms of the energy at one iterate, in the solver's normalized units."""

    data_term: float
    penalty: float
    gap: float
    """An upper bound on, or an estimate of, the energy minus its minimum."""

    @property
    def energy(self) -> float:
        return self.data_term + self.penalty


class EnergyIterate(NamedTuple):
    """The state at one convergence test. `stop_reason` is None except at the last one."""

    iteration: int
    status: EnergyStatus
    stop_reason: str | None


class EnergyDescent(ABC):
    """An iterative solver that decreases an energy."""

    iteration = 0
    rounding_error = 0.0
    """The `gap` below which float32 rounding makes it indistinguishable from 0."""

    @abstractmethod
    def run_iterations(self) -> None:
        """Run the iterations up to the next convergence test, and update `iteration`."""

    @abstractmethod
    def get_status(self) -> EnergyStatus:
        """Return the energy and its gap at the current iterate."""

    def iterate_until_converged(
        self, tolerance: float, max_iterations: int, cancel: CancellationToken | None
    ) -> Iterator[EnergyIterate]:
        """Yield iterates until the relative gap is within `tolerance`, or `max_iterations`."""
        stop_reason = None
        while stop_reason is None:
            check_cancelled(cancel)
            self.run_iterations()
            status = self.get_status()
            if status.gap * (1 + tolerance) <= tolerance * status.energy + self.rounding_error:
                stop_reason = StopReason.CONVERGED.value
            elif self.iteration >= max_iterations:
                stop_reason = f"reached the limit of {max_iterations} iterations before converging"
            yield EnergyIterate(self.iteration, status, stop_reason)

    def iterate_progress(self, tolerance: float, max_iterations: int) -> Iterator[Progress]:
        """Yield the progress of the minimization, with energies relative to the initial one."""
        initial_energy, fraction = self.get_status().energy or 1.0, 0.0
        for check_count, (iteration, status, stop_reason) in enumerate(
            self.iterate_until_converged(tolerance, max_iterations, None), 1
        ):
            if 0 < status.gap < status.energy:
                log_gap_fraction = math.log(status.gap / status.energy, tolerance)
                fraction = max(fraction, min(log_gap_fraction, 1.0), iteration / max_iterations)
            yield Progress(
                "energy",
                status.energy / initial_energy,
                status.data_term / initial_energy,
                status.penalty / initial_energy,
                fraction=1.0 if stop_reason else fraction,
                stop_reason=stop_reason,
                is_checkpoint=check_count == 1,
                iteration=check_count,
            )


class Minimizer(EnergyDescent):
    """A solver that works on (pixels - center) / unit, so that float32 suits any value range."""

    iterations_per_check = 8
    """The number of iterations between convergence tests, for solvers whose test is expensive."""

    def __init__(self, pixels: np.ndarray, weight: float) -> None:
        """`pixels` is (H, W, C) and finite; `weight` is the penalty's, on the 0..1 scale."""
        self.shape = pixels.shape
        white_level = get_white_level(pixels.dtype)
        self.value_range = (float(pixels.max()) - float(pixels.min())) / white_level
        sample = pixels[:: 1 + len(pixels) // 32, :: 1 + pixels.shape[1] // 32]
        self.center = float(np.median(sample.astype(np.float64))) / white_level
        min_unit = max(self.value_range, abs(self.center)) * 1e-12
        self.unit = min(max(self.clamp_weight(weight), min_unit, 1e-37), 1e30)
        self.rounding_error = pixels.size * (1e-7 * self.value_range / self.unit) ** 2

    def clamp_weight(self, weight: float) -> float:
        """Return `weight`, limited to a value at which the solution is already constant."""
        return min(weight, self.value_range * max(self.shape) ** 2)

    def load_pixels(self, pixels: np.ndarray, *targets: np.ndarray) -> None:
        """Write the normalized `pixels` (H, W, C) to each of `targets` (C, H, W)."""
        color_transform = self._create_color_transform(1 / self.unit, -self.center / self.unit)
        if not self.value_range:
            color_transform[:] = 0

        def load_rows(row_range: tuple[int, int]) -> None:
            for target in targets:
                to_planes(pixels[slice(*row_range)], color_transform, target[:, slice(*row_range)])

        parallel_map(load_rows, split_rows(len(pixels), pixels.size))

    def store_pixels(
        self, planes: np.ndarray, out: np.ndarray, zero_level: float | None = None
    ) -> None:
        """Write the normalized (C, H, W) `planes` to `out` (H, W, C), inverting `load_pixels`.

        If `zero_level` is not None, it replaces `center` as the output value for 0.
        """
        from_planes(
            planes,
            out,
            self._create_color_transform(
                self.unit, self.center if zero_level is None else zero_level
            ),
        )

    def _create_color_transform(self, gain: float, offset: float) -> np.ndarray:
        channel_count = self.shape[2]
        return np.column_stack([gain * np.eye(channel_count), np.full(channel_count, offset)])

    @abstractmethod
    def get_solution(self) -> np.ndarray:
        """Return a (C, H, W) view of the normalized solution."""

    @abstractmethod
    def get_input(self) -> np.ndarray:
        """Return a (C, H, W) view of the normalized input."""

    def blend_with_input(self, fraction: float) -> None:
        """Replace the solution by input + `fraction` * (solution - input)."""
        for plane, input_plane in zip(self.get_solution(), self.get_input(), strict=True):
            plane[:] = input_plane + fraction * (plane - input_plane)
