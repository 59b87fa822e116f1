"""Plane indices in the workspace, and offsets in the packed coefficients."""

import numpy as np

from lcpde.kernels.jit import jitable

BAND_COUNT = 8
PARENT_COUNT = 2
PARENT_BANDS = 0, 2
"""The luminance bands whose local RMS is an invariant of the next finer level: u_w and u_ww."""

COS_PLANE, SIN_PLANE, NOISE_GAIN_PLANE, INPUT_PLANE = range(4)
"""The time-independent planes. The channels of the input f start at INPUT_PLANE."""


@jitable
def get_update_plane(channel_count: int) -> int:
    """Return the first plane of the update that a coarse level passes to the next finer level."""
    return INPUT_PLANE + channel_count


@jitable
def get_slot_plane(channel_count: int, slot: int) -> int:
    """Return the first plane of `slot`: the parents that a step computes, then its input u."""
    return INPUT_PLANE + 2 * channel_count + slot * (PARENT_COUNT + channel_count)


@jitable
def get_state_plane(channel_count: int, t: int, slot_count: int) -> int:
    """Return the first plane of u(t). Inference needs two slots; the adjoint needs steps + 1."""
    return get_slot_plane(channel_count, t % slot_count) + PARENT_COUNT if t else INPUT_PLANE


@jitable
def count_fluxes(channel_count: int) -> int:
    """Return the number of distinct conductances. The two chroma channels share theirs."""
    return BAND_COUNT * min(channel_count, 2)


@jitable
def count_invariants(channel_count: int) -> int:
    """Return the number of invariants: one local RMS for each flux, then the parents."""
    return count_fluxes(channel_count) + PARENT_COUNT


@jitable
def get_coefficient_offsets(channel_count: int) -> tuple[int, int, int]:
    """Return the offsets of the biases, of the rates (α, β, δ) and of q in the coefficients."""
    bias_offset = count_fluxes(channel_count) * count_invariants(channel_count)
    rate_offset = bias_offset + count_fluxes(channel_count)
    return bias_offset, rate_offset, rate_offset + 3 * BAND_COUNT * channel_count


def check_coefficients(coefficients: np.ndarray, channel_count: int) -> None:
    """Raise ValueError unless `coefficients` is (steps, levels, count) for `channel_count`."""
    expected = get_coefficient_offsets(channel_count)[2] + 1
    if coefficients.shape[2:] != (expected,):
        raise ValueError(
            f"coefficients has shape {coefficients.shape}; expected (steps, levels, {expected})"
        )
