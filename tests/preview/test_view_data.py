import numpy as np
import pytest

from lcpde.preview.levels import DisplayLevels
from lcpde.preview.view_data import ViewData
from support.previews import create_noisy_pair

RAMP = np.linspace(0, 1, 10_000).reshape(100, 100)


def test_default_levels_dim_image_ignores_hot_pixel():
    pixels = (100 + 300 * RAMP).astype(np.uint16)
    pixels[0, 0] = 65535
    levels = ViewData(pixels).default_levels
    assert np.multiply(levels, 65535) == pytest.approx([100, 400], abs=2)


def test_default_levels_float_image_outside_unit_range():
    assert ViewData(5000 * RAMP - 2000).default_levels == pytest.approx([-2000, 3000], abs=10)


@pytest.mark.parametrize(("maximum", "dtype"), [(50, np.uint8), (60000, np.uint16)])
def test_default_levels_photograph_uses_full_range(maximum, dtype):
    assert ViewData((maximum * RAMP).astype(dtype)).default_levels == DisplayLevels()


def test_default_levels_strong_float_noise_uses_full_range():
    _, clean = create_noisy_pair()
    noisy = clean / 255 + np.random.default_rng(0).normal(0, 0.4, clean.shape)
    assert ViewData(noisy, clean).default_levels == DisplayLevels()


def test_target_exposure_brighter_target():
    pixels = create_noisy_pair()[1].astype(np.uint16)
    assert ViewData(2 * pixels, 40 * pixels).target_exposure == pytest.approx((20, 0), abs=1e-3)


def test_view_data_reuses_only_equal_previous_input():
    noisy, clean = create_noisy_pair()
    previous = ViewData(noisy)
    assert ViewData(noisy.copy(), clean, previous=previous).input is previous.input
    assert ViewData(clean, previous=previous).input is not previous.input
    assert ViewData(noisy, channel=1, previous=previous).input is not previous.input
