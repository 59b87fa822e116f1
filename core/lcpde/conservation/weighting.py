"""The learned scheme: a policy weights five candidate fluxes at every face.

A stencil holds the six cells around each face, ordered from upwind to downwind. Its shape is (6,
problems, cells).
"""

import numpy as np

from lcpde.conservation.fluxes import Flux
from lcpde.conservation.stepping import take_rk3_step
from lcpde.kernels.weno import (
    LINEAR_WEIGHTS,
    compute_smoothness,
    evaluate_parabolas,
    pad_periodic,
    reconstruct_faces,
)
from lcpde.rl.network import Policy, PolicySpec

POLICY_SPEC = PolicySpec("scheme", observation_size=19, action_size=5)
_MAX_LOG_WEIGHT_OFFSET = 8.0
"""The maximum that an action adds to the logarithm of a weight."""
_DOWNWIND_WEIGHT, _FIRST_ORDER_WEIGHT = 0.1, 0.03
_SMOOTHNESS_THRESHOLD = 0.05
_MAX_SLOPE_RATIO = 2.0
_EPSILON = 1e-9
"""Differences below this value are rounding error."""


class LearnedStep:
    """One time step. The policy acts once, and its action applies to all three RK stages."""

    def __init__(self, u: np.ndarray, flux: Flux, mesh_ratio: float) -> None:
        self._u, self._flux, self._mesh_ratio = u, flux, mesh_ratio
        self._is_rightward = flux.speed((u + np.roll(u, -1, axis=1)) / 2) >= 0
        self._initial_stencil = self._build_stencil(u)
        self._courant = flux.speed(self._initial_stencil) * np.where(
            self._is_rightward, mesh_ratio, -mesh_ratio
        )
        self._courant_differences = np.diff(self._courant[:5], axis=0)
        # Where characteristics diverge, steepening would keep a jump in place of a rarefaction.
        self._can_steepen = self._courant_differences[1:3].max(axis=0) <= _EPSILON

    def get_observations(self) -> np.ndarray:
        """Return the features, with the shape (problems, cells, observation_size).

        They are invariant under mirroring, negation and scaling of the data.
        """
        stencil, courant = self._initial_stencil, self._courant[1:4]
        differences = np.diff(stencil, axis=0)
        max_difference = np.abs(differences).max(axis=0) + _EPSILON
        sign = np.where(differences[1] + differences[2] < 0, -1, 1)
        max_courant = np.abs(courant).max(axis=0) + _EPSILON
        max_courant_difference = np.abs(self._courant_differences).max(axis=0) + _EPSILON
        roughness = _compute_roughness(stencil)
        features = [
            *2 * sign * differences / max_difference,
            *courant / max_courant,
            *self._courant_differences / max_courant_difference,
            *np.log(self._compute_base_weights(stencil, roughness)[:3] + _EPSILON) / 5 + 0.5,
            2 * np.tanh(5 * max_courant_difference / max_courant) - 1,
            5 * max_courant - 1,
            2 * roughness - 1,
            2 * np.sqrt(max_difference / (np.ptp(self._u, axis=1, keepdims=True) + _EPSILON)) - 1,
        ]
        return np.stack(features, axis=-1)

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        """Return the next state, given `actions` of the shape (problems, cells, 5)."""
        log_weight_offsets = _MAX_LOG_WEIGHT_OFFSET * np.moveaxis(actions, -1, 0)
        return take_rk3_step(
            self._u,
            self._mesh_ratio,
            lambda stage: self._compute_face_fluxes(stage, log_weight_offsets),
        )

    def _compute_face_fluxes(self, u: np.ndarray, log_weight_offsets: np.ndarray) -> np.ndarray:
        """Return the weighted fluxes, clipped to the range of the TVD, WENO5 and base fluxes."""
        stencil = self._build_stencil(u)
        left, right = reconstruct_faces(u)
        upwind = np.stack([*_compute_candidate_values(stencil), _compute_tvd_bound(stencil)])
        fluxes = self._flux.compute_godunov_flux(
            np.where(self._is_rightward, upwind, left), np.where(self._is_rightward, right, upwind)
        )
        candidates, roughness = fluxes[:5], _compute_roughness(stencil)
        base_weights = self._compute_base_weights(stencil, roughness)
        classical_fluxes = (
            self._flux.compute_godunov_flux(left, right),
            _compute_weighted_mean(candidates, base_weights),
        )
        limits = np.stack([*fluxes[4:], *classical_fluxes])
        weighted_fluxes = _compute_weighted_mean(
            candidates, base_weights * np.exp(roughness * log_weight_offsets)
        )
        return np.clip(weighted_fluxes, limits.min(axis=0), limits.max(axis=0))

    def _compute_base_weights(self, stencil: np.ndarray, roughness: np.ndarray) -> np.ndarray:
        """Return the weights for a zero action: WENO-Z's three, and two small ones."""
        beta = np.stack(compute_smoothness(*stencil[:5])) + _EPSILON**2
        weights = np.reshape(LINEAR_WEIGHTS, (3, 1, 1)) * (1 + np.abs(beta[0] - beta[2]) / beta)
        weights /= weights.sum(axis=0)
        downwind = _DOWNWIND_WEIGHT * self._can_steepen * roughness * weights[2]
        return np.stack([*weights, downwind, _FIRST_ORDER_WEIGHT * roughness**2 * weights[1]])

    def _build_stencil(self, u: np.ndarray) -> np.ndarray:
        padded = pad_periodic(u)
        cells = np.stack([padded[:, k : k + u.shape[1]] for k in range(6)])
        return np.where(self._is_rightward, cells, cells[::-1])


def take_learned_step(u: np.ndarray, flux: Flux, mesh_ratio: float, policy: Policy) -> np.ndarray:
    """Return `u` after one time step with the actions of `policy`."""
    step = LearnedStep(u, flux, mesh_ratio)
    return step.apply_actions(policy.compute_actions(step.get_observations()))


def _compute_weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * values).sum(axis=0) / weights.sum(axis=0)


def _compute_candidate_values(stencil: np.ndarray) -> np.ndarray:
    """Return five face values: those of four parabolas, and the upwind cell's mean."""
    downwind = evaluate_parabolas(*stencil[:0:-1])[0]
    return np.stack([*evaluate_parabolas(*stencil[:5]), downwind, 6 * stencil[2]]) / 6


def _compute_tvd_bound(stencil: np.ndarray) -> np.ndarray:
    """Return the face value farthest from the upwind cell's mean that creates no new extremum."""
    _, upwind, center, downwind = stencil[:4]
    slopes = _MAX_SLOPE_RATIO * (center - upwind), downwind - center
    return center + np.maximum(np.minimum(*slopes), 0) + np.minimum(np.maximum(*slopes), 0)


def _compute_roughness(stencil: np.ndarray) -> np.ndarray:
    """Return an indicator that is near 1 at a jump and O(Δx⁴) on a smooth slope.

    It scales the actions, so they cannot reduce the order of accuracy in smooth regions.
    """
    differences = np.diff(stencil[:5], axis=0)
    third_difference_energy = np.square(np.diff(differences, 2, axis=0)).sum(axis=0)
    return third_difference_energy / (
        third_difference_energy
        + _SMOOTHNESS_THRESHOLD * np.square(differences).sum(axis=0)
        + _EPSILON**2
    )
