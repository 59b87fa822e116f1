import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.transform import downscale_local_mean

from lcpde.image.region import Region
from lcpde.preview.pyramid import Pyramid, align_region, subsample_mosaic


@given(st.integers(0, 290), st.integers(0, 60), st.sampled_from([1, 2, 4, 8]))
def test_read_region_equals_block_means(top, left, factor):
    pixels = np.random.default_rng(0).random((304, 72, 3), np.float32)
    region = align_region(Region((top, left), (top + 150, left + 9)), factor, pixels.shape)
    expected = downscale_local_mean(pixels[region.slices], (factor, factor, 1))
    full_region = Region.from_shape(pixels.shape[:2])
    for stored_region in full_region, region, region.expand(3).intersect(full_region):
        pyramid = Pyramid(pixels[stored_region.slices], stored_region)
        np.testing.assert_allclose(pyramid.read_region(region, factor), expected, atol=1e-6)


@given(st.integers(9, 40), st.integers(9, 40), st.sampled_from([2, 4, 8]))
def test_subsample_mosaic_preserves_pattern(height, width, factor):
    mosaic = np.tile([[0, 1], [2, 3]], (20, 20))[:height, :width]
    expected = mosaic[: -(-height // factor), : -(-width // factor)]
    np.testing.assert_array_equal(subsample_mosaic(mosaic, factor), expected)


def test_select_factor_returns_smallest_within_limit():
    pyramid = Pyramid(np.zeros((100, 60), np.uint8))
    assert [pyramid.select_factor(limit) for limit in (6000, 5999, 1500, 1499)] == [1, 2, 2, 4]
