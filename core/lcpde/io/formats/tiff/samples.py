"""Conversion of a TIFF page's samples to grayscale or RGB, by its photometric interpretation."""

from dataclasses import replace
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from lcpde.image.image import Metadata
from lcpde.io.formats.base import FormatError, cmyk_to_rgb, rescale_samples

_GRAYSCALE = {PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE, PHOTOMETRIC.CFA}
_JPEG_CODECS = {COMPRESSION.JPEG, COMPRESSION.OJPEG}


def _reduce_palette_depth(colors: np.ndarray) -> np.ndarray:
    """Return a 16-bit palette as uint8 if it contains 8-bit values scaled by 1, 256 or 257."""
    for scale in 1, 256, 257:
        if colors.max() <= 255 * scale and not (colors % scale).any():
            return (colors // scale).astype(np.uint8)
    return colors.astype(np.uint16)


class SampleConverter:
    """Converts the palette, CMYK, inverted or bit-packed samples of pages like `page`."""

    def __init__(self, page: Any, expand_palette: bool) -> None:
        self._page = page
        photometric, bit_depth = page.photometric, page.bitspersample
        self._is_cmyk = photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel in (4, 5)
        decodes_to_rgb = photometric == PHOTOMETRIC.RGB or (
            photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG_CODECS
        )
        if not (photometric in _GRAYSCALE or decodes_to_rgb or self._is_cmyk):
            name = getattr(photometric, "name", photometric)
            raise FormatError(f"the colour space {name} is not supported; save the image as RGB")
        if page.dtype is None:
            raise FormatError(f"the {bit_depth}-bit sample format is not supported")
        # If the tag is missing, tifffile defaults to MINISWHITE, but viewers display 0 as black.
        self._is_inverted = (
            photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags
        )
        self._palette = None
        self.dtype = np.dtype(np.uint8) if page.dtype == bool else page.dtype
        if photometric == PHOTOMETRIC.PALETTE and expand_palette:
            if page.samplesperpixel > 1:
                raise FormatError("a TIFF palette with alpha is not supported")
            self._palette = _reduce_palette_depth(page.colormap.T)
            self.dtype = self._palette.dtype
        is_packed = page.dtype.kind in "bu" and bit_depth in range(1, 16) and bit_depth != 8
        self._max_value = 2**bit_depth - 1 if is_packed and self._palette is None else None

    def get_shape_and_axes(self, shape: tuple[int, ...], axes: str) -> tuple[tuple[int, ...], str]:
        """Return the shape and axes of a stored array after `convert`."""
        page = self._page
        if self._palette is not None:
            return (*shape, 3), axes + "S"
        if self._is_cmyk:
            axis = axes.index("S")
            return (*shape[:axis], shape[axis] - 1, *shape[axis + 1 :]), axes
        if "S" not in axes:
            return shape, axes
        sample_count = shape[axes.index("S")]
        if page.photometric in _GRAYSCALE:
            has_alpha = sample_count == 2 and any(page.extrasamples)
            is_single_plane = sample_count == 1 or has_alpha
        else:
            is_single_plane = sample_count <= 4
        # Samples other than color and alpha are independent channels, so they form a stack axis.
        stack_axis = next(letter for letter in "CIQ" if letter not in axes)
        return shape, axes if is_single_plane else axes.replace("S", stack_axis)

    def update_metadata(self, metadata: Metadata) -> Metadata:
        """Return `metadata` as it applies to the converted samples."""
        page, format_specific = self._page, dict(metadata.format_specific)
        format_specific["premultiplied"] = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
        if page.photometric == PHOTOMETRIC.PALETTE and self._palette is None:
            format_specific["colormap"] = page.colormap
        return replace(
            metadata,
            icc_profile=None if self._is_cmyk else metadata.icc_profile,
            stored_max_value=self._max_value if self.dtype == np.uint16 else None,
            format_specific=format_specific,
        )

    def convert(self, samples: np.ndarray) -> np.ndarray:
        """Convert one decoded page to grayscale or RGB samples of `self.dtype`."""
        if samples.dtype == bool:
            samples = samples.astype(np.uint8)
        if self._palette is not None:
            return self._palette[samples]
        if self._max_value:
            samples = rescale_samples(samples, self._max_value, np.iinfo(self.dtype).max)
        if self._is_inverted:
            return 1 - samples if self.dtype.kind == "f" else ~samples
        if self._is_cmyk:
            axis = self._page.axes.index("S")
            return np.moveaxis(cmyk_to_rgb(np.moveaxis(samples, axis, -1)), -1, axis)
        return samples
