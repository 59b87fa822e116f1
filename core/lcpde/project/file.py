"""The `.lcpdeproj` file: a zip archive of JSON, models and pasted images.

Image files are linked by path, not embedded.
"""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from lcpde._utils.atomic_write import atomic_write
from lcpde._utils.cancellation import CancellationToken
from lcpde.errors import LcpdeError
from lcpde.methods import find_method
from lcpde.project.codec import Decoder, Encoder
from lcpde.project.contents import PairItem, Project, UnpairedImage
from lcpde.project.links import FileLink, locate_files
from lcpde.project.schema import LINK_SCHEMA
from lcpde.settings import Settings
from lcpde.training.record import RunRecord

FORMAT_VERSION = 1
MAX_BYTES = 4 << 30
"""The maximum uncompressed size of the archive."""

_INDEX_MEMBER, _OBJECTS_MEMBER = "project.json", "objects.jsonl"
_CORRUPT_FILE_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


def save_project(project: Project, path: Path) -> None:
    """Write `project` to `path` atomically."""
    project_directory = path.resolve().parent
    with atomic_write(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        encoder = Encoder(archive)
        encoder.encode(project)
        links = [
            LINK_SCHEMA.encode(FileLink.from_path(linked_path, project_directory))
            for linked_path in encoder.files
        ]
        setting_paths = (settings[name] for settings, name in _find_path_settings(project))
        setting_links = {
            setting_path: LINK_SCHEMA.encode(
                FileLink.from_path(Path(setting_path), project_directory)
            )
            for setting_path in setting_paths
        }
        index = {"version": FORMAT_VERSION, "files": links, "settings": setting_links}
        archive.writestr(_INDEX_MEMBER, json.dumps(index, indent=1))
        archive.writestr(_OBJECTS_MEMBER, "\n".join(encoder.lines))
        _check_archive_size(archive)


def load_project(
    path: Path, search_directories: Sequence[Path] = (), cancel: CancellationToken | None = None
) -> tuple[Project, list[Path]]:
    """Return the project at `path`, and the paths of its missing images.

    An image that is not at its saved location is searched for under `search_directories`.
    """
    try:
        with ZipFile(path) as archive:
            _check_archive_size(archive)
            index = json.loads(archive.read(_INDEX_MEMBER))
            if index["version"] > FORMAT_VERSION:
                raise LcpdeError("it comes from a newer version of LCPDE; update LCPDE to open it")
            links = [LINK_SCHEMA.decode(link) for link in index["files"]]
            resolved_paths = locate_files(links, path.resolve().parent, search_directories, cancel)
            files = [
                resolved_path or Path(link.absolute)
                for link, resolved_path in zip(links, resolved_paths, strict=True)
            ]
            with archive.open(_OBJECTS_MEMBER) as lines:
                project = Decoder(archive, files).decode_lines(lines)
        _check_contents(project)
        for settings, name in _find_path_settings(project):
            if link := index.get("settings", {}).get(settings[name]):
                (resolved_path,) = locate_files(
                    [LINK_SCHEMA.decode(link)], path.resolve().parent, search_directories, cancel
                )
                settings[name] = str(resolved_path or settings[name])
    except OSError as error:
        raise LcpdeError(f"cannot open {path}: {error.strerror or error}") from error
    except LcpdeError as error:
        raise LcpdeError(f"cannot open {path}: {error}") from error
    except _CORRUPT_FILE_ERRORS as error:
        raise LcpdeError(f"{path} is damaged, or is not an LCPDE project") from error
    return project, [
        file
        for file, resolved_path in zip(files, resolved_paths, strict=True)
        if resolved_path is None
    ]


def _find_path_settings(project: Project) -> list[tuple[Settings, str]]:
    """Return `(settings, name)` for each nonempty path setting, such as a blur kernel's."""
    owners: list[Project | RunRecord] = [project, *project.runs]
    return [
        (owner.settings, setting.name)
        for owner in owners
        for setting in find_method(owner.method).settings
        if setting.is_path and owner.settings.get(setting.name)
    ]


def _check_contents(project: Project) -> None:
    if not all(isinstance(item, PairItem | UnpairedImage) for item in project.images):
        raise TypeError("project.images may contain only PairItem and UnpairedImage")
    find_method(project.method).resolve_settings(project.settings)
    for run in project.runs:
        find_method(run.method).resolve_settings(run.settings)


def _check_archive_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise LcpdeError(f"the uncompressed project exceeds the limit of {MAX_BYTES >> 30} GB")
