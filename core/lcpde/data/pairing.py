"""Creation of pairs from files, directories and arrays. Only the headers of stacks are read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from lcpde.data.arrays import create_array_pairs
from lcpde.data.bursts.pairing import pair_burst_arrays, pair_burst_files
from lcpde.data.discovery import (
    DiscoveredFiles,
    PairingResult,
    PathName,
    check_skipped_channels,
    discover_files,
    get_common_directory,
    get_relative_name,
    list_planes,
    read_stack_info,
    to_absolute_path,
)
from lcpde.data.name_matching import (
    FileEntry,
    MatchResult,
    get_pair_name,
    match_inputs_to_targets,
    match_names,
)
from lcpde.data.pairs import FileSource, Pair
from lcpde.diagnostics import Diagnostic, get_messages
from lcpde.errors import LcpdeError, SettingError
from lcpde.image.image import ImageInfo
from lcpde.io.discovery import get_image_stem, is_plain_directory, list_images
from lcpde.measure.registration import NO_SHIFT

__all__ = ["PairingResult", "create_single_image_pairs", "find_pairs", "pair_files", "pairs_from"]

NAMING_HINT = (
    "Inputs and targets pair by name, as input/a.png with target/a.png, or a_noisy.png with "
    "a_clean.png. Clean images alone need a degradation; repeated frames are a burst."
)
MAX_LISTED_NAMES = 5


class StackMismatchError(LcpdeError):
    """The input and the target of a pair have different stack dimensions."""


def pairs_from(
    data: PathName | Iterable[Any],
    degrade: str | None = None,
    *,
    targets: bool = True,
    bursts: bool = False,
    align: bool = True,
    axes: str | None = None,
    skip_channels: Collection[int] = (),
    split: str = "train",
    notify: Callable[[Diagnostic], None] | None = None,
) -> list[Pair]:
    """Create training pairs from directories, files or arrays.

    Files are paired by name, as ``input/a.png`` with ``target/a.png``, or ``a_noisy.png`` with
    ``a_clean.png``. A stack gives one pair per plane. Except for bursts, pixels are not read until
    a pair is loaded. `degrade`, ``targets=False`` and `bursts` are mutually exclusive.

    Parameters
    ----------
    data : str, PathLike or iterable
        A file or directory, a list of them, or a list of ``(input, target)`` tuples. Each image
        in a tuple is a path, an `Image`, or an array of shape (H, W) or (H, W, 3). With `degrade`
        or ``targets=False``, each item is a single image.
    degrade : str, optional
        Treat the images as clean targets, and synthesize the inputs with these steps, joined by
        ``+``: ``gaussian:25`` (standard deviation on the 0..255 scale), ``poisson:30`` (photons
        at white), ``blur:1.6`` (standard deviation in pixels), ``jpeg:20`` (quality, 1 to 100)
        and ``bayer`` (an RGGB mosaic).
    targets : bool, default True
        If false, treat the images as noisy inputs that have no target.
    bursts : bool, default False
        If true, treat the images as repeated frames of static scenes. The target of each frame is
        the mean of the other frames. An item may also be a list of frames or a (T, H, W) array.
    align : bool, default True
        If true, training and evaluation detect and correct a shift of whole pixels between the
        input and the target. The frames of a burst are always aligned.
    axes : str, optional
        One letter for each stored dimension, such as ``"ZYX"``, for files that do not declare
        their axes. See `read_image`.
    skip_channels : collection of int, optional
        The indices of the fluorescence channels to exclude, counted from 0.
    split : {"train", "test"}, default "train"
        The subset to use from a directory that contains ``train/`` and ``val/`` or ``test/``.
        ``"train"`` selects ``train/``, and ``val/`` for validation. ``"test"`` selects ``test/``,
        or ``val/`` if there is no ``test/``.
    notify : callable, optional
        Called with each `Diagnostic`, such as one that lists unpaired files. A diagnostic has a
        `code` and a `message`. By default, diagnostics are discarded.

    Returns
    -------
    list of Pair
        At least one pair. ``pair.name`` identifies it, and ``pair.load()`` returns its input and
        target as (H, W) or (H, W, 3) arrays. The target is None with ``targets=False``.

    Raises
    ------
    LcpdeError
        If a path does not exist, an array is invalid, the options conflict, or no pair is found.

    Examples
    --------
    >>> import numpy as np
    >>> import lcpde
    >>> from lcpde.data.pairing import pairs_from
    >>> clean = np.full((48, 64), 128, np.uint8)
    >>> lcpde.write_image("pairs/wall_noisy.png", clean + 3)
    >>> lcpde.write_image("pairs/wall_clean.png", clean)
    >>> [pair.name for pair in pairs_from("pairs")]
    ['wall']

    Synthesize a noisy input from a clean array:

    >>> (pair,) = pairs_from([clean], degrade="gaussian:25")
    >>> noisy, target = pair.load()
    >>> noisy.shape, noisy.dtype.name, target.dtype.name
    ((48, 64), 'float32', 'uint8')
    """
    if (degrade is not None) + (not targets) + bursts > 1:
        raise SettingError(
            "choose one of a degradation (`degrade`), bursts (`bursts`) and learning without "
            "targets (`targets=False`); they cannot be combined"
        )
    items = _to_list(data)
    is_unpaired = degrade is not None or not targets
    are_files = all(isinstance(item, str | PathLike) for item in items)
    if skip_channels and not any(isinstance(item, Pair) for item in items):
        files = discover_files(items, split).files if are_files else []
        check_skipped_channels(skip_channels, (file.path for file in files), axes)
    if not are_files:
        result = (
            pair_burst_arrays(items)
            if bursts
            else PairingResult(create_array_pairs(items, is_unpaired, degrade))
        )
    elif bursts:
        result = pair_burst_files(items, axes, skip_channels, split=split)
    elif is_unpaired:
        result = _pair_single_images(discover_files(items, split), degrade, axes, skip_channels)
    else:
        result = find_pairs(items, axes, skip_channels, split)
    if result.unpaired:
        message = f"Left unpaired: {_format_paths(result.unpaired)}."
        result.diagnostics.append(Diagnostic("unpaired-files", message))
    if not result.pairs:
        location = (
            f" in {_format_paths(items)}" if items and isinstance(items[0], str | PathLike) else ""
        )
        hint = [NAMING_HINT] if result.unpaired and not bursts else []
        if skip_channels and not result.diagnostics:
            hint = ["Every channel is skipped."]
        causes = get_messages(result.diagnostics[:MAX_LISTED_NAMES])
        raise LcpdeError(" ".join([f"There are no pairs{location}.", *causes, *hint]))
    if notify:
        for diagnostic in result.diagnostics:
            notify(diagnostic)
    return result.pairs if align else [replace(pair, shift=NO_SHIFT) for pair in result.pairs]


def find_pairs(
    paths: Iterable[PathName],
    axes: str | None = None,
    skip_channels: Collection[int] = (),
    split: str = "train",
) -> PairingResult:
    """Pair the files and directory contents in `paths` by name, with one pair per plane."""
    discovered = discover_files(paths, split)
    result = _create_matched_pairs(match_names(discovered.files), axes, skip_channels)
    return _merge_discovery_result(result, discovered)


def pair_files(
    input_path: PathName,
    target_path: PathName,
    axes: str | None = None,
    skip_channels: Collection[int] = (),
) -> list[Pair]:
    """Pair two files regardless of their names, or the files of two directories by name."""
    paths = to_absolute_path(input_path), to_absolute_path(target_path)
    if not all(map(is_plain_directory, paths)):
        return _pair_planes(get_image_stem(paths[0]), *paths, axes, skip_channels)
    file_lists = (
        [FileEntry(file, file.relative_to(path).parts) for file in list_images(path)]
        for path in paths
    )
    if not (
        pairs := _create_matched_pairs(
            match_inputs_to_targets(*file_lists), axes, skip_channels
        ).pairs
    ):
        raise LcpdeError(f"no file name in {input_path} matches a file name in {target_path}")
    return pairs


def create_single_image_pairs(
    paths: Iterable[PathName],
    degrade: str | None = None,
    axes: str | None = None,
    skip_channels: Collection[int] = (),
) -> list[Pair]:
    """Use each image as a clean target if `degrade` is set, or else as an input with no target."""
    return _pair_single_images(discover_files(paths), degrade, axes, skip_channels).pairs


def _to_list(data: Any) -> list[Any]:
    if isinstance(data, str | PathLike):
        return [data]
    if not isinstance(data, Iterable) or hasattr(data, "shape"):
        raise LcpdeError(f"the data must be a folder or a list, not {type(data).__name__}")
    return list(data)


def _pair_single_images(
    discovered: DiscoveredFiles,
    degrade: str | None,
    axes: str | None,
    skip_channels: Collection[int],
) -> PairingResult:
    result = PairingResult()
    files = [file.path for file in discovered.files]
    if not files:
        return result
    if not (matches := match_names(discovered.files)).unpaired:
        has_degradation = degrade is not None
        files = [pair[has_degradation] for pair in matches.pairs]
        role = "targets" if has_degradation else "inputs"
        message = f"The files form pairs; only their {role} are used."
        result.diagnostics.append(Diagnostic("partners-ignored", message))
    directory = get_common_directory(files)
    for name, path in _disambiguate_names(
        [get_relative_name(path, directory) for path in files], files
    ):
        for plane in list_planes(name, read_stack_info(path, axes), skip_channels):
            pair = Pair.from_single_image(
                plane.name, FileSource(path, plane.plane_index, axes), degrade
            )
            result.pairs.append(replace(pair, group_id=plane.group_id, channel=plane.channel))
    return _merge_discovery_result(result, discovered)


def _merge_discovery_result(result: PairingResult, discovered: DiscoveredFiles) -> PairingResult:
    """Return `result` with the predefined split and the diagnostics of `discovered`."""
    pairs = result.pairs
    if discovered.validation_files:
        pairs = [
            replace(pair, validation=pair.paths[0] in discovered.validation_files) for pair in pairs
        ]
    return PairingResult(pairs, result.unpaired, discovered.diagnostics + result.diagnostics)


def _create_matched_pairs(
    matches: MatchResult, axes: str | None, skip_channels: Collection[int]
) -> PairingResult:
    result = PairingResult(unpaired=list(matches.unpaired))
    for group in matches.ambiguous[:MAX_LISTED_NAMES]:
        message = f"Cannot identify the input and the target among {_format_paths(group)}."
        result.diagnostics.append(Diagnostic("ambiguous-names", message))
    if not matches.pairs:
        return result
    inputs = [input_path for input_path, _ in matches.pairs]
    directory = get_common_directory(inputs)
    names = [
        get_pair_name(input_path, target_path, directory)
        for input_path, target_path in matches.pairs
    ]
    for (name, _), paths in zip(_disambiguate_names(names, inputs), matches.pairs, strict=True):
        try:
            result.pairs += _pair_planes(name, *paths, axes, skip_channels)
        except StackMismatchError as error:
            result.diagnostics.append(Diagnostic("stack-mismatch", f"{error}.", name))
            result.unpaired += paths
    return result


def _disambiguate_names(names: list[str], paths: list[Path]) -> list[tuple[str, Path]]:
    """Return (name, path) tuples, replacing duplicate `names` with relative file paths."""
    counts, directory = Counter(names), get_common_directory(paths)
    return [
        (name if counts[name] == 1 else get_relative_name(path, directory) + path.suffix, path)
        for name, path in zip(names, paths, strict=True)
    ]


def _pair_planes(
    name: str, input_path: Path, target_path: Path, axes: str | None, skip_channels: Collection[int]
) -> list[Pair]:
    input_info, target_info = read_stack_info(input_path, axes), read_stack_info(target_path, axes)
    input_sizes, target_sizes = _get_stack_sizes(input_info), _get_stack_sizes(target_info)
    if input_sizes != target_sizes and list(input_sizes.values()) != list(target_sizes.values()):
        raise StackMismatchError(
            f"The stack dimensions of {input_path} ({_format_stack_sizes(input_sizes)}) and "
            f"{target_path} ({_format_stack_sizes(target_sizes)}) differ"
        )
    pairs = []
    for plane in list_planes(name, input_info, skip_channels):
        target_index = plane.plane_index
        if input_info and target_info and input_sizes == target_sizes:
            target_index = target_info.get_plane_index(input_info.get_position(plane.plane_index))
        sources = (
            FileSource(input_path, plane.plane_index, axes),
            FileSource(target_path, target_index, axes),
        )
        pairs.append(Pair(plane.name, *sources, group_id=plane.group_id, channel=plane.channel))
    return pairs


def _get_stack_sizes(info: ImageInfo | None) -> dict[str, int]:
    sizes = zip(info.stack_axes, info.stack_shape, strict=True) if info else ()
    return {axis: size for axis, size in sizes if size > 1}


def _format_stack_sizes(sizes: dict[str, int]) -> str:
    return " ".join(f"{axis}={size}" for axis, size in sizes.items()) or "one plane"


def _format_paths(paths: Sequence[PathName]) -> str:
    suffix = f" and {len(paths) - MAX_LISTED_NAMES} more" if len(paths) > MAX_LISTED_NAMES else ""
    return ", ".join(str(path) for path in paths[:MAX_LISTED_NAMES]) + suffix
