"""The squared error of the PDE on one patch, and its gradient."""

import math
from collections.abc import Callable

import numpy as np

from lcpde.kernels.grid import get_workspace
from lcpde.kernels.invariants.adjoint import count_training_planes, run_adjoint
from lcpde.kernels.invariants.forward import check_coefficients, run_forward

_MAX_SQUARED_ERROR = 1e20


def compute_squared_error(
    planes: np.ndarray,
    target: np.ndarray,
    coefficients: np.ndarray,
    damping: float,
    zero_border: bool,
    *,
    border: int,
    with_gradient: bool,
    initialize_auxiliary: Callable[[np.ndarray], None] | None = None,
) -> tuple[float, np.ndarray | None]:
    """Evolve `planes`; return the squared error against `target` and the gradient of half of it.

    `planes` and `target` are (C, H, W). The outermost `border` pixels are excluded. The gradient is
    float64 with the shape of `coefficients`, or None unless `with_gradient`. If the evolution
    diverges, the result is `(inf, None)`.

    `coefficients` may be for N > C channels. `initialize_auxiliary(u)` must then fill the last
    N − C channels of u(0) (N, H, W), which have no target.
    """
    image_channel_count, height, width = planes.shape
    channel_count = coefficients.shape[1] if initialize_auxiliary else image_channel_count
    check_coefficients(coefficients, channel_count)
    step_count = len(coefficients)
    plane_counts = [count_training_planes(step_count, channel_count)]
    workspace = get_workspace(height, width, plane_counts, "training")
    initial_state = workspace.get_planes(0, channel_count)
    initial_state[:image_channel_count] = planes
    if initialize_auxiliary:
        initialize_auxiliary(initial_state)
    workspace.get_planes((step_count + 1) * channel_count, image_channel_count)[:] = target
    gradient = np.empty(coefficients[: step_count if with_gradient else 0].shape)
    pde_arguments = coefficients, tuple(range(channel_count)), damping, zero_border
    run_forward(workspace.memory, workspace.layout, *pde_arguments, step_count + 1)
    squared_error = run_adjoint(
        workspace.memory, workspace.layout, *pde_arguments, image_channel_count, border, gradient
    )
    if not (squared_error < _MAX_SQUARED_ERROR and np.isfinite(gradient).all()):
        workspace.clear()
        return math.inf, None
    return squared_error, gradient if with_gradient else None
