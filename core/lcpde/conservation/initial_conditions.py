"""Initial data on the periodic interval [0, 1), with values in [-1, 1]."""

import numpy as np

from lcpde.conservation.fluxes import Flux, Function

RANDOM = "random"
_QUADRATURE_POINT_COUNT = 8


def _evaluate_indicator(x: np.ndarray, start: float, end: float) -> np.ndarray:
    """Return 1 where `start <= x < end`, and 0 elsewhere."""
    return ((start <= x) & (x < end)).astype(float)


def _evaluate_mixed_profile(x: np.ndarray) -> np.ndarray:
    gaussian = np.exp(-(((x - 0.17) / 0.06) ** 2))
    triangle = np.maximum(1 - np.abs(x - 0.8) / 0.12, 0)
    return 1.2 * (gaussian + _evaluate_indicator(x, 0.37, 0.57) + triangle) - 0.2


PROFILES: dict[str, Function] = {
    "square": lambda x: 1.4 * _evaluate_indicator(x, 0.15, 0.5) - 0.4,
    "sine": lambda x: 0.25 + 0.75 * np.sin(2 * np.pi * x),
    "stairs": lambda x: (
        _evaluate_indicator(x, 0.1, 0.3) + 0.3 * _evaluate_indicator(x, 0.3, 0.5) - 0.6 * (x >= 0.7)
    ),
    "sawtooth": lambda x: 1.6 * (2 * x % 1) - 0.6,
    "shock-and-ripples": lambda x: np.where(
        _evaluate_indicator(x, 0.05, 0.35), 1.0, 0.25 * np.sin(10 * np.pi * x)
    ),
    "mixed": _evaluate_mixed_profile,
}


def generate_random_profile(
    rng: np.random.Generator, jump_count: int, grid_size: int = 10**9
) -> Function:
    """Return the sum of three random sinusoids and a step function with `jump_count` jumps.

    The jumps are at the faces of a grid of `grid_size` cells.
    """
    wavenumbers = np.arange(1, 4)
    amplitudes = rng.normal(size=3) / wavenumbers * rng.choice([0, 0.3, 1] if jump_count else [1])
    phases, jump_positions = (
        rng.random(3),
        np.sort(np.floor(grid_size * rng.random(jump_count)) / grid_size),
    )
    levels = rng.normal(size=max(jump_count, 1))

    def evaluate_unscaled(x: np.ndarray) -> np.ndarray:
        steps = levels[np.searchsorted(jump_positions, x) % len(levels)]
        return steps + np.sin(2 * np.pi * (x[..., None] * wavenumbers + phases)) @ amplitudes

    samples = evaluate_unscaled(np.linspace(0, 1, 4096))
    span = min(rng.uniform(0.8, 2.5), 2)
    minimum, scale = rng.uniform(-1, 1 - span), span / (np.ptp(samples) or 1)
    return lambda x: np.clip(minimum + scale * (evaluate_unscaled(x) - samples.min()), -1, 1)


def find_profile(name: str, seed: int) -> Function:
    """Return `PROFILES[name]` or, if `name` is `RANDOM`, a profile generated from `seed`."""
    if name != RANDOM:
        return PROFILES[name]
    rng = np.random.default_rng(seed)
    return generate_random_profile(rng, int(rng.integers(2, 6)))


def compute_cell_means(profile: Function, flux: Flux, cell_count: int) -> np.ndarray:
    """Return the Gauss–Legendre cell means of `profile`, rescaled to `flux.state_range`."""
    nodes, weights = np.polynomial.legendre.leggauss(_QUADRATURE_POINT_COUNT)
    means = profile((np.arange(cell_count)[:, None] + (nodes + 1) / 2) / cell_count) @ weights / 2
    low, high = flux.state_range
    return low + (high - low) * (means + 1) / 2
