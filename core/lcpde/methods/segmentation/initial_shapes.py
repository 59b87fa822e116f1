"""Parses, formats and rasterizes the `shape` setting, which defines an initial contour."""

import math
from collections.abc import Sequence

import numpy as np

from lcpde.errors import SettingError

Polygon = Sequence[tuple[float, float]]
"""Vertices (x, y), as fractions of the image's width and height."""

MAX_VERTICES = 10_000
_ANGLES = [math.tau * index / 48 for index in range(48)]
_ELLIPSE = [(0.5 + 0.3 * math.cos(angle), 0.5 + 0.3 * math.sin(angle)) for angle in _ANGLES]


def format_shape(polygons: Sequence[Polygon]) -> str:
    """Return `polygons` in the syntax of the `shape` setting: "x,y x,y x,y; x,y ..."."""
    return "; ".join(" ".join(f"{x:.4g},{y:.4g}" for x, y in polygon) for polygon in polygons)


def parse_shape(text: str) -> list[Polygon]:
    """Return the polygons of a `shape` setting, or a centered ellipse if `text` is empty."""
    if text.count(",") > MAX_VERTICES:
        raise SettingError(f"shape has {text.count(',')} vertices; the limit is {MAX_VERTICES}")
    return [
        _parse_polygon(polygon_text) for polygon_text in text.split(";") if polygon_text.strip()
    ] or [_ELLIPSE]


def _parse_polygon(text: str) -> Polygon:
    try:
        vertices = [(float(x), float(y)) for x, y in (vertex.split(",") for vertex in text.split())]
    except ValueError:
        vertices = []
    if len(vertices) < 3 or not all(0 <= value <= 1 for vertex in vertices for value in vertex):
        raise SettingError(
            f"shape needs three or more vertices x,y between 0 and 1, not {text.strip()[:60]!r}"
        )
    return vertices


def rasterize_shape(polygons: Sequence[Polygon], height: int, width: int) -> np.ndarray:
    """Return the (height, width) boolean mask of the union of `polygons`."""
    from PIL import Image, ImageDraw

    canvas = Image.new("1", (width, height))
    for polygon in polygons:
        ImageDraw.Draw(canvas).polygon([(x * width, y * height) for x, y in polygon], fill=1)
    return np.asarray(canvas, np.uint8) > 0
