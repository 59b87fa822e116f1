"""The ImageJ dialect: a hyperstack's axes, calibration, labels and lookup tables."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from lcpde.image.image import Metadata
from lcpde.io.formats.base import Layout
from lcpde.io.formats.units import get_density, normalize_length_unit, to_seconds

_LAYOUT_KEYS = {"ImageJ", "images", "channels", "slices", "frames", "hyperstack"}
_PER_PLANE_KEYS = ("Labels", "LUTs", "Ranges")


def read_metadata(tiff: Any, metadata: Metadata, axes: str, shape: tuple[int, ...]) -> Metadata:
    """Return `metadata` with the calibration and channel names of the ImageJ description."""
    fields = {key: value for key, value in tiff.imagej_metadata.items() if key not in _LAYOUT_KEYS}
    unit = normalize_length_unit(str(fields["unit"])) if "unit" in fields else metadata.unit
    spacing, interval = (_to_optional_float(fields.get(key)) for key in ("spacing", "finterval"))
    labels = fields.get("Labels", [])
    channel_count = shape[axes.index("C")] if "C" in axes else 0
    return replace(
        metadata,
        pixel_size=metadata.pixel_size or ((1.0, 1.0) if unit else None),
        unit=unit,
        z_step=spacing,
        frame_interval=interval and to_seconds(interval, fields.get("tunit", "s")),
        channel_names=tuple(labels[:channel_count]) if isinstance(labels, list) else (),
        format_specific={
            **metadata.format_specific,
            "imagej": fields,
            "imagej_plane_count": _count_planes(axes, shape),
        },
    )


def supports_layout(layout: Layout) -> bool:
    """Return whether an ImageJ hyperstack can represent the dtype and axes of `layout`."""
    if layout.axes.endswith("S"):
        supports_dtype = layout.dtype == np.uint8 and layout.shape[-1] >= 3
    else:
        supports_dtype = layout.dtype.name in ("uint8", "uint16", "int16", "float32")
    return supports_dtype and re.fullmatch("T?Z?C?YXS?", layout.axes) is not None


def get_write_options(layout: Layout) -> dict[str, Any]:
    """Return the ImageJ-specific keyword arguments of `TiffWriter.write`."""
    metadata, plane_count = layout.metadata, _count_planes(layout.axes, layout.shape)
    fields = dict(metadata.format_specific.get("imagej", {}))
    if metadata.format_specific.get("imagej_plane_count") != plane_count:
        for key in _PER_PLANE_KEYS:
            fields.pop(key, None)
    if metadata.channel_names and "Labels" not in fields and "C" in layout.axes:
        repeat_count = plane_count // len(metadata.channel_names)
        fields["Labels"] = list(metadata.channel_names) * repeat_count
    if metadata.unit and normalize_length_unit(str(fields.get("unit"))) != metadata.unit:
        fields["unit"] = metadata.unit
    if metadata.z_step:
        fields["spacing"] = metadata.z_step
    if metadata.frame_interval:
        fields["finterval"] = metadata.frame_interval / to_seconds(1, fields.get("tunit", "s"))
    for key, value in fields.items():
        # These fields go in the ASCII description, where ImageJ decodes Java Unicode escapes.
        if isinstance(value, str) and key not in ("Info", "Labels"):
            fields[key] = re.sub(r"[^\0-\x7f]", lambda match: f"\\u{ord(match[0]):04X}", value)
    options: dict[str, Any] = {"metadata": fields | {"axes": layout.axes}}
    if metadata.unit != "inch" or "unit" in metadata.format_specific.get("imagej", {}):
        options |= {"resolution": get_density(metadata, metadata.unit), "resolutionunit": 1}
    return options


def _count_planes(axes: str, shape: tuple[int, ...]) -> int:
    return math.prod(shape[: axes.index("Y")])


def _to_optional_float(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) else None
