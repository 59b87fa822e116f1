"""`Pair`: references to an input and a target image, which are read on demand."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lcpde._utils.threads import parallel_map
from lcpde.data.degradations import parse_degradation
from lcpde.data.sources import ArraySource, FileSource, Source
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.measure.masks import as_mask
from lcpde.measure.registration import NO_SHIFT, get_overlap_region

__all__ = ["ArraySource", "FileSource", "Pair", "Source"]


@dataclass(frozen=True)
class Pair:
    """One training example: the sources of its input and target, and their preprocessing."""

    name: str
    input: Source | None
    """None if the input is synthesized from the target with `degrade`."""
    target: Source | None
    """None for an image that has no clean version."""
    degrade: str | None = None
    validation: bool | None = None
    """Whether the pair is in the validation set. If None, `split_pairs` assigns it."""
    group_id: str | None = None
    """Pairs with the same value show the same scene, and are assigned to the same split."""
    channel: int | None = None
    """The index of the fluorescence channel, for a plane of a multichannel stack."""
    shift: tuple[int, int] | None = None
    """The target's displacement (dy, dx) in pixels. None until the pair has been checked."""
    region: Region | None = None
    """The region to use, in the coordinates of the full input. None selects the full image."""
    has_mask_target: bool = False
    """Whether the target is converted with `lcpde.measure.masks.as_mask` when it is loaded."""

    def __post_init__(self) -> None:
        if self.degrade is not None:
            parse_degradation(self.degrade)
        if (self.input is None) != (self.degrade is not None) or not self.sources:
            raise LcpdeError(f"{self.name} needs either an input, or a target and a degradation")

    @classmethod
    def from_single_image(cls, name: str, source: Source, degrade: str | None = None) -> "Pair":
        """Use `source` as a clean target if `degrade` is set, or else as an unpaired input."""
        return cls(name, source, None) if degrade is None else cls(name, None, source, degrade)

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for source in (self.input, self.target) if source is not None)

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files of all sources, without duplicates."""
        return tuple(dict.fromkeys(path for source in self.sources for path in source.paths))

    @property
    def seed(self) -> int:
        """A 32-bit seed that depends only on `name`, and therefore not on other pairs."""
        return zlib.crc32(self.name.encode(errors="replace"))

    def get_version(self) -> Hashable:
        """Return a cache key that changes when the result of `read_sources` changes."""
        return tuple(source.get_version() for source in self.sources)

    def load(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the input and the target, aligned and cropped to `region`. It is deterministic.

        Each is (H, W) or (H, W, 3) in its source's dtype. A degraded input is unclipped float32.
        """
        return self.prepare_images(self.read_sources())

    def read_sources(self) -> list[np.ndarray]:
        """Return the full image of each source. Raise `LcpdeError` if their sizes differ."""
        # Stacks and bursts are read serially: open stack files are cached per thread, and a burst
        # target reuses the frame that was read for its input.
        should_parallelize = all(
            isinstance(source, FileSource) and not source.plane_index for source in self.sources
        )
        images = list(
            (parallel_map if should_parallelize else map)(
                lambda source: source.read(), self.sources
            )
        )
        if images[0].shape[:2] != images[-1].shape[:2]:
            input_description, target_description = (
                f"{source.label} is {image.shape[1]} × {image.shape[0]}"
                for source, image in zip(self.sources, images, strict=True)
            )
            raise LcpdeError(
                f"input and target must have the same size, "
                f"but {input_description} and {target_description}"
            )
        return images

    def prepare_images(self, images: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the result of `load`, computed from `images`, the result of `read_sources`."""
        crops = self.crop_images(images)
        if self.degrade is None:
            return crops[0], None if self.target is None else crops[1]
        bounds = self.region.start + self.region.stop if self.region else ()
        seed = self.seed, *map(abs, bounds)
        degraded = parse_degradation(self.degrade)(crops[0], np.random.default_rng(seed))
        return degraded[..., 0] if degraded.shape[2] == 1 else degraded, crops[0]

    def get_valid_region(self, shapes: list[tuple[int, ...]]) -> Region:
        """Return the usable region of the input, for sources with the array shapes `shapes`."""
        region = get_overlap_region(shapes[0], self.shift or NO_SHIFT)
        region = region.intersect(self.region or region)
        if len(shapes[0]) < len(shapes[-1]):
            # A gray input with a color target may be a Bayer mosaic, whose phase must not change.
            region = region.intersect(
                Region(tuple(map(_round_up_to_even, region.start)), region.stop)
            )
        if 0 in region.shape:
            raise LcpdeError(
                f"{self.name}: region {self.region} with shift {self.shift} "
                f"selects no pixels of an image of shape {shapes[0]}"
            )
        return region

    def swap_sources(self) -> "Pair":
        """Return a copy with input and target exchanged, and `shift` and `region` adjusted."""
        if self.input is None or self.target is None:
            raise LcpdeError(
                f"{self.name} has only one image; swapping requires an input and a target"
            )
        dy, dx = self.shift or NO_SHIFT
        return replace(
            self,
            input=self.target,
            target=self.input,
            shift=self.shift and (-dy, -dx),
            region=self.region and self.region.translate((dy, dx)),
        )

    def crop_images(self, images: list[np.ndarray]) -> list[np.ndarray]:
        """Align and crop `images`, the result of `read_sources`, without applying `degrade`."""
        region = self.get_valid_region([image.shape for image in images])
        regions = region, region.translate(self.shift or NO_SHIFT)
        if self.has_mask_target and self.target is not None:
            images = [*images[:-1], as_mask(images[-1])]
        return [
            image[source_region.slices]
            for image, source_region in zip(images, regions, strict=False)
        ]


def _round_up_to_even(start: int) -> int:
    return start + start % 2
