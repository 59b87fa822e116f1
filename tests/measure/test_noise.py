import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.image.dtypes import to_float
from lcpde.measure.noise import estimate_noise_profile
from support.images import load_photograph


def estimate_noise_level(image):
    return estimate_noise_profile(image).level


def add_gaussian_noise(clean, sigma):
    return np.random.default_rng(0).normal(clean, sigma).astype(np.float32)


@given(st.floats(0.06, 0.3), st.sampled_from(["astronaut", "coffee", "camera"]))
def test_noise_level_white_noise_in_photograph(sigma, name):
    """Below a `sigma` of 0.06, the noise already in the photographs would bias the estimate."""
    assert estimate_noise_level(
        add_gaussian_noise(to_float(load_photograph(name)), sigma)
    ) == pytest.approx(sigma, 0.15)


def test_noise_level_ignores_saturated_region():
    image = add_gaussian_noise(np.full((256, 256), 0.5), 0.05)
    image[:160] = 1
    assert estimate_noise_level(image) == pytest.approx(0.05, 0.1)


@pytest.mark.parametrize("square_size", [1, 2, 3, 8])
def test_noise_level_ignores_checkerboard(square_size):
    checkerboard = (np.indices((128, 128)) // square_size).sum(0) % 2
    assert estimate_noise_level(add_gaussian_noise(checkerboard, 0.02)) < 0.03


def test_noise_curve_poisson_follows_square_root():
    intensity = np.tile(np.linspace(20, 400, 512), (256, 1))
    profile = estimate_noise_profile(np.random.default_rng(0).poisson(intensity).astype(np.float32))
    np.testing.assert_allclose(profile.level * profile.curve, profile.brightness**0.5, rtol=0.15)


def test_noise_profile_constant_or_tiny_image():
    assert estimate_noise_level(np.ones((64, 64))) == 0
    assert estimate_noise_profile(np.zeros((1, 1, 3))) is None
