"""WebP. It has no comment field, so provenance is stored in the XMP."""

import html
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np

from lcpde.image.image import Metadata
from lcpde.io.formats.base import (
    ANIMATION_MESSAGE,
    EXIF_PREFIX,
    TRUNCATION_MESSAGE,
    FormatError,
    Layout,
    StoredArray,
    parse_provenance,
    read_to_end,
    stream_reader,
    wrap_single_image,
)

LOSSY_QUALITY = 95
_RDF_END_TAG = b"</rdf:RDF>"
_EMPTY_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF></x:xmpmeta>'
)
_PROVENANCE_TEMPLATE = (
    b'<rdf:Description rdf:about="" xmlns:lcpde="urn:lcpde:" lcpde:Provenance="%s"/>'
)
_PROVENANCE_PATTERN = re.compile(_PROVENANCE_TEMPLATE % b'([^"]*)')


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a WebP's RIFF chunks. An animated WebP raises `FormatError`."""
    data = read_to_end(file)
    chunks = dict(_parse_chunks(memoryview(data)))
    if b"ANMF" in chunks:
        raise FormatError(ANIMATION_MESSAGE)
    if b"VP8L" in chunks:
        bits = int.from_bytes(chunks[b"VP8L"][1:5], "little")
        width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        has_alpha = bits >> 28 & 1 == 1
    else:
        width, height = (size & 0x3FFF for size in struct.unpack_from("<HH", chunks[b"VP8 "], 6))
        has_alpha = b"ALPH" in chunks
    xmp = bytes(chunks.get(b"XMP ", b""))
    provenance_match = _PROVENANCE_PATTERN.search(xmp)
    metadata = Metadata(
        "webp",
        icc_profile=bytes(chunks.get(b"ICCP", b"")) or None,
        exif=bytes(chunks.get(b"EXIF", b"")).removeprefix(EXIF_PREFIX) or None,
        xmp=_PROVENANCE_PATTERN.sub(b"", xmp) or None,
        provenance=parse_provenance(provenance_match[1]) if provenance_match else None,
        format_specific={"lossless": b"VP8L" in chunks},
    )
    return wrap_single_image(
        (height, width),
        3 + has_alpha,
        np.uint8,
        metadata,
        lambda: imagecodecs.webp_decode(data, hasalpha=has_alpha),
    )


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write a lossless WebP, or one at `LOSSY_QUALITY` if the input was a lossy WebP."""
    import PIL.Image

    metadata = layout.metadata
    xmp = metadata.xmp or b""
    if metadata.provenance:
        element = _PROVENANCE_TEMPLATE % html.escape(metadata.provenance).encode()
        xmp = xmp if _RDF_END_TAG in xmp else _EMPTY_XMP
        xmp = xmp.replace(_RDF_END_TAG, element + _RDF_END_TAG, 1)
    is_lossless = metadata.format_specific.get("lossless", True)
    image = PIL.Image.fromarray(next(layout.iter_blocks(planes)))
    image.save(
        file,
        "WEBP",
        lossless=is_lossless,
        # Minimum compression effort: more takes up to 6 times as long and saves under 10%.
        quality=0 if is_lossless else LOSSY_QUALITY,
        method=0,
        exact=True,
        # WebP stores grayscale as RGB, for which a grayscale profile is invalid.
        icc_profile=metadata.icc_profile if image.mode.startswith("RGB") else None,
        exif=metadata.exif or b"",
        xmp=xmp,
    )


def _parse_chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    offset, end = 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise FormatError(TRUNCATION_MESSAGE)
    while offset + 8 <= end:
        chunk_type, length = struct.unpack_from("<4sI", data, offset)
        yield chunk_type, data[offset + 8 : offset + 8 + length]
        offset += 8 + length + length % 2
