"""Sources for the aligned frames of a burst, and for their leave-one-out means."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from threading import Condition
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache, cached

from lcpde.data.sources import Source
from lcpde.errors import LcpdeError
from lcpde.image.dtypes import from_float, get_white_level
from lcpde.image.region import Region
from lcpde.measure.registration import Shift

SUM_CACHE_BYTES = 256 << 20

_frame_cache: WeakValueDictionary[Hashable, np.ndarray] = WeakValueDictionary()
"""Weak references to aligned frames, so that a target reuses the frame read for its input."""


@dataclass(frozen=True)
class BurstFrame:
    """One frame of a burst, with its alignment and exposure."""

    source: Source
    shift: Shift
    """(dy, dx) in pixels, relative to the first frame of the burst."""
    mean: float = 0.0
    contrast: float = 1.0
    """`mean` and `contrast` describe the exposure. The defaults treat all exposures as equal."""


@dataclass(frozen=True)
class Burst:
    """Frames of one static field of view that are averaged together."""

    frames: tuple[BurstFrame, ...]
    common_region: Region
    """The region that all frames contain, in the coordinates of the first frame."""

    def read_aligned_frame(self, index: int) -> np.ndarray:
        """Return `common_region` of frame `index`, corrected for its shift."""
        frame, key = self.frames[index], self.get_frame_version(index)
        if (pixels := _frame_cache.get(key)) is None:
            pixels = _frame_cache[key] = frame.source.read()[
                self.common_region.translate(frame.shift).slices
            ]
        if pixels.shape[:2] != self.common_region.shape:
            raise LcpdeError(f"{frame.source.label} has changed size since its burst was created")
        return pixels

    def get_frame_version(self, index: int) -> Hashable:
        return self.frames[index].source.get_version(), self.frames[index].shift, self.common_region

    def get_version(self) -> Hashable:
        frames = (
            (frame.source.get_version(), frame.shift, frame.mean, frame.contrast)
            for frame in self.frames
        )
        return self.common_region, *frames


@cached(
    LRUCache(SUM_CACHE_BYTES, lambda total: min(total.nbytes, SUM_CACHE_BYTES)),
    Burst.get_version,
    condition=Condition(),
)
def _sum_frames(burst: Burst) -> np.ndarray:
    """Return the sum of the raw aligned frames. It is cached so that targets read no more files."""
    total = burst.read_aligned_frame(0)
    fits_16_bits = total.dtype == np.uint8 and len(burst.frames) <= 257
    total = total.astype(np.uint16 if fits_16_bits else np.float32)
    for index in range(1, len(burst.frames)):
        total += burst.read_aligned_frame(index)
    return total


@dataclass(frozen=True)
class BurstSource:
    """A `Source` for frame `index` of `burst`, or for the target of that frame."""

    burst: Burst
    index: int
    averages_other_frames: bool
    """If true, `read` returns the mean of the other frames, at the exposure of this frame."""

    def read(self) -> np.ndarray:
        pixels = self.burst.read_aligned_frame(self.index)
        if not self.averages_other_frames:
            return pixels
        other_frames = list(self.burst.frames)
        current_frame = other_frames.pop(self.index)
        gain = current_frame.contrast / sum(frame.contrast for frame in other_frames)
        with np.errstate(invalid="ignore"):
            mean = np.subtract(_sum_frames(self.burst), pixels, dtype=np.float32)
        mean *= gain / get_white_level(pixels.dtype)
        mean += current_frame.mean - gain * sum(frame.mean for frame in other_frames)
        if pixels.dtype.kind == "f" or pixels.itemsize == 1:
            return mean
        # Integers wider than 8 bits keep their dtype, from which metrics detect 12-bit data in a
        # 16-bit file. Dithering prevents a mean below one photon from being rounded to 0.
        dither = np.random.default_rng(self.index).random(mean.shape, np.float32) - 0.5
        return from_float(mean + dither / get_white_level(pixels.dtype), pixels.dtype)

    @property
    def label(self) -> str:
        frame_label = self.burst.frames[self.index].source.label
        return (
            f"the mean of the frames other than {frame_label}"
            if self.averages_other_frames
            else frame_label
        )

    @property
    def paths(self) -> tuple[Path, ...]:
        frames = (
            self.burst.frames if self.averages_other_frames else [self.burst.frames[self.index]]
        )
        return tuple(dict.fromkeys(path for frame in frames for path in frame.source.paths))

    def get_version(self) -> Hashable:
        if not self.averages_other_frames:
            return self.burst.get_frame_version(self.index)
        # Hashed, so that the size of each pair's cache key is independent of the frame count.
        return hash(self.burst.get_version()), self.index
