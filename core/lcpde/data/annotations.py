"""Masks that are painted with the brush: strokes over an empty canvas or over a base mask."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lcpde.data.pairs import Pair
from lcpde.data.sources import Source
from lcpde.errors import LcpdeError
from lcpde.measure.masks import OBJECT, UNLABELED, as_mask


@dataclass(frozen=True)
class Stroke:
    """A polyline with round joints and a `width` in pixels."""

    value: int
    """`OBJECT`, `BACKGROUND` or `UNLABELED`."""
    width: int
    points: tuple[tuple[int, int], ...]
    """The vertices, as (x, y) pixel coordinates."""


@dataclass(frozen=True, eq=False)
class MaskAnnotation:
    """A `Source` that stores strokes instead of pixels, to keep undo and project files small."""

    shape: tuple[int, int]
    base: Source | None = None
    strokes: tuple[Stroke, ...] = ()
    is_sparse: bool = True
    """If true, unlabeled pixels are excluded from training; otherwise they are background."""
    _token: object = field(default_factory=object, init=False, repr=False)

    def read(self) -> np.ndarray:
        """Return an (H, W) int8 array: 1 for objects, 0 for background and -1 for unlabeled."""
        lookup_table = np.zeros(256, np.int8)
        lookup_table[[OBJECT, UNLABELED]] = 1, -self.is_sparse
        return lookup_table[self._rasterize_strokes()]

    @property
    def label(self) -> str:
        return f"{self.base.label}, corrected by brush" if self.base else "a painted mask"

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.base.paths if self.base else ()

    def get_version(self) -> Hashable:
        return self._token, self.base and self.base.get_version()

    def _rasterize_strokes(self) -> np.ndarray:
        from PIL import Image, ImageDraw

        from lcpde.io.reading import MAX_PLANE_PIXELS

        height, width = self.shape
        if not (min(self.shape) > 0 and height * width <= MAX_PLANE_PIXELS):
            raise LcpdeError(
                f"a painted mask has the size {width} × {height}; "
                f"expected 1 to {MAX_PLANE_PIXELS:,} pixels"
            )
        canvas = Image.new("L", (width, height), UNLABELED)
        if self.base:
            canvas = Image.fromarray(as_mask(self.base.read()))
        draw = ImageDraw.Draw(canvas)
        for stroke in self.strokes:
            draw.line(stroke.points, stroke.value, stroke.width)
            start_offset, end_offset = (stroke.width - 1) // 2, stroke.width // 2
            for x, y in stroke.points:
                draw.ellipse(
                    (x - start_offset, y - start_offset, x + end_offset, y + end_offset),
                    stroke.value,
                )
            draw.point(stroke.points, stroke.value)
        return np.asarray(canvas)


def get_annotation(pair: Pair, shape: tuple[int, int]) -> MaskAnnotation:
    """Return `pair.target` as a `MaskAnnotation`. `shape` is the (H, W) of the pair's sources."""
    return (
        pair.target
        if isinstance(pair.target, MaskAnnotation)
        else MaskAnnotation(shape, pair.target)
    )


def add_stroke(annotation: MaskAnnotation, stroke: Stroke) -> MaskAnnotation:
    return replace(annotation, strokes=(*annotation.strokes, stroke))
