"""An LRU cache of patches, so that training does not decode the files that the checks decoded."""

from collections.abc import Hashable
from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache

from lcpde.data.pairs import Pair
from lcpde.image.region import Region
from lcpde.image.sampling import sample_progressive_regions

CACHE_BYTES = 256 << 20

RawPatch = list[np.ndarray]
"""The same region of each source of a pair, in the source's dtype and shape convention."""


@dataclass(frozen=True)
class _CacheEntry:
    image_shape: tuple[int, ...]
    patches: dict[Region, RawPatch]

    def find_patch(self, region: Region) -> RawPatch | None:
        """Return the pixels of `region` if one cached patch contains it."""
        for cached_region, arrays in self.patches.items():
            if region == cached_region:
                return arrays
            if region.intersect(cached_region) == region:
                return [array[region.relative_to(cached_region).slices] for array in arrays]
        return None

    def count_bytes(self) -> int:
        return sum(array.nbytes for arrays in self.patches.values() for array in arrays)


_cache: LRUCache[Hashable, _CacheEntry] = LRUCache(CACHE_BYTES, _CacheEntry.count_bytes)
_lock = Lock()


def extract_patches(pair: Pair, images: list[np.ndarray], pixel_budget: int) -> list[RawPatch]:
    """Copy and cache at most `pixel_budget` pixels of `images`, from `pair.read_sources()`."""
    aligned = pair.crop_images(images)
    regions = _select_regions(pair, aligned[0].shape, pixel_budget)
    patches = {region: [image[region.slices].copy() for image in aligned] for region in regions}
    # In-memory sources are not cached: they need no decoding, and their owner may modify them.
    if all(source.paths for source in pair.sources):
        key = _get_cache_key(pair)
        with _lock:
            _cache[key] = _CacheEntry(aligned[0].shape, patches)
    return [patches[region] for region in regions]


def get_cached_patches(pair: Pair, pixel_budget: int) -> list[RawPatch] | None:
    """Return what `extract_patches` would return, or None on a cache miss."""
    key = _get_cache_key(pair)
    with _lock:
        entry = _cache.get(key)
    if entry is None:
        return None
    regions = _select_regions(pair, entry.image_shape, pixel_budget)
    patches = [entry.find_patch(region) for region in regions]
    return list(filter(None, patches)) if all(patches) else None


def _select_regions(pair: Pair, image_shape: tuple[int, ...], pixel_budget: int) -> list[Region]:
    return sample_progressive_regions(image_shape, pixel_budget, pair.seed / 2**32)


def _get_cache_key(pair: Pair) -> Hashable:
    return pair.get_version(), pair.shift, pair.region, pair.has_mask_target
