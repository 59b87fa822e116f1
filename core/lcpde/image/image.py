"""An image in memory, its header information and its metadata."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.image.axes import AXIS_NAMES, get_stack_axes


@dataclass(frozen=True)
class Metadata:
    """The non-pixel contents of a file, as they apply after the EXIF orientation is applied."""

    format: str | None = None
    """The name of the source file's format, such as "tiff"."""
    icc_profile: bytes | None = field(default=None, repr=False)
    exif: bytes | None = field(default=None, repr=False)
    """A TIFF structure, without JPEG's "Exif" prefix."""
    xmp: bytes | None = field(default=None, repr=False)
    pixel_size: tuple[float, float] | None = None
    """The width and height of a pixel, in `unit`."""
    unit: str | None = None
    z_step: float | None = None
    """The distance between slices, in `unit`."""
    frame_interval: float | None = None
    """The time between frames, in seconds."""
    channel_names: tuple[str, ...] = ()
    provenance: str | None = None
    """The program version, model fingerprint and strength that produced the image."""
    stored_axes: str | None = None
    """The axis order in the source file, which writing restores."""
    stored_max_value: int | None = None
    """The file's maximum sample value, such as 4095, if samples were rescaled to fill the dtype."""
    format_specific: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Fields that only `format` can store, such as ImageJ's lookup tables."""


@dataclass(frozen=True)
class ImageInfo:
    """An image's header. The axis order is the stack axes, Y, X, and S if the planes are RGB."""

    shape: tuple[int, ...]
    axes: str
    dtype: np.dtype
    has_alpha: bool = False
    metadata: Metadata = Metadata()

    @property
    def stack_axes(self) -> str:
        """The axes other than Y, X and S."""
        return get_stack_axes(self.axes)

    @property
    def stack_shape(self) -> tuple[int, ...]:
        """The lengths of `stack_axes`."""
        return self.shape[: len(self.stack_axes)]

    @property
    def plane_shape(self) -> tuple[int, ...]:
        """(H, W) or (H, W, 3)."""
        return self.shape[len(self.stack_axes) :]

    @property
    def plane_count(self) -> int:
        """The number of planes; 1 for a 2-D image."""
        return math.prod(self.stack_shape)

    @property
    def plane_pixel_count(self) -> int:
        """H * W."""
        return math.prod(self.plane_shape[:2])

    @property
    def plane_nbytes(self) -> int:
        """The size of one decoded plane in bytes, including alpha."""
        alpha_sample_count = self.plane_pixel_count * self.has_alpha
        return (math.prod(self.plane_shape) + alpha_sample_count) * self.dtype.itemsize

    @property
    def channel_count(self) -> int:
        """The length of the C axis, or 1 without one. RGB samples are not channels."""
        return self.shape[self.axes.index("C")] if "C" in self.axes else 1

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The name of each channel, defaulting to "Channel 1", "Channel 2" and so on."""
        names = dict(enumerate(self.metadata.channel_names))
        return tuple(
            names.get(index) or f"Channel {index + 1}" for index in range(self.channel_count)
        )

    def get_position(self, index: int) -> dict[str, int]:
        """Return the coordinate of plane `index` on each stack axis, in C order."""
        if not 0 <= index < self.plane_count:
            raise LcpdeError(
                f"Plane index {index} is out of range; expected 0 to {self.plane_count - 1}"
            )
        coordinates = np.unravel_index(index, self.stack_shape)
        return dict(zip(self.stack_axes, map(int, coordinates), strict=True))

    def get_plane_index(self, position: Mapping[str, int]) -> int:
        """Return the inverse of `get_position`. Axes missing from `position` default to 0."""
        coordinates = [position.get(axis, 0) for axis in self.stack_axes]
        return int(np.ravel_multi_index(coordinates, self.stack_shape))

    def get_channel_index(self, index: int) -> int | None:
        """Return the C coordinate of plane `index`, or None if there is only one channel."""
        return self.get_position(index)["C"] if self.channel_count > 1 else None

    def get_plane_label(self, index: int) -> str:
        """Return a label for plane `index`, such as "slice 3, DAPI"; empty for a 2-D image."""
        return ", ".join(
            self.channel_names[coordinate]
            if axis == "C"
            else f"{AXIS_NAMES.get(axis, 'plane')} {coordinate + 1}"
            for axis, coordinate in self.get_position(index).items()
        )


@dataclass(frozen=True, eq=False)
class Image:
    """An image or stack in memory, with its alpha channel and metadata.

    Parameters
    ----------
    pixels : numpy.ndarray
        Of the shape (H, W) or (H, W, 3), preceded by one dimension for each of `stack_axes`.
        White is the dtype's maximum for integers, and 1 for floats.
    alpha : numpy.ndarray, optional
        The opacity, with the dtype of `pixels` and its shape without the color axis.
    stack_axes : str, default ""
        One letter for each leading dimension: Z (depth), T (time), C (channel), P (position) or
        I (any other).
    metadata : Metadata, optional
        The calibration, ICC profile, EXIF and XMP. `pixel_size` (width, height) and `z_step` are
        in `unit`, such as "µm"; `frame_interval` is in seconds.

    Raises
    ------
    LcpdeError
        If the shape of `pixels` or `alpha` is invalid.

    Examples
    --------
    >>> import numpy as np
    >>> from lcpde import Image
    >>> stack = Image(np.zeros((5, 2, 48, 64), np.uint16), stack_axes="ZC")
    >>> stack.axes, stack.info.plane_count
    ('ZCYX', 10)
    >>> stack.get_plane(3).pixels.shape
    (48, 64)
    """

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    stack_axes: str = ""
    metadata: Metadata = Metadata()

    def __post_init__(self) -> None:
        shape, gray_ndim = self.pixels.shape, len(self.stack_axes) + 2
        if len(shape) < gray_ndim or shape[gray_ndim:] not in ((), (3,)) or 0 in shape:
            prefix = "".join(f"{axis}, " for axis in self.stack_axes)
            raise LcpdeError(
                f"pixels has shape {shape}; expected a non-empty ({prefix}H, W) or "
                f"({prefix}H, W, 3)"
            )
        if self.alpha is not None and self.alpha.shape != shape[:gray_ndim]:
            raise LcpdeError(f"alpha has shape {self.alpha.shape}; expected {shape[:gray_ndim]}")

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Image":
        """Wrap an (H, W) or (H, W, samples) array. The last of 2 or 4 samples is alpha."""
        sample_count = array.shape[2] if array.ndim == 3 else None
        if sample_count not in (1, 2, 4):
            return cls(array)
        pixels = array[..., :3] if sample_count == 4 else array[..., 0]
        return cls(pixels, None if sample_count == 1 else array[..., -1])

    @property
    def axes(self) -> str:
        """One letter for each dimension of `pixels`, such as "ZYX" or "YXS".

        Examples
        --------
        >>> import numpy as np
        >>> from lcpde import Image
        >>> Image(np.zeros((48, 64, 3), np.uint8)).axes
        'YXS'
        """
        return (self.stack_axes + "YXS")[: self.pixels.ndim]

    @property
    def info(self) -> ImageInfo:
        """The shape, axes, dtype and metadata."""
        pixels = self.pixels
        return ImageInfo(
            pixels.shape, self.axes, pixels.dtype, self.alpha is not None, self.metadata
        )

    def get_plane(self, index: int) -> "Image":
        """Return a view of plane `index`, counted in C order over the stack axes."""
        position = tuple(self.info.get_position(index).values())
        alpha = None if self.alpha is None else self.alpha[position]
        return Image(self.pixels[position], alpha, metadata=self.metadata)
