"""Setting declarations, from which the controls, the flags and the docs' tables are generated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lcpde.errors import SettingError

Settings = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    """The name, type, default, valid values and presentation of one setting."""

    name: str
    label: str
    type: type[int] | type[float] | type[str]
    default: int | float | str | None
    """None means auto: the method tunes the value on the pairs, or derives it from the image."""
    help: str
    limits: tuple[float, float] | None = None
    """The minimum and maximum valid values, inclusive."""
    slider: tuple[float, float] | None = None
    """The range of the slider, for a setting that is adjusted interactively."""
    is_logarithmic: bool = False
    """Whether the slider's scale is logarithmic."""
    choices: tuple[str, ...] = ()
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each choice, the defaults that it assigns to other settings."""
    is_live: bool = False
    """Whether a change takes effect during a run."""
    is_advanced: bool = False
    is_shape: bool = False
    """Whether the value is a shape that the user can draw in the window, rather than a path."""
    is_directory: bool = False
    """Whether the value is the path of a directory rather than of a file."""

    def parse(self, value: Any) -> Any:
        """Convert `value`, which may be text, to `type`. Raise `SettingError` if it is invalid."""
        if self.default is None and value in (None, "auto"):
            return None
        if self.type is str:
            if self.choices and value not in self.choices:
                raise SettingError(
                    f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}"
                )
            return str(value)
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number) or (self.type is int and not number.is_integer()):
            expected = "an integer" if self.type is int else "a number"
            raise SettingError(f"{self.title} must be {expected}, not {value!r}")
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            minimum, maximum = self.limits
            raise SettingError(
                f"{self.title} must be between {minimum:g} and {maximum:g}, not {number:g}"
            )
        return self.type(number)

    @property
    def is_path(self) -> bool:
        return self.type is str and not (self.choices or self.is_shape)

    @property
    def title(self) -> str:
        """The command-line `name`, followed by the window's `label` if that differs."""
        is_label_redundant = self.label.lower() == self.name.replace("_", " ")
        return self.name if is_label_redundant else f"{self.name} ({self.label})"


def find_setting(declarations: Sequence[Setting], name: str) -> Setting:
    """Return the declaration of the setting `name`, or raise `SettingError`."""
    for setting in declarations:
        if setting.name == name:
            return setting
    valid_names = ", ".join(setting.name for setting in declarations)
    raise SettingError(
        f"there is no setting {name!r} for this method; expected one of {valid_names}"
    )


def resolve_settings(declarations: Sequence[Setting], overrides: Mapping[str, Any]) -> Settings:
    """Return every setting's value: from `overrides`, else from a preset, else its default."""
    parsed_overrides = {
        name: find_setting(declarations, name).parse(value) for name, value in overrides.items()
    }
    values: Settings = {setting.name: setting.default for setting in declarations}
    for setting in declarations:
        if setting.presets:
            values |= setting.presets.get(
                str(parsed_overrides.get(setting.name, setting.default)), {}
            )
    return values | parsed_overrides


def get_flag_name(name: str) -> str:
    """Return the command-line flag of the setting `name`, such as "--time-steps"."""
    return "--" + name.replace("_", "-")


def parse_assignment(text: str) -> tuple[str, str]:
    """Split "KEY=VALUE" into the setting name and the unvalidated value."""
    name, separator, value = text.partition("=")
    if not (name and separator):
        raise SettingError(f"invalid setting {text!r}; expected KEY=VALUE")
    return name.replace("-", "_"), value


STRENGTH_SETTING = Setting(
    "strength", "Strength", float, 1.0,
    "0 preserves all detail, 1 is the model as trained, 2 assumes twice the noise.",
    limits=(0, 10), slider=(0, 2),
)  # fmt: skip
