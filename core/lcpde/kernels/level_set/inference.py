"""Evolves the level-set function of an image."""

import numpy as np

from lcpde.kernels.grid import Workspace, get_workspace
from lcpde.kernels.level_set.forward import prepare_input, take_step
from lcpde.kernels.level_set.layout import (
    IMAGE_PLANE,
    PHI_PLANE,
    REACTION_COUNT,
    count_invariants,
    get_heaviside_plane,
)

_MAX_INPUT = 1e6
"""In units of the contrast. All invariants saturate well below it, and squares remain finite."""


def evolve(planes: np.ndarray, initial_scale: float, weights: np.ndarray) -> np.ndarray:
    """Return φ (H, W) after all steps. `planes` is (C, H, W): luminance, then any chroma.

    The result is a view of this thread's scratch memory, valid until its next call of a PDE kernel.
    """
    channel_count, height, width = planes.shape
    plane_counts = [get_heaviside_plane(channel_count, 1)] * (weights.shape[1] + 1)
    workspace = get_workspace(height, width, plane_counts, "inference")
    workspace.clear_coarsest_level()
    return run_forward(workspace, planes, initial_scale, weights, store_steps=False)


def run_forward(
    workspace: Workspace,
    planes: np.ndarray,
    initial_scale: float,
    weights: np.ndarray,
    store_steps: bool,
) -> np.ndarray:
    """Evolve `planes` (C, H, W) in `workspace` and return a view of φ (H, W).

    With `store_steps`, each step has its own slot, as the adjoint requires.
    """
    channel_count = len(planes)
    term_count = count_invariants(channel_count) + 2
    if weights.shape[2:] != (term_count, REACTION_COUNT):
        raise ValueError(
            f"weights has shape {weights.shape}; "
            f"expected (steps, levels, {term_count}, {REACTION_COUNT})"
        )
    luminance = workspace.get_planes(IMAGE_PLANE, 1)
    chroma = workspace.get_planes(IMAGE_PLANE + 3, channel_count - 1)
    np.clip(planes[:1], -_MAX_INPUT, _MAX_INPUT, out=luminance)
    np.clip(planes[1:], -_MAX_INPUT, _MAX_INPUT, out=chroma)
    common_arguments = workspace.memory, workspace.layout, channel_count
    prepare_input(*common_arguments, initial_scale)
    for step, step_weights in enumerate(weights):
        take_step(*common_arguments, step_weights, step if store_steps else 0)
    return workspace.get_planes(PHI_PLANE, 1)[0]
