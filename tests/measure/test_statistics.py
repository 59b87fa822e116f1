import numpy as np
import pytest
from skimage.measure import block_reduce

from lcpde.measure.statistics import compute_block_means, compute_brightness


@pytest.mark.parametrize("block_shape", [(1, 1), (1, 4), (3, 1), (5, 7)])
def test_compute_block_means_matches_scikit_image(block_shape):
    planes = np.random.default_rng(0).random((2, 23, 30))
    expected = block_reduce(planes, (1, *block_shape), np.mean)[
        :, : 23 // block_shape[0], : 30 // block_shape[1]
    ]
    np.testing.assert_allclose(compute_block_means(planes, *block_shape), expected, strict=True)


def test_compute_brightness_is_normalized_channel_mean():
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 13, 3), np.uint16)
    expected = block_reduce(pixels[:8, :12] / 65535, (2, 3, 3), np.mean)[..., 0]
    np.testing.assert_allclose(compute_brightness(pixels, 2, 3), expected, rtol=1e-6)
