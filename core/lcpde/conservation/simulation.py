"""Solves a problem with the learned scheme and WENO5, and computes a fine-grid reference."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.conservation import SETTINGS
from lcpde.conservation.fluxes import FLUXES, Flux
from lcpde.conservation.initial_conditions import compute_cell_means, find_profile
from lcpde.conservation.stepping import (
    COURANT_NUMBER,
    coarsen_grid,
    take_reference_step,
    take_weno5_step,
)
from lcpde.conservation.weighting import POLICY_SPEC, take_learned_step
from lcpde.errors import SettingError
from lcpde.progress import ProgressEvent
from lcpde.rl.network import Policy, load_pretrained_policy
from lcpde.settings import resolve_settings

LEARNED, WENO5 = "learned", "weno5"
MAX_FRAMES = 200
_MAX_CELL_UPDATES, _MAX_STEPS = 2e9, 1e6

Scheme = Callable[[np.ndarray, Flux, float], np.ndarray]


@dataclass(frozen=True)
class Solution:
    """The state of one scheme. The first axis of each array indexes the problems."""

    u: np.ndarray
    error: np.ndarray
    """`u` minus the reference's means over the same cells, with the shape (problems, cells)."""
    drift: np.ndarray
    """The maximum absolute deviation so far of the integral of u from its initial value."""

    @property
    def l1(self) -> np.ndarray:
        """The L¹ error of each problem."""
        return np.abs(self.error).mean(axis=1)


@dataclass(frozen=True)
class SimulationFrame(ProgressEvent):
    """The state of a simulation after `step_count` time steps."""

    time: float
    step_count: int
    reference: np.ndarray
    """The WENO5 solution on the fine grid, with the shape (problems, cells * refinement)."""
    solutions: dict[str, Solution]


def get_compared_schemes(policy: Policy | None = None) -> dict[str, Scheme]:
    """Return the step functions by name. `policy` defaults to the pretrained policy."""
    return {
        LEARNED: partial(take_learned_step, policy=policy or load_pretrained_policy(POLICY_SPEC)),
        WENO5: take_weno5_step,
    }


def simulate(
    overrides: Mapping[str, Any],
    policy: Policy | None = None,
    cancel: CancellationToken | None = None,
) -> Iterator[SimulationFrame]:
    """Return the frames of the problem defined by `overrides`, a mapping of `SETTINGS` values."""
    settings = resolve_settings(SETTINGS, overrides)
    flux, refinement = FLUXES[settings["flux"]], settings["refinement"]
    profile = find_profile(settings["initial"], settings["seed"])
    fine_u = compute_cell_means(profile, flux, settings["cells"] * refinement)[None]
    return integrate_schemes(
        fine_u, flux, settings["time"], refinement, get_compared_schemes(policy), cancel
    )


def integrate_schemes(
    fine_u: np.ndarray,
    flux: Flux,
    duration: float,
    refinement: int,
    schemes: Mapping[str, Scheme],
    cancel: CancellationToken | None = None,
) -> Iterator[SimulationFrame]:
    """Yield the initial frame and at most `MAX_FRAMES` later ones, the last at t = `duration`.

    `fine_u` is the initial data on the fine grid, with the shape (problems, cells * refinement).
    """
    initial_u = coarsen_grid(fine_u, refinement)
    cell_count = initial_u.shape[1]
    step_count = math.ceil(duration * cell_count * flux.max_speed / COURANT_NUMBER)
    _check_reference_cost(cell_count * refinement, step_count * refinement)
    mesh_ratio, frame_stride = (
        duration * cell_count / step_count,
        math.ceil(step_count / MAX_FRAMES),
    )
    states = dict.fromkeys(schemes, initial_u)
    drifts = dict.fromkeys(schemes, np.zeros(len(initial_u)))

    def create_frame(step_number: int) -> SimulationFrame:
        coarse_reference = coarsen_grid(fine_u, refinement)
        solutions = {
            name: Solution(u, u - coarse_reference, drifts[name]) for name, u in states.items()
        }
        return SimulationFrame(
            duration * step_number / step_count,
            step_number,
            fine_u,
            solutions,
            fraction=step_number / step_count,
        )

    yield create_frame(0)
    for step_number in range(1, step_count + 1):
        check_cancelled(cancel)
        fine_u = take_reference_step(fine_u, flux, mesh_ratio, refinement)
        for name, scheme in schemes.items():
            states[name] = scheme(states[name], flux, mesh_ratio)
            drifts[name] = np.maximum(drifts[name], np.abs((states[name] - initial_u).mean(axis=1)))
        if step_number % frame_stride == 0 or step_number == step_count:
            yield create_frame(step_number)


def _check_reference_cost(cell_count: int, step_count: int) -> None:
    if step_count > _MAX_STEPS or cell_count * step_count > _MAX_CELL_UPDATES:
        raise SettingError(
            f"the reference would take {step_count:,} steps on {cell_count:,} cells, "
            f"and the limit is {_MAX_STEPS:,.0f} steps and {_MAX_CELL_UPDATES:,.0f} cell updates: "
            "lower the cells, the time or the refinement"
        )
