"""The per-user state and cache directories. This module does not import Numba."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_state_path


def get_state_directory() -> Path:
    """Return `LCPDE_STATE`, or else the platform's per-user state directory."""
    return Path(os.environ.get("LCPDE_STATE") or user_state_path("lcpde", appauthor=False))


def get_cache_directory() -> Path:
    """Return `LCPDE_CACHE`, or else the per-user cache, as the installation may be read-only."""
    return Path(os.environ.get("LCPDE_CACHE") or user_cache_path("lcpde", appauthor=False))
