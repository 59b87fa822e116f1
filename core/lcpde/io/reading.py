"""Reading an image in full, plane by plane, or only its header."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.axes import PLANE_AXES, get_stack_axes, resolve_axes
from lcpde.image.image import Image, ImageInfo
from lcpde.io.formats.base import FormatError, Reader, StoredArray
from lcpde.io.orientation import apply_orientation, is_transposed, reset_orientation
from lcpde.io.registry import describe_formats, detect_format

MAX_PLANE_PIXELS = 1_000_000_000
MAX_PLANES = 10_000_000
MAX_LOADED_BYTES = 16 * 2**30
"""The limit for data held in memory at once. A streamed stack can be of any size."""

# These libraries log harmless anomalies to stderr by default. Corrupt data raises an exception.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_image(path: str | PathLike[str], axes: str | None = None) -> Image:
    """Read an image or stack at its full bit depth, with its EXIF orientation applied.

    Parameters
    ----------
    path : str or PathLike
        The image to read. The format is detected from its contents.
    axes : str, optional
        One letter for each stored dimension, such as ``"ZYX"``, for a file that does not declare
        its axes: Y and X (the plane), S (color samples), Z (depth), T (time), C (channel) and
        I (any other). A stack that declares all its axes ignores this argument.

    Returns
    -------
    Image
        `pixels` has the shape (H, W) or (H, W, 3), preceded by any stack axes, and the file's
        dtype. In `metadata`, lengths are in `metadata.unit` and times are in seconds.

    Raises
    ------
    LcpdeError
        If the file is missing, corrupt or in an unsupported format, if its axes are ambiguous,
        or if it exceeds 1,000 megapixels per plane, 10 million planes or 16 GiB in memory.

    Examples
    --------
    >>> import numpy as np
    >>> import lcpde
    >>> np.save("stack.npy", np.zeros((3, 48, 64), np.uint16))
    >>> image = lcpde.read_image("stack.npy", axes="ZYX")
    >>> image.axes, image.pixels.shape
    ('ZYX', (3, 48, 64))
    """
    with open_image(path, axes) as file:
        return file.read()


def read_plane(path: str | PathLike[str], index: int = 0, axes: str | None = None) -> Image:
    """Read only plane `index` of a stack. A 2-D image is plane 0."""
    with open_image(path, axes) as file:
        return file.get_plane(index)


def read_image_info(path: str | PathLike[str], axes: str | None = None) -> ImageInfo:
    """Return the `ImageInfo` of the result of `read_image`, without decoding pixels."""
    with open_image(path, axes) as file:
        return file.info


@contextmanager
def open_image(path: str | PathLike[str], axes: str | None = None) -> Iterator["ImageFile"]:
    """Open `path` with the reader of its detected format, and close it when the block exits."""
    path = Path(path)
    with ExitStack() as exit_stack:
        with _translate_errors(path):
            array = exit_stack.enter_context(_select_reader(path).open_array(path))
            file = ImageFile(path, array, axes)
        yield file


class ImageFile:
    """An open image whose planes are decoded on demand. It is thread-safe."""

    def __init__(self, path: Path, array: StoredArray, axes: str | None) -> None:
        self.path = path
        self.diagnostics: list[Diagnostic] = []
        if array.omitted:
            message = f"Only the main image is kept, not {array.omitted}."
            self.diagnostics.append(Diagnostic("omitted-images", message, str(path)))
        self._array = array
        self._lock = threading.Lock()
        self._stored_axes = resolve_axes(path, array.shape, array.axes, axes)
        self.info = self._build_info()
        height, width = self.info.plane_shape[:2]
        if height * width > MAX_PLANE_PIXELS:
            raise FormatError(
                f"the plane size is {width} x {height} pixels; the limit is "
                f"{MAX_PLANE_PIXELS // 10**6:,} megapixels"
            )
        if self.info.plane_count > MAX_PLANES:
            raise FormatError(
                f"the plane count is {self.info.plane_count:,}; the limit is {MAX_PLANES:,}"
            )
        _check_memory_limit(max(self.info.plane_nbytes, array.chunk_nbytes))

    def get_plane(self, index: int) -> Image:
        """Decode plane `index`, counted in C order over the stack axes."""
        position = self.info.get_position(index)
        key = tuple(position.get(axis, slice(None)) for axis in self._stored_axes)
        with _translate_errors(self.path):
            with self._lock:
                stored = self._array.read(key)
            axes = [axis for axis in self._stored_axes if axis in PLANE_AXES]
            samples = np.moveaxis(stored, axes.index("S"), -1) if "S" in axes else stored[..., None]
            samples = apply_orientation(samples, self._array.orientation)
            pixels = samples[..., :3] if "S" in self.info.axes else samples[..., 0]
            alpha = self._to_native(samples[..., -1]) if self.info.has_alpha else None
            return Image(self._to_native(pixels), alpha, metadata=self.info.metadata)

    def read(self) -> Image:
        """Decode all planes into one `Image`."""
        info = self.info
        if not info.stack_axes:
            return self.get_plane(0)
        with _translate_errors(self.path):
            _check_memory_limit(info.plane_count * info.plane_nbytes)
            pixels = np.empty(info.shape, info.dtype)
            alpha_shape = info.stack_shape + info.plane_shape[:2]
            alpha = np.empty(alpha_shape, info.dtype) if info.has_alpha else None
        for index, position in enumerate(np.ndindex(info.stack_shape)):
            plane = self.get_plane(index)
            pixels[position] = plane.pixels
            if alpha is not None:
                alpha[position] = plane.alpha
        return Image(pixels, alpha, info.stack_axes, info.metadata)

    def _build_info(self) -> ImageInfo:
        array = self._array
        if array.dtype.kind not in "buif":
            raise FormatError(f"the dtype is {array.dtype}; expected bool, integer or float")
        sizes = dict(zip(self._stored_axes, array.shape, strict=True))
        sample_count = sizes.get("S", 1)
        if is_transposed(array.orientation):
            sizes["Y"], sizes["X"] = sizes["X"], sizes["Y"]
        sizes["S"] = 3
        axes = get_stack_axes(self._stored_axes) + ("YXS" if sample_count >= 3 else "YX")
        metadata = reset_orientation(array.metadata, array.orientation)
        return ImageInfo(
            tuple(sizes[axis] for axis in axes),
            axes,
            np.dtype(np.uint8) if array.dtype == bool else array.dtype.newbyteorder("="),
            has_alpha=sample_count in (2, 4),
            metadata=replace(metadata, stored_axes=self._stored_axes),
        )

    def _to_native(self, samples: np.ndarray) -> np.ndarray:
        if samples.dtype == bool:
            samples = samples * np.uint8(255)
        return np.require(samples, self.info.dtype, ["C", "W", "E", "A"])


def _select_reader(path: Path) -> Reader:
    # Opening a FIFO or a device could block.
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise FormatError("the path is not a regular file")
    if format := detect_format(path):
        return format.load_reader()
    if path.is_dir():
        raise FormatError("the path is a directory")
    if path.stat().st_size == 0:
        raise FormatError("the file is empty")
    raise FormatError(f"unrecognized image format; expected one of {describe_formats()}")


def _check_memory_limit(nbytes: int) -> None:
    if nbytes > MAX_LOADED_BYTES:
        raise FormatError(
            f"decoding requires {math.ceil(nbytes / 2**30):,} GiB of memory; the limit is "
            f"{MAX_LOADED_BYTES // 2**30} GiB"
        )


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Re-raise any exception from a reader as an `LcpdeError` that names `path`."""
    try:
        yield
    except LcpdeError:
        raise
    except MemoryError as error:
        raise LcpdeError(f"Cannot read {path}: out of memory") from error
    except FormatError as error:
        raise LcpdeError(f"Cannot read {path}: {error}") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"the file is corrupt or truncated ({error})"
        raise LcpdeError(f"Cannot read {path}: {cause}") from error
