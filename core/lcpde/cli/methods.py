"""`lcpde methods`: list the methods, with their settings and defaults."""

import shutil
import textwrap
from argparse import ArgumentParser, Namespace
from typing import Any

from lcpde._utils.optional_dependencies import NEURAL_INSTALL_COMMAND, has_neural_extra
from lcpde.cli.console import EXIT_SUCCESS, print_json
from lcpde.cli.options import add_json_option
from lcpde.methods import DEFAULT_METHOD, METHODS, find_method
from lcpde.methods.base import Method
from lcpde.settings import Setting, get_flag_name

_TYPE_NAMES = {int: "int", float: "float", str: "str"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these methods")
    add_json_option(parser)


def run(arguments: Namespace) -> int:
    methods = [find_method(name) for name in arguments.names or METHODS]
    if arguments.json:
        print_json({method.name: _serialize_method(method) for method in methods})
    else:
        print("\n\n".join(map(_format_method, methods)))
    return EXIT_SUCCESS


def format_default(setting: Setting) -> str:
    """Return `setting.default` as text: "auto" for None, and "none" for an empty string."""
    if isinstance(setting.default, float):
        return f"{setting.default:g}"
    return "auto" if setting.default is None else str(setting.default) or "none"


def format_allowed_values(setting: Setting) -> str:
    """Return the limits or the choices of `setting`, or "" if it has neither."""
    if setting.limits:
        return "{:g} to {:g}".format(*setting.limits)
    return ", ".join(setting.choices)


def _serialize_method(method: Method) -> dict[str, Any]:
    return {
        "title": method.title,
        "group": method.group,
        "summary": method.summary,
        "extra": "neural" if method.is_neural else None,
        "default": method.name == DEFAULT_METHOD,
        "settings": {setting.name: _serialize_setting(setting) for setting in method.settings},
    }


def _serialize_setting(setting: Setting) -> dict[str, Any]:
    return {
        "name": setting.name,
        "label": setting.label,
        "type": _TYPE_NAMES[setting.type],
        "default": setting.default,
        "help": setting.help,
        "limits": setting.limits,
        "slider": setting.slider,
        "log": setting.is_logarithmic,
        "choices": setting.choices,
        "presets": setting.presets,
        "live": setting.is_live,
        "advanced": setting.is_advanced,
        "drawn": setting.is_shape,
        "folder": setting.is_directory,
    }


def _format_method(method: Method) -> str:
    default_marker = " (the default)" if method.name == DEFAULT_METHOD else ""
    lines = [f"{method.name}{default_marker}: {method.title}", _wrap_text("  ", method.summary)]
    if method.is_neural and not has_neural_extra():
        lines.append(f"  Not installed. In the project's folder, run: {NEURAL_INSTALL_COMMAND}")
    for setting in method.settings:
        prefix = f"  {get_flag_name(setting.name)} {format_default(setting)}  ".ljust(26)
        allowed_values = format_allowed_values(setting)
        lines.append(
            _wrap_text(prefix, setting.help + (f" [{allowed_values}]" if allowed_values else ""))
        )
    return "\n".join(lines)


def _wrap_text(prefix: str, text: str) -> str:
    """Wrap `prefix + text` to the terminal's width, with a hanging indent of `len(prefix)`."""
    width = min(max(shutil.get_terminal_size().columns, 60), 100)
    return textwrap.fill(text, width, initial_indent=prefix, subsequent_indent=" " * len(prefix))
