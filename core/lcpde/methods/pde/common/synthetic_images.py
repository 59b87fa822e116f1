"""Synthetic training images: a PDE trained only on photographs damages text and pure colors."""

import string
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lcpde.data.augmentation import pad_to_shape
from lcpde.data.patch_dataset import Patch, PatchGroup
from lcpde.data.supervision import PairedSupervision
from lcpde.image.color import to_affine
from lcpde.methods.pde.common.initial_condition import InitialCondition
from lcpde.methods.pde.common.training_image import TrainingImage

_IMAGE_SIZE = 160
_IMAGE_COUNT = 32
_WHITE_NOISE_FRACTION = 0.5


def generate_synthetic_images(real_images: list[TrainingImage], seed: int) -> list[TrainingImage]:
    """Return images with the value range of `real_images`, and their degradation or noise."""
    rng = np.random.default_rng([seed, 3])
    basis = np.eye(real_images[0].initial_condition.channels_out)
    references = [real_images[index] for index in rng.integers(len(real_images), size=_IMAGE_COUNT)]
    crops = [
        reference.sample_planes(rng, (_IMAGE_SIZE, _IMAGE_SIZE), basis) for reference in references
    ]
    min_value = min(target.min() for _, target in crops)
    max_value = max(target.max() for _, target in crops)
    images = []
    for reference, (initial_state, target) in zip(references, crops, strict=True):
        clean = min_value + (max_value - min_value) * draw_shapes(rng, len(basis))
        supervision, initial_condition = reference.group.supervision, reference.initial_condition
        if supervision.degradation:
            degraded = supervision.degradation(clean, rng)
        else:
            noise = pad_to_shape(initial_state - target, (_IMAGE_SIZE, _IMAGE_SIZE))
            noise -= noise.mean(axis=(1, 2), keepdims=True)
            if rng.random() < _WHITE_NOISE_FRACTION:
                noise = noise.std() * rng.standard_normal(noise.shape, np.float32)
            degraded = clean + noise.transpose(1, 2, 0)
            supervision, initial_condition = PairedSupervision(), InitialCondition(to_affine(basis))
        group = PatchGroup("synthetic", [Patch(degraded, clean)], supervision)
        images.append(TrainingImage(group, initial_condition))
    return images


def draw_shapes(rng: np.random.Generator, channel_count: int) -> np.ndarray:
    """Return a square float32 image in 0..1 of random shapes, text and checkerboards."""
    saturated_fraction = rng.random()

    def sample_color() -> tuple[int, ...]:
        if rng.random() < saturated_fraction:
            return tuple((255 * rng.integers(0, 2, 3)).tolist())
        return tuple(rng.integers(0, 256, 3).tolist())

    image = Image.new("RGB", (_IMAGE_SIZE, _IMAGE_SIZE), sample_color())
    canvas = ImageDraw.Draw(image)

    def draw_checkerboard(x: int, y: int, width: int, height: int) -> None:
        background, foreground = sample_color(), sample_color()
        if rng.random() < 0.5:
            background, foreground = ((gray,) * 3 for gray in rng.integers(0, 256, 2).tolist())
        rows, columns = np.indices((height, width)) // rng.choice([1, 2, 3, 4, 6, 8, 12])
        canvas.rectangle((x, y, x + width, y + height), background)
        canvas.bitmap((x, y), Image.fromarray((rows + columns) % 2 == 0), foreground)

    # A fully tiled image has no flat areas whose improvement could offset errors on the pattern.
    is_tiled = rng.random() < 0.35
    if is_tiled:
        for x, y in product((0, _IMAGE_SIZE // 2), repeat=2):
            draw_checkerboard(x, y, _IMAGE_SIZE // 2, _IMAGE_SIZE // 2)
    for _ in range(0 if is_tiled else 24):
        x, y = rng.integers(-20, _IMAGE_SIZE, 2).tolist()
        width, height = rng.integers(3, 80, 2).tolist()
        box, color = (x, y, x + width, y + height), sample_color()
        match rng.integers(6):
            case 0:
                canvas.rectangle(box, color)
            case 1:
                canvas.ellipse(box, color)
            case 2:
                canvas.line(
                    rng.integers(0, _IMAGE_SIZE, 4).tolist(), color, int(rng.integers(1, 4))
                )
            case 3:
                draw_checkerboard(x, y, width, height)
            case _:
                lines = ("".join(rng.choice(list(string.ascii_letters), 9)) for _ in range(3))
                canvas.fontmode = "1" if rng.random() < 0.3 else "L"
                text = "\n".join(lines)
                canvas.text((x, y), text, color, ImageFont.load_default(int(rng.integers(9, 26))))
    return np.asarray(image, np.float32)[..., :channel_count] / np.float32(255)
