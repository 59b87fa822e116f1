"""Continuing a run or a model: resuming, warm starts, and the settings that they inherit."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from lcpde.errors import SettingError
from lcpde.methods import DEFAULT_METHOD, find_method
from lcpde.settings import Settings

if TYPE_CHECKING:
    from lcpde.model.base import Model
    from lcpde.training.record import RunEntry
    from lcpde.training.run import Run


class Continuation(Enum):
    """How the training of a `RunEntry` can continue."""

    RESUME = auto()
    """Iterate the live run again, with its solver state."""
    WARM_START = auto()
    """Attach a new run to the same entry, from its model and on its pairs."""
    FINE_TUNE = auto()
    """Train a new entry from the model, on other pairs."""


def choose_continuation(entry: RunEntry, has_other_pairs: bool) -> Continuation | None:
    """Return the continuation that retains the most state, or None if there is none."""
    if entry.model is None or entry.origin in ("preview", "ready"):
        return None
    if entry.run:
        return Continuation.RESUME
    if entry.pairs:
        return Continuation.WARM_START
    return Continuation.FINE_TUNE if has_other_pairs else None


def should_resume(run: Run) -> bool:
    """Return whether `run`, which has ended without a stop request, must be iterated again.

    A change can arrive after the last iteration. So can a stop, which then ends the next
    call of `Run.steps` prematurely.
    """
    from lcpde.training.run import USER_STOP_REASON

    return run.has_pending_changes or run.stop_reason == USER_STOP_REASON


def apply_live_settings(run: Run, settings: Mapping[str, Any]) -> None:
    """Request a change of each live setting that differs from `run.initial_settings`."""
    for setting in run.method.settings:
        if setting.is_live and settings[setting.name] != run.initial_settings[setting.name]:
            run.change(setting.name, settings[setting.name])


def resolve_method_and_settings(
    method: str | None, overrides: Mapping[str, Any], start: Model | None
) -> tuple[str, Settings]:
    """Return the method name and all settings of a run from `start`, or from scratch if None.

    A warm start inherits the method of `start`, and every setting that `overrides` does not
    determine directly or through a preset.
    """
    if start is None:
        method = DEFAULT_METHOD if method is None else method
        find_method(method).check_installed()
    elif method in (None, start.method):
        method = start.method
    else:
        raise SettingError(f"{method} cannot continue from a model of the method {start.method}")
    return method, _resolve_settings(method, overrides, start)


def get_minimal_overrides(
    method: str, settings: Mapping[str, Any], start: Model | None = None
) -> Settings:
    """Return the entries of `settings` that defaults, presets and `start` do not imply."""
    overrides: Settings = {}
    # Presets come first, because they change the defaults of other settings.
    for setting in sorted(find_method(method).settings, key=lambda setting: not setting.presets):
        name = setting.name
        if name in settings and settings[name] != _resolve_settings(method, overrides, start)[name]:
            overrides[name] = settings[name]
    return overrides


def _resolve_settings(method: str, overrides: Mapping[str, Any], start: Model | None) -> Settings:
    declaration = find_method(method)
    if start is None:
        return declaration.resolve_settings(overrides)
    inherited = dict(start.settings)
    for setting in declaration.settings:
        if setting.presets and setting.name in overrides:
            inherited |= setting.presets.get(setting.parse(overrides[setting.name]), {})
    return declaration.resolve_settings({**inherited, **overrides})
