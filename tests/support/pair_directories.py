"""Small synthetic pairs as arrays and files, fast training settings and command-line helpers."""

import json

import imageio.v3 as iio
import numpy as np
from scipy.ndimage import gaussian_filter

from lcpde.cli import main

FAST_SETTINGS = {"minibatch_steps": 30, "iterations": 3, "crops": 4, "time_steps": 2}
FAST_FLAGS = ["--set", *(f"{name}={value}" for name, value in FAST_SETTINGS.items())]


def make_array_pairs(count=4, shape=(72, 80), seed=0):
    """Return `count` (noisy, clean) uint8 pairs with Gaussian noise of sigma 15."""
    rng = np.random.default_rng(seed)
    pairs = []
    for _ in range(count):
        field = gaussian_filter(rng.normal(size=shape), 4, axes=(0, 1))
        clean = 128 + 70 * np.tanh(field / field.std() * 2)
        noisy = clean + rng.normal(0, 15, shape)
        pairs.append(tuple(image.clip(0, 255).round().astype(np.uint8) for image in (noisy, clean)))
    return pairs


def write_pairs(directory, pairs=None):
    """Write `pairs` to `directory` as input/scene0.png, target/scene0.png and so on."""
    for index, pair in enumerate(pairs or make_array_pairs()):
        for role, image in zip(("input", "target"), pair, strict=True):
            (directory / role).mkdir(parents=True, exist_ok=True)
            iio.imwrite(directory / role / f"scene{index}.png", image)
    return directory


def run_command(*arguments):
    """Run `lcpde ARGUMENTS` in this process and return its exit status."""
    try:
        return main([str(argument) for argument in arguments])
    except SystemExit as error:
        return error.code


def parse_strict_json(text):
    """Parse `text`, and fail on NaN and Infinity."""

    def reject_constant(constant):
        raise AssertionError(f"{constant} is not valid JSON")

    return json.loads(text, parse_constant=reject_constant)
