import numpy as np
import pytest
from skimage import data

import lcpde
from lcpde.metrics import psnr
from support.images import add_noise, load_photograph


def tint_image(gray):
    return np.rint(gray[..., None] * [0.8, 1, 0.6]).astype(np.uint8)


@pytest.mark.parametrize("name", ["astronaut", "camera"])
def test_pretrained_model_denoises_unknown_noise_level(name):
    clean = load_photograph(name)
    for sigma, min_gain_db in (10, 3), (40, 8):
        image = add_noise(clean, sigma)
        assert psnr(lcpde.load("auto").apply(image), clean) > psnr(image, clean) + min_gain_db


@pytest.mark.parametrize("name", ["grass", "gravel"])
@pytest.mark.parametrize("is_color", [False, True])
def test_pretrained_model_preserves_clean_texture(name, is_color):
    clean = getattr(data, name)()[:256, :256]
    clean = tint_image(clean) if is_color else clean
    assert psnr(lcpde.load("auto").apply(clean), clean) > (40 if is_color else 35)
