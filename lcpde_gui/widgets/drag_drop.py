"""Drag-and-drop of local files from other applications."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDropEvent


def accept_files(event: QDropEvent) -> None:
    """Accept `event` as a copy action if it contains at least one local file."""
    if any(url.isLocalFile() for url in event.mimeData().urls()):
        # Some file managers propose MoveAction, after which they would delete the source file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()


def get_dropped_paths(event: QDropEvent) -> list[Path]:
    """Return the local paths in `event`, and accept it if there are any."""
    accept_files(event)
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
