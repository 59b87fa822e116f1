"""Pairing of repeated frames of a static field: the target is the mean of the other frames.

The noise of a target is independent of that of its input, so the loss is minimized by the clean
image, even with two frames (Lehtinen et al., Noise2Noise, 2018).
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.arrays import create_source
from lcpde.data.bursts.grouping import FieldOfView, RegisteredFrame, group_frames
from lcpde.data.bursts.sources import Burst, BurstFrame, BurstSource
from lcpde.data.discovery import (
    PairingResult,
    PathName,
    discover_files,
    get_common_directory,
    get_relative_name,
    list_planes,
    read_stack_info,
)
from lcpde.data.loading import cancellable_map
from lcpde.data.pairs import FileSource, Pair, Source
from lcpde.diagnostics import Diagnostic
from lcpde.image.region import Region
from lcpde.io.discovery import get_natural_sort_key
from lcpde.measure.registration import NO_SHIFT, get_overlap_region

MAX_AVERAGED_FRAMES = 64
"""A longer burst is averaged in consecutive chunks, so that targets track slow changes."""
BLEACHING_THRESHOLD = 0.04
_CHANNEL_IN_NAME = re.compile(r"(?<![a-z])(?:c|ch|channel|w|z)[_-]?\d+")


@dataclass
class _Series:
    """Frames in chronological order, which may show several fields of view."""

    channel: int | None
    sources: list[Source] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    group_ids: list[str] = field(default_factory=list)
    """For each frame, the `group_id` of the field of view that starts with it, if any."""

    def add_frame(self, source: Source, name: str, group_id: str) -> None:
        self.sources.append(source)
        self.names.append(name)
        self.group_ids.append(group_id)


def pair_burst_files(
    paths: Iterable[PathName],
    axes: str | None = None,
    skip_channels: Collection[int] = (),
    cancel: CancellationToken | None = None,
    split: str = "train",
) -> PairingResult:
    """Create pairs from single-frame files and time stacks, reading each frame once."""
    discovered = discover_files(paths, split)
    files = sorted((file.path for file in discovered.files), key=get_natural_sort_key)
    result = _pair_series(
        _group_files_into_series(files, axes, skip_channels) if files else [], cancel
    )
    paired_paths = {path for pair in result.pairs for path in pair.sources[0].paths}
    unpaired = [path for path in files if path not in paired_paths]
    return PairingResult(result.pairs, unpaired, discovered.diagnostics + result.diagnostics)


def pair_burst_arrays(items: Sequence[Any]) -> PairingResult:
    """Create pairs from `items`: frames, lists of frames, or arrays with a leading frame axis."""
    series: dict[int, _Series] = defaultdict(lambda: _Series(None))
    for item_number, item in enumerate(items, 1):
        shape = getattr(item, "shape", ())
        is_sequence = isinstance(item, list | tuple) or len(shape) > 3 or shape[2:] > (4,)
        for frame_number, frame in enumerate(item if is_sequence else [item], 1):
            name = (
                f"frame {frame_number} of burst {item_number}"
                if is_sequence
                else f"frame {item_number}"
            )
            series[item_number if is_sequence else 0].add_frame(
                create_source(frame, name), name, name
            )
    return _pair_series(list(series.values()), None)


def _group_files_into_series(
    files: list[Path], axes: str | None, skip_channels: Collection[int]
) -> list[_Series]:
    directory = get_common_directory(files)
    file_counts = Counter(_get_series_key(path) for path in files)
    series: dict[Hashable, _Series] = {}
    for path in files:
        name, info = get_relative_name(path, directory), read_stack_info(path, axes)
        sizes = dict(zip(info.stack_axes, info.stack_shape, strict=True)) if info else {}
        # Z can be the time axis, because ImageJ stores the frames of a plain stack as slices.
        time_axis = next((axis for axis in "TIQZ" if sizes.get(axis, 1) > 1), None)
        series_key = (
            _get_series_key(path) if file_counts[_get_series_key(path)] > 1 else path.parent
        )
        for plane in list_planes(name, info, skip_channels):
            position = info.get_position(plane.plane_index) if info else {}
            other_coordinates = tuple(entry for entry in position.items() if entry[0] != time_axis)
            plane_series = series.setdefault(
                (path if time_axis else series_key, other_coordinates), _Series(plane.channel)
            )
            plane_series.add_frame(FileSource(path, plane.plane_index, axes), plane.name, name)
    return list(series.values())


def _get_series_key(path: Path) -> Hashable:
    """Return a key that is equal for files whose names differ only in a sequence number."""
    stem = path.stem.casefold()
    return path.parent, re.sub(r"\d+", "", stem), *_CHANNEL_IN_NAME.findall(stem)


def _pair_series(all_series: list[_Series], cancel: CancellationToken | None) -> PairingResult:
    result = PairingResult()
    fields_by_series = cancellable_map(
        lambda series: group_frames(series.sources, cancel), all_series, cancel
    )
    for series, fields in zip(all_series, fields_by_series, strict=True):
        for field_index, field_of_view in enumerate(fields):
            group_id = series.group_ids[field_of_view.frames[0].index]
            if field_index and group_id == series.group_ids[0]:
                group_id = f"{group_id}, field {field_index + 1}"
            _pair_field(series, field_of_view, group_id, result)
        if unpaired_names := [
            series.names[field_of_view.frames[0].index]
            for field_of_view in fields
            if len(field_of_view.frames) < 2
        ]:
            message = f"No other frame shows the field of {_format_names(unpaired_names)}."
            result.diagnostics.append(Diagnostic("burst-single-frame", message, unpaired_names[0]))
    return result


def _pair_field(
    series: _Series, field_of_view: FieldOfView, group_id: str, result: PairingResult
) -> None:
    """Append the pairs and the diagnostics of `field_of_view` to `result`."""
    if len(field_of_view.frames) < 2:
        return
    if not any(
        registered.standard_error or registered.frame.shift != NO_SHIFT
        for registered in field_of_view.frames
    ):
        name = series.names[field_of_view.frames[0].index]
        message = f"{name} onward: the frames are identical, with no noise to learn from."
        result.diagnostics.append(Diagnostic("burst-identical", message, name))
        return
    frames, max_chunk_size = (
        [registered for registered in field_of_view.frames if not registered.has_moved],
        MAX_AVERAGED_FRAMES,
    )
    detail_by_code = {}
    if len(frames) < 2 or 2 * len(frames) < len(field_of_view.frames):
        frames, max_chunk_size = field_of_view.frames, 2
        detail_by_code["burst-changing-field"] = (
            "the field moves or changes, so only neighbouring frames are paired; "
            "a model learned from them may blur moving objects"
        )
    elif moved_names := [
        series.names[registered.index]
        for registered in field_of_view.frames
        if registered.has_moved
    ]:
        detail_by_code["burst-movement"] = f"movement in {_format_names(moved_names)}, excluded"
    if drift := max(math.hypot(*registered.frame.shift) for registered in frames):
        detail_by_code["burst-drift"] = (
            f"the frames drift by up to {drift:.0f} px; this is corrected"
        )
    if contrast_loss := _measure_bleaching(frames):
        detail_by_code["burst-bleaching"] = (
            f"the brightness changes by {contrast_loss:.0%}, as in photobleaching; "
            "each target is scaled to the exposure of its input frame"
        )
    else:
        frames = [
            replace(registered, frame=BurstFrame(registered.frame.source, registered.frame.shift))
            for registered in frames
        ]
    name = series.names[frames[0].index]
    for code, detail in detail_by_code.items():
        result.diagnostics.append(Diagnostic(code, f"{name} onward: {detail}.", name))
    chunk_count = min(math.ceil(len(frames) / max_chunk_size), len(frames) // 2)
    for chunk in np.array_split(np.arange(len(frames)), chunk_count):
        result.pairs += _pair_chunk(
            series, [frames[index] for index in chunk], field_of_view.shape, group_id
        )


def _pair_chunk(
    series: _Series, frames: list[RegisteredFrame], shape: tuple[int, ...], group_id: str
) -> list[Pair]:
    common_region = reduce(
        Region.intersect,
        (get_overlap_region(shape, registered.frame.shift) for registered in frames),
    )
    if 0 in common_region.shape:
        return []
    burst = Burst(tuple(registered.frame for registered in frames), common_region)
    return [
        Pair(
            series.names[registered.index],
            BurstSource(burst, index, averages_other_frames=False),
            BurstSource(burst, index, averages_other_frames=True),
            group_id=group_id,
            channel=series.channel,
            shift=NO_SHIFT,
        )
        for index, registered in enumerate(frames)
    ]


def _measure_bleaching(frames: list[RegisteredFrame]) -> float:
    """Return the fraction of contrast lost, or 0 unless the mean also changes beyond its noise."""
    means, contrasts = np.array(
        [(registered.frame.mean, registered.frame.contrast) for registered in frames]
    ).T
    contrast_loss = 1 - contrasts.min() / contrasts.max()
    has_mean_changed = np.ptp(means) > 6 * max(registered.standard_error for registered in frames)
    return float(contrast_loss) if contrast_loss > BLEACHING_THRESHOLD and has_mean_changed else 0.0


def _format_names(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
