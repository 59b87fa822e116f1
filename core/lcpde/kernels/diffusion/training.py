"""The squared error of the diffusion on one patch, and its gradient."""

import math

import numpy as np

from lcpde.kernels.diffusion.adjoint import (
    MAX_PATCH_WIDTH,
    count_training_planes,
    get_target_plane,
    run_adjoint,
)
from lcpde.kernels.diffusion.forward import run_forward
from lcpde.kernels.diffusion.layout import INPUT_PLANE, check_coefficients
from lcpde.kernels.diffusion.prepare import prepare_input
from lcpde.kernels.diffusion.sweep import ALL_ROWS
from lcpde.kernels.grid import get_workspace


def compute_squared_error(
    planes: np.ndarray,
    target: np.ndarray,
    coefficients: np.ndarray,
    noise_curve: np.ndarray,
    *,
    scale: float = 1.0,
    border: int,
    with_gradient: bool,
) -> tuple[float, np.ndarray | None]:
    """Evolve `planes`; return the squared error against `target` and the gradient of half of it.

    `planes` and `target` are (C, H, W), and both are multiplied by `scale` first. The outermost
    `border` pixels are excluded. The gradient is float64 with the shape of `coefficients`, or None
    unless `with_gradient`. If the evolution diverges, the result is `(inf, None)`.
    """
    channel_count, height, width = planes.shape
    check_coefficients(coefficients, channel_count)
    if width > MAX_PATCH_WIDTH:
        raise ValueError(f"planes has width {width}; expected at most {MAX_PATCH_WIDTH}")
    step_count, level_count, _ = coefficients.shape
    plane_counts = [count_training_planes(channel_count, step_count)] * level_count
    workspace = get_workspace(height, width, plane_counts, "training")
    target_plane = get_target_plane(channel_count, step_count)
    np.multiply(planes, scale, out=workspace.get_planes(INPUT_PLANE, channel_count))
    np.multiply(target, scale, out=workspace.get_planes(target_plane, channel_count))
    gradient = np.empty(coefficients[: step_count if with_gradient else 0].shape)
    common_arguments = workspace.memory, workspace.layout, channel_count
    bounds = np.array([0, 0, height, width])
    prepare_input(*common_arguments, noise_curve, ALL_ROWS)
    run_forward(*common_arguments, coefficients, step_count + 1, bounds, ALL_ROWS)
    squared_error = run_adjoint(*common_arguments, coefficients, border, gradient)
    if not math.isfinite(squared_error + gradient.sum()):
        workspace.clear()
        return math.inf, None
    return squared_error, gradient if with_gradient else None
