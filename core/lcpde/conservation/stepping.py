"""Conservative time steps. States have the shape (problems, cells); face j is right of cell j."""

import numpy as np

from lcpde.conservation.fluxes import Flux, Function
from lcpde.kernels.weno import reconstruct_faces

COURANT_NUMBER = 0.4


def take_rk3_step(u: np.ndarray, mesh_ratio: float, compute_face_fluxes: Function) -> np.ndarray:
    """Return `u` after Shu and Osher's third-order Runge–Kutta step, with Δt/Δx = `mesh_ratio`.

    Each stage is in conservation form, so the sum of `u` is preserved for any face fluxes.
    """

    def apply_fluxes(fluxes: np.ndarray, weight: float) -> np.ndarray:
        return u - weight * mesh_ratio * np.diff(fluxes, prepend=fluxes[:, -1:])

    first_fluxes = compute_face_fluxes(u)
    flux_sum = first_fluxes + compute_face_fluxes(apply_fluxes(first_fluxes, 1))
    return apply_fluxes(flux_sum + 4 * compute_face_fluxes(apply_fluxes(flux_sum, 1 / 4)), 1 / 6)


def take_weno5_step(u: np.ndarray, flux: Flux, mesh_ratio: float) -> np.ndarray:
    """Return `u` after one step with WENO5 reconstruction and the Godunov flux."""
    return take_rk3_step(
        u, mesh_ratio, lambda stage: flux.compute_godunov_flux(*reconstruct_faces(stage))
    )


def take_reference_step(
    fine_u: np.ndarray, flux: Flux, mesh_ratio: float, refinement: int
) -> np.ndarray:
    """Return `fine_u` after `refinement` WENO5 steps, which span one coarse-grid time step."""
    for _ in range(refinement):
        fine_u = take_weno5_step(fine_u, flux, mesh_ratio)
    return fine_u


def coarsen_grid(fine_u: np.ndarray, refinement: int) -> np.ndarray:
    """Return the mean of each group of `refinement` adjacent cells."""
    return fine_u.reshape(len(fine_u), -1, refinement).mean(axis=2)
