"""`Region` against NumPy boolean masks, in one to four dimensions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.image.region import Region

SIZE = 8
NDIM = st.shared(st.integers(1, 4))


def make_vector_strategy(values):
    return NDIM.flatmap(lambda ndim: st.tuples(*[values] * ndim))


BOUNDS = st.lists(st.integers(0, SIZE), min_size=2, max_size=2).map(sorted)
REGIONS = make_vector_strategy(BOUNDS).map(lambda bounds: Region(*zip(*bounds, strict=True)))


def to_mask(region):
    mask = np.zeros((SIZE,) * len(region.shape), bool)
    mask[region.slices] = True
    return mask


@given(REGIONS, REGIONS)
def test_intersect_matches_mask_conjunction(first, second):
    actual, expected = first.intersect(second), to_mask(first) & to_mask(second)
    assert np.array_equal(to_mask(actual), expected)
    assert actual.size == expected.sum()


@given(REGIONS, make_vector_strategy(st.integers(0, 5)), make_vector_strategy(st.integers(1, 4)))
def test_expand_adds_margin_and_aligns_each_axis(region, margin, alignment):
    expanded = region.expand(margin, alignment)
    padding = np.subtract(region.start, expanded.start) - margin
    assert not np.mod(expanded.start, alignment).any()
    assert ((padding >= 0) & (padding < alignment)).all()
    assert tuple(np.subtract(expanded.stop, region.stop)) == margin


@given(REGIONS, REGIONS)
def test_relative_to_indexes_the_same_elements(outer, other):
    array = np.arange(SIZE ** len(outer.shape)).reshape((SIZE,) * len(outer.shape))
    inner = other.intersect(outer)
    actual = array[outer.slices][inner.relative_to(outer).slices]
    assert np.array_equal(actual.ravel(), array[inner.slices].ravel())


@given(REGIONS, st.integers(1, 5))
def test_downscale_returns_smallest_cover(region, factor):
    cover = region.downscale(factor).upscale(factor)
    excess = [*np.subtract(region.start, cover.start), *np.subtract(cover.stop, region.stop)]
    assert min(excess) >= 0 and max(excess) < factor


def test_slice_axis_changes_only_specified_bounds():
    region = Region((1, 2, 3), (4, 5, 6))
    assert region.slice_axis(1, stop=3) == Region((1, 2, 3), (4, 3, 6))
    assert region.slice_axis(0, start=0) == Region((0, 2, 3), (4, 5, 6))


def test_intersect_rejects_different_dimensions():
    with pytest.raises(ValueError, match="expected 3 values"):
        Region.from_shape((2, 3, 4)).intersect(Region.from_shape((3, 4)))
