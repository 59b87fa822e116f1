"""An editor for one typed or browsed directory, or for several dropped paths."""

import os
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from lcpde_gui.widgets.file_dialogs import prompt_for_directory
from lcpde_gui.widgets.layouts import create_row


class DirectoryEntry(QWidget):
    """A line edit with a Browse button. It emits `changed` whenever `paths` is set."""

    changed = Signal()

    def __init__(self, accessible_name: str, placeholder: str = "") -> None:
        super().__init__()
        self.paths: list[Path] = []
        self._is_user_choice = False
        self.line_edit = QLineEdit(placeholderText=placeholder)
        self.line_edit.setAccessibleName(accessible_name)
        self.line_edit.setAcceptDrops(False)
        self.line_edit.textEdited.connect(self._on_text_edited)
        self.browse_button = QPushButton("Browse…")
        self.browse_button.setAccessibleName(f"Browse: {accessible_name}")
        self.browse_button.clicked.connect(self._browse_for_directory)
        self.setLayout(create_row(self.line_edit, self.browse_button))

    def set_paths(self, paths: Sequence[Path], is_user_choice: bool = True) -> None:
        """Set and display `paths`; if `is_user_choice`, later suggestions are ignored."""
        self.line_edit.setText(
            str(paths[0]) if len(paths) == 1 else f"{len(paths)} files and folders"
        )
        self._store_paths(list(paths), is_user_choice)

    def suggest_path(self, path: Path) -> None:
        """Set `paths` to `[path]` unless the user has already chosen a path."""
        if not self._is_user_choice:
            self.set_paths([path], is_user_choice=False)

    def _on_text_edited(self, text: str) -> None:
        # Path.expanduser would raise for a partially typed "~username".
        paths = [Path(os.path.expanduser(text))] if text.strip() else []  # noqa: PTH111
        self._store_paths(paths, bool(text))

    def _store_paths(self, paths: list[Path], is_user_choice: bool) -> None:
        self.paths, self._is_user_choice = paths, is_user_choice
        self.changed.emit()

    def _browse_for_directory(self) -> None:
        if directory := prompt_for_directory(self, self.line_edit.accessibleName()):
            self.set_paths([directory])
