"""Writing a TIFF page by page, in the input's dialect and with its compression."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from tifffile import COMPRESSION, TiffWriter

from lcpde._utils.threads import get_available_thread_count
from lcpde.io.formats.base import Layout, rescale_samples
from lcpde.io.formats.tiff import exif, imagej, ome, tags

_PRESERVED_CODECS = {COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD}
_COMPRESSION_BUFFER_BYTES = 2**24
"""By default, tifffile buffers 512 MB of a stack before it writes any page."""
_MAX_CLASSIC_TIFF_BYTES = 2**32 - 2**26
"""The range of 32-bit offsets, minus a margin for the tags."""


def write_array(file: BinaryIO, layout: Layout, planes: Iterator[np.ndarray]) -> None:
    """Write a little-endian, losslessly compressed or uncompressed TIFF or BigTIFF."""
    metadata, blocks = layout.metadata, layout.iter_blocks(planes)
    format_specific, dialect = metadata.format_specific, _select_dialect(layout)
    is_compressed = format_specific.get("compression", COMPRESSION.NONE) != COMPRESSION.NONE
    page_count = math.prod(layout.shape[: layout.outer_ndim])
    # Compression can expand noise by up to 50%.
    max_file_size = layout.nbytes * (1.5 if is_compressed else 1) + 256 * page_count
    is_large = max_file_size > _MAX_CLASSIC_TIFF_BYTES
    options = _get_sample_options(layout) | tags.get_resolution_options(metadata)
    if dialect == "imagej" and is_large:
        # ImageJ does not read BigTIFF. It expects one IFD, followed by contiguous pixel data.
        options["truncate"] = True
    elif (max_value := metadata.stored_max_value) and layout.dtype == np.uint16:
        options["bitspersample"] = max_value.bit_length()
        blocks = (rescale_samples(block, 2**16 - 1, max_value) for block in blocks)
    elif is_compressed:
        options |= _get_compression_options(layout)
    if dialect == "ome":
        options |= {"description": ome.build_description(layout), "metadata": None}
    elif dialect == "imagej":
        options |= imagej.get_write_options(layout)
    elif format_specific.get("description") and layout.outer_ndim == 0 and "C" not in layout.axes:
        options |= {"description": format_specific["description"].encode(), "metadata": None}
    else:
        options["metadata"] = tags.build_shaped_description(metadata) | {"axes": layout.axes}
    shape = layout.shape
    remaining_pages: Iterable[np.ndarray] = ()
    if layout.outer_ndim and layout.axes.endswith("X") and shape[-1] == 1:
        # tifffile would interpret a width of 1 as the sample count.
        if dialect == "ome":
            shape, blocks, remaining_pages = shape[-2:], islice(blocks, 1), blocks
        else:
            shape = (*shape, 1)
            options["metadata"]["axes"] += "S"
    is_imagej = dialect == "imagej"
    is_bigtiff = not is_imagej and (is_large or format_specific.get("bigtiff", False))
    with TiffWriter(file, byteorder="<", bigtiff=is_bigtiff, imagej=is_imagej, ome=False) as writer:
        writer.write(
            blocks,
            shape=shape,
            dtype=layout.dtype,
            software=metadata.provenance or "LCPDE",
            iccprofile=metadata.icc_profile,
            extratags=tags.build_extra_tags(metadata),
            maxworkers=get_available_thread_count(),
            buffersize=_COMPRESSION_BUFFER_BYTES,
            **options,
        )
        options["description"] = None
        for page in remaining_pages:
            writer.write(page, **options)
    exif.append_sub_ifds(file, metadata.exif)


def _select_dialect(layout: Layout) -> str:
    format_specific = layout.metadata.format_specific
    prefers_ome = "ome" in format_specific or ".ome." in layout.file_name.lower()
    if prefers_ome and ome.supports_layout(layout):
        return "ome"
    # A stack from another format defaults to the ImageJ dialect, whose axes Fiji displays.
    prefers_imagej = "imagej" in format_specific or (layout.outer_ndim > 0 and not format_specific)
    return "imagej" if prefers_imagej and imagej.supports_layout(layout) else "plain"


def _get_sample_options(layout: Layout) -> dict[str, Any]:
    page_axes = layout.axes[layout.outer_ndim :]
    if page_axes == "YX":
        colormap = layout.metadata.format_specific.get("colormap")
        if colormap is not None and layout.dtype == np.uint8 and _select_dialect(layout) != "plain":
            return {"photometric": "palette", "colormap": colormap}
        return {"photometric": "minisblack"}
    sample_count = layout.shape[layout.outer_ndim + (0 if page_axes[0] == "S" else 2)]
    options: dict[str, Any] = {
        "photometric": "rgb" if "S" in page_axes and sample_count >= 3 else "minisblack",
        "planarconfig": "separate" if page_axes[0] == "S" else "contig",
    }
    if "S" in page_axes and sample_count in (2, 4):
        is_premultiplied = layout.metadata.format_specific.get("premultiplied")
        options["extrasamples"] = ["assocalpha" if is_premultiplied else "unassalpha"]
    return options


def _get_compression_options(layout: Layout) -> dict[str, Any]:
    """Select the input's codec if it is in `_PRESERVED_CODECS`, or else Deflate."""
    codec = layout.metadata.format_specific["compression"]
    use_predictor = layout.dtype.kind != "f" and layout.dtype.itemsize <= 4
    if codec in _PRESERVED_CODECS:
        return {"compression": codec, "predictor": use_predictor and codec == COMPRESSION.LZW}
    return {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": use_predictor}
