"""PNG. libpng decodes the pixels at up to 16 bits; this module handles the other chunks."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import imagecodecs
import numpy as np
from isal.isal_zlib import crc32

from lcpde.image.dtypes import ensure_channel_axis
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
from lcpde.io.formats.png_rows import compress_rows
from lcpde.io.formats.units import density_to_pixel_size, get_integer_density

_COPIED_CHUNKS = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"tEXt", b"zTXt", b"iTXt"}
_PARSED_CHUNKS = _COPIED_CHUNKS | {b"IHDR", b"tRNS", b"iCCP", b"eXIf", b"pHYs", b"acTL"}
_SAMPLE_COUNT_BY_COLOR_TYPE = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_COLOR_TYPE_BY_SAMPLE_COUNT = {1: 0, 2: 4, 3: 2, 4: 6}
_XMP_KEYWORD, _SOFTWARE_KEYWORD = b"XML:com.adobe.xmp\0", b"Software\0"
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MAX_DECOMPRESSED_BYTES = 2**24


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a PNG's header and metadata chunks. An animated PNG raises `FormatError`."""
    chunks = list(_read_chunks(file))
    payloads = dict(chunks)
    width, height, bit_depth, color_type = struct.unpack_from(">IIBB", payloads[b"IHDR"])
    if b"acTL" in payloads and int.from_bytes(payloads[b"acTL"][:4]) > 1:
        raise FormatError(ANIMATION_MESSAGE)
    has_transparency = b"tRNS" in payloads and color_type < 4
    return wrap_single_image(
        (height, width),
        _SAMPLE_COUNT_BY_COLOR_TYPE[color_type] + has_transparency,
        np.uint16 if bit_depth == 16 else np.uint8,
        _parse_metadata(chunks),
        lambda: imagecodecs.png_decode(read_to_end(file)),
    )


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write an 8-bit or 16-bit PNG with its metadata chunks."""
    samples = next(layout.iter_blocks(planes))
    height, width, sample_count = ensure_channel_axis(samples).shape
    color_type = _COLOR_TYPE_BY_SAMPLE_COUNT[sample_count]
    chunks = (
        (b"IHDR", struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, color_type)),
        *_build_metadata_chunks(layout.metadata),
        *((b"IDAT", segment) for segment in compress_rows(samples)),
        (b"IEND", b""),
    )
    file.write(_SIGNATURE)
    for chunk_type, payload in chunks:
        checksum = crc32(payload, crc32(chunk_type))
        file.writelines([len(payload).to_bytes(4), chunk_type, payload, checksum.to_bytes(4)])


def _read_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    file_size = file.seek(0, os.SEEK_END)
    file.seek(len(_SIGNATURE))
    while len(header := file.read(8)) == 8 and header[4:] != b"IEND":
        length, chunk_type = struct.unpack(">I4s", header)
        next_offset = file.tell() + length + 4
        if next_offset > file_size:
            raise FormatError(TRUNCATION_MESSAGE)
        if chunk_type in _PARSED_CHUNKS:
            yield chunk_type, file.read(length)
        file.seek(next_offset)


def _parse_metadata(chunks: list[tuple[bytes, bytes]]) -> Metadata:
    xmp = provenance = profile = pixel_size = unit = None
    copied_chunks = []
    for chunk_type, payload in chunks:
        # A corrupt ancillary chunk is skipped, because the pixels are still valid.
        with suppress(zlib.error, struct.error, IndexError):
            if chunk_type == b"iCCP":
                profile = _decompress(payload.split(b"\0", 1)[1][1:])
            elif chunk_type == b"pHYs":
                x, y, is_metric = struct.unpack(">IIB", payload)
                pixel_size, unit = density_to_pixel_size(x, y), "m" if is_metric else None
            elif chunk_type == b"iTXt" and payload.startswith(_XMP_KEYWORD):
                text = payload[len(_XMP_KEYWORD) + 2 :].split(b"\0", 2)[2]
                xmp = _decompress(text) if payload[len(_XMP_KEYWORD)] else text
            elif payload.startswith(_SOFTWARE_KEYWORD) and (
                software := parse_provenance(payload[len(_SOFTWARE_KEYWORD) :])
            ):
                provenance = software
            elif chunk_type in _COPIED_CHUNKS:
                copied_chunks.append((chunk_type, payload))
    return Metadata(
        "png",
        icc_profile=profile,
        exif=dict(chunks).get(b"eXIf", b"").removeprefix(EXIF_PREFIX) or None,
        xmp=xmp,
        pixel_size=pixel_size,
        unit=unit,
        provenance=provenance,
        format_specific={"chunks": copied_chunks},
    )


def _decompress(data: bytes) -> bytes | None:
    decompressor = zlib.decompressobj()
    result = decompressor.decompress(data, _MAX_DECOMPRESSED_BYTES)
    return result if decompressor.eof else None


def _build_metadata_chunks(metadata: Metadata) -> Iterator[tuple[bytes, bytes]]:
    if metadata.icc_profile:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield b"iTXt", _XMP_KEYWORD + b"\0\0\0\0" + metadata.xmp
    if density := get_integer_density(metadata, metadata.unit and "m", 2**31):
        yield b"pHYs", struct.pack(">IIB", *density, metadata.unit is not None)
    yield from metadata.format_specific.get("chunks", ())
    if metadata.provenance:
        yield b"tEXt", _SOFTWARE_KEYWORD + metadata.provenance.encode("latin-1", "replace")
