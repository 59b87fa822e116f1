"""Inspection of pairs before training: individually for display, or together for a run."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.log import log_failure
from lcpde.data.checks.detectors import CORRECTABLE_CODES, MISLEADING_CODES
from lcpde.data.checks.pair_check import PairCheck, check_pair, detect_swapped_outliers
from lcpde.data.discovery import check_pair_count
from lcpde.data.loading import cancellable_map
from lcpde.data.pairs import Pair
from lcpde.data.split import group_similar_pairs, split_pairs
from lcpde.data.supervision import estimate_pixels_per_pair
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.dtypes import ensure_channel_axis, from_float
from lcpde.measure.masks import OBJECT, TargetType, as_mask
from lcpde.measure.registration import NO_SHIFT, Shift
from lcpde.measure.statistics import compute_brightness
from lcpde.metrics.restoration import psnr

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

THUMBNAIL_SIZE = 96
MAX_DIAGNOSTICS_PER_CODE = 10
_MAX_GAIN_RATIO = 2


@dataclass(frozen=True)
class Inspection:
    """The summary of one pair that `inspect_pair` returns."""

    thumbnail: np.ndarray
    """The downsampled input, as (H, W, 3) uint8."""
    psnr: float | None
    """The PSNR in dB of the aligned input; None if the target is missing or is a mask."""
    shape: tuple[int, ...]
    """The shape of the input after alignment and cropping."""
    shift: Shift
    """The detected displacement (dy, dx) of the target, in pixels."""
    diagnostics: tuple[Diagnostic, ...]
    coverage: float | None = None
    """The fraction of the pixels that are objects, if the target is a mask."""
    target_type: TargetType | None = None


def inspect_pair(pair: Pair) -> Inspection:
    """Read and check `pair`. Raise `LcpdeError` if a file is unreadable or the sizes differ."""
    images = pair.read_sources()
    check = check_pair(pair, images, estimate_pixels_per_pair(1))
    input_image, target_image = check.apply_shift(pair).prepare_images(images)
    input_psnr = coverage = None
    if target_image is not None and check.target_type == "mask":
        coverage = float(
            np.mean((target_image if pair.has_mask_target else as_mask(target_image)) == OBJECT)
        )
    elif target_image is not None:
        input_psnr = psnr(input_image, target_image)
    diagnostics = _get_diagnostics(pair, check)
    return Inspection(
        _create_thumbnail(input_image),
        input_psnr,
        input_image.shape,
        check.shift,
        diagnostics,
        coverage,
        check.target_type,
    )


def count_target_types(pairs: Sequence[Pair]) -> Counter[TargetType]:
    """Count the targets of each type. Pairs with a cached check are not read again."""
    return Counter(target_type for pair in pairs if (target_type := check_pair(pair).target_type))


def align_pair(pair: Pair, images: list[np.ndarray] | None = None) -> Pair:
    """Return `pair` with its detected shift, unless one is set. Pass `images` to avoid a read."""
    if pair.shift is not None:
        return pair
    return replace(
        pair, shift=check_pair(pair, images).shift if len(pair.sources) > 1 else NO_SHIFT
    )


def diagnose_pair(pair: Pair, images: list[np.ndarray]) -> list[Diagnostic]:
    """Return the diagnostics of the check that `align_pair` runs; none if `pair.shift` is set."""
    if pair.shift is not None or len(pair.sources) < 2:
        return []
    return [
        _set_subject(diagnostic, pair)
        for diagnostic in _get_diagnostics(pair, check_pair(pair, images))
    ]


def prepare_pairs(
    pairs: Sequence[Pair], cancel: CancellationToken | None = None
) -> tuple[list[Pair], list[Diagnostic]]:
    """Check, align and split `pairs`. Return the usable pairs and the diagnostics."""
    if not pairs:
        raise LcpdeError("there are no pairs to learn from")
    check_pair_count(len(pairs))
    # Patches are not cached for a single group: its validation strip changes the patch regions.
    pixel_budget = (
        estimate_pixels_per_pair(len(pairs))
        if len({pair.group_id or pair.name for pair in pairs}) > 1
        else 0
    )
    checks = map_readable(lambda pair: check_pair(pair, pixel_budget=pixel_budget), pairs, cancel)
    checked_pairs = list(zip(pairs, detect_swapped_outliers(pairs, checks), strict=True))
    excluded_indices = _select_excluded_pairs(checked_pairs)
    diagnostics = _summarize_checks(checked_pairs, excluded_indices)
    checked_pairs = [
        entry for index, entry in enumerate(checked_pairs) if index not in excluded_indices
    ]
    pairs, checks = [pair for pair, _ in checked_pairs], [check for _, check in checked_pairs]
    aligned_pairs = [check.apply_shift(pair) for pair, check in checked_pairs]
    regions = [
        pair.get_valid_region(check.shapes)
        for pair, check in zip(aligned_pairs, checks, strict=True)
    ]
    groups = group_similar_pairs(pairs, [check.signature for check in checks])
    suspect_indices = {
        index
        for index, check in enumerate(checks)
        if any(diagnostic.code not in CORRECTABLE_CODES for diagnostic in check.diagnostics)
    }
    prepared, split_diagnostics = split_pairs(aligned_pairs, groups, regions, suspect_indices)
    return prepared, diagnostics + _diagnose_exposure(checked_pairs) + split_diagnostics


def map_readable(
    function: Callable[[Pair], Result], pairs: Sequence[Pair], cancel: CancellationToken | None
) -> list[Result]:
    """Map `function` over `pairs`, and report every `LcpdeError` in one combined error."""

    def call_function(pair: Pair) -> Result | LcpdeError:
        try:
            return function(pair)
        except LcpdeError as error:
            log_failure(logger, f"reading {pair.name}", error)
            # The tracebacks would keep the images of every failed pair in memory.
            error.__cause__ = error.__context__ = None
            return error.with_traceback(None)

    outcomes = cancellable_map(call_function, pairs, cancel)
    errors = {str(outcome): outcome for outcome in outcomes if isinstance(outcome, LcpdeError)}
    if len(errors) == 1:
        raise errors.popitem()[1]
    if errors:
        messages = list(errors)[:MAX_DIAGNOSTICS_PER_CODE]
        overflow_lines = [f"and {len(errors) - len(messages)} more"] * (len(errors) > len(messages))
        raise LcpdeError(
            "\n  ".join([f"{len(errors)} pairs cannot be used:", *messages, *overflow_lines])
        )
    return [outcome for outcome in outcomes if not isinstance(outcome, LcpdeError)]


def _select_excluded_pairs(checked_pairs: Sequence[tuple[Pair, PairCheck]]) -> set[int]:
    """Return the indices of misleading pairs. They are not swapped, because a check can be wrong.

    If more than half of a channel's pairs are misleading, none is excluded: the mapping may be
    intended, such as adding noise.
    """
    channel_by_index = {
        index: pair.channel for index, (pair, _) in enumerate(checked_pairs) if not pair.validation
    }
    suspect_indices = [index for index in channel_by_index if checked_pairs[index][1].is_misleading]
    total_counts, suspect_counts = (
        Counter(channel_by_index.values()),
        Counter(channel_by_index[index] for index in suspect_indices),
    )
    return {
        index
        for index in suspect_indices
        if 2 * suspect_counts[channel_by_index[index]] <= total_counts[channel_by_index[index]]
    }


def _get_diagnostics(pair: Pair, check: PairCheck) -> tuple[Diagnostic, ...]:
    """Return `check.diagnostics`, stating for a shift whether it is corrected."""
    is_corrected = check.apply_shift(pair).shift == check.shift
    suffix = "; this is corrected" if is_corrected else "; this is not corrected"
    return tuple(
        replace(diagnostic, message=diagnostic.message + suffix)
        if diagnostic.code in CORRECTABLE_CODES
        else diagnostic
        for diagnostic in check.diagnostics
    )


def _set_subject(diagnostic: Diagnostic, pair: Pair, suffix: str = "") -> Diagnostic:
    return Diagnostic(diagnostic.code, f"{pair.name}: {diagnostic.message}.{suffix}", pair.name)


def _summarize_checks(
    checked_pairs: Sequence[tuple[Pair, PairCheck]], excluded_indices: set[int]
) -> list[Diagnostic]:
    """Return up to `MAX_DIAGNOSTICS_PER_CODE` diagnostics per code, and a count of the rest."""
    by_code: dict[str, list[Diagnostic]] = {}
    for index, (pair, check) in enumerate(checked_pairs):
        for diagnostic in _get_diagnostics(pair, check):
            suffix = ""
            if index in excluded_indices and diagnostic.code in MISLEADING_CODES:
                suffix = " The pair is excluded."
            elif diagnostic.code in MISLEADING_CODES and not pair.validation:
                suffix = " Most pairs fail the checks, so the pair is used unchanged."
            by_code.setdefault(diagnostic.code, []).append(_set_subject(diagnostic, pair, suffix))
    summary = []
    for code, diagnostics in by_code.items():
        distinct = list(dict.fromkeys(diagnostics))
        summary += distinct[:MAX_DIAGNOSTICS_PER_CODE]
        if omitted_count := len(distinct[MAX_DIAGNOSTICS_PER_CODE:]):
            summary.append(Diagnostic(code, f"{omitted_count} more of type {code!r} not shown."))
    return summary


def _diagnose_exposure(checked_pairs: Sequence[tuple[Pair, PairCheck]]) -> list[Diagnostic]:
    """Report each channel whose pairs differ in gain, since its model has a single gain."""
    by_channel: dict[int | None, list[tuple[float, str]]] = {}
    for pair, check in checked_pairs:
        if check.gain:
            by_channel.setdefault(pair.channel, []).append((check.gain, pair.name))
    extremes = ((min(gains), max(gains)) for gains in by_channel.values())
    messages = (
        f"The pairs differ in exposure: the target is {max_gain:.3g} times as bright as the input "
        f"in {max_gain_name}, but {min_gain:.3g} times in {min_gain_name}. "
        "Train a separate model for each exposure ratio."
        for (min_gain, min_gain_name), (max_gain, max_gain_name) in extremes
        if max_gain > _MAX_GAIN_RATIO * min_gain
    )
    return [Diagnostic("exposure-mismatch", message) for message in messages]


def _create_thumbnail(pixels: np.ndarray) -> np.ndarray:
    """Downsample to (H, W, 3) uint8, with auto contrast for high-bit-depth data of narrow range."""
    factor = math.ceil(max(pixels.shape[:2]) / THUMBNAIL_SIZE)
    step = max(1, factor // 6)
    sample = ensure_channel_axis(pixels)[::step, ::step]
    block_shape = [
        min(math.ceil(max(sample.shape[:2]) / THUMBNAIL_SIZE), size) for size in sample.shape[:2]
    ]
    thumbnail = np.dstack(
        [compute_brightness(plane, *block_shape) for plane in np.moveaxis(sample, 2, 0)]
    )
    low, high = np.percentile(thumbnail, (0.5, 99.5))
    fills_range = low > -0.2 and 0.4 < high < 1.2
    if pixels.dtype != np.uint8 and not fills_range and high > low:
        thumbnail = (thumbnail - low) / (high - low)
    return np.broadcast_to(from_float(thumbnail, np.uint8), (*thumbnail.shape[:2], 3)).copy()
