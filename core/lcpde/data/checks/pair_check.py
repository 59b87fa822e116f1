"""Per-pair check results, which are cached so that each pair is analyzed once."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
from cachetools import LRUCache

from lcpde.data.bursts.sources import BurstSource
from lcpde.data.checks.detectors import (
    CORRECTABLE_CODES,
    MISLEADING_CODES,
    DetectionResult,
    create_swap_diagnostic,
    run_detectors,
)
from lcpde.data.checks.quality import find_reversed_pairs
from lcpde.data.discovery import MAX_PAIRS
from lcpde.data.pairs import Pair
from lcpde.data.patch_cache import extract_patches
from lcpde.data.split import compute_signature
from lcpde.diagnostics import Diagnostic
from lcpde.measure.masks import TargetType, classify_target
from lcpde.measure.registration import MultiscaleImage, Shift


@dataclass(frozen=True, eq=False)
class PairCheck:
    """The measurements and the diagnostics of one pair. An instance occupies about 1 kB."""

    shapes: list[tuple[int, ...]]
    signature: np.ndarray
    shift: Shift
    diagnostics: tuple[Diagnostic, ...]
    quality_deltas: tuple[float, ...]
    target_type: TargetType | None
    """None if the pair has only one source."""
    gain: float | None
    """The ratio of the target's mean to the input's, if that is a valid measure of exposure."""

    @property
    def is_misleading(self) -> bool:
        return any(diagnostic.code in MISLEADING_CODES for diagnostic in self.diagnostics)

    def apply_shift(self, pair: Pair) -> Pair:
        """Return `pair` with the detected `shift`, unless `pair.shift` is already set."""
        return pair if pair.shift is not None else replace(pair, shift=self.shift)


_cache: LRUCache[Hashable, PairCheck] = LRUCache(MAX_PAIRS)
_lock = Lock()


def check_pair(
    pair: Pair, images: list[np.ndarray] | None = None, pixel_budget: int = 0
) -> PairCheck:
    """Return the cached or computed check of `pair`. Pass `images` to avoid reading it.

    On a cache miss, up to `pixel_budget` pixels are also stored in the patch cache for training.
    """
    key = pair.get_version()
    with _lock:
        if cached_check := _cache.get(key):
            return cached_check
    if isinstance(pair.target, BurstSource) and pair.target.averages_other_frames:
        # The frames were compared when the burst was created, so only the input is analyzed.
        frame = images[0] if images else pair.sources[0].read()
        check = replace(_analyze_images([MultiscaleImage(frame)]), target_type="image")
    else:
        images = images or pair.read_sources()
        check = _analyze_images([MultiscaleImage(image) for image in images])
    with _lock:
        _cache[key] = check
    if pixel_budget and images and check.target_type != "mask":
        extract_patches(check.apply_shift(pair), images, pixel_budget)
    return check


def detect_swapped_outliers(pairs: Sequence[Pair], checks: Sequence[PairCheck]) -> list[PairCheck]:
    """Return `checks`, adding a "swapped" diagnostic to the outliers within each channel."""
    # Regions of one pair have the same check, which the set counts once.
    by_channel: dict[int | None, set[PairCheck]] = defaultdict(set)
    for pair, check in zip(pairs, checks, strict=True):
        if check.quality_deltas and not check.is_misleading:
            by_channel[pair.channel].add(check)
    outliers: set[PairCheck] = set()
    for group in by_channel.values():
        # Iterate to a fixed point, so that checking the remaining pairs finds no new outliers.
        while new_outliers := _find_outliers(list(group - outliers)):
            outliers |= new_outliers
    diagnostic = create_swap_diagnostic(
        "its change in noise, sharpness or JPEG blocking is opposite to that of the other pairs"
    )
    return [
        replace(check, diagnostics=(*check.diagnostics, diagnostic), gain=None)
        if check in outliers
        else check
        for check in checks
    ]


def _find_outliers(checks: list[PairCheck]) -> set[PairCheck]:
    is_outlier = find_reversed_pairs(np.array([check.quality_deltas for check in checks]))
    return {checks[index] for index in np.flatnonzero(is_outlier)}


def _analyze_images(images: list[MultiscaleImage]) -> PairCheck:
    input_image, target_image = images[0], images[-1]
    target_type = (
        None
        if input_image is target_image
        else classify_target(input_image.pixels, target_image.pixels)
    )
    detection = (
        run_detectors(input_image, target_image, target_type == "mask")
        if target_type
        else DetectionResult()
    )
    means = [float(image.overview.mean()) for image in (input_image, target_image)]
    is_valid = target_type == "image" and all(
        diagnostic.code in CORRECTABLE_CODES for diagnostic in detection.diagnostics
    )
    return PairCheck(
        shapes=[image.pixels.shape for image in images],
        signature=compute_signature(input_image if target_type == "mask" else target_image),
        shift=detection.shift,
        diagnostics=detection.diagnostics,
        quality_deltas=detection.quality_deltas,
        target_type=target_type,
        gain=means[1] / means[0] if is_valid and min(means) > 0 else None,
    )
