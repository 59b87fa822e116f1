"""The flux functions f of u_t + f(u)_x = 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Flux:
    """A flux function `f`, with the properties that the Godunov flux requires."""

    formula: str
    f: Function
    speed: Function
    """The derivative of f."""
    state_range: tuple[float, float] = -1.0, 1.0
    """The minimum and the maximum of u in the initial data."""
    turning_points: tuple[float, ...] = ()
    """The values of u within `state_range` at which f has an extremum."""

    @cached_property
    def max_speed(self) -> float:
        """The maximum of |f'(u)| over `state_range`."""
        return float(np.abs(self.speed(np.linspace(*self.state_range, 1001))).max())

    def compute_godunov_flux(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the exact Riemann solver's flux: an extremum of f between `left` and `right`."""
        values = [self.f(left), self.f(right)]
        if self.turning_points:
            low, high = np.minimum(left, right), np.maximum(left, right)
            values += [self.f(np.minimum(np.maximum(low, u), high)) for u in self.turning_points]
        return np.where(left <= right, reduce(np.minimum, values), reduce(np.maximum, values))


def _compute_total_mobility(u: np.ndarray) -> np.ndarray:
    """Return the denominator of the Buckley–Leverett flux."""
    return u * u + 0.5 * (1 - u) ** 2


FLUXES = {
    "burgers": Flux("u²/2", lambda u: 0.5 * u * u, lambda u: u, turning_points=(0.0,)),
    "traffic": Flux("u(1 − u)", lambda u: u * (1 - u), lambda u: 1 - 2 * u, (0.0, 1.0), (0.5,)),
    "buckley-leverett": Flux(
        "u²/(u² + (1 − u)²/2)",
        lambda u: u * u / _compute_total_mobility(u),
        lambda u: u * (1 - u) / _compute_total_mobility(u) ** 2,
        (0.0, 1.0),
    ),
    "quartic": Flux(
        "u⁴/4", lambda u: 0.25 * (u * u) ** 2, lambda u: u * u * u, turning_points=(0.0,)
    ),
    "cubic": Flux("u³/3", lambda u: u * u * u / 3, lambda u: u * u),
    "advection": Flux("u", lambda u: u, np.ones_like),
}
