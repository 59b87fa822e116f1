"""Atomic file writes: the destination receives the complete contents or is unchanged."""

import io
import logging
import os
import re
import secrets
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from lcpde.errors import LcpdeError

logger = logging.getLogger(__name__)

_PARTIAL_NAME_PATTERN = re.compile(r"\.lcpde-([0-9a-f]{8})-[0-9a-f]{8}\.part")


class OutputExistsError(LcpdeError):
    """The output file exists, and overwriting was not requested."""

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(f"{path} already exists and was not overwritten")


class _FileWithoutDescriptor(io.BufferedRandom):
    """Hides `fileno`, because NumPy's direct writes miss a disk-full error in the last block."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def atomic_write(
    path: str | PathLike[str],
    *,
    overwrite: bool = True,
    on_complete: Callable[[Path], None] | None = None,
) -> Iterator[BinaryIO]:
    """Yield a temporary binary file that replaces `path` if the block exits without an exception.

    Missing parent directories are created. A replaced file keeps its permissions, and a symbolic
    link is followed. `on_complete` is called with the temporary path just before the rename.
    """
    target_path = Path(os.path.realpath(path))
    partial_path = (
        target_path.parent / f".lcpde-{_hash_file_name(target_path)}-{secrets.token_hex(4)}.part"
    )
    try:
        _check_replaceable(path, overwrite)
        target_path.parent.mkdir(parents=True, exist_ok=True)
        with _FileWithoutDescriptor(io.FileIO(partial_path, "x+")) as file:
            yield file
            file.flush()
            os.fsync(file.raw.fileno())
        _check_replaceable(path, overwrite)
        # The target may not exist, and some file systems have no permissions.
        with suppress(OSError):
            shutil.copymode(target_path, partial_path)
        if on_complete is not None:
            on_complete(partial_path)
        partial_path.replace(target_path)
        logger.info("Wrote %s", path)
    except OSError as error:
        raise LcpdeError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial_path.unlink()


def remove_partial_files(paths: Iterable[Path]) -> None:
    """Delete the temporary files that killed `atomic_write` calls left for `paths`."""
    hashes_by_directory = defaultdict(set)
    for path in paths:
        hashes_by_directory[path.parent].add(_hash_file_name(path))
    for directory in hashes_by_directory:
        for partial_path in directory.glob(".lcpde-*.part"):
            if (match := _PARTIAL_NAME_PATTERN.fullmatch(partial_path.name)) and match[
                1
            ] in hashes_by_directory[directory]:
                with suppress(OSError):
                    partial_path.unlink()


def _hash_file_name(path: Path) -> str:
    """Return a short hash of `path.name`, which may already have the maximum file name length."""
    return f"{zlib.crc32(os.fsencode(path.name)):08x}"


def _check_replaceable(path: str | PathLike[str], overwrite: bool) -> None:
    if not Path(path).exists():
        return
    if not Path(path).is_file():
        raise LcpdeError(f"Cannot write {path}: it exists, and is not a regular file")
    if not overwrite:
        raise OutputExistsError(path)
    # The rename of a read-only target fails only after writing on Windows, and succeeds elsewhere.
    if not os.access(path, os.W_OK):
        raise LcpdeError(f"Cannot write {path}: it is read-only")
