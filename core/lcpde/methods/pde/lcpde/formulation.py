"""The PDE's two formulations, damped and undamped (as published), and their invariants."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from lcpde.image.color import OPPONENT_NAMES, get_opponent_basis

EDGE_THRESHOLD = 1.5
"""The derivative magnitude, in units of the noise level, at which the damping g is about 1/2."""
INDICATOR_NAME = "I"


class Invariant(NamedTuple):
    """The display names and the normalization of one differential invariant."""

    text: str
    latex: str
    scale: float
    """The factor by which the damped formulation normalizes the invariant to about 1."""
    has_derivatives: bool = True


def list_invariants(channel_names: tuple[str, ...], brightness: float) -> list[Invariant]:
    """Return the invariants in the kernels' order. `brightness` is the typical magnitude of u."""
    u = [f"u^{{{name}}}" if name else "u" for name in channel_names]
    h = [f"H^{{{name}}}" if name else "H" for name in channel_names]
    index_pairs = list(combinations_with_replacement(range(len(channel_names)), 2))
    return [
        Invariant("1", "1", 0.1, False),
        *(Invariant(channel, channel, 0.05 / brightness, False) for channel in u),
        *(
            Invariant(
                f"∇{u[p]}·∇{u[q]}", rf"\nabla {u[p]} \cdot \nabla {u[q]}", 1 / (4 * EDGE_THRESHOLD)
            )
            for p, q in index_pairs
        ),
        *(Invariant(f"Δ{channel}", rf"\Delta {channel}", 1) for channel in u),
        *(
            Invariant(
                f"∇{u[p]}·{hessian}∇{u[q]}",
                rf"\nabla {u[p]} \cdot {hessian} \nabla {u[q]}",
                EDGE_THRESHOLD**-2,
            )
            for hessian in h
            for p, q in index_pairs
        ),
        *(
            Invariant(
                f"tr({h[p]}{h[q]})", rf"\mathrm{{tr}}({h[p]} {h[q]})", 1 / (16 * EDGE_THRESHOLD)
            )
            for p, q in index_pairs
        ),
    ]


@dataclass(frozen=True)
class Formulation:
    """The variant of the PDE, with its color basis and units."""

    is_undamped: bool
    channel_count: int
    unit: float
    """The value by which the image is divided."""
    brightness: float
    """The typical pixel value, in multiples of `unit`."""
    has_indicator: bool = False
    """Whether an auxiliary unknown evolves together with the image channels."""

    @property
    def unknown_count(self) -> int:
        return self.channel_count + self.has_indicator

    def initialize_indicator(self, planes: np.ndarray) -> None:
        """If `has_indicator`, set the last of the (unknown_count, H, W) `planes` to luminance."""
        if self.has_indicator:
            planes[-1] = planes[:-1].mean(axis=0) if self.is_undamped else planes[0]

    @property
    def basis(self) -> np.ndarray:
        """The matrix from the image's channels to the PDE's: the identity or the opponent basis."""
        return (
            np.eye(self.channel_count)
            if self.is_undamped
            else get_opponent_basis(self.channel_count)
        )

    @property
    def damping(self) -> float:
        return 0.0 if self.is_undamped else EDGE_THRESHOLD**-2

    @property
    def names(self) -> tuple[str, ...]:
        """The channel names in `basis`."""
        if self.channel_count == 1:
            return ("",)
        return ("R", "G", "B") if self.is_undamped else OPPONENT_NAMES

    @property
    def invariants(self) -> list[Invariant]:
        invariants = list_invariants(
            self.names + (INDICATOR_NAME,) * self.has_indicator, self.brightness
        )
        return (
            [invariant._replace(scale=1.0) for invariant in invariants]
            if self.is_undamped
            else invariants
        )

    @property
    def scales(self) -> np.ndarray:
        return np.array([invariant.scale for invariant in self.invariants])
