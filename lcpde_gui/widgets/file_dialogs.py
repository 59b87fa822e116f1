"""File dialogs that start in the most recently used directory."""

import re
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from lcpde_gui.preferences import get_preferences

_LAST_DIRECTORY_KEY = "last_folder"


def _get_last_directory() -> Path:
    return Path(str(get_preferences().value(_LAST_DIRECTORY_KEY, "")))


def _record_selection(filename: str) -> Path | None:
    """Store the parent directory of `filename` and return its path; return None if it is empty."""
    if not filename:
        return None
    get_preferences().setValue(_LAST_DIRECTORY_KEY, str(Path(filename).parent))
    return Path(filename)


def sanitize_file_stem(name: str) -> str:
    """Return `name` without characters that are invalid in file names.

    A reserved Windows device name, such as NUL, gets a trailing underscore.
    """
    stem = re.sub(r"[^\w .,()=+-]+", "_", name).strip(" .") or "model"
    return re.sub(r"(?i)^(CON|PRN|AUX|NUL|COM\d|LPT\d)(?= *(\.|$))", r"\1_", stem)


def prompt_for_files(parent: QWidget, title: str, filters: str) -> list[Path]:
    """Return the existing files that the user selects, or an empty list on Cancel."""
    filenames, _ = QFileDialog.getOpenFileNames(parent, title, str(_get_last_directory()), filters)
    return [path for filename in filenames if (path := _record_selection(filename))]


def prompt_for_directory(parent: QWidget, title: str) -> Path | None:
    """Return the directory that the user selects, or None on Cancel."""
    return _record_selection(
        QFileDialog.getExistingDirectory(parent, title, str(_get_last_directory()))
    )


def prompt_for_save_path(
    parent: QWidget, title: str, default_name: str, filters: str
) -> Path | None:
    """Return the output path that the user enters, or None on Cancel.

    A name without a suffix gets the suffix of the selected filter before the overwrite prompt.
    """
    dialog = QFileDialog(parent, title, str(_get_last_directory() / default_name), filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(default_name).suffix)
    dialog.filterSelected.connect(
        lambda name_filter: dialog.setDefaultSuffix(
            name_filter.partition("*.")[2].strip(")").split(" ")[0]
        )
    )
    try:
        return _record_selection(dialog.selectedFiles()[0]) if dialog.exec() else None
    finally:
        dialog.deleteLater()
