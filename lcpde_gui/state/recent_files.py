"""The most recently opened or saved paths, which persist in the preferences."""

import json
from pathlib import Path

from lcpde_gui.preferences import get_preferences

MAX_RECENT_PATHS = 10
_PREFERENCE_KEY = "recent"


def get_recent_paths() -> list[Path]:
    """Return the stored paths, most recent first."""
    return [Path(name) for name in json.loads(str(get_preferences().value(_PREFERENCE_KEY, "[]")))]


def add_recent_path(path: Path) -> None:
    """Move or insert `path` at the front of the list, and truncate it to `MAX_RECENT_PATHS`."""
    paths = dict.fromkeys([path.absolute(), *get_recent_paths()])
    get_preferences().setValue(
        _PREFERENCE_KEY, json.dumps([str(path) for path in paths][:MAX_RECENT_PATHS])
    )


def clear_recent_paths() -> None:
    get_preferences().remove(_PREFERENCE_KEY)
