"""Optional model interfaces. Test for one with `isinstance(model, capability)`."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.progress import Progress


@runtime_checkable
class SparseTerms(Protocol):
    """A model whose terms have coefficients under a sparsity penalty."""

    @property
    def coefficients(self) -> np.ndarray:
        """The penalized coefficients. A term's index is its flat index in this array."""

    def remove_terms(self, term_indices: Collection[int]) -> Self:
        """Return a copy in which the coefficients at `term_indices` are zero."""


@runtime_checkable
class TimeStepping(Protocol):
    """A model that evolves its result in time steps, and can be truncated."""

    time_steps: int
    """The number of steps of the full evolution."""
    last_step: int | None
    """The `step` passed to `until`, or None if the model is not truncated."""

    def until(self, step: int) -> Self:
        """Return a copy that stops after `step` time steps."""


@runtime_checkable
class AdaptiveStopping(TimeStepping, Protocol):
    """A model that selects the number of time steps for each image, unless it is truncated."""

    def select_stop_step(self, image_statistics: Any, cancel: CancellationToken | None) -> int:
        """Return the number of time steps for the image that `image_statistics` describes."""


@runtime_checkable
class Decomposition(Protocol):
    """A model whose result has components that can be computed separately."""

    def get_components(self) -> Mapping[str, Any]:
        """Return the `Model` that computes each component, by display name."""


@runtime_checkable
class EnergyMinimization(Protocol):
    """A model whose result minimizes an energy by iteration."""

    def trace_convergence(
        self, pixels: np.ndarray, cancel: CancellationToken | None = None
    ) -> list[Progress]:
        """Return the energy at each iteration on the image `pixels`, or on its center if large."""


CAPABILITIES = SparseTerms, TimeStepping, AdaptiveStopping, Decomposition, EnergyMinimization


def get_coefficients(model: object) -> np.ndarray:
    """Return the coefficients of a `SparseTerms` model, and an empty array for any other."""
    return model.coefficients if isinstance(model, SparseTerms) else np.zeros(0)


def get_last_step(model: object) -> int | None:
    """Return the step at which a `TimeStepping` model is truncated, and otherwise None."""
    return model.last_step if isinstance(model, TimeStepping) else None


def get_time_step_count(model: object) -> int:
    """Return the number of time steps of a `TimeStepping` model, and 0 for any other."""
    return model.time_steps if isinstance(model, TimeStepping) else 0
