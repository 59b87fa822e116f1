"""Base classes of the learned PDE models."""

from collections.abc import Collection
from copy import copy
from typing import ClassVar, Self

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.methods.pde.common.initial_condition import InitialCondition
from lcpde.model.base import Model
from lcpde.settings import Settings


class SparseModel(Model):
    """A model with a penalized coefficient array. Implements `SparseTerms` and `TimeStepping`."""

    sparse_array_name: ClassVar[str]
    """The key in `arrays` of the penalized coefficients."""
    last_step: int | None = None

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise LcpdeError(f"model array {name!r} contains values that are not finite")
        self.time_steps = self.active_step_count = settings["time_steps"]

    def check_array_shapes(self, expected_shapes: dict[str, tuple[int, ...]]) -> None:
        """Raise `LcpdeError` unless the arrays match. The kernels do not check array bounds."""
        for name, expected_shape in expected_shapes.items():
            if name not in self.arrays:
                raise LcpdeError(
                    f"model array {name!r} is missing; expected shape {expected_shape}"
                )
            if (actual_shape := self.arrays[name].shape) != expected_shape:
                raise LcpdeError(
                    f"model array {name!r} has shape {actual_shape}; expected {expected_shape}"
                )

    @property
    def coefficients(self) -> np.ndarray:
        return self.arrays[self.sparse_array_name]

    def remove_terms(self, term_indices: Collection[int]) -> Self:
        """Return a copy in which the coefficients at the flat `term_indices` are 0."""
        coefficients = self.coefficients.copy()
        coefficients.flat[list(term_indices)] = 0
        model = type(self)(
            self.method, self.settings, self.arrays | {self.sparse_array_name: coefficients}
        )
        return model.until(self.active_step_count)

    def until(self, step: int) -> Self:
        """Return a shallow copy that stops after `step` time steps."""
        model = copy(self)
        model.active_step_count = min(max(step, 0), self.time_steps)
        model.last_step = model.active_step_count if step < self.time_steps else None
        return model


class RestorationPdeModel(SparseModel):
    """A PDE whose state is the image, starting from `initial_condition`."""

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self.initial_condition = InitialCondition.from_arrays(arrays)
        self.channels_in = self.initial_condition.channels_in
        self.channels_out = self.channel_count = self.initial_condition.channels_out


def get_warm_start_condition(
    model: Model | None, method: str, settings: Settings, *matching_settings: str
) -> InitialCondition | None:
    """Return the initial condition of `model`, or None if `model` is None.

    Raise `LcpdeError` unless `model` has the same `method`, and agrees with `settings` on
    `time_steps` and on each name in `matching_settings`.
    """
    if model is None:
        return None
    if not isinstance(model, RestorationPdeModel) or model.method != method:
        raise LcpdeError(
            f"a {method} run cannot continue from this {model.method} model; "
            f"expected a {method} restoration model"
        )
    for name in ("time_steps", *matching_settings):
        if model.settings[name] != settings[name]:
            raise LcpdeError(
                f"to continue from the initial model, {name} must be {model.settings[name]}, "
                f"not {settings[name]}"
            )
    return model.initial_condition
