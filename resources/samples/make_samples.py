"""Regenerate the sample images from those in scikit-image's wheel. See CREDITS.md for licenses."""

from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data
from skimage.color import rgb2gray
from skimage.transform import downscale_local_mean

OUTPUT_DIRECTORY = Path(__file__).parent
CROP_SIZE = 288


def crop_image(image: np.ndarray, top: int, left: int, downscale: int = 1) -> np.ndarray:
    """Return a square crop on the 0..1 scale. `downscale` also averages out JPEG blocks."""
    region = image[top : top + CROP_SIZE * downscale, left : left + CROP_SIZE * downscale]
    return downscale_local_mean(region, (downscale, downscale, 1)[: region.ndim]) / 255


def stretch_contrast(gray: np.ndarray) -> np.ndarray:
    """Map the percentiles 0.1 and 99.9 of `gray` to 0.03 and 0.88."""
    low, high = np.percentile(gray, (0.1, 99.9))
    return ((gray - low) / (high - low)).clip(0, 1) * 0.85 + 0.03


def simulate_cells(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a fluorescence image that no global threshold can segment, and its mask."""
    rng, shape = np.random.default_rng(seed), (224, 224)
    y, x = np.indices(shape)

    def generate_field(sigma: float) -> np.ndarray:
        """Return a Gaussian random field of unit variance, smoothed by `sigma` pixels."""
        field = gaussian_filter(rng.standard_normal(shape), sigma, mode="wrap")
        return field / field.std()

    cells, centers = np.zeros(shape), np.full((1, 2), -99.0)
    for center in rng.uniform(0, shape, (30, 2)):
        if np.hypot(*(centers - center).T).min() > 21:
            centers = np.vstack([centers, center])
            rotated = (x - center[1] + 1j * (y - center[0])) * np.exp(1j * rng.uniform(0, np.pi))
            radius = np.hypot(rotated.real / rng.uniform(10, 14), rotated.imag / rng.uniform(7, 10))
            cells[radius + 0.04 * generate_field(3) < 1] = rng.uniform(0.16, 0.5)
    fibers = 0.22 * np.exp(-np.square(generate_field(18) / 0.05)) * (generate_field(25) > 0)
    specks = 5 * gaussian_filter((rng.random(shape) < 5e-4).astype(float), 1.2)
    intensity = gaussian_filter(cells * (1 + 0.15 * generate_field(1.5)) + fibers + specks, 0.9)
    intensity += (0.16 + 0.06 * generate_field(30)).clip(0.02)
    return (rng.poisson(120 * intensity) / 120).clip(0, 1), cells > 0


def save_images(
    subdirectory: str, images: dict[str, np.ndarray], suffix: str, **options: Any
) -> None:
    (OUTPUT_DIRECTORY / subdirectory).mkdir(exist_ok=True)
    for name, image in images.items():
        pixels = np.rint(image * 255).astype(np.uint8)
        iio.imwrite(OUTPUT_DIRECTORY / subdirectory / f"{name}{suffix}", pixels, **options)


def main() -> None:
    color_images = {
        "astronaut": crop_image(data.astronaut(), 10, 80),
        "cat": crop_image(data.chelsea(), 6, 90),
        "coffee": crop_image(data.coffee(), 50, 150),
        "helmet": crop_image(data.astronaut(), 224, 170),
        "rocket": crop_image(data.rocket(), 125, 170),
    }
    microscopy_images = {
        "cell": stretch_contrast(crop_image(data.cell(), 230, 260)),
        "galaxies": stretch_contrast(
            rgb2gray(crop_image(data.hubble_deep_field(), 150, 200, downscale=2))
        ),
        "optic-disc": stretch_contrast(crop_image(data.retina()[..., 1], 360, 110, downscale=2)),
        "vessels": stretch_contrast(1 - crop_image(data.retina()[..., 1], 650, 480, downscale=2)),
    }
    save_images("colour", color_images, ".webp", lossless=True, quality=100, method=6)
    save_images(
        "grey", {name: rgb2gray(rgb) for name, rgb in color_images.items()}, ".png", optimize=True
    )
    images, masks = zip(*map(simulate_cells, range(6)), strict=True)
    names = "amber", "birch", "cedar", "dune", "elm", "fern"
    save_images("cells", dict(zip(names, images, strict=True)), ".png", optimize=True)
    save_images("cell-masks", dict(zip(names, masks, strict=True)), ".png", optimize=True)
    save_images("microscopy", microscopy_images, ".png", optimize=True)


if __name__ == "__main__":
    main()
