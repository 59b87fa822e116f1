"""The base class of the classical restoration and segmentation models."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np

from lcpde._utils.cancellation import CancellationToken, iterate_until_cancelled
from lcpde.model.base import Model
from lcpde.model.description import Equation
from lcpde.progress import Progress
from lcpde.settings import Settings

Formula = tuple[str, str]
"""One formula, as plain text and as LaTeX."""


class EnergyModel(Model):
    """A model that is defined by an explicit energy. Implements `EnergyMinimization`."""

    formulas: ClassVar[tuple[Formula, ...]]
    """The energy, followed by the definitions of its symbols."""

    @abstractmethod
    def iterate_energy(self, pixels: np.ndarray) -> Iterator[Progress]:
        """Yield the progress on `pixels`, with energies relative to the initial energy."""

    @abstractmethod
    def describe_parameters(self) -> list[Equation]:
        """Return the effective values of the energy's parameters, as equations."""

    def equations(self) -> list[Equation]:
        return [
            *(Equation("Energy", *formula) for formula in self.formulas),
            *self.describe_parameters(),
        ]

    def trace_convergence(
        self, pixels: np.ndarray, cancel: CancellationToken | None = None
    ) -> list[Progress]:
        return list(iterate_until_cancelled(self.iterate_energy(pixels), cancel))

    def with_settings(self, changes: Settings) -> Self:
        """Return a new model in which `changes` override `settings`."""
        return type(self)(self.method, self.settings | changes, self.arrays)
