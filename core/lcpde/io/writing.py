"""Writing an image with its metadata, in full or plane by plane."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from lcpde._utils.atomic_write import atomic_write
from lcpde.errors import LcpdeError
from lcpde.image.axes import get_stack_axes
from lcpde.image.dtypes import ensure_channel_axis, from_float, get_white_level, to_float
from lcpde.image.image import Image, ImageInfo, Metadata
from lcpde.io.formats.base import FormatError, Layout
from lcpde.io.registry import Format, get_output_format, get_writable_formats

_SAMPLED_ROW_COUNT = 128
_MAX_CLIPPED_FRACTION = 0.01


def write_image(
    path: str | PathLike[str], image: Image | np.ndarray, *, overwrite: bool = True
) -> None:
    """Write an image or stack atomically, with the metadata that the format can store.

    Parameters
    ----------
    path : str or PathLike
        The output file, whose suffix selects the format. Missing directories are created.
    image : Image or numpy.ndarray
        An array has the shape (H, W) or (H, W, 3), or (H, W, 2) or (H, W, 4) with alpha last.
        The dtype is kept if the format supports it. Otherwise the values are rescaled to the
        format's highest bit depth, with floats clipped to the range 0 (black) to 1 (white).
    overwrite : bool, default True
        Whether to replace an existing file.

    Raises
    ------
    LcpdeError
        If the suffix names no writable format, if the format cannot store the planes or the
        alpha channel, if the file exists and `overwrite` is false, or if writing fails.

    Examples
    --------
    >>> import numpy as np
    >>> import lcpde
    >>> lcpde.write_image("white.png", np.ones((48, 64), np.float32))
    >>> int(lcpde.read_image("white.png").pixels.max())
    65535
    """
    if not isinstance(image, Image):
        image = Image.from_array(np.asarray(image))
    planes = map(image.get_plane, range(image.info.plane_count))
    write_planes(path, image.info, planes, overwrite=overwrite)


def write_planes(
    path: str | PathLike[str],
    info: ImageInfo,
    planes: Iterable[Image],
    *,
    overwrite: bool = True,
    on_complete: Callable[[Path], None] | None = None,
) -> None:
    """Write the image that `info` describes, consuming `planes` lazily and in order."""
    layout = get_layout(path, info)
    samples = (_to_samples(plane, layout.dtype) for plane in planes)
    with atomic_write(path, overwrite=overwrite, on_complete=on_complete) as file:
        try:
            _require_output_format(path).load_writer().write_array(file, layout, samples)
        except FormatError as error:
            raise LcpdeError(f"Cannot write {path}: {error}") from error


def get_layout(path: str | PathLike[str], info: ImageInfo) -> Layout:
    """Return how `path` would store the image; raise if its format would drop planes or alpha."""
    try:
        return _build_layout(_require_output_format(path), Path(path).name, info)
    except FormatError as error:
        raise LcpdeError(f"Cannot write {path}: {error}") from error


def check_value_range(path: str | PathLike[str], info: ImageInfo, pixels: np.ndarray) -> None:
    """Raise if conversion to the output dtype would saturate `pixels` or round them all to 0."""
    layout = get_layout(path, info)
    if layout.dtype.name == pixels.dtype.name or layout.dtype.kind == "f":
        return
    sample = pixels[:: max(1, len(pixels) // _SAMPLED_ROW_COUNT)]
    sample = sample[np.isfinite(sample)]
    if not sample.any():
        return
    values = to_float(sample)
    tolerance = 0.5 if pixels.dtype.kind == "f" else 0
    clipped_fraction = np.mean((values < -tolerance) | (values > 1 + tolerance))
    underflows = np.nanmax(pixels) / get_white_level(pixels.dtype) < 0.5 / get_white_level(
        layout.dtype
    )
    if underflows or clipped_fraction > _MAX_CLIPPED_FRACTION:
        raise LcpdeError(
            f"Cannot write {path}: {_require_output_format(path).title} would lose {pixels.dtype} "
            f"values in the approximate range {sample.min():.4g} to {sample.max():.4g}; use TIFF"
        )


def _require_output_format(path: str | PathLike[str]) -> Format:
    if format := get_output_format(path):
        return format
    suffixes = ", ".join(writable.suffixes[0] for writable in get_writable_formats())
    raise LcpdeError(
        f"Cannot write {path}: the suffix is {Path(path).suffix!r}; expected one of {suffixes}"
    )


def _build_layout(format: Format, file_name: str, info: ImageInfo) -> Layout:
    if info.dtype.kind not in "buif":
        raise FormatError(f"the dtype is {info.dtype}; expected bool, integer or float")
    sizes = dict(zip(info.axes, info.shape, strict=True))
    sizes["S"] = sizes.get("S", 1) + info.has_alpha
    axes = _select_stored_axes(format, info, sizes["S"])
    if not format.supports_stacks and axes not in ("YX", "YXS", "YXC"):
        raise FormatError(f"{format.title} cannot store {info.plane_count} planes; use TIFF")
    if info.has_alpha and not format.supports_alpha:
        raise FormatError(f"{format.title} cannot store an alpha channel; use PNG or TIFF")
    if max(sizes["Y"], sizes["X"]) > format.max_size:
        raise FormatError(
            f"the plane size is {sizes['X']} x {sizes['Y']} pixels; the maximum width and height "
            f"in {format.title} is {format.max_size}"
        )
    dtype = np.dtype(np.uint8) if info.dtype == bool else info.dtype.newbyteorder("=")
    if format.dtypes and dtype.name not in format.dtypes:
        dtype = np.dtype(format.dtypes[-1])
    metadata = _filter_metadata(info.metadata, format, is_color="S" in info.axes or axes == "YXC")
    return Layout(file_name, tuple(sizes[axis] for axis in axes), axes, dtype, metadata)


def _select_stored_axes(format: Format, info: ImageInfo, sample_count: int) -> str:
    """Return the input file's axis order if the format and axes are unchanged, else the default."""
    plane_axes = "YXS" if sample_count > 1 else "YX"
    input_axes = info.metadata.stored_axes
    if input_axes and info.metadata.format == format.name:
        if "S" in input_axes:
            samples_match = sample_count > 1 or format.keeps_sample_axis
        else:
            samples_match = sample_count == 1
        if samples_match and get_stack_axes(input_axes) == info.stack_axes:
            return input_axes
    if not format.supports_stacks and info.plane_count == 1:
        return plane_axes
    return info.stack_axes + plane_axes


def _filter_metadata(metadata: Metadata, format: Format, is_color: bool) -> Metadata:
    """Remove fields that are invalid for the output, such as a CMYK profile on RGB pixels."""
    profile = metadata.icc_profile
    if profile and profile[16:20] != (b"RGB " if is_color else b"GRAY"):
        metadata = replace(metadata, icc_profile=None)
    if metadata.format != format.name:
        metadata = replace(metadata, format_specific={}, stored_max_value=None)
    return metadata


def _to_samples(plane: Image, dtype: np.dtype) -> np.ndarray:
    """Return an array of the shape (H, W, samples), with alpha last."""
    pixels = ensure_channel_axis(_convert_dtype(plane.pixels, dtype))
    if plane.alpha is None:
        return pixels
    return np.dstack([pixels, _convert_dtype(plane.alpha, dtype)])


def _convert_dtype(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if pixels.dtype.name == dtype.name:
        return pixels.astype(dtype, copy=False)
    values = to_float(pixels)
    return from_float(values if dtype.kind == "f" else np.nan_to_num(values.clip(0, 1)), dtype)
