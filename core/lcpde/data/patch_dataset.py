"""The training data of every method: patches of the pairs, held in memory within a pixel budget.

A patch is a region of a pair that stays in memory. A crop is drawn from a patch for one iteration.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.degradations import Degradation
from lcpde.data.loading import cancellable_map
from lcpde.data.pairs import Pair
from lcpde.data.patch_cache import get_cached_patches
from lcpde.data.samplers import Sampler, UniformSampler
from lcpde.image.region import Region

DEFAULT_PIXEL_BUDGET = 24_000_000


@dataclass(frozen=True, eq=False)
class Patch:
    """The same region of an input and of its target, as uint8, uint16 or finite float32."""

    input: np.ndarray
    """The spatial axes, followed by a channel axis."""
    target: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.input.shape[:-1]

    @property
    def sampler(self) -> Sampler:
        """The distribution of crop positions in this patch."""
        return UniformSampler(self.shape)


PatchType = TypeVar("PatchType", bound=Patch)


class Supervision(Protocol[PatchType]):
    """How one pair yields training inputs and targets. Subclasses inherit the defaults."""

    min_patch_size: int
    """Pairs are skipped until the budget allows each a square patch of this edge length."""
    max_pixels_per_pair: int
    has_targets: bool = True
    """If false, the `target` of each patch is its `input`."""
    degradation: Degradation | None = None
    """If set, it generates a new input from the target of each crop."""

    def load_patches(self, pair: Pair, pixel_budget: int, pair_index: int) -> list[PatchType]:
        """Read at most `pixel_budget` pixels of `pair`. Pairs are loaded concurrently."""

    def prepare_patches(self, patches: list[PatchType]) -> list[PatchType]:
        """Postprocess the loaded `patches`. It is called serially, so it may use all threads."""
        return patches

    def expand_region(self, region: Region, halo: int, alignment: int) -> Region:
        """Add `halo` and `alignment` to `region`, and any context that `sample_crop` requires."""
        return region.expand(halo, alignment)

    def sample_crop(self, patch: PatchType, region: Region, rng: np.random.Generator) -> Patch:
        """Return the input and the target in `region` of `patch`."""
        return Patch(patch.input[region.slices], patch.target[region.slices])


@dataclass(frozen=True)
class PatchGroup(Generic[PatchType]):
    """The patches of one pair: one that covers a small pair, or several from a large one."""

    name: str
    patches: list[PatchType]
    supervision: Supervision[PatchType]

    def sample_patch(self, rng: np.random.Generator) -> PatchType:
        """Draw one of the patches with equal probability."""
        return self.patches[rng.integers(len(self.patches))]

    def sample_crop(
        self, shape: tuple[int, ...], rng: np.random.Generator, halo: int = 0, alignment: int = 1
    ) -> tuple[Patch, Region]:
        """Draw a crop with a margin of `halo`, and return it with the region inside that margin.

        The inner region has `shape`, unless the patch is smaller. The crop starts at a multiple of
        `alignment`, and its margin ends at the border of the patch.
        """
        patch = self.sample_patch(rng)
        inner_region = patch.sampler.sample_region(shape, rng)
        outer_region = self.supervision.expand_region(inner_region, halo, alignment)
        outer_region = outer_region.intersect(Region.from_shape(patch.shape))
        crop = self.supervision.sample_crop(patch, outer_region, rng)
        return crop, inner_region.relative_to(outer_region)


@dataclass(frozen=True)
class PatchDataset(Generic[PatchType]):
    """One `PatchGroup` for each pair that was loaded and yielded a patch."""

    groups: list[PatchGroup[PatchType]]

    @classmethod
    def load(
        cls,
        pairs: Sequence[Pair],
        select_supervision: Callable[[Pair], Supervision[PatchType]],
        cancel: CancellationToken | None = None,
        pixel_budget: int = DEFAULT_PIXEL_BUDGET,
    ) -> "PatchDataset[PatchType]":
        """Read each pair at most once. If `pixel_budget` is too small for all, take every n-th."""
        if not pairs:
            return cls([])
        min_patch_size = max(select_supervision(pair).min_patch_size for pair in pairs)
        pairs = pairs[:: math.ceil(len(pairs) * min_patch_size**2 / pixel_budget)]
        supervisions = [select_supervision(pair) for pair in pairs]
        budgets = [
            min(pixel_budget // len(pairs), supervision.max_pixels_per_pair)
            for supervision in supervisions
        ]

        def load_group(index: int) -> PatchGroup[PatchType]:
            patches = supervisions[index].load_patches(pairs[index], budgets[index], index)
            return PatchGroup(pairs[index].name, patches, supervisions[index])

        # Cache hits are loaded first, because each miss may evict another pair's entry.
        order = sorted(
            range(len(pairs)),
            key=lambda index: get_cached_patches(pairs[index], budgets[index]) is None,
        )
        loaded = dict(zip(order, cancellable_map(load_group, order, cancel), strict=True))
        groups = [loaded[index] for index in range(len(pairs)) if loaded[index].patches]
        return cls(
            [
                replace(group, patches=group.supervision.prepare_patches(group.patches))
                for group in groups
            ]
        )

    @property
    def patches(self) -> list[PatchType]:
        """The patches of all groups, in order."""
        return [patch for group in self.groups for patch in group.patches]

    @property
    def input_channel_count(self) -> int:
        """The largest number of channels in any input."""
        return max(patch.input.shape[-1] for patch in self.patches)

    def sample_patch(self, rng: np.random.Generator) -> tuple[int, PatchType]:
        """Draw a group and then one of its patches. Return the group's index and the patch."""
        group_index = int(rng.integers(len(self.groups)))
        return group_index, self.groups[group_index].sample_patch(rng)
