"""Small test images, and helpers that degrade, pair and save them."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data

from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource
from lcpde.io.writing import write_image


@cache
def load_photograph(name="astronaut"):
    return getattr(data, name)()[40:296, 100:356]


def generate_texture(seed, shape=(96, 96)):
    """Return a grayscale uint8 texture. Different seeds give uncorrelated textures."""
    white_noise = np.random.default_rng(seed).standard_normal(shape)
    field = gaussian_filter(white_noise, 1.5) + 3 * gaussian_filter(white_noise, 5)
    return (128 + 35 * field / field.std()).clip(0, 255).astype(np.uint8)


def add_noise(pixels, sigma=15, seed=0):
    noise = np.random.default_rng([seed, 99]).normal(0, sigma, pixels.shape)
    return np.rint(pixels + noise).clip(0, 255).astype(np.uint8)


def crop_shifted(pixels, dy=0, dx=0, margin=16):
    """Crop `margin` pixels from each edge, with the content shifted `dy` down and `dx` right."""
    height, width = pixels.shape[:2]
    return pixels[margin - dy : height - margin - dy, margin - dx : width - margin - dx]


def make_pair(input_pixels, target_pixels, name="pair", **fields):
    return Pair(name, ArraySource(input_pixels), ArraySource(target_pixels), **fields)


def save_image(path, pixels):
    write_image(path, pixels)
    return path
