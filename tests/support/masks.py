"""Synthetic images of discs with their masks, and common encodings of mask files."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

FAST_MASK_SETTINGS = {
    "minibatch_steps": 60,
    "iterations": 2,
    "crops": 4,
    "time_steps": 2,
    "levels": 2,
}


def generate_disc_mask(seed=0, shape=(72, 88), count=6):
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    mask = np.zeros(shape, bool)
    for center_y, center_x in rng.uniform(8, np.subtract(shape, 8), (count, 2)):
        mask |= np.hypot(y - center_y, x - center_x) < rng.uniform(5, 9)
    return mask


def render_mask_image(mask, seed=0, noise_sigma=20, inside=150, outside=60):
    """Return a uint8 image with the levels `inside` and `outside`, plus Gaussian noise."""
    clean = np.where(mask, inside, outside)
    noisy = clean + np.random.default_rng(seed).normal(0, noise_sigma, mask.shape)
    return noisy.clip(0, 255).round().astype(np.uint8)


def make_mask_pairs(count=4, first_seed=0, **render_options):
    """Return `count` (image, 0/255 mask) pairs with consecutive seeds."""
    masks = {seed: generate_disc_mask(seed) for seed in range(first_seed, first_seed + count)}
    return [
        (render_mask_image(mask, seed, **render_options), mask * np.uint8(255))
        for seed, mask in masks.items()
    ]


def compute_iou(actual, expected):
    return ((actual > 0) & (expected > 0)).sum() / ((actual > 0) | (expected > 0)).sum()


def apply_jpeg_round_trip(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def label_mask(mask):
    return ndimage.label(mask)[0]


def _colorize_labels(mask, background):
    palette = np.random.default_rng(0).integers(40, 255, (99, 3), np.uint8)
    palette[0] = background
    return palette[label_mask(mask)]


MASK_ENCODINGS = {
    "boolean": lambda mask: mask,
    "0/1": lambda mask: mask.astype(np.uint8),
    "0/255": lambda mask: mask * np.uint8(255),
    "0/65535": lambda mask: mask * np.uint16(65535),
    "1/2": lambda mask: mask + np.uint8(1),
    "float": lambda mask: mask.astype(np.float32),
    "16-bit labels": lambda mask: label_mask(mask).astype(np.uint16),
    "scattered labels": lambda mask: (label_mask(mask) * 7919 % 60000).astype(np.uint16),
    "32-bit labels": label_mask,
    "float labels": lambda mask: label_mask(mask).astype(np.float32),
    "palette": lambda mask: _colorize_labels(mask, (0, 0, 0)),
    "palette on purple": lambda mask: _colorize_labels(mask, (68, 1, 84)),
    "JPEG": lambda mask: apply_jpeg_round_trip(mask * np.uint8(255), 90),
    "low-quality JPEG": lambda mask: apply_jpeg_round_trip(mask * np.uint8(255), 30),
    "blurred JPEG": lambda mask: apply_jpeg_round_trip(
        ndimage.gaussian_filter(mask * np.uint8(255), 0.8), 85
    ),
    "red JPEG": lambda mask: apply_jpeg_round_trip(
        mask[..., None] * np.array([255, 0, 0], np.uint8), 90
    ),
}
