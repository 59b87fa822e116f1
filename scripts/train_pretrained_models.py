"""Train resources/pretrained.lcpde on scikit-image's CC0 and public-domain images.

    python scripts/train_pretrained_models.py [--steps N]

The inputs have white, photon or simulated camera noise, so that the model learns to distinguish
noise types by their spectrum.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data, transform

from lcpde.data.degradations import parse_degradation
from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource
from lcpde.image.color import get_opponent_basis
from lcpde.image.dtypes import ensure_channel_axis, to_float
from lcpde.model.base import Model
from lcpde.model.multichannel import COLOR_KEY, GRAY_KEY, ModelSet
from lcpde.training import Run

COLOR_IMAGE_NAMES = "astronaut", "chelsea", "coffee", "rocket"
GRAY_IMAGE_NAMES = "brick", "camera", "coins", "grass", "gravel"
PAIR_COUNT, CROP_SIZE = 500, 208
MAX_NOISE_LEVELS, MAX_RELATIVE_NOISE_LEVEL = {3: 4 / 255, 1: 2.5 / 255}, 0.01
"""A spatially non-uniform noise estimate is attributed partly to texture if it exceeds both the
level for its channel count and this fraction of the brightness."""
RESOURCE_DIRECTORY = Path(__file__).parent.parent / "resources"


def load_source_images() -> list[np.ndarray]:
    """Return each image at three reduced scales. Downscaling also suppresses its own noise."""
    images = []
    for name in 2 * COLOR_IMAGE_NAMES + GRAY_IMAGE_NAMES:
        image = ensure_channel_axis(to_float(getattr(data, name)()))
        for scale in 0.85, 0.7, 0.55:
            scale = max(scale, CROP_SIZE / min(image.shape[:2]))
            images.append(transform.rescale(image, scale, 3, channel_axis=2, anti_aliasing=False))
    return images


def sample_crop(image: np.ndarray, channel_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random crop with `channel_count` channels, and random colors if that is 3."""
    top, left = (rng.integers(size - CROP_SIZE + 1) for size in image.shape[:2])
    crop = image[top : top + CROP_SIZE, left : left + CROP_SIZE]
    if channel_count == 1:
        return crop.mean(2, keepdims=True)
    if crop.shape[2] == 1:
        return crop ** rng.uniform(0.7, 1.4, 3) * rng.uniform(0.7, 1, 3)
    return crop[..., rng.permutation(3)]


def soften_image(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Upscale a corner of `clean`: native camera images are softer than downscaled ones."""
    size = int(CROP_SIZE / rng.uniform(1.2, 4))
    return transform.resize(clean[:size, :size], clean.shape, 3)


def simulate_fluorescence(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a soft and mostly dark version of `clean`."""
    intensity = soften_image(clean, rng)
    return (intensity / intensity.max()) ** rng.uniform(1.5, 5) + rng.uniform(0, 0.03)


def add_white_noise(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(clean, np.exp(rng.uniform(np.log(8), np.log(60))) / 255)


def add_photon_noise(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add Poisson noise, blurred because some detectors spread a count over adjacent pixels."""
    photon_count = np.exp(rng.uniform(np.log(8), np.log(150)))
    noise = rng.poisson(clean * photon_count) / photon_count - clean
    return clean + gaussian_filter(noise, rng.uniform(0, 0.7), axes=(0, 1))


def add_camera_noise(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add correlated luma and chroma noise, strongest in shadows, and usually JPEG compression."""

    def generate_field(sigma: float) -> np.ndarray:
        field = gaussian_filter(rng.standard_normal(clean.shape[:2]), sigma)
        return field / field.std()

    luma_sigma, chroma_sigma, chroma_gain = (
        rng.uniform(0.4, 0.9),
        rng.uniform(1.5, 6),
        rng.uniform(0.2, 0.7),
    )
    planes = [generate_field(luma_sigma) + rng.uniform(0.1, 0.7) * generate_field(2.5 * luma_sigma)]
    planes += [
        chroma_gain * (generate_field(chroma_sigma) + 0.5 * generate_field(1.2))
        for _ in range(clean.shape[2] - 1)
    ]
    noise = np.dstack(planes) @ get_opponent_basis(clean.shape[2])
    shadow_gain = (clean.mean(2, keepdims=True) + 0.15) ** -rng.uniform(0, 0.8)
    # In-camera noise reduction makes the noise level vary across the image.
    noise *= np.exp(rng.uniform(0.15, 0.45) * generate_field(rng.uniform(2, 8)))[..., None]
    noise_level = np.exp(rng.uniform(np.log(2.5), np.log(12))) / 255
    noisy = clean + noise_level * noise / noise.std() * shadow_gain / shadow_gain.mean()
    if rng.random() < 0.3:
        return noisy
    return parse_degradation(f"jpeg:{rng.integers(88, 100)}")(noisy.astype(np.float32), rng)


def generate_pairs(channel_count: int) -> list[Pair]:
    rng, source_images, pairs = np.random.default_rng(0), load_source_images(), []
    for index in range(PAIR_COUNT):
        clean = sample_crop(source_images[rng.integers(len(source_images))], channel_count, rng)
        if index % 8 < 4:
            noisy = add_white_noise(clean, rng)
        elif index % 8 < (6 if channel_count == 1 else 5):
            clean = simulate_fluorescence(clean, rng)
            noisy = add_photon_noise(clean, rng)
        else:
            clean = soften_image(clean, rng)
            noisy = add_camera_noise(clean, rng)
        sources = (ArraySource(image.astype(np.float32).squeeze()) for image in (noisy, clean))
        pairs.append(Pair(str(index), *sources, validation=index < 16, shift=(0, 0)))
    return pairs


def train_model(channel_count: int, step_count: int) -> Model:
    settings = {"minibatch_steps": step_count, "lambda": 3e-4, "crops": 400, "iterations": 8}
    run = Run(generate_pairs(channel_count), "diffusion", settings | {"time_steps": 4})
    for _ in run.steps():
        pass
    assert run.model
    print(channel_count, "channels:", run.model.record["validation"])
    return set_texture_limits(run.model)


def set_texture_limits(model: Model) -> Model:
    """Replace the noise level limits above which `model` suspects texture.

    Training derives them from all noise types, but only camera noise is as non-uniform as texture.
    """
    max_dispersion = model.arrays["limits"][0]
    model.arrays["limits"] = np.array(
        [max_dispersion, MAX_NOISE_LEVELS[model.channels_in], MAX_RELATIVE_NOISE_LEVEL]
    )
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000)
    step_count = parser.parse_args().steps
    ModelSet({COLOR_KEY: train_model(3, step_count), GRAY_KEY: train_model(1, step_count)}).save(
        RESOURCE_DIRECTORY / "pretrained.lcpde"
    )


if __name__ == "__main__":
    main()
