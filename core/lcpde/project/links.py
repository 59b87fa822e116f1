"""Locates a project's linked images after the project or the images have moved."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.io.registry import detect_directory_format


@dataclass(frozen=True)
class FileLink:
    """A file's location and size in bytes at save time. Both paths use forward slashes."""

    absolute: str
    relative: str | None
    """The path relative to the project's directory, or None if it is on another drive."""
    size: int | None

    @classmethod
    def from_path(cls, file: Path, project_directory: Path) -> "FileLink":
        file = file.resolve()
        relative = (
            Path(os.path.relpath(file, project_directory))
            if file.anchor == project_directory.anchor
            else None
        )
        size = None if file.is_dir() else _get_file_size(file)
        return cls(file.as_posix(), relative.as_posix() if relative else None, size)

    def resolve_path(self, project_directory: Path) -> Path | None:
        """Return the existing file at `relative` or `absolute`, or None.

        `relative` takes precedence, so that a copied project uses its own images, unless only the
        file at `absolute` has the saved `size`.
        """
        relative_paths = [(project_directory / self.relative).resolve()] if self.relative else []
        existing_paths = [
            path
            for path in (*relative_paths, Path(self.absolute))
            if _get_file_size(path) is not None
        ]
        return min(existing_paths, key=lambda path: _get_file_size(path) != self.size, default=None)


def locate_files(
    links: Sequence[FileLink],
    project_directory: Path,
    search_directories: Sequence[Path] = (),
    cancel: CancellationToken | None = None,
) -> list[Path | None]:
    """Return each link's file or None, searching `search_directories` for the missing ones.

    An input and its target often have the same name and size, so a file is assigned only to the one
    link whose path shares the most trailing components with it.
    """
    paths = [link.resolve_path(project_directory) for link in links]
    missing_paths = {
        index: PurePosixPath(links[index].absolute) for index, path in enumerate(paths) if not path
    }
    files_by_name = _find_files_by_name(
        {path.name for path in missing_paths.values()}, search_directories, cancel
    )
    resolved_paths = set(paths)
    scores_by_file: dict[Path, dict[int, int]] = defaultdict(dict)
    for index, saved_path in missing_paths.items():
        check_cancelled(cancel)
        candidates = {
            file: _count_common_trailing_components(saved_path, file)
            for file in files_by_name[saved_path.name]
            if file not in resolved_paths and links[index].size in (None, _get_file_size(file))
        }
        for file in _select_unique_best(candidates):
            scores_by_file[file][index] = candidates[file]
    for file, scores_by_index in scores_by_file.items():
        for index in _select_unique_best(scores_by_index):
            paths[index] = file
    return paths


def _select_unique_best(scores: dict) -> list:
    """Return a list of the key with the highest score, or an empty list if there is a tie."""
    max_score = max(scores.values(), default=0)
    best_keys = [key for key, score in scores.items() if score == max_score]
    return best_keys if len(best_keys) == 1 else []


def _find_files_by_name(
    names: set[str], search_directories: Sequence[Path], cancel: CancellationToken | None
) -> dict[str, set[Path]]:
    """Return the files and directory-format images under `search_directories` with `names`."""
    files_by_name: dict[str, set[Path]] = defaultdict(set)
    for search_directory in search_directories:
        for parent, directories, files in os.walk(search_directory.resolve()):
            check_cancelled(cancel)
            for name in names.intersection(files):
                files_by_name[name].add(Path(parent, name))
            for name in names.intersection(directories):
                if detect_directory_format(Path(parent, name)):
                    files_by_name[name].add(Path(parent, name))
    return files_by_name


def _count_common_trailing_components(saved_path: PurePosixPath, candidate_path: Path) -> int:
    component_pairs = zip(reversed(saved_path.parts), reversed(candidate_path.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], component_pairs)))


def _get_file_size(file: Path) -> int | None:
    try:
        return file.stat().st_size
    except OSError:
        return None
