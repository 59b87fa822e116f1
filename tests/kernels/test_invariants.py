import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.kernels.invariants import (
    compute_invariants,
    compute_squared_error,
    count_invariants,
    evolve,
    get_input_buffer,
)
from reference import lcpde as reference

STEP_COUNT, BORDER = 3, 2
DAMPED, UNDAMPED = (0.4, False), (0.0, True)
"""The arguments `damping` and `zero_border`."""
formulations = st.sampled_from([DAMPED, UNDAMPED])
channel_counts = st.sampled_from([1, 3])
seeds = st.integers(0, 99)


def make_problem(channel_count, shape, seed):
    """Return random planes and a target, both (C, *shape), and random coefficients."""
    rng = np.random.default_rng(seed)
    u, target = rng.normal(0, 0.7, (2, channel_count, *shape)).astype(np.float32)
    a = rng.normal(0, 0.003, (STEP_COUNT, channel_count, count_invariants(channel_count)))
    return u, target, a.astype(np.float32)


def test_count_invariants_matches_paper():
    assert [count_invariants(n) for n in (1, 3, 4)] == [6, 37, 69]


@given(channel_counts, st.tuples(st.integers(1, 20), st.integers(1, 50)), formulations, seeds)
def test_evolve_matches_reference(channel_count, shape, formulation, seed):
    u, _, a = make_problem(channel_count, shape, seed)
    expected = reference.evolve(u, a, *formulation)
    np.testing.assert_allclose(evolve(u, a, *formulation), expected, atol=2e-5)


def test_evolve_runs_in_place_on_input_buffer():
    u, _, a = make_problem(3, (9, 21), 0)
    expected = evolve(u, a[:2], *DAMPED).copy()
    buffer = get_input_buffer(u.shape)
    buffer[:] = u
    actual = evolve(buffer, a[:2], *DAMPED)
    assert np.shares_memory(actual, buffer)
    np.testing.assert_array_equal(actual, expected)


def test_evolve_rejects_coefficients_of_other_channel_count():
    u, _, a = make_problem(3, (9, 21), 0)
    with pytest.raises(ValueError, match=r"coefficients has shape \(3, 3, 37\)"):
        evolve(u[:1], a, *DAMPED)


def test_compute_invariants_matches_reference():
    u, _, _ = make_problem(3, (9, 21), 0)
    expected = reference.compute_invariants(u.astype(float), *UNDAMPED)
    np.testing.assert_allclose(compute_invariants(u), expected, atol=1e-4)


@given(channel_counts, st.tuples(st.integers(6, 20), st.integers(6, 40)), formulations, seeds)
def test_squared_error_gradient_matches_finite_differences(channel_count, shape, formulation, seed):
    u, target, a = make_problem(channel_count, shape, seed)
    squared_error, gradient = compute_squared_error(
        u, target, a, *formulation, border=BORDER, with_gradient=True
    )

    def compute_loss(a):
        residual = reference.evolve(u, a, *formulation) - target
        return np.sum(residual[:, BORDER:-BORDER, BORDER:-BORDER] ** 2) / 2

    delta = 1e-7 * np.random.default_rng(seed + 1).normal(size=a.shape)
    assert squared_error / 2 == pytest.approx(compute_loss(a), rel=1e-5)
    expected = (compute_loss(a + delta) - compute_loss(a - delta)) / 2
    assert np.sum(gradient * delta) == pytest.approx(expected, abs=1e-11 * np.linalg.norm(gradient))


def test_squared_error_recovers_after_divergence():
    u, target, a = make_problem(1, (12, 20), 0)
    options = {"border": BORDER, "with_gradient": True}
    expected = compute_squared_error(u, target, a, *UNDAMPED, **options)
    assert compute_squared_error(u, target, a * 1e20, *UNDAMPED, **options) == (math.inf, None)
    np.testing.assert_equal(compute_squared_error(u, target, a, *UNDAMPED, **options), expected)


@given(channel_counts, formulations, st.integers(0, 3), st.booleans())
def test_evolve_commutes_with_flips_and_rotations(channel_count, formulation, turn_count, flip):
    def transform(planes):
        return np.rot90(planes[..., ::-1] if flip else planes, turn_count, (1, 2))

    u, _, a = make_problem(channel_count, (18, 35), 0)
    expected = transform(evolve(u, a, *formulation)).copy()
    np.testing.assert_allclose(evolve(transform(u), a, *formulation), expected, atol=1e-5)
