"""Applying the EXIF orientation to pixels, and resetting it in the EXIF and XMP metadata."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lcpde.image.image import Metadata

_ORIENTATION_TAG, _EXIF_IFD_TAG, _WIDTH_TAG, _HEIGHT_TAG = 0x0112, 0x8769, 0xA002, 0xA003
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:\s*=\s*["']|>\s*))[2-8]""")


def is_transposed(orientation: int) -> bool:
    """Return whether an EXIF `orientation` (1 to 8) swaps width and height."""
    return orientation >= 5


def apply_orientation(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Return a view, in display orientation, of (H, W, ...) `pixels` stored with `orientation`."""
    if is_transposed(orientation):
        pixels = pixels.swapaxes(0, 1)
    row_step = -1 if orientation in (3, 4, 7, 8) else 1
    column_step = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::row_step, ::column_step]


def get_exif_orientation(exif: bytes | None) -> int:
    """Return the orientation tag's value, or 1 (identity) if it is missing or corrupt."""
    with suppress(struct.error):
        if exif and (offset := dict(_iter_ifd_entries(exif, 4)).get(_ORIENTATION_TAG)):
            value = struct.unpack_from(_get_value_format(exif, offset), exif, offset + 8)[0]
            return value if 1 <= value <= 8 else 1
    return 1


def reset_orientation(metadata: Metadata, orientation: int) -> Metadata:
    """Return `metadata` as it applies to the pixels after `apply_orientation`."""
    exif, xmp, size = metadata.exif, metadata.xmp, metadata.pixel_size
    return replace(
        metadata,
        exif=_reset_exif_orientation(exif, orientation) if exif and orientation != 1 else exif,
        xmp=xmp and _XMP_ORIENTATION.sub(rb"\g<1>1", xmp),
        pixel_size=(size[1], size[0]) if size and is_transposed(orientation) else size,
    )


def _reset_exif_orientation(exif: bytes, orientation: int) -> bytes:
    """Patch the bytes in place: re-serializing would invalidate the offsets in MakerNote tags."""
    patched = bytearray(exif)
    with suppress(struct.error, KeyError):
        entries = list(_iter_ifd_entries(exif, 4))
        ifd0 = dict(entries)
        # The EXIF extracted from a TIFF file has no orientation tag.
        if offset := ifd0.get(_ORIENTATION_TAG):
            struct.pack_into(_get_value_format(exif, offset), patched, offset + 8, 1)
        # Unlink the thumbnail IFD, whose pixels still have the stored orientation.
        struct.pack_into("<I", patched, entries[-1][1] + 12, 0)
        if is_transposed(orientation):
            exif_ifd = dict(_iter_ifd_entries(exif, ifd0[_EXIF_IFD_TAG] + 8))
            width, height = (
                slice(exif_ifd[tag] + 2, exif_ifd[tag] + 12) for tag in (_WIDTH_TAG, _HEIGHT_TAG)
            )
            patched[width], patched[height] = exif[height], exif[width]
    return bytes(patched)


def get_tag_bytes(exif: bytes, tag: int) -> bytes:
    """Return the value of `tag` in IFD0, which must be a byte string longer than 4 bytes."""
    entry_offset = dict(_iter_ifd_entries(exif, 4))[tag]
    count, start = struct.unpack_from(get_byte_order(exif) + "4xII", exif, entry_offset)
    return exif[start : start + count]


def get_byte_order(exif: bytes) -> str:
    """Return the `struct` byte order character of a TIFF structure."""
    return "<" if exif.startswith(b"II") else ">"


def _get_value_format(exif: bytes, entry_offset: int) -> str:
    order = get_byte_order(exif)
    return order + ("H" if struct.unpack_from(order + "H", exif, entry_offset + 2)[0] == 3 else "I")


def _iter_ifd_entries(exif: bytes, pointer_offset: int) -> Iterator[tuple[int, int]]:
    """Yield (tag, entry offset) for the IFD whose offset is stored at `pointer_offset`."""
    order = get_byte_order(exif)
    (start,) = struct.unpack_from(order + "I", exif, pointer_offset)
    (count,) = struct.unpack_from(order + "H", exif, start)
    for offset in range(start + 2, start + 2 + 12 * count, 12):
        yield struct.unpack_from(order + "H10x", exif, offset)[0], offset
