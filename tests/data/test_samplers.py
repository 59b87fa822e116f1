import numpy as np
import pytest

from lcpde.data.samplers import AnchoredSampler, UniformSampler, clamp_region, sample_coordinates
from lcpde.image.region import Region


@pytest.mark.parametrize("patch_shape", [(5, 6), (4, 5, 6)])
def test_uniform_sampler_draws_every_position(patch_shape):
    sampler, rng = UniformSampler(patch_shape), np.random.default_rng(0)
    crop_shape = (3,) * len(patch_shape)
    regions = [sampler.sample_region(crop_shape, rng) for _ in range(500)]
    assert {region.shape for region in regions} == {crop_shape}
    assert {region.start for region in regions} == set(np.ndindex(*np.subtract(patch_shape, 2)))


def test_uniform_sampler_truncates_crop_larger_than_patch():
    assert UniformSampler((4, 50)).sample_region((8, 8), np.random.default_rng(0)).shape == (4, 8)


@pytest.mark.parametrize("anchor", [(0, 39), (20, 11), (39, 2, 17)])
def test_anchored_sampler_crop_contains_anchor(anchor):
    mask = np.zeros((40,) * len(anchor), bool)
    mask[anchor] = True
    sampler, rng = AnchoredSampler(mask.shape, np.array([anchor])), np.random.default_rng(0)
    for _ in range(50):
        crop = mask[sampler.sample_region((5,) * mask.ndim, rng).slices]
        assert crop.shape == (5,) * mask.ndim
        assert crop.any()


def test_clamp_region_moves_region_inside_array():
    assert clamp_region((-3, 9), (4, 4), (10, 10)) == Region((0, 6), (4, 10))


@pytest.mark.parametrize("shape", [(6, 7), (3, 4, 5)])
def test_sample_coordinates_draws_every_true_element(shape):
    mask = np.random.default_rng(0).random(shape) < 0.2
    coordinates = sample_coordinates(mask, 500, np.random.default_rng(1))
    np.testing.assert_array_equal(np.unique(coordinates, axis=0), np.argwhere(mask))


def test_sample_coordinates_empty_mask():
    assert sample_coordinates(np.zeros((2, 3, 4), bool), 5, np.random.default_rng(0)).shape == (
        0,
        3,
    )
