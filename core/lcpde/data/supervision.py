"""The `Supervision` classes whose targets are images."""

import numpy as np

from lcpde.data.degradations import Degradation
from lcpde.data.pairs import Pair
from lcpde.data.patch_cache import extract_patches, get_cached_patches
from lcpde.data.patch_dataset import DEFAULT_PIXEL_BUDGET, Patch, Supervision
from lcpde.image.region import Region
from lcpde.image.sampling import MIN_PATCH_SIZE, PATCH_SIZE, extract_region

_MAX_PIXELS_PER_PAIR = 1_500_000
_MIN_TRAINING_FRACTION = 0.8
"""The minimum fraction of the pairs that is used for training rather than validation."""


class PairedSupervision(Supervision[Patch]):
    """The input and the target are both read from the pair."""

    min_patch_size = MIN_PATCH_SIZE
    max_pixels_per_pair = _MAX_PIXELS_PER_PAIR

    def load_patches(self, pair: Pair, pixel_budget: int, pair_index: int) -> list[Patch]:
        """If `pair` has one source, the `input` and the `target` of a patch are the same array."""
        raw_patches = get_cached_patches(pair, pixel_budget) or extract_patches(
            pair, pair.read_sources(), pixel_budget
        )
        patches = []
        for raw_patch in raw_patches:
            arrays = [
                extract_region(array, Region.from_shape(array.shape[:2])) for array in raw_patch
            ]
            patches.append(Patch(arrays[0], arrays[-1]))
        return patches


class DegradationSupervision(PairedSupervision):
    """The input is synthesized from a clean target, with new noise for each crop."""

    degradation: Degradation

    def __init__(self, degradation: Degradation) -> None:
        self.degradation = degradation

    def load_patches(self, pair: Pair, pixel_budget: int, pair_index: int) -> list[Patch]:
        rng = np.random.default_rng(pair_index)
        clean_patches = super().load_patches(pair, pixel_budget, pair_index)
        return [Patch(self.degradation(patch.target, rng), patch.target) for patch in clean_patches]

    def expand_region(self, region: Region, halo: int, alignment: int) -> Region:
        degradation = self.degradation
        return region.expand(halo + degradation.halo, max(alignment, degradation.alignment))

    def sample_crop(self, patch: Patch, region: Region, rng: np.random.Generator) -> Patch:
        target = patch.target[region.slices]
        return Patch(self.degradation(target, rng), target)


class UnpairedSupervision(PairedSupervision):
    """The image has no target: the method compares its distribution with that of other images."""

    has_targets = False


def estimate_pixels_per_pair(pair_count: int) -> int:
    """Return an upper bound of the pixels loaded from each pair, or 0 if patches would shrink."""
    pixel_count = int(DEFAULT_PIXEL_BUDGET / (_MIN_TRAINING_FRACTION * pair_count))
    return min(pixel_count, _MAX_PIXELS_PER_PAIR) if pixel_count >= PATCH_SIZE**2 else 0
