import numpy as np
import pytest

from lcpde.image.region import Region
from lcpde.preview.sampling import Approximation, compute_difference, sample_image
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ImageRole
from support.previews import HeatModel, create_noisy_pair

NOISY, CLEAN = create_noisy_pair()
REGION = Region((8, 16), (48, 96))


def test_sample_image_approximates_until_exact_result_is_cached(create_cache, token):
    arguments = create_cache(NOISY), ModelVariant(HeatModel()), REGION, 2, token
    approximate = sample_image(*arguments, allow_approximation=True)
    assert approximate.approximation is Approximation.DOWNSCALED_INPUT
    assert approximate.full_resolution is None
    exact = sample_image(*arguments)
    assert exact.approximation is Approximation.NONE
    assert exact.pixels.shape == approximate.pixels.shape == (20, 40, 3)
    assert sample_image(*arguments, allow_approximation=True).approximation is Approximation.NONE


def test_sample_image_global_model_is_exact_only_on_full_plane(create_cache, token):
    cache, variant = create_cache(NOISY), ModelVariant(HeatModel())
    variant.model.halo = None
    approximations = [
        sample_image(cache, variant, region, 1, token).approximation
        for region in (REGION, cache.view_data.region)
    ]
    assert approximations == [Approximation.CROPPED_INPUT, Approximation.NONE]


def test_compute_difference_selects_largest_channel(create_cache, token):
    cache = create_cache((CLEAN + np.array([2, -5, 1])).astype(np.uint8), CLEAN)
    images = [sample_image(cache, role, REGION, 1, token) for role in ImageRole]
    assert compute_difference(*images) == pytest.approx(np.full(REGION.shape, -5), abs=1e-3)
