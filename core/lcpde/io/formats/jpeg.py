"""JPEG. Pillow parses the header; libjpeg-turbo codes arrays directly and releases the GIL."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from lcpde.image.image import Metadata
from lcpde.io.formats.base import (
    EXIF_PREFIX,
    FormatError,
    Layout,
    StoredArray,
    cmyk_to_rgb,
    parse_provenance,
    read_to_end,
    stream_reader,
    wrap_single_image,
)
from lcpde.io.formats.units import density_to_pixel_size, get_integer_density
from lcpde.io.orientation import get_byte_order, get_tag_bytes

MIN_QUALITY = 95
_APP0, _APP1, _APP2, _APP13, _COM = 0xE0, 0xE1, 0xE2, 0xED, 0xFE
_XMP_PREFIX, _ICC_PREFIX = b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_JFIF_UNITS = (None, "inch", "cm")
_MP_ENTRY_TAG, _MP_THUMBNAIL_TYPE = 0xB002, 1
_SECONDARY_IMAGES = "a JPEG's secondary images, such as a second view or an HDR gain map"
_MAX_SEGMENT_BYTES = 65_533
_STANDARD_TABLE_SUM = 3688
"""The sum of the luminance quantization table at quality 50."""


@stream_reader
def open_array(file: BinaryIO) -> StoredArray:
    """Parse a JPEG header. CMYK is decoded to RGB."""
    header = JpegImageFile(file)
    scan_offset = file.tell()

    def decode() -> np.ndarray:
        if header.mode == "CMYK":
            return cmyk_to_rgb(np.asarray(header))
        data = read_to_end(file)
        if data.find(b"\xff\xd9", scan_offset) < 0:
            # Without an EOI marker, libjpeg fills missing rows with gray, but Pillow raises.
            return np.array(header)
        return imagecodecs.jpeg8_decode(data)

    sample_count = 1 if header.mode == "L" else 3
    size = header.height, header.width
    array = wrap_single_image(size, sample_count, np.uint8, _read_metadata(header), decode)
    has_secondary_images = _has_secondary_images(header.info.get("mp", b""))
    return replace(array, omitted=_SECONDARY_IMAGES if has_secondary_images else "")


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write a 4:4:4 JPEG at `MIN_QUALITY`, or at the input's quality if that is higher."""
    quality = max(MIN_QUALITY, layout.metadata.format_specific.get("quality", 0))
    data = memoryview(
        imagecodecs.jpeg8_encode(next(layout.iter_blocks(planes)), level=quality, subsampling="444")
    )
    file.write(data[:2])
    for marker, payload in _build_segments(layout.metadata):
        if len(payload) > _MAX_SEGMENT_BYTES:
            raise FormatError(
                f"a metadata segment has {len(payload):,} bytes; the JPEG limit is "
                f"{_MAX_SEGMENT_BYTES:,}; use PNG or TIFF"
            )
        file.write(struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload)
    # Skip libjpeg's JFIF segment: `_build_segments` has supplied one.
    file.write(data[4 + int.from_bytes(data[4:6]) :])


def _has_secondary_images(mp_index: bytes) -> bool:
    """Return whether the Multi-Picture Format index lists further images, excluding thumbnails."""
    with suppress(struct.error, KeyError):
        entries = get_tag_bytes(mp_index, _MP_ENTRY_TAG)
        attributes = list(struct.iter_unpack(get_byte_order(mp_index) + "I12x", entries))
        return any(attribute >> 16 & 0xFF != _MP_THUMBNAIL_TYPE for (attribute,) in attributes[1:])
    return False


def _read_metadata(header: JpegImageFile) -> Metadata:
    info = header.info
    comments = [payload for name, payload in header.applist if name == "COM"]
    copied_segments = [(_COM, payload) for payload in comments if not parse_provenance(payload)]
    copied_segments += [(_APP13, payload) for name, payload in header.applist if name == "APP13"]
    unit = dict(enumerate(_JFIF_UNITS)).get(info.get("jfif_unit", 0))
    density = info.get("jfif_density", (1, 1))
    table_sum = sum(header.quantization.get(0, [_STANDARD_TABLE_SUM]))
    return Metadata(
        "jpeg",
        icc_profile=None if header.mode == "CMYK" else info.get("icc_profile"),
        exif=info.get("exif", b"").removeprefix(EXIF_PREFIX) or None,
        xmp=info.get("xmp"),
        pixel_size=density_to_pixel_size(*density) if unit or density[0] != density[1] else None,
        unit=unit,
        provenance=next(filter(None, map(parse_provenance, comments)), None),
        format_specific={
            "segments": copied_segments,
            "quality": 100
            if table_sum <= 64
            else round(100 - 50 * table_sum / _STANDARD_TABLE_SUM),
        },
    )


def _build_segments(metadata: Metadata) -> Iterator[tuple[int, bytes]]:
    unit = metadata.unit if metadata.unit in _JFIF_UNITS else "inch"
    density = get_integer_density(metadata, unit, 2**16)
    density_fields = (_JFIF_UNITS.index(unit), *density) if density else (0, 1, 1)
    yield _APP0, b"JFIF\0\1\1" + struct.pack(">BHH2x", *density_fields)
    if metadata.exif:
        yield _APP1, EXIF_PREFIX + metadata.exif
    # XMP with an edit history can exceed the segment limit; it is dropped without an error.
    if metadata.xmp and len(_XMP_PREFIX + metadata.xmp) <= _MAX_SEGMENT_BYTES:
        yield _APP1, _XMP_PREFIX + metadata.xmp
    profile, chunk_size = metadata.icc_profile or b"", _MAX_SEGMENT_BYTES - len(_ICC_PREFIX) - 2
    offsets = range(0, len(profile), chunk_size)
    for sequence_number, offset in enumerate(offsets, 1):
        chunk = profile[offset : offset + chunk_size]
        yield _APP2, _ICC_PREFIX + bytes([sequence_number, len(offsets)]) + chunk
    yield from metadata.format_specific.get("segments", ())
    if metadata.provenance:
        yield _COM, metadata.provenance.encode()
