"""Metadata in standard TIFF tags and in tifffile's JSON ("shaped") description."""

from typing import Any, BinaryIO

from lcpde.image.image import Metadata
from lcpde.io.formats.base import parse_provenance
from lcpde.io.formats.tiff import exif
from lcpde.io.formats.units import convert_length, density_to_pixel_size, get_density

_COPIED_TAGS = (301, 318, 319, 33723, 34377)
"""Transfer function, white point, primaries, IPTC and Photoshop resources."""
_ORIENTATION_TAG, _XMP_TAG, _ICC_TAG = 274, 700, 34675
_RESOLUTION_UNITS = {1: None, 2: "inch", 3: "cm", 4: "mm", 5: "µm"}
_SPACING_KEYS = ("z_step", "frame_interval")
_BYTE, _UNDEFINED = 1, 7


def get_orientation(page: Any) -> int:
    """Return the page's orientation tag, or 1 (identity) if it is missing or invalid."""
    value = page.tags.valueof(_ORIENTATION_TAG)
    return int(value) if value in range(1, 9) else 1


def read_metadata(tiff: Any, page: Any, file: BinaryIO) -> Metadata:
    """Return the metadata of `page` that is common to all dialects."""
    tags = page.tags
    unit = _RESOLUTION_UNITS.get(page.resolutionunit)
    pixel_size = None
    if "XResolution" in tags and "YResolution" in tags and (unit or page.resolution != (1, 1)):
        pixel_size = density_to_pixel_size(*page.resolution)
    copied_tags = [
        (tag.code, tag.dtype, tag.count, _read_tag_bytes(tag, file), True)
        for tag in map(tags.get, _COPIED_TAGS)
        if tag is not None and (tiff.byteorder == "<" or tag.dtype in (_BYTE, _UNDEFINED))
    ]
    shaped = dict(tiff.shaped_metadata[0]) if tiff.is_shaped and tiff.shaped_metadata else {}
    spacings = [shaped.pop(name, None) for name in _SPACING_KEYS]
    z_step, interval = (value if isinstance(value, int | float) else None for value in spacings)
    names = shaped.pop("channel_names", None)
    # The resolution tags are in inches or centimeters; `z_step` is in the description's unit.
    if isinstance(shaped_unit := shaped.pop("unit", None), str):
        scale = convert_length(1.0, unit, shaped_unit) or 1.0
        pixel_size = pixel_size and (pixel_size[0] * scale, pixel_size[1] * scale)
        unit = shaped_unit
    elif pixel_size is None:
        unit = None
    for name in ("shape", "axes", "truncated"):
        shaped.pop(name, None)
    has_structured_description = tiff.is_shaped or tiff.is_imagej or page.is_ome
    return Metadata(
        "tiff",
        icc_profile=_read_tag_bytes(tags[_ICC_TAG], file) if _ICC_TAG in tags else None,
        exif=exif.read_exif(page, file),
        xmp=_read_tag_bytes(tags[_XMP_TAG], file) if _XMP_TAG in tags else None,
        pixel_size=pixel_size,
        unit=unit,
        z_step=z_step,
        frame_interval=interval,
        channel_names=tuple(map(str, names)) if isinstance(names, list) else (),
        provenance=parse_provenance(page.software),
        format_specific={
            "compression": int(page.compression),
            "bigtiff": tiff.is_bigtiff,
            "tags": copied_tags,
            "shaped": shaped,
            "description": "" if has_structured_description else page.description,
        },
    )


def build_shaped_description(metadata: Metadata) -> dict[str, Any]:
    """Return the fields that have no TIFF tag, for tifffile's JSON description."""
    fields = {
        "z_step": metadata.z_step,
        "frame_interval": metadata.frame_interval,
        "channel_names": metadata.channel_names,
        "unit": metadata.unit,
    }
    non_empty_fields = {name: value for name, value in fields.items() if value}
    return metadata.format_specific.get("shaped", {}) | non_empty_fields


def get_resolution_options(metadata: Metadata) -> dict[str, Any]:
    """Return the resolution arguments of `TiffWriter.write`; none if the tags would overflow."""
    unit = metadata.unit if metadata.unit in (None, "inch") else "cm"
    density = get_density(metadata, unit)
    if density is None or max(density) >= 2**32:
        return {}
    return {"resolution": density, "resolutionunit": {None: 1, "inch": 2, "cm": 3}[unit]}


def build_extra_tags(metadata: Metadata) -> list[tuple[Any, ...]]:
    """Return the `extratags` argument of `TiffWriter.write`: copied tags, XMP and EXIF."""
    extra_tags = list(metadata.format_specific.get("tags", ()))
    if metadata.xmp:
        extra_tags.append((_XMP_TAG, _BYTE, len(metadata.xmp), metadata.xmp, True))
    return extra_tags + exif.build_extra_tags(metadata.exif)


def _read_tag_bytes(tag: Any, file: BinaryIO) -> bytes:
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)
