"""The settings that sweeps vary, and their default values. This module does not import Numba."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lcpde.errors import SettingError
from lcpde.methods import find_method
from lcpde.settings import Setting, find_setting

MAX_POINT_COUNT = 100
PATH_POINT_COUNT = 8
GRID_L0S = 0.001, 0.1, 10.0
GRID_ETAS = 1.2, 2.0, 5.0
GRID_ITERATION_COUNT = 15


def can_sweep(method: str) -> bool:
    """Return whether `method` has a sparsity penalty and a backtracking solver."""
    settings_by_name = {setting.name: setting for setting in find_method(method).settings}
    are_live = all(
        name in settings_by_name and settings_by_name[name].is_live
        for name in ("lambda", "l0", "eta")
    )
    return (
        are_live and "solver" in settings_by_name and "ista" in settings_by_name["solver"].choices
    )


def get_lambda_range(method: str, settings: Mapping[str, Any]) -> tuple[float, float]:
    """Return the default (min, max) λ around that of `settings`, from a dense to a sparse model."""
    setting = _find_swept_setting(method, "lambda")
    assert setting.slider
    low, high = setting.slider
    center = min(max(float(settings.get("lambda") or setting.default or low), low), high)
    return max(low, center / 4), min(high, center * 1000)


def get_log_spaced_values(low: float, high: float, count: int) -> list[float]:
    """Return `count` log-spaced values, rounded to 3 significant digits to be easy to retype."""
    if not 0 < low < high:
        raise SettingError(f"λ range is {low:g} to {high:g}; expected an increasing range above 0")
    return [float(f"{value:.3g}") for value in np.geomspace(low, high, count)]


def parse_sweep_values(method: str, name: str, values: Sequence[float | str]) -> list[float]:
    """Validate `values` for the setting `name`, and return them sorted and deduplicated."""
    setting = _find_swept_setting(method, name)
    return sorted({setting.parse(value) for value in values})


def _find_swept_setting(method: str, name: str) -> Setting:
    if not can_sweep(method):
        raise SettingError(f"the method {method} has no sparse solver whose settings can be swept")
    return find_setting(find_method(method).settings, name)
