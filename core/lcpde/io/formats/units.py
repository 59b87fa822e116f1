"""Conversion of the length and time units that image files use."""

import math

from lcpde.image.image import Metadata

MICROMETER = "µm"
_METERS_PER_UNIT = {"m": 1.0, "inch": 0.0254, "cm": 1e-2, "mm": 1e-3, MICROMETER: 1e-6, "nm": 1e-9}
_UNIT_ALIASES = dict.fromkeys(["um", "μm", "micron", "microns", "\\u00B5m"], MICROMETER) | {
    "in": "inch",
    "inches": "inch",
    "meter": "m",
}
_SECONDS_PER_UNIT = {
    "ns": 1e-9,
    "µs": 1e-6,
    "us": 1e-6,
    "ms": 1e-3,
    "msec": 1e-3,
    "min": 60,
    "h": 3600,
}


def normalize_length_unit(unit: str) -> str:
    """Return the canonical name of `unit`, such as "µm" for "micron"."""
    return _UNIT_ALIASES.get(unit, unit)


def convert_length(value: float, input_unit: str | None, output_unit: str | None) -> float | None:
    """Convert `value` between units; return None if they differ and either is unknown."""
    if input_unit == output_unit:
        return value
    if input_unit in _METERS_PER_UNIT and output_unit in _METERS_PER_UNIT:
        return value * _METERS_PER_UNIT[input_unit] / _METERS_PER_UNIT[output_unit]
    return None


def to_seconds(value: float, unit: str) -> float:
    """Convert `value` to seconds. An unknown `unit` is treated as seconds."""
    return value * _SECONDS_PER_UNIT.get(unit, 1)


def density_to_pixel_size(x: float, y: float) -> tuple[float, float] | None:
    """Convert pixels per unit to units per pixel; return None unless positive and finite."""
    return (1 / x, 1 / y) if 0 < x < math.inf and 0 < y < math.inf else None


def get_density(metadata: Metadata, unit: str | None) -> tuple[float, float] | None:
    """Return the (x, y) density in pixels per `unit`, or None if it is unknown."""
    scale = convert_length(1.0, metadata.unit, unit)
    if metadata.pixel_size is None or scale is None:
        return None
    return density_to_pixel_size(metadata.pixel_size[0] * scale, metadata.pixel_size[1] * scale)


def get_integer_density(metadata: Metadata, unit: str | None, limit: int) -> tuple[int, int] | None:
    """Return the rounded `get_density`, or None unless both values are in 1 to `limit` - 1."""
    x, y = map(round, get_density(metadata, unit) or (0, 0))
    return (x, y) if 0 < x < limit and 0 < y < limit else None
