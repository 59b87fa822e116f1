"""Image sources: lazy references to the input or the target of a pair."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.io.discovery import stat_image
from lcpde.io.file_cache import read_cached_plane


class Source(Protocol):
    """A 2-D image that is read on demand."""

    def read(self) -> np.ndarray:
        """Return one (H, W) or (H, W, 3) plane in its native dtype, oriented and without alpha."""

    @property
    def label(self) -> str:
        """The name of the source in messages."""

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that `read` opens."""

    def get_version(self) -> Hashable:
        """Return a key that changes when the result of `read` changes. It references no pixels."""


@dataclass(frozen=True, eq=False)
class ArraySource:
    """A `Source` for an array in memory."""

    pixels: np.ndarray
    label: str = "an array"
    _token: object = field(default_factory=object, init=False, repr=False)

    def read(self) -> np.ndarray:
        return to_gray_or_rgb(self.pixels)

    @property
    def paths(self) -> tuple[Path, ...]:
        return ()

    def get_version(self) -> Hashable:
        return self._token


@dataclass(frozen=True)
class FileSource:
    """A `Source` for one plane of an image file."""

    path: Path
    plane_index: int = 0
    axes: str | None = None
    """The axis letters, such as "ZYX", for a file that does not declare its axes."""

    def read(self) -> np.ndarray:
        return to_gray_or_rgb(read_cached_plane(self.path, self.plane_index, self.axes).pixels)

    @property
    def label(self) -> str:
        return f"{self.path} (plane {self.plane_index + 1})" if self.plane_index else str(self.path)

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    def get_version(self) -> Hashable:
        try:
            return self, stat_image(self.path)
        except OSError as error:
            raise LcpdeError(f"Cannot read {self.path}: {error.strerror}") from error


def to_gray_or_rgb(pixels: np.ndarray) -> np.ndarray:
    """Return a view without alpha: (H, W) if all color channels are equal, else (H, W, 3)."""
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., 0]
    rgb = pixels[..., :3]
    for sample in (rgb[::16, ::16], rgb):
        if not all(
            np.array_equal(sample[..., 0], sample[..., channel], equal_nan=True)
            for channel in (1, 2)
        ):
            return rgb
    return rgb[..., 0]
