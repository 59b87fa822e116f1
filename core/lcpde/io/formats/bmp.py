"""BMP. Pillow reads all its variants; imagecodecs writes an alpha mask that viewers support."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from lcpde.image.image import Metadata
from lcpde.io.formats.base import Layout, StoredArray, stream_reader, wrap_single_image
from lcpde.io.formats.units import density_to_pixel_size, get_integer_density

_DENSITY_OFFSET = 38


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a BMP header. Pixels are decoded to 8-bit grayscale, RGB or RGBA."""
    header = BmpImageFile(file)
    mode = "L" if _is_grayscale(header) else "RGBA" if header.mode == "RGBA" else "RGB"
    pixel_size = density_to_pixel_size(*header.info.get("dpi", (0, 0)))
    return wrap_single_image(
        (header.height, header.width),
        len(mode),
        np.uint8,
        Metadata("bmp", pixel_size=pixel_size, unit="inch" if pixel_size else None),
        lambda: np.asarray(header.convert(mode)),
    )


def _is_grayscale(header: BmpImageFile) -> bool:
    """BMP stores grayscale as a palette in which every entry has R = G = B."""
    if header.mode != "P" or header.palette is None:
        return header.mode in ("1", "L")
    # `getpalette` would decode the full image.
    raw_mode, entries = header.palette.getdata()
    colors = np.frombuffer(bytes(entries), np.uint8).reshape(-1, len(raw_mode))[:, :3]
    return bool((colors == colors[:, :1]).all())


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write an uncompressed BMP. Grayscale with alpha is expanded to RGBA."""
    samples = next(layout.iter_blocks(planes))
    if samples.shape[2:] == (2,):
        samples = np.ascontiguousarray(samples[..., [0, 0, 0, 1]])
    file.write(imagecodecs.bmp_encode(samples))
    file.seek(_DENSITY_OFFSET)
    file.write(struct.pack("<ii", *get_integer_density(layout.metadata, "m", 2**31) or (0, 0)))
