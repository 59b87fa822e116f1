"""Discovery of images in directories. An image is a file, or a directory in a registered format."""

import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.io.registry import detect_directory_format, get_file_suffixes, get_input_format

_OTHER_IMAGE_EXTENSIONS = {
    *("arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2"),
    *("czi", "dcm", "fits", "ims", "lif", "lsm", "mrc", "nd2", "oib", "oir", "stk", "vsi"),
    *("avif", "exr", "gif", "heic", "heif", "jp2", "jxl", "psd", "tga"),
}
"""Reported as unsupported, unless a registered format has the suffix."""
_SYSTEM_DIRECTORIES = {
    "__MACOSX",
    "@eaDir",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
}


def is_image_path(path: Path) -> bool:
    """Return whether `path` has a registered format and is not hidden, as `._name.jpg` is."""
    return get_input_format(path) is not None and not path.name.startswith(".")


def is_plain_directory(path: Path) -> bool:
    """Return whether `path` is a directory to search for images, and not itself an image."""
    return path.is_dir() and detect_directory_format(path) is None


def get_image_stem(path: str | PathLike[str]) -> str:
    """Return the file name without its suffix; `.ome.tif` counts as one suffix."""
    return re.sub(r"(?i)(?<=.)\.ome$", "", Path(path).stem)


def get_path_key(path: Path) -> str:
    """Return a key that is equal for paths that differ only in case or Unicode normalization."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def get_natural_sort_key(text: str | PathLike[str]) -> tuple[list[str | int], str]:
    """Return a case-insensitive key that sorts frame2 before frame10."""
    tokens = re.split(r"(\d+)", str(text).casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], str(text)


class ImageStat(NamedTuple):
    """The file system attributes of an image, aggregated over its files."""

    size: int
    """The total size in bytes."""
    modified_ns: int
    """The latest modification time."""
    inode: int


def list_component_files(path: Path) -> list[Path]:
    """Return the files that store an image: all those under a directory image, or else `path`."""
    if detect_directory_format(path) is None:
        return [path]
    return sorted(file for file in path.rglob("*") if file.is_file())


def stat_image(path: Path) -> ImageStat:
    """Return the `ImageStat` of a file or directory image. Raises `OSError` as `os.stat` does."""
    root_stat = path.stat()
    stats = [root_stat if file == path else file.stat() for file in list_component_files(path)]
    return ImageStat(
        sum(stat.st_size for stat in stats),
        max((stat.st_mtime_ns for stat in stats), default=root_stat.st_mtime_ns),
        root_stat.st_ino,
    )


@dataclass
class DirectoryListing:
    """The result of `list_directory`."""

    images: list[Path] = field(default_factory=list)
    """In natural sort order."""
    unsupported: list[Path] = field(default_factory=list)
    """Image files whose format has no reader."""
    errors: dict[Path, str] = field(default_factory=dict)
    """The error message for each unreadable directory."""

    def check_errors(self) -> "DirectoryListing":
        """Raise `LcpdeError` for the first unreadable directory, or else return `self`."""
        if self.errors:
            raise LcpdeError(next(iter(self.errors.values())))
        return self


def list_directory(directory: str | PathLike[str], recursive: bool = True) -> DirectoryListing:
    """List the images under `directory`, following each symbolic link to a directory once."""
    listing, visited = DirectoryListing(), set()
    supported_suffixes = set(get_file_suffixes())

    def record_error(error: OSError) -> None:
        message = f"Cannot read the directory {error.filename}: {error.strerror}"
        listing.errors[Path(error.filename)] = message

    for parent, subdirectories, files in os.walk(directory, onerror=record_error, followlinks=True):
        resolved_parent = Path(parent).resolve()
        if resolved_parent in visited:
            subdirectories.clear()
            continue
        visited.add(resolved_parent)
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            suffix = path.suffix.lower()
            if suffix in supported_suffixes:
                listing.images.append(path)
            elif suffix[1:] in _OTHER_IMAGE_EXTENSIONS:
                listing.unsupported.append(path)
        names = sorted(name for name in set(subdirectories) - _SYSTEM_DIRECTORIES if name[0] != ".")
        subdirectories.clear()
        for name in names:
            if detect_directory_format(Path(parent, name)):
                listing.images.append(Path(parent, name))
            elif recursive:
                subdirectories.append(name)
    listing.images.sort(key=get_natural_sort_key)
    return listing


def list_images(directory: str | PathLike[str], recursive: bool = True) -> list[Path]:
    """Return the images under `directory` in natural sort order; raise if any is unlistable."""
    return list_directory(directory, recursive).check_errors().images


def diagnose_unsupported_files(paths: Collection[Path]) -> list[Diagnostic]:
    """Return one diagnostic that counts `paths` and lists their suffixes, or none if empty."""
    if not paths:
        return []
    suffixes = ", ".join(sorted({path.suffix.lower() for path in paths}))
    count_text = "1 file was" if len(paths) == 1 else f"{len(paths):,} files were"
    message = f"{count_text} skipped: unsupported format ({suffixes}). Convert to TIFF first."
    return [Diagnostic("unsupported-format", message)]
