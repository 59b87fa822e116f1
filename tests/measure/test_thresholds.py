import numpy as np
import pytest
from skimage.filters import threshold_otsu

from lcpde.measure.thresholds import IntensityStatistics, compute_otsu_threshold
from support.masks import generate_disc_mask, render_mask_image


def test_compute_otsu_threshold_matches_scikit_image():
    values = render_mask_image(generate_disc_mask()) + np.random.default_rng(0).random((72, 88))
    assert compute_otsu_threshold(values) == pytest.approx(threshold_otsu(values), abs=1)


def test_intensity_statistics_ignore_hot_pixel():
    pixels = render_mask_image(
        generate_disc_mask(shape=(200, 200), count=30), noise_sigma=5
    ).astype(np.uint16)
    pixels[0, 0] = 65535
    statistics = IntensityStatistics.from_pixels(pixels[..., None])
    actual = 65535 * np.array([statistics.dark_mean, statistics.contrast, statistics.noise])
    assert actual == pytest.approx([60, 90, 5], rel=0.12)
