"""Creation of pairs from the in-memory arguments of the Python API: arrays, images and paths."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from lcpde.data.discovery import to_absolute_path
from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource, FileSource, Source
from lcpde.errors import LcpdeError
from lcpde.image.image import Image


def create_array_pairs(items: Sequence[Any], unpaired: bool, degrade: str | None) -> list[Pair]:
    """Convert each item: a `Pair`, an (input, target) tuple, or a single image if `unpaired`."""
    pairs = []
    for index, item in enumerate(items):
        # The name must not end in a number, or the split would group the pairs as one series.
        name = f"{'image' if unpaired else 'pair'} {index + 1} of the list"
        if isinstance(item, Pair):
            pairs.append(item)
        elif unpaired:
            pairs.append(Pair.from_single_image(name, create_source(item, name), degrade))
        elif isinstance(item, tuple | list) and len(item) == 2:
            input_source = create_source(item[0], f"the input of {name}")
            target_source = (
                None if item[1] is None else create_source(item[1], f"the target of {name}")
            )
            pairs.append(Pair(name, input_source, target_source))
        else:
            raise LcpdeError(
                f"{name} must be (input, target), not a single {type(item).__name__}; "
                "clean images require `degrade`"
            )
    return pairs


def create_source(image: Any, label: str) -> Source:
    """Validate a path, a 2-D `Image` or an array and wrap it. Errors refer to it as `label`."""
    if isinstance(image, str | PathLike):
        return FileSource(to_absolute_path(image))
    if isinstance(image, Image):
        if image.stack_axes:
            raise LcpdeError(
                f"{label} is a stack with the axes {image.axes}; "
                "expected a single plane, or the directory that contains the stack's file"
            )
        image = image.pixels
    if not hasattr(image, "__array_interface__") and not hasattr(image, "__array__"):
        raise LcpdeError(f"{label} must be an array, not {type(image).__name__}")
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buif":
        raise LcpdeError(f"{label} must contain real numbers, not {pixels.dtype}")
    if not pixels.size or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise LcpdeError(f"{label} must have the shape (H, W) or (H, W, 3), not {pixels.shape}")
    return ArraySource(pixels, label)
