import numpy as np
import pytest

from lcpde.conservation.fluxes import FLUXES


@pytest.mark.parametrize("name", FLUXES)
def test_flux_speed_and_godunov_flux_match_numerical_values(name):
    flux = FLUXES[name]
    u = np.linspace(*flux.state_range, 9)
    np.testing.assert_allclose(
        (flux.f(u + 1e-6) - flux.f(u - 1e-6)) / 2e-6, flux.speed(u), atol=1e-8
    )
    left, right = np.meshgrid(u, u)
    sampled_fluxes = flux.f(np.linspace(left, right, 2001))
    expected = np.where(left <= right, sampled_fluxes.min(axis=0), sampled_fluxes.max(axis=0))
    np.testing.assert_allclose(flux.compute_godunov_flux(left, right), expected, atol=1e-6)
