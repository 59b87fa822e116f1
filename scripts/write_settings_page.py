"""Generate docs/settings.md from the methods' `Setting` declarations."""

from pathlib import Path

from lcpde._utils.tables import escape_markdown
from lcpde.cli.methods import format_allowed_values, format_default
from lcpde.methods import METHODS
from lcpde.methods.base import Method
from lcpde.settings import Setting, get_flag_name

PAGE_PATH = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """\
# Settings

<!-- Written by scripts/write_settings_page.py. Edit the declarations, then run it. -->

Each setting is a control in the window, a flag of `lcpde train` and a keyword of `lcpde.train`.
The keyword is the flag's name with underscores, as in `time_steps`; λ is `lambda_`.
A live setting can be moved during a run. `auto` lets the method choose the value.
"""


def format_page() -> str:
    return "\n".join([INTRODUCTION, *map(format_section, METHODS.values())])


def format_section(method: Method) -> str:
    lines = [
        f"## `{method.name}`: {method.title}\n",
        f"{method.summary}\n",
        "| Flag | In the window | Default | Allowed | Live | Meaning |",
        "|---|---|---|---|---|---|",
        *map(format_row, method.settings),
    ]
    for setting in method.settings:
        for choice, values in setting.presets.items():
            if flags := " ".join(
                f"{get_flag_name(name)} {value}" for name, value in values.items()
            ):
                lines.append(f"\n`{get_flag_name(setting.name)} {choice}` implies `{flags}`.")
    return "\n".join(lines) + "\n"


def format_row(setting: Setting) -> str:
    live = "yes" if setting.is_live else ""
    cells = (
        setting.label,
        format_default(setting),
        format_allowed_values(setting),
        live,
        setting.help,
    )
    return f"| `{get_flag_name(setting.name)}` | {' | '.join(map(escape_markdown, cells))} |"


if __name__ == "__main__":
    PAGE_PATH.write_text(format_page(), encoding="utf-8", newline="\n")
