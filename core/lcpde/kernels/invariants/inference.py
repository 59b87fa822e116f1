"""Evolves an image, and evaluates its invariants.

Results are views of this thread's scratch memory, valid until its next call of a PDE kernel.
"""

import numpy as np

from lcpde.kernels.grid import Workspace, get_workspace
from lcpde.kernels.invariants.forward import (
    check_coefficients,
    count_invariants,
    run_forward,
    write_invariants,
)

_SLOT_COUNT = 2


def get_input_buffer(shape: tuple[int, int, int]) -> np.ndarray:
    """Return an uninitialized array of `shape` (C, H, W) that `evolve` takes without copying."""
    return _get_inference_workspace(shape).get_planes(0, shape[0])


def evolve(
    planes: np.ndarray, coefficients: np.ndarray, damping: float, zero_border: bool
) -> np.ndarray:
    """Return `planes` (C, H, W) after all steps, as float32 of the same shape.

    `planes` is overwritten only if it is from `get_input_buffer`.
    """
    channel_count = len(planes)
    check_coefficients(coefficients, channel_count)
    workspace = _get_inference_workspace(planes.shape)
    # NumPy skips an assignment whose source and destination are the same view.
    workspace.get_planes(0, channel_count)[:] = planes
    pde_arguments = coefficients, tuple(range(channel_count)), damping, zero_border
    run_forward(workspace.memory, workspace.layout, *pde_arguments, _SLOT_COUNT)
    return workspace.get_planes(len(coefficients) % _SLOT_COUNT * channel_count, channel_count)


def compute_invariants(planes: np.ndarray) -> np.ndarray:
    """Return the undamped invariants (invariants, H, W) of `planes` (C, H, W), zero-padded."""
    channel_count, height, width = planes.shape
    invariant_count = count_invariants(channel_count)
    workspace = get_workspace(height, width, [channel_count + invariant_count], "inference")
    workspace.get_planes(0, channel_count)[:] = planes
    write_invariants(workspace.memory, workspace.layout, tuple(range(channel_count)))
    return workspace.get_planes(channel_count, invariant_count)


def _get_inference_workspace(shape: tuple[int, ...]) -> Workspace:
    """Return the workspace for evolving planes of `shape` (C, H, W)."""
    channel_count, height, width = shape
    return get_workspace(height, width, [_SLOT_COUNT * channel_count], "inference")
