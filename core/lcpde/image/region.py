"""An axis-aligned box of array indices in any number of dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from operator import add, sub


@dataclass(frozen=True, slots=True)
class Region:
    """The indices from `start` up to, but excluding, `stop` along each axis.

    A region has no axis for colour samples. Its last two axes are Y and X, to which `top`,
    `left`, `bottom` and `right` refer.
    """

    start: tuple[int, ...]
    stop: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.start) != len(self.stop):
            raise ValueError(f"start {self.start} and stop {self.stop} differ in length")

    @classmethod
    def from_shape(cls, shape: Sequence[int]) -> "Region":
        """Return the region that covers an array of `shape`."""
        return cls((0,) * len(shape), tuple(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(sub, self.stop, self.start))

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod(self.shape)

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    @property
    def top(self) -> int:
        return self.start[-2]

    @property
    def left(self) -> int:
        return self.start[-1]

    @property
    def bottom(self) -> int:
        return self.stop[-2]

    @property
    def right(self) -> int:
        return self.stop[-1]

    def intersect(self, other: "Region") -> "Region":
        """Return the intersection, which has size 0 if the regions are disjoint."""
        start = tuple(map(max, self.start, self._broadcast(other.start)))
        return Region(start, tuple(map(max, start, map(min, self.stop, other.stop))))

    def expand(self, margin: int | Sequence[int], alignment: int | Sequence[int] = 1) -> "Region":
        """Add `margin` on both sides, then round `start` down to a multiple of `alignment`.

        Each argument is one value for all axes, or one value for each axis.
        """
        margins, alignments = self._broadcast(margin), self._broadcast(alignment)
        starts = zip(map(sub, self.start, margins), alignments, strict=True)
        start = tuple(index // step * step for index, step in starts)
        return Region(start, tuple(map(add, self.stop, margins)))

    def translate(self, offset: Sequence[int]) -> "Region":
        """Add `offset`, which has one value for each axis, to `start` and `stop`."""
        offset = self._broadcast(offset)
        return Region(tuple(map(add, self.start, offset)), tuple(map(add, self.stop, offset)))

    def relative_to(self, other: "Region") -> "Region":
        """Return this region in coordinates whose origin is `other.start`."""
        return self.translate([-index for index in other.start])

    def slice_axis(self, axis: int, start: int | None = None, stop: int | None = None) -> "Region":
        """Return this region with new bounds along `axis`. None keeps a bound."""
        starts, stops = list(self.start), list(self.stop)
        if start is not None:
            starts[axis] = start
        if stop is not None:
            stops[axis] = stop
        return Region(tuple(starts), tuple(stops))

    def upscale(self, factor: int) -> "Region":
        """Return the corresponding region of an image that is `factor` times as large."""
        return Region(tuple(i * factor for i in self.start), tuple(i * factor for i in self.stop))

    def downscale(self, factor: int) -> "Region":
        """Return the smallest covering region of an image that is reduced by `factor`."""
        start = tuple(index // factor for index in self.start)
        return Region(start, tuple(-(-index // factor) for index in self.stop))

    def _broadcast(self, values: int | Sequence[int]) -> Sequence[int]:
        if not isinstance(values, Sequence):
            return (values,) * len(self.start)
        if len(values) != len(self.start):
            raise ValueError(f"expected {len(self.start)} values, one for each axis; got {values}")
        return values
