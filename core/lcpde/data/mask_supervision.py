"""The `Supervision` whose targets are masks, which may be partially labeled."""

import math
from dataclasses import dataclass

import numpy as np

from lcpde.data.pairs import Pair
from lcpde.data.patch_dataset import Patch, Supervision
from lcpde.data.samplers import AnchoredSampler, clamp_region, sample_coordinates
from lcpde.image.dtypes import ensure_channel_axis
from lcpde.image.region import Region
from lcpde.image.sampling import extract_region
from lcpde.measure.masks import OBJECT, UNLABELED
from lcpde.measure.thresholds import IntensityStatistics

_MAX_PATCH_SIZE = 384
_ANCHOR_COUNT = 64
_OBJECT_ANCHOR_STRIDE = 4
_BUDGET_TOLERANCE = 1.5
"""An image is kept in one patch unless it exceeds the pixel budget by this factor."""


@dataclass(frozen=True, eq=False)
class MaskPatch(Patch):
    """A patch whose `target` has no channel axis and holds the values of `measure.masks`."""

    intensity_statistics: IntensityStatistics
    """Of the full input image."""
    anchors: np.ndarray
    """Coordinates of labeled pixels."""

    @property
    def sampler(self) -> AnchoredSampler:
        return AnchoredSampler(self.shape, self.anchors)


class MaskSupervision(Supervision[MaskPatch]):
    """Patches and crops are anchored on labeled pixels. A pair with none yields no patches."""

    min_patch_size = 256
    max_pixels_per_pair = 2_000_000

    def load_patches(self, pair: Pair, pixel_budget: int, pair_index: int) -> list[MaskPatch]:
        rng, sources = np.random.default_rng(pair_index), pair.read_sources()
        statistics = IntensityStatistics.from_pixels(ensure_channel_axis(sources[0]))
        image, mask = pair.prepare_images(sources)
        assert mask is not None
        if image.dtype.kind == "f":
            is_finite = np.isfinite(ensure_channel_axis(image)).all(axis=-1)
            mask = np.where(is_finite, mask, np.uint8(UNLABELED))
        patches = []
        for region in _select_regions(mask, pixel_budget, rng):
            target = mask[region.slices].copy()
            anchors = _sample_anchors(target, rng)
            patches.append(MaskPatch(extract_region(image, region), target, statistics, anchors))
        return patches


def _select_regions(mask: np.ndarray, pixel_budget: int, rng: np.random.Generator) -> list[Region]:
    anchors = _sample_anchors(mask, rng)
    if not len(anchors):
        return []
    if mask.size <= _BUDGET_TOLERANCE * pixel_budget:
        return [Region.from_shape(mask.shape)]
    size = min(_MAX_PATCH_SIZE, math.isqrt(pixel_budget))
    centers = anchors[: max(1, pixel_budget // size**2)]
    return [clamp_region(center - size // 2, (size, size), mask.shape) for center in centers]


def _sample_anchors(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw labeled pixels. If `mask` has objects, indices 0, 4, 8... are object pixels."""
    anchors = sample_coordinates(mask != UNLABELED, _ANCHOR_COUNT, rng)
    object_anchors = sample_coordinates(mask == OBJECT, _ANCHOR_COUNT, rng)
    if len(object_anchors):
        anchors[::_OBJECT_ANCHOR_STRIDE] = object_anchors[::_OBJECT_ANCHOR_STRIDE]
    return anchors
