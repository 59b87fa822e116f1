"""An LRU cache of open files, for jobs that read many planes.

Opening a TIFF stack takes time linear in its plane count, so reopening it for each plane would be
quadratic. No file stays open outside such a job, because Windows locks open files.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from lcpde.image.image import Image
from lcpde.io.reading import ImageFile, open_image, read_plane

MAX_FILES_PER_THREAD = 2
"""An input and its target."""

_Entries = dict[tuple[Path, str | None], tuple[ImageFile, ExitStack]]
_active_entries: ContextVar[_Entries | None] = ContextVar("file_cache_entries", default=None)


class FileCache:
    """Open files, cached per thread so that no thread closes a file that another is reading."""

    def __init__(self) -> None:
        self._entries_by_thread: dict[int, _Entries] = {}

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make `read_cached_plane` use this cache in the current thread, within the block."""
        token = _active_entries.set(self._entries_by_thread.setdefault(threading.get_ident(), {}))
        try:
            yield
        finally:
            _active_entries.reset(token)

    def close(self) -> None:
        """Close the cached files of all threads."""
        for entries in self._entries_by_thread.values():
            for _, exit_stack in entries.values():
                exit_stack.close()


def read_cached_plane(path: Path, index: int, axes: str | None) -> Image:
    """Read a plane as `read_plane` does, using the current thread's active `FileCache`, if any."""
    entries = _active_entries.get()
    if entries is None:
        return read_plane(path, index, axes)
    if (path, axes) in entries:
        file, exit_stack = entries.pop((path, axes))
    else:
        exit_stack = ExitStack()
        file = exit_stack.enter_context(open_image(path, axes))
    if file.info.plane_count == 1:
        with exit_stack:
            return file.get_plane(index)
    entries[path, axes] = file, exit_stack
    if len(entries) > MAX_FILES_PER_THREAD:
        entries.pop(next(iter(entries)))[1].close()
    return file.get_plane(index)
