"""The paper's initialization: a greedy least-squares fit of each time step to the target."""

import numpy as np
from threadpoolctl import threadpool_limits

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.kernels.invariants import compute_invariants, count_invariants, evolve
from lcpde.methods.pde.common.dataset import Crop
from lcpde.methods.pde.lcpde.formulation import Formulation


def fit_initial_coefficients(
    crops: list[Crop], formulation: Formulation, step_count: int, cancel: CancellationToken
) -> np.ndarray:
    """Return (steps, unknowns, invariants) coefficients for the undamped formulation.

    At each step, fit Σ aᵢ invᵢ(u) to (target − u) / (1 − t), then advance u. The fit includes the
    border, where zero padding creates the sharpest edges; otherwise the PDE diverges there. An
    indicator has no target, so its coefficients remain 0.
    """
    channel_count, unknown_count = len(crops[0].input), formulation.unknown_count
    invariant_count = count_invariants(unknown_count)
    a = np.zeros((step_count, unknown_count, invariant_count))
    states = [
        np.pad(crop.input, ((0, unknown_count - channel_count), (0, 0), (0, 0))) for crop in crops
    ]
    for state in states:
        formulation.initialize_indicator(state)

    def advance_crop(indices: tuple[int, int]) -> np.ndarray:
        """Apply step t − 1 to one crop, and return its normal equations for step t."""
        t, crop_index = indices
        check_cancelled(cancel)
        if t:
            step_coefficients = (a[t - 1 : t] / step_count).astype(np.float32)
            states[crop_index] = evolve(
                states[crop_index], step_coefficients, damping=0.0, zero_border=True
            ).copy()
        target_velocity = (crops[crop_index].target - states[crop_index][:channel_count]) / (
            1 - t / step_count
        )
        columns = np.vstack([compute_invariants(states[crop_index]), target_velocity], dtype=float)
        columns = columns.reshape(invariant_count + channel_count, -1)
        return columns[:invariant_count] @ columns.T

    for t in range(step_count):
        with threadpool_limits(1):
            normal_equations = np.sum(
                parallel_map(advance_crop, [(t, crop_index) for crop_index in range(len(crops))]),
                axis=0,
            )
        if not np.isfinite(normal_equations).all():
            break
        a[t, :channel_count] = np.linalg.lstsq(
            normal_equations[:, :invariant_count],
            normal_equations[:, invariant_count:],
            rcond=1e-10,
        )[0].T
    return a
