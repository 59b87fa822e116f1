"""A log of finished outputs and their inputs, from which a batch resumes.

The log is in the user's state directory, so the output directory contains only results, and formats
without provenance metadata can resume too. Entries contain no paths, so they remain valid when
directories are moved.
"""

import hashlib
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lcpde._utils.directories import get_state_directory
from lcpde.io.discovery import list_component_files, stat_image

_SAMPLE_COUNT, _SAMPLE_BYTES = 16, 2**12
_MAX_MTIME_RESOLUTION_NS = 2 * 10**9
_ENTRY_PATTERN = re.compile(rb"^(\w+) (-?\d+) (-?\d+)$", re.MULTILINE)


class FileVersion(NamedTuple):
    """A file identity that changes on modification or replacement, but not on a move."""

    content_hash: str
    """A hash of the size and of sampled bytes: camera frames can have equal sizes and mtimes."""
    modified_ns: int

    def matches_mtime(self, logged_ns: int) -> bool:
        """Return whether `modified_ns` is `logged_ns`, as rounded by a file system or archive."""
        return abs(self.modified_ns - logged_ns) < math.gcd(
            self.modified_ns, _MAX_MTIME_RESOLUTION_NS
        )


def get_file_version(path: Path) -> FileVersion:
    """Return the version of an image file or directory, reading only samples of its bytes."""
    stat = stat_image(path)
    digest = hashlib.sha256(stat.size.to_bytes(8))
    stride = max(_SAMPLE_BYTES, stat.size // _SAMPLE_COUNT)
    offset = 0  # Samples are evenly spaced over the concatenation of the image's files.
    for component in list_component_files(path):
        size = component.stat().st_size
        if sample_offsets := range(-offset % stride, size, stride):
            with component.open("rb", buffering=0) as file:
                for sample_offset in sample_offsets:
                    file.seek(sample_offset)
                    digest.update(file.read(_SAMPLE_BYTES))
        offset += size
    return FileVersion(digest.hexdigest()[:16], stat.modified_ns)


@dataclass(frozen=True)
class ResumeEntry:
    """The versions of an input and of the output that was computed from it."""

    source: FileVersion
    output: FileVersion


class ResumeLog:
    """The append-only log of one `Recipe.cache_key`. It is read once, on first use."""

    def __init__(self, cache_key: str) -> None:
        name = hashlib.sha256(cache_key.encode()).hexdigest()[:32]
        self._path = get_state_directory() / "receipts" / f"{name}.txt"

    def is_finished(self, source: Path, output: Path) -> bool:
        """Return whether the current versions of `source` and `output` match an entry."""
        with suppress(OSError):
            if output.is_file() and (source.is_file() or source.is_dir()) and self._mtimes_by_hash:
                source_version, output_version = get_file_version(source), get_file_version(output)
                mtimes = self._mtimes_by_hash.get(
                    source_version.content_hash + output_version.content_hash, ()
                )
                return any(
                    source_version.matches_mtime(source_ns)
                    and output_version.matches_mtime(output_ns)
                    for source_ns, output_ns in mtimes
                )
        return False

    def append_entry(self, entry: ResumeEntry) -> None:
        (source_hash, source_ns), (output_hash, output_ns) = entry.source, entry.output
        # A missing entry is harmless: a later batch recomputes the output to recognize it.
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                # The leading newline terminates a line that a killed process left incomplete.
                file.write(f"\n{source_hash}{output_hash} {source_ns} {output_ns}".encode())

    @cached_property
    def _mtimes_by_hash(self) -> dict[str, list[tuple[int, int]]]:
        """The (input, output) mtimes in nanoseconds, by concatenated content hashes."""
        mtimes = defaultdict(list)
        for hashes, source_ns, output_ns in _ENTRY_PATTERN.findall(self._path.read_bytes()):
            mtimes[hashes.decode()].append((int(source_ns), int(output_ns)))
        return mtimes
