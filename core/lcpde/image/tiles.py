"""Splits an N-D region into tiles with a halo."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from lcpde.image.region import Region


@dataclass(frozen=True, slots=True)
class Tile:
    """An output region and the input region that it depends on, in the same coordinates."""

    output_region: Region
    input_region: Region

    @property
    def local_output_region(self) -> Region:
        """`output_region` relative to `input_region`."""
        return self.output_region.relative_to(self.input_region)


def split_region(
    region: Region,
    tile_counts: Sequence[int],
    bounds: Region | None = None,
    halo: int | Sequence[int] = 0,
    alignment: int | Sequence[int] = 1,
) -> list[Tile]:
    """Partition `region` into a grid of tiles of near-equal shape, in row-major order.

    Parameters
    ----------
    region : Region
        The output regions cover it exactly once. If it is empty, there are no tiles.
    tile_counts : sequence of int
        The number of tiles along each axis. It is limited to the axis length.
    bounds : Region, optional
        The available input, to which the input regions are clipped. The default is `region`.
    halo : int or sequence of int
        The margin of each input region around its output region, for all axes or for each.
    alignment : int or sequence of int
        Each input region is extended to start at a multiple of this, for all axes or for each.
    """
    if min(tile_counts) < 1:
        raise ValueError(f"tile_counts must be positive; got {tile_counts}")
    if not region.size:
        return []
    intervals = []
    for start, length, tile_count in zip(region.start, region.shape, tile_counts, strict=True):
        count = min(tile_count, length)
        edges = [start + length * index // count for index in range(count + 1)]
        intervals.append(pairwise(edges))
    output_regions = (Region(*zip(*box, strict=True)) for box in product(*intervals))
    return [
        Tile(output_region, output_region.expand(halo, alignment).intersect(bounds or region))
        for output_region in output_regions
    ]
