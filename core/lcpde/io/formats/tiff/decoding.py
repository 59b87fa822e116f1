"""Selection of the image series in a TIFF file, and lazy decoding of their pages."""

import math
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from tifffile import TiffFile

from lcpde._utils.threads import get_available_thread_count
from lcpde.image.axes import AXIS_NAMES, PLANE_AXES
from lcpde.io.formats.base import (
    TRUNCATION_MESSAGE,
    ArrayKey,
    FormatError,
    StoredArray,
    read_raw_array,
    stream_reader,
)
from lcpde.io.formats.tiff import imagej, ome, tags
from lcpde.io.formats.tiff.samples import SampleConverter


@dataclass(frozen=True)
class _SeriesStack:
    """One or more series of equal shape and dtype, indexed as one array."""

    series: list[Any]
    shape: tuple[int, ...]
    axes: str


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a TIFF's pages and its ImageJ or OME metadata, and check that no plane is missing."""
    # A fixed name prevents tifffile from inferring a dialect from the file name.
    tiff: Any = TiffFile(file, name="image.tif", _multifile=False)
    if not len(tiff.pages):
        raise FormatError(TRUNCATION_MESSAGE)
    xml = tiff.ome_metadata
    document = ome.parse_xml(xml) if xml else None
    file_coordinates = None if document is None else ome.get_file_coordinates(document)
    if file_coordinates is not None or (xml and document is None):
        file.seek(0)
        tiff = TiffFile(file, name="image.tif", is_ome=False, is_mmstack=False, is_stk=False)
    stack = _select_series(tiff)
    page = stack.series[0].keyframe
    metadata = tags.read_metadata(tiff, page, file)
    if document is not None:
        metadata = ome.read_metadata(document, metadata, file_coordinates)
        stack = _assign_ome_axes(stack, file_coordinates) if file_coordinates else stack
    elif tiff.is_imagej:
        stack = replace(stack, axes=stack.axes.replace("I", "Z"))
        metadata = imagej.read_metadata(tiff, metadata, stack.axes, stack.shape)
    _check_truncation(tiff, stack, file)
    # In ImageJ and OME files, a palette is a display lookup table for intensity values.
    converter = SampleConverter(page, expand_palette=not (tiff.is_imagej or xml))
    shape, axes = converter.get_shape_and_axes(stack.shape, stack.axes)
    return StoredArray(
        shape,
        axes,
        converter.dtype,
        converter.update_metadata(metadata),
        _PageReader(tiff, file, stack, converter).read,
        orientation=tags.get_orientation(page),
        chunk_nbytes=page.nbytes,
        omitted="the smaller levels of a TIFF pyramid" if stack.series[0].is_pyramidal else "",
    )


def _select_series(tiff: Any) -> _SeriesStack:
    # Thumbnails and pyramid levels are reduced-resolution copies.
    selected = [series for series in tiff.series if not series.keyframe.is_reduced]
    selected = selected or tiff.series[:1]
    first_series = selected[0]
    if len({(series.shape, series.dtype, series.keyframe.photometric) for series in selected}) > 1:
        raise FormatError(
            f"the file has {len(selected)} series that differ in shape or sample type; "
            "save them separately"
        )
    shape, axes = tuple(first_series.shape), first_series.axes
    if len(selected) > 1:
        shape, axes = (len(selected), *shape), ("P" if first_series.kind == "ome" else "I") + axes
    if "YX" not in axes:
        # The description declares no Y and X axes, so use those of the pages.
        axes = "Q" * (len(shape) - first_series.keyframe.ndim) + first_series.keyframe.axes
    return _SeriesStack(selected, shape, _make_axes_unique(axes))


def _make_axes_unique(axes: str) -> str:
    """Assign an unused letter to each unnamed or repeated axis."""
    unused_letters = (letter for letter in "IQPABDEFG" if letter not in axes or letter == "Q")
    result = ""
    for axis in axes:
        is_valid = axis != "Q" and axis in (*AXIS_NAMES, *PLANE_AXES) and axis not in result
        result += axis if is_valid else next(unused_letters)
    return result


def _assign_ome_axes(stack: _SeriesStack, file_coordinates: dict[str, list[int]]) -> _SeriesStack:
    """Reshape the pages of one file of a multi-file OME dataset, if they form a full grid."""
    sizes = {axis: len(indices) for axis, indices in file_coordinates.items() if len(indices) > 1}
    if stack.axes[0] == "I" and math.prod(sizes.values()) == stack.shape[0]:
        shape = (*sizes.values(), *stack.shape[1:])
        return replace(stack, shape=shape, axes="".join(sizes) + stack.axes[1:])
    return stack


def _check_truncation(tiff: Any, stack: _SeriesStack, file: BinaryIO) -> None:
    """Raise if planes are missing: tifffile silently omits those of a truncated file."""
    series = stack.series[0]
    if series.dataoffset is None or series.kind not in ("imagej", "shaped"):
        file.seek(tiff.pages.next_page_offset)
        next_ifd_offset = file.read(tiff.tiff.offsetsize)
        expected_count = (tiff.imagej_metadata or {}).get("images", 1)
        page = series.keyframe
        plane_count = math.prod(stack.shape) // (page.imagelength * page.imagewidth)
        is_complete = not any(next_ifd_offset) and plane_count >= expected_count
    else:
        is_complete = series.dataoffset + series.nbytes <= tiff.filehandle.size
    if not is_complete:
        raise FormatError(f"{TRUNCATION_MESSAGE}: some planes are missing")


class _PageReader:
    """Indexes a `_SeriesStack`, decoding only the pages that the key selects."""

    def __init__(
        self, tiff: Any, file: BinaryIO, stack: _SeriesStack, converter: SampleConverter
    ) -> None:
        self._tiff, self._file, self._stack, self._converter = tiff, file, stack, converter
        self._keyframe = stack.series[0].keyframe
        page_count = math.prod(stack.shape) // self._keyframe.size
        self._pages_per_series = page_count // len(stack.series)
        self._outer_ndim = next(
            ndim for ndim in range(len(stack.shape)) if math.prod(stack.shape[:ndim]) == page_count
        )
        self._page_indices: np.ndarray | None = None
        # Channels that share a page are requested consecutively.
        self._cached_page: tuple[int, np.ndarray] | None = None

    def read(self, key: ArrayKey) -> np.ndarray:
        shape, _ = self._converter.get_shape_and_axes(self._stack.shape, self._stack.axes)
        outer_shape, page_shape = shape[: self._outer_ndim], shape[self._outer_ndim :]
        if self._page_indices is None:
            self._page_indices = np.arange(math.prod(outer_shape)).reshape(outer_shape)
        indices, page_key = self._page_indices[key[: self._outer_ndim]], key[self._outer_ndim :]
        pages = [self._get_page(int(index)).reshape(page_shape)[page_key] for index in indices.flat]
        return np.stack(pages).reshape(indices.shape + pages[0].shape) if indices.ndim else pages[0]

    def _get_page(self, index: int) -> np.ndarray:
        if self._cached_page is None or self._cached_page[0] != index:
            self._cached_page = index, self._converter.convert(self._decode_page(index))
        return self._cached_page[1]

    def _decode_page(self, index: int) -> np.ndarray:
        series_index, page_index = divmod(index, self._pages_per_series)
        series, keyframe = self._stack.series[series_index], self._keyframe
        if series.dataoffset is not None:
            # Above 4 GB, ImageJ writes only the first IFD, followed by contiguous pixel data.
            dtype = keyframe.dtype.newbyteorder(self._tiff.byteorder)
            shape = (self._pages_per_series, *keyframe.shape)
            samples = read_raw_array(self._file, series.dataoffset, shape, dtype, (page_index,))
            return samples.astype(keyframe.dtype, copy=False)
        page = series[page_index]
        if page is None:
            raise FormatError(f"plane {index + 1} is missing")
        end_offsets = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        if page.keyframe.compression != 1 and max(end_offsets) > self._tiff.filehandle.size:
            raise FormatError(TRUNCATION_MESSAGE)
        return page.asarray(maxworkers=get_available_thread_count())
