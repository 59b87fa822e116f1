"""NumPy's .npy format, which stores no metadata. Pickled objects are never loaded."""

import math
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import BinaryIO, cast

import numpy as np
from numpy.lib import format as npy

from lcpde.image.image import Metadata
from lcpde.io.formats.base import (
    TRUNCATION_MESSAGE,
    ArrayKey,
    FormatError,
    Layout,
    StoredArray,
    read_raw_array,
    stream_reader,
)

_BUFFER_BYTES = 2**26
"""The memory budget for a stack with interleaved planes, as in YXZ."""
_MAX_PASS_COUNT = 32
"""The maximum number of passes to read such a stack. It takes priority over `_BUFFER_BYTES`."""
_STRIP_BYTES = 2**20


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a .npy header, and check that the file contains the full array."""
    version = npy.read_magic(file)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    offset = file.tell()
    if (
        not dtype.hasobject
        and file.seek(0, os.SEEK_END) < offset + math.prod(shape) * dtype.itemsize
    ):
        raise FormatError(TRUNCATION_MESSAGE)
    array = _COrderArray(file, offset, shape[::-1] if fortran_order else shape, dtype)

    def read(key: ArrayKey) -> np.ndarray:
        return array.read(key[::-1]).T if fortran_order else array.read(key)

    return StoredArray(shape, None, dtype, Metadata("npy"), read)


class _COrderArray:
    """An uncompressed array in a file, with read-ahead for interleaved planes."""

    def __init__(
        self, file: BinaryIO, offset: int, shape: tuple[int, ...], dtype: np.dtype
    ) -> None:
        self._shape, self._dtype = shape, dtype
        self._read_raw = partial(read_raw_array, file, offset, shape, dtype)
        self._cache: dict[tuple[tuple[int, ...], int], np.ndarray] = {}

    def read(self, key: ArrayKey) -> np.ndarray:
        outer_ndim = key.index(slice(None))
        outer_index = cast(tuple[int, ...], key[:outer_ndim])
        inner_indices = [
            (axis, index)
            for axis, index in enumerate(key)
            if axis > outer_ndim and isinstance(index, int)
        ]
        if not inner_indices:
            return self._read_raw(outer_index)
        # One plane requires a pass over its entire block, so sequential access reads ahead.
        axis, index = inner_indices[0]
        if (outer_index, index) not in self._cache:
            is_sequential = (outer_index, index - 1) in self._cache
            self._cache.clear()
            count = self._get_read_ahead_count(outer_ndim, axis) if is_sequential else 1
            subarrays = self._read_subarrays(outer_index, axis, index, count)
            for subarray_index, subarray in enumerate(subarrays, index):
                self._cache[outer_index, subarray_index] = subarray
        return self._cache[outer_index, index][key[outer_ndim:axis] + key[axis + 1 :]].copy()

    def _get_read_ahead_count(self, outer_ndim: int, axis: int) -> int:
        block_nbytes = math.prod(self._shape[outer_ndim:]) * self._dtype.itemsize
        subarray_nbytes = block_nbytes // self._shape[axis]
        return max(_BUFFER_BYTES // subarray_nbytes, math.ceil(self._shape[axis] / _MAX_PASS_COUNT))

    def _read_subarrays(
        self, outer_index: tuple[int, ...], axis: int, start: int, count: int
    ) -> np.ndarray:
        """Read at most `count` indices of `axis` from `start`; `axis` is first in the result."""
        inner_shape, axis = list(self._shape[len(outer_index) :]), axis - len(outer_index)
        row_count = max(1, _STRIP_BYTES // (math.prod(inner_shape[1:]) * self._dtype.itemsize))
        count = min(count, inner_shape.pop(axis) - start)
        subarrays = np.empty((count, *inner_shape), self._dtype)
        for top in range(0, inner_shape[0], row_count):
            rows = slice(top, top + row_count)
            strip = self._read_raw(outer_index, rows)
            subarrays[:, rows] = np.moveaxis(strip, axis, 0)[start : start + count]
        return subarrays


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write a C-order .npy file, with bounded memory even if its planes are interleaved."""
    header = {"descr": layout.dtype.str, "fortran_order": False, "shape": layout.shape}
    npy.write_array_header_1_0(file, header)
    block_count = math.prod(layout.shape[: layout.outer_ndim])
    if layout.planes_per_block == 1 or layout.nbytes // block_count <= _BUFFER_BYTES:
        for block in layout.iter_blocks(planes):
            file.write(block.data)
        return
    for _ in range(block_count):
        _write_large_block(file, layout, islice(planes, layout.planes_per_block))


def _write_large_block(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Interleave a block out of core, using the file beyond the block's end as scratch space."""
    block_offset, block_shape = file.tell(), layout.shape[layout.outer_ndim :]
    block_nbytes = math.prod(block_shape) * layout.dtype.itemsize
    file.seek(block_offset + block_nbytes)
    for plane in planes:
        file.write(np.ascontiguousarray(layout.to_stored_order(plane)).data)
    scratch_shape = layout.planes_per_block, *layout.to_stored_order(plane).shape
    read_scratch = partial(
        read_raw_array, file, block_offset + block_nbytes, scratch_shape, layout.dtype
    )
    row_count = max(1, _BUFFER_BYTES * block_shape[0] // (2 * block_nbytes))
    for top in range(0, block_shape[0], row_count):
        rows = slice(top, top + row_count)
        strip = layout.interleave_planes(
            read_scratch((index,), rows) for index in range(scratch_shape[0])
        )
        file.seek(block_offset + top * (block_nbytes // block_shape[0]))
        file.write(strip.data)
    file.truncate()
