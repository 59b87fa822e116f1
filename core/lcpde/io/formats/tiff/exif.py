"""EXIF in a TIFF file, where it shares the page's IFD. Pillow is imported only if EXIF exists."""

import os
import struct
from contextlib import suppress
from typing import Any, BinaryIO

from tifffile import TiffFile

from lcpde.io.formats.base import EXIF_PREFIX

_TEXT_TAGS = (269, 271, 272, 306, 315, 316, 33432)
"""Document name, make, model, date, artist, host computer and copyright."""
_SUB_IFD_TAGS = (34665, 34853)
"""The pointers to the EXIF IFD and the GPS IFD."""
_INTEROPERABILITY_TAG = 40965
_ASCII, _LONG, _LONG8 = 2, 4, 16

_SubIfds = dict[int, dict[int, Any]]


def read_exif(page: Any, file: BinaryIO) -> bytes | None:
    """Return the descriptive tags and sub-IFDs of `page` as EXIF, without its structural tags."""
    if not any(code in page.tags for code in (*_TEXT_TAGS, *_SUB_IFD_TAGS)):
        return None
    from PIL.Image import Exif

    source, exif = Exif(), Exif()
    # Pillow raises arbitrary exception types on corrupt EXIF; the pixels are still valid.
    with suppress(Exception):
        source.bigtiff, source.endian = page.parent.is_bigtiff, page.parent.byteorder
        source.load_from_fp(file, page.offset)
        exif.update({code: source[code] for code in _TEXT_TAGS if code in source})
        exif.update(_get_sub_ifds(source))
        return exif.tobytes().removeprefix(EXIF_PREFIX)
    return None


def build_extra_tags(exif: bytes | None) -> list[tuple[Any, ...]]:
    """Return `extratags` entries. tifffile rejects IFD pointers, so code - 1 is a placeholder."""
    text_tags, sub_ifds = _parse_exif(exif)
    extra_tags = [(code, _ASCII, 0, text, True) for code, text in text_tags.items()]
    return [*extra_tags, *((code - 1, _LONG, 1, 0, True) for code in sub_ifds)]


def append_sub_ifds(file: BinaryIO, exif: bytes | None) -> None:
    """Append the sub-IFDs to a little-endian TIFF, and patch the placeholders to point to them."""
    _, sub_ifds = _parse_exif(exif)
    if not sub_ifds:
        return
    file.seek(0)
    header = file.read(16)
    file.seek(0)
    tiff: Any = TiffFile(file, name="image.tif")
    for code, entries in sub_ifds.items():
        file.write(bytes(file.seek(0, os.SEEK_END) % 2))
        offset = file.tell()
        file.write(_serialize_ifd(code, entries, header[: 16 if tiff.is_bigtiff else 8], offset))
        file.seek(tiff.pages.first.tags[code - 1].offset)
        entry = ("<HHQQ", code, _LONG8) if tiff.is_bigtiff else ("<HHII", code, _LONG)
        file.write(struct.pack(*entry, 1, offset))


def _parse_exif(data: bytes | None) -> tuple[dict[int, bytes], _SubIfds]:
    """Return the text tags and sub-IFDs; both are empty if Pillow cannot round-trip `data`."""
    if not data:
        return {}, {}
    from PIL.Image import Exif

    exif = Exif()
    with suppress(Exception):
        exif.load(data)
        text_tags = {code: exif[code] for code in _TEXT_TAGS if isinstance(exif.get(code), str)}
        sub_ifds = _get_sub_ifds(exif)
        for code, entries in sub_ifds.items():
            _serialize_ifd(code, entries)
        return {code: text.encode("latin-1") for code, text in text_tags.items()}, sub_ifds
    return {}, {}


def _serialize_ifd(
    code: int, entries: dict[int, Any], header: bytes = b"II*\0\0\0\0\0", offset: int = 0
) -> bytes:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    ifd = ImageFileDirectory_v2(header, group=code)
    ifd.update(entries)
    return ifd.tobytes(offset)


def _get_sub_ifds(exif: Any) -> _SubIfds:
    """Return the non-empty sub-IFDs. The interoperability pointer is invalid once relocated."""
    sub_ifds = {code: dict(exif.get_ifd(code)) for code in _SUB_IFD_TAGS if code in exif}
    for entries in sub_ifds.values():
        entries.pop(_INTEROPERABILITY_TAG, None)
    return {code: entries for code, entries in sub_ifds.items() if entries}
