"""The method and the settings with which the next run starts."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QObject, Signal

from lcpde.methods import DEFAULT_METHOD, METHODS, find_method
from lcpde.settings import Setting, Settings, find_setting
from lcpde.training.continuation import get_minimal_overrides
from lcpde_gui.state.undo import UndoStack

SEED_SETTING = Setting(
    "seed", "Seed", int, 0,
    "Determines the random crops. The same seed gives the same model.",
    limits=(0, 2**32 - 1), is_advanced=True,
)  # fmt: skip
METHODS_BY_GROUP = {
    group: [method for method in METHODS.values() if method.group == group]
    for group in dict.fromkeys(method.group for method in METHODS.values())
}


class RunConfig(QObject):
    """The method, settings and seed of the next run."""

    method_changed = Signal()
    method_selected = Signal()
    """The user selected a method. Not emitted when the settings of an earlier run are loaded."""
    values_changed = Signal()
    setting_edited = Signal(str, object)
    """Carries the name and the new value of a setting that the user edited."""
    edited = Signal()
    """The user changed the method, a setting or the seed."""

    def __init__(self, undo_stack: UndoStack, parent: QObject) -> None:
        super().__init__(parent)
        self._undo_stack = undo_stack
        self.method = find_method(DEFAULT_METHOD)
        self.seed = 0
        self._overrides_by_method: dict[str, Settings] = {}
        self._auto_values_by_method: dict[str, Settings] = {}

    @property
    def overrides(self) -> Settings:
        """The values that the user set for the current method. Presets determine the others."""
        return self.get_overrides(self.method.name)

    def get_overrides(self, method: str) -> Settings:
        """Return the mutable dictionary of the values that the user set for `method`."""
        return self._overrides_by_method.setdefault(method, {})

    @property
    def values(self) -> Settings:
        """All settings of the current method, resolved from `overrides`, presets and defaults."""
        return self.method.resolve_settings(self.overrides)

    @property
    def auto_values(self) -> Settings:
        """The most recently tuned values of the current method's automatic settings."""
        return self._auto_values_by_method.get(self.method.name, {})

    def set_auto_values(self, method: str, values: Settings) -> None:
        """Store the tuned `values` of `method`."""
        self._auto_values_by_method[method] = values
        self.values_changed.emit()

    def select_method(self, name: str) -> None:
        """Make the method `name` current, as a user edit."""
        self._set_method(name)
        self.method_selected.emit()
        self.edited.emit()

    def set_value(self, name: str, value: Any) -> None:
        """Set the setting `name`, undoably. Raise `SettingError` if `value` is invalid.

        An invalid `value` changes nothing.
        """
        if name == SEED_SETTING.name:
            self._undo_stack.push_assignment(
                "Change Seed", self._set_seed, SEED_SETTING.parse(value), self.seed
            )
        else:
            self._replace_override(
                name, {name: find_setting(self.method.settings, name).parse(value)}
            )

    def reset_value(self, name: str) -> None:
        """Restore the default of the setting `name`, as an undoable edit."""
        if name == SEED_SETTING.name:
            self.set_value(name, SEED_SETTING.default)
        else:
            self._replace_override(name, {})

    def load_settings(
        self, method: str, settings: Mapping[str, Any], seed: int | None = None
    ) -> None:
        """Load the settings of an earlier run, without emitting `setting_edited`."""
        self._set_method(method)
        self.seed = self.seed if seed is None else seed
        self._overrides_by_method[method] = get_minimal_overrides(method, settings)
        self.values_changed.emit()

    def clear(self) -> None:
        """Discard all overrides and tuned values, which are specific to one project."""
        self._overrides_by_method.clear()
        self._auto_values_by_method.clear()

    def _set_seed(self, seed: int) -> None:
        self.seed = seed
        self.values_changed.emit()
        self.edited.emit()

    def _set_method(self, name: str) -> None:
        if name != self.method.name:
            self.method = find_method(name)
            self.method_changed.emit()

    def _replace_override(self, name: str, new_override: Settings) -> None:
        """Push an undoable edit. `new_override` is `{name: value}`, or empty for the default."""
        method, label = self.method.name, find_setting(self.method.settings, name).label
        old_override = {key: value for key, value in self.overrides.items() if key == name}

        def assign_override(override: Settings) -> None:
            self._set_method(method)
            old_value = self.values[name]
            self.overrides.pop(name, None)
            self.overrides.update(override)
            self.values_changed.emit()
            self.edited.emit()
            if self.values[name] != old_value:
                self.setting_edited.emit(name, self.values[name])

        self._undo_stack.push_assignment(
            f"Change {label}", assign_override, new_override, old_override, is_mergeable=True
        )
