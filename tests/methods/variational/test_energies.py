"""Compares the energy of each result, at the default tolerance, with an independent solver's."""

import numpy as np
import pytest
from scipy.optimize import minimize
from skimage.restoration import denoise_tv_chambolle

from lcpde.methods import find_method
from lcpde.methods.variational.blur import create_gaussian_kernel
from lcpde.methods.variational.primal_dual import TotalVariationMinimizer
from reference.variational import Energy, apply_blur, compute_parallel_level_sets_energy
from support.images import load_photograph

ASYMMETRIC_KERNEL = np.array([[0, 0, 1], [0, 2, 1], [0, 0, 0]]) / 4


def make_degraded_image(channel_count, sigma, kernel=None, size=(15, 18)):
    clean = load_photograph()[60 : 60 + size[0], 90 : 90 + size[1], :channel_count] / 255
    noise = np.random.default_rng(0).normal(0, sigma, clean.shape)
    return (apply_blur(clean, kernel) + noise).astype(np.float32)


def make_model(method, settings, kernel=None):
    return find_method(method).make_model(settings, {} if kernel is None else {"kernel": kernel})


def assert_optimal(energy, *solution):
    assert -1e-6 < energy.evaluate(*solution) / energy.compute_minimum() - 1 < 1e-3


@pytest.mark.parametrize(
    ("channel_count", "weight", "coupling", "kernel"),
    [
        (1, 0.05, "joint", None),
        (3, 0.08, "joint", None),
        (3, 0.4, "separate", None),
        (1, 0.002, "joint", create_gaussian_kernel(0.8)),
        (3, 0.01, "joint", ASYMMETRIC_KERNEL),
    ],
)
def test_rof_minimizes_energy(channel_count, weight, coupling, kernel):
    f = make_degraded_image(channel_count, 0.05, kernel)
    u = make_model("rof", {"lambda": weight, "coupling": coupling}, kernel).apply(f)
    assert_optimal(Energy(f, weight, kernel=kernel, joint=coupling == "joint"), u)


@pytest.mark.parametrize(
    ("weight", "gains"),
    [(0.05, (1, 1, 1)), (0.5, (1, 1, 1)), (0.1, (1, 0.1, 0)), (0.3, (1, 3, 0.3))],
)
def test_color_tv_minimizes_energy(weight, gains):
    f = make_degraded_image(3, 0.05) * np.float32(gains)
    assert_optimal(Energy(f, weight, color_tv=True), make_model("ctv", {"lambda": weight}).apply(f))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("channel_count", "nu1", "nu2", "coupling", "kernel"),
    [
        (1, 0.05, 0.2, "joint", None),
        (3, 0.06, 0.06, "joint", None),
        (3, 0.1, 0.02, "separate", None),
        (1, 0.005, 0.007, "joint", ASYMMETRIC_KERNEL),
    ],
)
def test_chambolle_lions_components_minimize_energy(channel_count, nu1, nu2, coupling, kernel):
    f = make_degraded_image(channel_count, 0.05, kernel)
    model = make_model("chambolle-lions", {"nu1": nu1, "nu2": nu2, "coupling": coupling}, kernel)
    edges, smooth = (component.apply(f) for component in model.get_components().values())
    u = model.apply(f)
    np.testing.assert_allclose(edges - f.mean() + smooth, u, atol=1e-5)
    np.testing.assert_allclose(edges.mean(axis=(0, 1)), f.mean(), atol=1e-5)
    assert_optimal(Energy(f, nu1, nu2, kernel, coupling == "joint"), u, smooth)


def test_chambolle_lions_separates_step_and_ramp():
    ramp = np.tile(np.linspace(0, 0.4, 120, dtype=np.float32), (90, 1))
    step = np.float32(0.3) * (np.arange(90) >= 45)[:, None]
    components = make_model("chambolle-lions", {"nu1": 0.02, "nu2": 0.1}).get_components()
    edges, smooth = (component.apply(ramp + step) for component in components.values())
    assert (edges - step).std() < 0.005
    assert (smooth - ramp).std() < 0.005


@pytest.mark.slow
@pytest.mark.parametrize("channel_count", [1, 3])
def test_parallel_level_sets_minimizes_energy(channel_count):
    f = make_degraded_image(channel_count, 0.03, size=(4, 5))

    def compute_energy(u):
        return compute_parallel_level_sets_energy(u.reshape(f.shape).astype(float), f, 0.02, 0.03)

    expected_energy = minimize(compute_energy, f.ravel().astype(float), method="L-BFGS-B").fun
    u = make_model("pl", {"lambda": 0.02, "beta": 0.03}).apply(f)
    assert compute_energy(u) == pytest.approx(expected_energy, rel=1e-3)


def test_rof_separate_coupling_matches_scikit_image():
    f = make_degraded_image(3, 0.1)
    actual = make_model("rof", {"lambda": 0.1, "coupling": "separate", "tolerance": 1e-6}).apply(f)
    expected = denoise_tv_chambolle(f, 0.1, eps=0, max_num_iter=3000, channel_axis=2)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(("nu1", "nu2", "sigma"), [(0.05, 0.08, 0.06), (0.03, 0.2, 0.01)])
def test_estimated_gap_within_tolerance_on_large_image(nu1, nu2, sigma):
    minimizer = TotalVariationMinimizer(make_degraded_image(1, sigma, size=(130, 160)), nu1, nu2)
    *_, default_iterate = minimizer.iterate_until_converged(5e-4, 3000, None)
    *_, converged_iterate = minimizer.iterate_until_converged(1e-5, 3000, None)
    assert default_iterate.stop_reason == converged_iterate.stop_reason == "converged"
    assert default_iterate.status.energy < converged_iterate.status.energy * (1 + 5e-4)
