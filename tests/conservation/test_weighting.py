import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.conservation.fluxes import FLUXES
from lcpde.conservation.initial_conditions import compute_cell_means
from lcpde.conservation.simulation import get_compared_schemes
from lcpde.conservation.stepping import COURANT_NUMBER
from lcpde.conservation.weighting import LearnedStep
from reference import conservation

pytestmark = pytest.mark.slow

BURGERS = FLUXES["burgers"]


def integrate_scheme(scheme, u, flux, time, courant=COURANT_NUMBER):
    step_count = int(np.ceil(time * u.shape[1] * flux.max_speed / courant))
    for _ in range(step_count):
        u = scheme(u, flux, time * u.shape[1] / step_count)
    return u


@given(st.sampled_from(list(FLUXES)), st.integers(0, 10**6))
def test_learned_step_conserves_mass_for_any_actions(name, seed):
    flux, rng = FLUXES[name], np.random.default_rng(seed)
    u = initial_u = rng.uniform(*flux.state_range, (2, 16))
    for _ in range(5):
        u = LearnedStep(u, flux, COURANT_NUMBER / flux.max_speed).apply_actions(
            rng.uniform(-1, 1, (2, 16, 5))
        )
    assert np.abs(u - initial_u).max() > 0.01
    np.testing.assert_allclose(u.sum(axis=1), initial_u.sum(axis=1), rtol=0, atol=1e-14)


@pytest.mark.parametrize("name", ["weno5", "learned"])
def test_schemes_converge_at_fifth_order_on_smooth_data(name):
    flux, errors = FLUXES["advection"], []
    for cell_count in 40, 80:
        initial_u, expected = (
            compute_cell_means(lambda x, t=t: np.sin(2 * np.pi * (x - t)), flux, cell_count)
            for t in (0, 0.05)
        )
        errors.append(
            np.abs(
                integrate_scheme(get_compared_schemes()[name], initial_u[None], flux, 0.05, 0.05)
                - expected
            ).mean()
        )
    assert np.log2(errors[0] / errors[1]) > 4.5


def test_learned_step_is_mirror_symmetric():
    u = np.random.default_rng(0).uniform(-1, 1, (3, 40))
    unmirrored, mirrored = (
        integrate_scheme(get_compared_schemes()["learned"], v, BURGERS, 0.03)
        for v in (u, -u[:, ::-1])
    )
    np.testing.assert_allclose(unmirrored, -mirrored[:, ::-1], atol=1e-10)


@pytest.mark.parametrize("name", ["quartic", "cubic", "buckley-leverett"])
def test_schemes_match_riemann_entropy_solution(name):
    flux, cell_count = FLUXES[name], 400
    (low, high), time, faces = flux.state_range, 0.2 / flux.max_speed, np.linspace(-0.25, 0.25, 201)
    expected = np.concatenate(
        [
            conservation.solve_riemann(flux.f, *states, faces, time)
            for states in ((low, high), (high, low))
        ]
    )
    initial_u = np.repeat([[low, high, high, low]], cell_count // 4, axis=1)
    learned, weno5 = (
        np.abs(integrate_scheme(scheme, initial_u, flux, time) - expected).mean()
        for scheme in get_compared_schemes().values()
    )
    # An expansion shock in place of a rarefaction would cause an error of at least 0.01.
    assert weno5 < 0.005
    assert learned < 0.002
