"""Parallel filtering and compression of PNG rows. libpng is single-threaded and slower."""

import numpy as np
from isal import isal_zlib

from lcpde._utils.threads import parallel_map
from lcpde.image.dtypes import ensure_channel_axis

_STRIP_BYTES = 2**18
"""Independent of the thread count, so that the segments are too. ISA-L itself encodes about one
strip in 30,000 differently between calls; both encodings decode to the same bytes."""
_PAETH_FILTER = 4
_ZLIB_HEADER, _FINAL_BLOCK = b"\x78\x01", b"\x03\x00"
_ADLER_MODULUS = 65_521


def compress_rows(samples: np.ndarray) -> list[bytes]:
    """Return one zlib stream as byte-aligned segments, which are compressed independently."""
    image = ensure_channel_axis(samples)
    row_count = max(1, _STRIP_BYTES // image[0].nbytes)

    def compress_strip(top: int) -> tuple[bytes, int, int]:
        filtered = _apply_paeth_filter(image, top, min(top + row_count, len(image))).data
        compressor = isal_zlib.compressobj(1, wbits=-15)
        data = compressor.compress(filtered) + compressor.flush(isal_zlib.Z_SYNC_FLUSH)
        return data, isal_zlib.adler32(filtered), filtered.nbytes

    segments, adler_low, adler_high = [], 1, 0
    for data, checksum, length in parallel_map(compress_strip, range(0, len(image), row_count)):
        segments.append(data)
        adler_high = (adler_high + (checksum >> 16) + length * (adler_low - 1)) % _ADLER_MODULUS
        adler_low = (adler_low + (checksum & 0xFFFF) - 1) % _ADLER_MODULUS
    segments[0] = _ZLIB_HEADER + segments[0]
    segments[-1] += _FINAL_BLOCK + (adler_high << 16 | adler_low).to_bytes(4)
    return segments


def _apply_paeth_filter(image: np.ndarray, top: int, bottom: int) -> np.ndarray:
    """Return the Paeth residuals of rows `top` to `bottom`, each prefixed by the filter type."""
    height, (width, sample_count) = bottom - top, image.shape[1:]
    padded = np.zeros((height + 1, width + 1, sample_count), image.dtype.newbyteorder(">"))
    padded[0 if top else 1 :, 1:] = image[max(top - 1, 0) : bottom]
    data, stride = padded.view(np.uint8).reshape(height + 1, -1), sample_count * image.itemsize
    left, above, corner = data[1:, :-stride], data[:-1, stride:], data[:-1, :-stride]
    dx, dy = (np.subtract(neighbor, corner, dtype=np.int16) for neighbor in (above, left))
    left_error, above_error, corner_error = np.abs(dx), np.abs(dy), np.abs(dx + dy)
    # Selecting by multiplication is several times faster than np.where.
    predicted = corner + (above - corner) * (above_error <= corner_error)
    predicted += (left - predicted) * (left_error <= np.minimum(above_error, corner_error))
    filtered = np.empty((height, 1 + width * stride), np.uint8)
    filtered[:, 0] = _PAETH_FILTER
    np.subtract(data[1:, stride:], predicted, out=filtered[:, 1:])
    return filtered
