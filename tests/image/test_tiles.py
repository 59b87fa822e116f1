import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lcpde.image.region import Region
from lcpde.image.tiles import Tile, split_region


@st.composite
def draw_split_arguments(draw):
    ndim = draw(st.integers(1, 4))

    def draw_vector(minimum, maximum):
        return draw(st.tuples(*[st.integers(minimum, maximum)] * ndim))

    region = Region.from_shape(draw_vector(1, 9)).translate(draw_vector(0, 6))
    bounds = Region.from_shape(region.expand(draw_vector(0, 6)).stop)
    return region, draw_vector(1, 5), bounds, draw_vector(0, 4), draw_vector(1, 4)


@settings(deadline=None)
@given(draw_split_arguments())
def test_split_region_covers_region_exactly_once(arguments):
    region, tile_counts, bounds, _, _ = arguments
    tiles = split_region(*arguments)
    actual, expected = np.zeros((2, *bounds.shape), int)
    expected[region.slices] = 1
    for tile in tiles:
        actual[tile.output_region.slices] += 1
    np.testing.assert_array_equal(actual, expected)
    assert len(tiles) == math.prod(map(min, tile_counts, region.shape))


@settings(deadline=None)
@given(draw_split_arguments())
def test_split_region_tiles_are_balanced_and_row_major(arguments):
    regions = [tile.output_region for tile in split_region(*arguments)]
    assert np.ptp([region.shape for region in regions], axis=0).max() <= 1
    assert regions == sorted(regions, key=lambda region: region.start)


@settings(deadline=None)
@given(draw_split_arguments())
def test_split_region_input_is_minimal_with_halo_and_alignment(arguments):
    _, _, bounds, halo, alignment = arguments
    for tile in split_region(*arguments):
        required_start = np.maximum(np.subtract(tile.output_region.start, halo), 0)
        required_stop = np.minimum(np.add(tile.output_region.stop, halo), bounds.stop)
        assert tile.input_region.start == tuple(required_start - required_start % alignment)
        assert tile.input_region.stop == tuple(required_stop)
        assert tile.local_output_region.translate(tile.input_region.start) == tile.output_region


def test_split_region_bounds_default_to_region():
    assert split_region(Region((2,), (8,)), (2,), halo=1) == [
        Tile(Region((2,), (5,)), Region((2,), (6,))),
        Tile(Region((5,), (8,)), Region((4,), (8,))),
    ]


def test_split_region_empty_region_has_no_tiles():
    assert split_region(Region((3, 0), (3, 9)), (2, 2)) == []


@pytest.mark.parametrize("tile_counts", [(0, 1), (2,), (1, 1, 1)])
def test_split_region_rejects_invalid_tile_counts(tile_counts):
    with pytest.raises(ValueError):
        split_region(Region.from_shape((4, 4)), tile_counts)
