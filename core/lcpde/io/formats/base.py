"""The `Reader` and `Writer` protocols, and helpers for the format modules that implement them.

Format modules handle arrays in stored axis order. `lcpde.io.reading` and `lcpde.io.writing`
handle orientation, alpha, dtype conversion and size limits for all formats.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from lcpde.image.axes import PLANE_AXES
from lcpde.image.image import Metadata
from lcpde.io.orientation import get_exif_orientation

ArrayKey = tuple[int | slice, ...]
EXIF_PREFIX = b"Exif\0\0"
PROVENANCE_PREFIX = "LCPDE "
ANIMATION_MESSAGE = "animations are not supported; save the frames as a TIFF stack"
TRUNCATION_MESSAGE = "the file is truncated"


class FormatError(Exception):
    """A reader's or writer's error. Callers prefix the message with "Cannot read <path>: "."""


class Reader(Protocol):
    """The interface of every format module."""

    def open_array(self, path: Path, /) -> AbstractContextManager["StoredArray"]:
        """Open the file or directory `path`, parse its header, and close it on exit."""


class Writer(Protocol):
    """The additional interface of a writable format's module."""

    def write_array(self, file: BinaryIO, layout: "Layout", planes: Iterator[np.ndarray]) -> None:
        """Encode `planes`, each (H, W, samples) in `layout.dtype`, into an empty, seekable file."""


@dataclass(frozen=True)
class StoredArray:
    """A lazily decoded array in an open file."""

    shape: tuple[int, ...]
    """With alpha as the last sample, and after conversion of palettes and CMYK to RGB."""
    axes: str | None
    """None if the file does not declare them."""
    dtype: np.dtype
    metadata: Metadata
    read: Callable[[ArrayKey], np.ndarray]
    """Returns `array[key]`, where `key` has an integer on each stack axis. Calls are serialized."""
    orientation: int = 1
    """The EXIF orientation, 1 to 8."""
    chunk_nbytes: int = 0
    """The size of the smallest decodable unit, if it can exceed one plane."""
    omitted: str = ""
    """A noun phrase for any image data in the file that is not read, such as pyramid levels."""


@dataclass(frozen=True)
class Layout:
    """The shape, axis order, dtype and metadata of a file to be written."""

    file_name: str
    shape: tuple[int, ...]
    axes: str
    dtype: np.dtype
    metadata: Metadata

    @property
    def outer_ndim(self) -> int:
        """The number of leading stack axes. The file has one block for each position on them."""
        return min(self.axes.index(axis) for axis in PLANE_AXES if axis in self.axes)

    @property
    def nbytes(self) -> int:
        """The uncompressed size of the array in bytes."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def planes_per_block(self) -> int:
        """The number of planes in a block: more than 1 if stack axes are trailing, as in YXC."""
        return math.prod(self.shape[self.outer_ndim + axis] for axis in self._interleaved_axes)

    def iter_blocks(self, planes: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the blocks of the stored array from `planes` of the shape (H, W, samples)."""
        for _ in range(math.prod(self.shape[: self.outer_ndim])):
            block_planes = islice(planes, self.planes_per_block)
            yield self.interleave_planes(map(self.to_stored_order, block_planes))

    def to_stored_order(self, plane: np.ndarray) -> np.ndarray:
        """Return a view of an (H, W, samples) `plane` with the S axis in its stored position."""
        axes = [axis for axis in self.axes if axis in PLANE_AXES]
        return np.moveaxis(plane, 2, axes.index("S")) if "S" in axes else plane[..., 0]

    def interleave_planes(self, planes: Iterator[np.ndarray]) -> np.ndarray:
        """Combine planes in stored order into a block, or equal row ranges into those rows."""
        first_plane, axes = next(planes), self._interleaved_axes
        if not axes:
            return np.ascontiguousarray(first_plane)
        shape = list(first_plane.shape)
        for axis in axes:
            shape.insert(axis, self.shape[self.outer_ndim + axis])
        block = np.empty(shape, self.dtype)
        view = np.moveaxis(block, axes, range(len(axes)))
        positions = np.ndindex(view.shape[: len(axes)])
        for position, plane in zip(positions, chain([first_plane], planes), strict=True):
            view[position] = plane
        return block

    @property
    def _interleaved_axes(self) -> list[int]:
        block_axes = self.axes[self.outer_ndim :]
        return [index for index, axis in enumerate(block_axes) if axis not in PLANE_AXES]


def stream_reader(
    parse_header: Callable[[BinaryIO], StoredArray],
) -> Callable[[Path], AbstractContextManager[StoredArray]]:
    """Decorate a function of an open binary file so that it implements `Reader.open_array`."""

    @contextmanager
    def open_array(path: Path) -> Iterator[StoredArray]:
        with path.open("rb") as file:
            yield parse_header(file)

    return open_array


def wrap_single_image(
    size: tuple[int, int],
    sample_count: int,
    dtype: type,
    metadata: Metadata,
    decode: Callable[[], np.ndarray],
) -> StoredArray:
    """Return the `StoredArray` of one image of `size` (H, W); `decode` is called at most once."""
    shape = size if sample_count == 1 else (*size, sample_count)
    decode_once = cache(decode)
    return StoredArray(
        shape,
        "YXS"[: len(shape)],
        np.dtype(dtype),
        metadata,
        lambda key: decode_once().reshape(shape)[key],
        get_exif_orientation(metadata.exif),
    )


def read_to_end(file: BinaryIO, offset: int = 0) -> bytes:
    """Return the bytes from `offset` to the end of `file`."""
    file.seek(offset)
    return file.read()


def read_raw_array(
    file: BinaryIO,
    offset: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    outer_index: tuple[int, ...] = (),
    rows: slice = slice(None),
) -> np.ndarray:
    """Return `array[outer_index][rows]` of an uncompressed C-order array at byte `offset`."""
    row_axis = len(outer_index)
    row_range, row_shape = range(shape[row_axis])[rows], shape[row_axis + 1 :]
    block = np.empty((len(row_range), *row_shape), dtype)
    first_row = int(np.ravel_multi_index((*outer_index, row_range[0]), shape[: row_axis + 1]))
    file.seek(offset + first_row * math.prod(row_shape) * dtype.itemsize)
    if file.readinto(block.reshape(-1).view(np.uint8)) < block.nbytes:  # type: ignore[attr-defined]
        raise FormatError(TRUNCATION_MESSAGE)
    return block


def rescale_samples(samples: np.ndarray, input_max: int, output_max: int) -> np.ndarray:
    """Map 0..`input_max` to 0..`output_max` with rounding, so that upscaling is invertible."""
    dtype = np.uint8 if output_max < 256 else np.uint16
    lookup_table = np.rint(np.arange(input_max + 1) * (output_max / input_max)).astype(dtype)
    return lookup_table[np.minimum(samples, input_max)]


def cmyk_to_rgb(cmyk: np.ndarray) -> np.ndarray:
    """Convert unsigned (..., 4) samples as R = (1 - C)(1 - K). Extra samples are copied."""
    max_value = np.iinfo(cmyk.dtype).max
    inverted = (max_value - cmyk[..., :4]).astype(f"u{2 * cmyk.itemsize}")
    rgb = (inverted[..., :3] * inverted[..., 3:] + max_value // 2) // max_value
    return np.concatenate([rgb.astype(cmyk.dtype), cmyk[..., 4:]], axis=-1)


def parse_provenance(text: str | bytes | None) -> str | None:
    """Return `text` as a string if it starts with `PROVENANCE_PREFIX`, or else None."""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "replace")
    return text if isinstance(text, str) and text.startswith(PROVENANCE_PREFIX) else None
