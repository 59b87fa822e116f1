"""The loss of the level-set equation on one patch, and its gradient."""

import math
from collections.abc import Callable

import numpy as np

from lcpde.kernels.grid import get_workspace
from lcpde.kernels.level_set.adjoint import run_adjoint
from lcpde.kernels.level_set.inference import run_forward
from lcpde.kernels.level_set.layout import GRADIENT_PLANE_COUNT, get_heaviside_plane


def compute_loss(
    planes: np.ndarray,
    initial_scale: float,
    weights: np.ndarray,
    loss_function: Callable[[np.ndarray], tuple[float, np.ndarray]],
    *,
    with_gradient: bool,
) -> tuple[float, np.ndarray | None]:
    """Evolve φ on `planes` (C, H, W); return the loss and its gradient with respect to `weights`.

    `loss_function` maps φ (H, W) to the loss and ∂loss/∂φ (H, W). The gradient is float64 with the
    shape of `weights`, or None unless `with_gradient`. If the loss is not finite, the result is
    `(inf, None)`.
    """
    channel_count, height, width = planes.shape
    step_count, level_count = weights.shape[:2]
    plane_count = get_heaviside_plane(channel_count, step_count) + GRADIENT_PLANE_COUNT
    workspace = get_workspace(height, width, [plane_count] * (level_count + 1), "training")
    phi = run_forward(workspace, planes, initial_scale, weights, store_steps=True)
    loss, grad_phi = loss_function(phi)
    if not math.isfinite(loss):
        workspace.clear()
        return math.inf, None
    if not with_gradient:
        return loss, None
    phi[:] = grad_phi
    gradient = np.empty(weights.shape)
    run_adjoint(workspace.memory, workspace.layout, channel_count, weights, gradient)
    return loss, gradient
