"""Preferences that persist between launches, such as the layout, theme and recent files."""

from PySide6.QtCore import QSettings

from lcpde._utils.directories import get_state_directory


def get_preferences() -> QSettings:
    """Return the settings stored in `window.ini` in the user's state directory."""
    return QSettings(str(get_state_directory() / "window.ini"), QSettings.Format.IniFormat)
