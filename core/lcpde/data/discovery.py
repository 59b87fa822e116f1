"""Expansion of input paths to image files, and of each file to its planes."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from lcpde.data.name_matching import FileEntry
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError, SettingError
from lcpde.image.axes import AmbiguousAxesError
from lcpde.image.image import ImageInfo
from lcpde.io.discovery import (
    diagnose_unsupported_files,
    get_image_stem,
    is_image_path,
    is_plain_directory,
    list_directory,
)
from lcpde.io.reading import read_image_info
from lcpde.io.registry import may_be_stack

PathName = str | PathLike[str]

MAX_PAIRS = 50_000
_DIRECTORY_NAMES_BY_SPLIT = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
_SPLIT_BY_DIRECTORY_NAME = {
    name: split_name for split_name, names in _DIRECTORY_NAMES_BY_SPLIT.items() for name in names
}


@dataclass
class PairingResult:
    """The pairs that were created, the files that remain unpaired, and diagnostics."""

    pairs: list[Pair] = field(default_factory=list)
    unpaired: list[Path] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


@dataclass
class DiscoveredFiles:
    """The result of `discover_files`."""

    files: list[FileEntry] = field(default_factory=list)
    validation_files: set[Path] = field(default_factory=set)
    """The paths of the `files` that are in a validation directory."""
    diagnostics: list[Diagnostic] = field(default_factory=list)


class PlaneInfo(NamedTuple):
    """One plane of a file, with the `name`, `group_id` and `channel` of its `Pair`."""

    plane_index: int
    name: str
    group_id: str | None
    channel: int | None


def discover_files(paths: Iterable[PathName], split: str = "train") -> DiscoveredFiles:
    """List the image files in `paths`, without duplicates.

    In a directory with a predefined split, `split="train"` selects the training and validation
    files. Any other value selects the test files, or the validation files if there are none.
    """
    discovered = DiscoveredFiles()
    for path_name in paths:
        path = to_absolute_path(path_name)
        if is_plain_directory(path):
            _add_directory(discovered, path, split)
        elif not path.exists():
            raise LcpdeError(f"Cannot read {path_name}: there is no such file or folder")
        elif is_image_path(path):
            discovered.files.append(FileEntry(path, path.parts[-2:]))
        elif not path.name.startswith("."):
            message = f"{path.name} is skipped: its format is not a known image format."
            discovered.diagnostics.append(Diagnostic("unknown-format", message, path.name))
    discovered.files = list({file.path: file for file in discovered.files}.values())
    return discovered


def to_absolute_path(path: PathName) -> Path:
    """Normalize `path` without resolving symlinks, because a link is paired by its own name."""
    return Path(os.path.normpath(Path(path).absolute()))


def _add_directory(discovered: DiscoveredFiles, directory: Path, split: str) -> None:
    listing = list_directory(directory).check_errors()
    discovered.diagnostics += diagnose_unsupported_files(listing.unsupported)
    files = [
        FileEntry(path, (directory.name, *path.relative_to(directory).parts))
        for path in listing.images
    ]
    file_splits = [_get_split_name(file) for file in files]
    if "train" in file_splits and {"test", "validation"} & set(file_splits):
        selected_splits = {"train", "validation"}
        if split != "train":
            selected_splits = {"test" if "test" in file_splits else "validation"}
        else:
            validation_files = (
                file
                for file, split_name in zip(files, file_splits, strict=True)
                if split_name == "validation"
            )
            discovered.validation_files.update(file.path for file in validation_files)
        files = [
            file
            for file, split_name in zip(files, file_splits, strict=True)
            if split_name in selected_splits
        ]
        if excluded_count := len(file_splits) - len(files):
            split_names = " and ".join(sorted(selected_splits & set(file_splits)))
            message = (
                f"{directory} has a predefined split: its {split_names} images are used, "
                f"and {excluded_count} others are excluded."
            )
            discovered.diagnostics.append(Diagnostic("predefined-split", message, str(directory)))
    discovered.files += files


def _get_split_name(file: FileEntry) -> str | None:
    directory_names = (directory.casefold() for directory in file.relative_parts[1:-1])
    return next(
        (
            _SPLIT_BY_DIRECTORY_NAME[directory]
            for directory in directory_names
            if directory in _SPLIT_BY_DIRECTORY_NAME
        ),
        None,
    )


def get_common_directory(paths: Collection[Path]) -> Path:
    """Return the deepest common directory of the `paths` that are on the first path's drive."""
    drive = next(iter(paths)).anchor
    return Path(os.path.commonpath([path.parent for path in paths if path.anchor == drive]))


def get_relative_name(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory` without its suffix; only the stem if it is outside."""
    subdirectories = (
        path.parent.relative_to(directory).parts if path.is_relative_to(directory) else ()
    )
    return "/".join([*subdirectories, get_image_stem(path)])


def read_stack_info(path: Path, axes: str | None) -> ImageInfo | None:
    """Return the header, or None for a single plane or a corrupt file (reported when read)."""
    if not _may_be_stack(path, axes):
        return None
    try:
        info = read_image_info(path, axes)
    except AmbiguousAxesError:
        raise
    except LcpdeError:
        return None
    check_pair_count(info.plane_count, f"planes in {path}")
    return info if info.plane_count > 1 else None


def _may_be_stack(path: Path, axes: str | None) -> bool:
    return axes is not None or may_be_stack(path)


def check_skipped_channels(
    skip_channels: Collection[int], paths: Iterable[Path], axes: str | None
) -> None:
    """Raise `SettingError` if `skip_channels` has a 0-based index that no file in `paths` has.

    Ignoring such an index would process the channel that the user intended to skip.
    """
    if not skip_channels:
        return
    if min(skip_channels) < 0:
        raise SettingError(
            f"skip_channels contains {min(skip_channels)}; expected indices counted from 0"
        )
    max_channel_count, required_count = 0, max(skip_channels) + 1
    for path in paths:
        try:
            channel_count = (
                read_image_info(path, axes).channel_count if _may_be_stack(path, axes) else 1
            )
        except LcpdeError:
            # The unreadable file may have the channel, and its read error is more informative.
            return
        max_channel_count = max(max_channel_count, channel_count if channel_count > 1 else 0)
        if max_channel_count >= required_count:
            return
    cause = (
        f"no image has more than {max_channel_count} channels"
        if max_channel_count
        else "no image has fluorescence channels; --axes YXC treats colours as channels"
    )
    raise SettingError(f"channel {required_count} (counted from 1) cannot be skipped: {cause}")


def list_planes(
    name: str, info: ImageInfo | None, skip_channels: Collection[int]
) -> list[PlaneInfo]:
    """Return the planes that are not in `skip_channels`. `info` is None for a single plane."""
    if info is None:
        return [PlaneInfo(0, name, None, None)]
    return [
        PlaneInfo(index, f"{name} ({_format_plane_position(index, info)})", name, channel)
        for index in range(info.plane_count)
        if (channel := info.get_channel_index(index)) not in skip_channels
    ]


def _format_plane_position(index: int, info: ImageInfo) -> str:
    """Return a label such as "DAPI t3 z12". It is short because narrow lists elide names."""
    position = info.get_position(index)
    channel = [info.channel_names[position.pop("C")]] if "C" in position else []
    axis_labels = (
        f"{axis.lower() if axis in 'TZ' else '#'}{axis_index + 1}"
        for axis, axis_index in position.items()
    )
    return " ".join([*channel, *axis_labels])


def check_pair_count(count: int, description: str = "pairs") -> None:
    """Raise `LcpdeError` if `count` exceeds `MAX_PAIRS`. `description` names the counted items."""
    if count > MAX_PAIRS:
        raise LcpdeError(
            f"there are {count:,} {description}; training accepts at most {MAX_PAIRS:,}"
        )
