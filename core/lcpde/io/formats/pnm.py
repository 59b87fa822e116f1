"""PBM, PGM and PPM, in ASCII and binary. Pillow would reduce 16-bit color to 8 bits."""

import math
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from lcpde.image.image import Metadata
from lcpde.io.formats.base import (
    TRUNCATION_MESSAGE,
    FormatError,
    Layout,
    StoredArray,
    parse_provenance,
    read_raw_array,
    read_to_end,
    rescale_samples,
    stream_reader,
    wrap_single_image,
)

_COMMENT_PATTERN = rb"#[^\r\n]*+"
_NUMBER_PATTERN = rb"(?:\s|%s)++(\d{1,10})" % _COMMENT_PATTERN
_MAX_HEADER_BYTES = 2**16


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a P1 to P6 header. Samples are rescaled from its maxval to the dtype's range."""
    prefix = file.read(_MAX_HEADER_BYTES)
    magic_number = int(prefix[1:2])
    is_bilevel = magic_number in (1, 4)
    header = re.match(b"P." + _NUMBER_PATTERN * (2 if is_bilevel else 3) + rb"\s", prefix)
    if header is None:
        raise FormatError("the PNM header is corrupt")
    width, height, max_value = int(header[1]), int(header[2]), 1 if is_bilevel else int(header[3])
    if not 0 < max_value < 2**16:
        raise FormatError(f"the PNM maxval is {max_value}; expected 1 to 65535")
    shape = height, width, 3 if magic_number in (3, 6) else 1
    dtype = np.uint8 if max_value < 256 else np.uint16
    dtype_max = np.iinfo(dtype).max

    def decode() -> np.ndarray:
        if magic_number <= 3:
            samples = _parse_ascii(read_to_end(file, header.end()), is_bilevel, math.prod(shape))
        elif is_bilevel:
            packed_shape = height, (width + 7) // 8
            packed = read_raw_array(file, header.end(), packed_shape, np.dtype("u1"))
            samples = np.unpackbits(packed, axis=1, count=width)
        else:
            stored_dtype = np.dtype(dtype).newbyteorder(">")
            samples = read_raw_array(file, header.end(), shape, stored_dtype)
        if is_bilevel:
            return samples == 0
        if max_value == dtype_max:
            return samples.astype(dtype, copy=False)
        return rescale_samples(samples, max_value, dtype_max)

    comments = (comment[1:].strip() for comment in re.findall(_COMMENT_PATTERN, header[0]))
    metadata = Metadata(
        "pnm",
        provenance=next(filter(None, map(parse_provenance, comments)), None),
        stored_max_value=None if max_value in (1, dtype_max) else max_value,
    )
    return wrap_single_image((height, width), shape[2], dtype, metadata, decode)


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write a binary PGM or PPM, restoring the input's maxval."""
    samples, metadata = next(layout.iter_blocks(planes)), layout.metadata
    max_value = np.iinfo(samples.dtype).max
    if metadata.stored_max_value:
        samples = rescale_samples(samples, max_value, metadata.stored_max_value)
        max_value = metadata.stored_max_value
    comment = f"# {' '.join(metadata.provenance.split())}\n" if metadata.provenance else ""
    height, width = samples.shape[:2]
    magic_number = 5 if samples.ndim == 2 else 6
    file.write(f"P{magic_number}\n{comment}{width} {height}\n{max_value}\n".encode())
    file.write(samples.astype(samples.dtype.newbyteorder(">"), copy=False).data)


def _parse_ascii(text: bytes, is_bilevel: bool, sample_count: int) -> np.ndarray:
    text = re.sub(_COMMENT_PATTERN, b"", text)
    if is_bilevel:
        # Whitespace between the digits is optional in P1.
        samples = np.frombuffer(b"".join(text.split()), np.uint8) - np.uint8(ord("0"))
    else:
        samples = np.fromstring(text, np.uint16, sep=" ")
    if samples.size < sample_count:
        raise FormatError(TRUNCATION_MESSAGE)
    return samples[:sample_count]
