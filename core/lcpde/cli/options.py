"""The options that several commands share, and the validation of output paths."""

import os
import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from argparse import _ActionsContainer as ArgumentContainer
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcpde._utils.threads import THREADS_VARIABLE
from lcpde.cli.console import print_diagnostics
from lcpde.diagnostics import DiagnosticCollector
from lcpde.errors import LcpdeError, SettingError
from lcpde.settings import Setting, get_flag_name, parse_assignment

if TYPE_CHECKING:
    from lcpde.model.base import Model

DATA_HELP = "a folder of pairs or, with --degrade, of clean images"
METAVARS = {int: "N", float: "X", str: "NAME"}
SEED_SETTING = Setting("seed", "Seed", int, 0, "the same seed gives the same model", (0, 2**53))
_CHANNEL_SETTING = Setting(
    "channel", "Channel", int, 1, "a fluorescence channel to skip, counted from 1", (1, 9999)
)
_THREADS_SETTING = Setting(
    "threads", "Threads", int, None, "the number of threads (default: all cores)", (1, 1024)
)


def add_number_option(parser: ArgumentContainer, setting: Setting, **options: Any) -> None:
    """Add the flag of the numeric `setting`, whose value `setting.parse` validates."""
    parser.add_argument(
        get_flag_name(setting.name),
        type=make_argument_type(setting.parse),
        default=setting.default,
        metavar=METAVARS[setting.type],
        help=setting.help,
        **options,
    )


def make_argument_type(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Wrap `parse` as an argparse `type`, so that argparse prints its error messages."""

    def parse_argument(text: str) -> Any:
        try:
            return parse(text)
        except (LcpdeError, OSError) as error:
            raise ArgumentTypeError(str(error)) from error

    return parse_argument


def add_model_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a .lcpde file, or `auto` for the pretrained denoiser"
    )


def add_channel_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--channel",
        type=make_argument_type(_parse_channel),
        metavar="N",
        help="with a multichannel model, apply this channel's model to every image",
    )


def _parse_channel(text: str) -> int:
    """Convert a one-based channel number to a zero-based index."""
    return int(_CHANNEL_SETTING.parse(text)) - 1


def load_selected_model(arguments: Namespace) -> "Model":
    """Load MODEL, and return the model of `--channel` if that flag is set."""
    from lcpde.api import load
    from lcpde.model.multichannel import ModelSet

    model = load(arguments.model)
    if arguments.channel is None:
        return model
    if not isinstance(model, ModelSet) or arguments.channel not in model.fluorescence_channels:
        raise SettingError(f"{arguments.model} has no model for channel {arguments.channel + 1}")
    return model.for_channel(arguments.channel)


def add_json_option(parser: ArgumentContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_threads_option(parser: ArgumentParser) -> None:
    """Add `--threads`, which sets the environment variable `THREADS_VARIABLE` when parsed."""

    class SetThreadCountAction(Action):
        def __call__(self, _: Any, __: Namespace, value: Any, flag: str | None = None) -> None:
            os.environ[THREADS_VARIABLE] = "" if value is None else str(value)

    add_number_option(parser, _THREADS_SETTING, action=SetThreadCountAction)


def add_scheduler_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the Dask cluster at this address, whose workers must see the same files",
    )


def _parse_axes(text: str) -> str:
    from lcpde.image.axes import parse_axes

    return parse_axes(text)


def add_stack_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("stacks")
    group.add_argument(
        "--axes",
        type=make_argument_type(_parse_axes),
        help="the axes of files that do not declare them, such as ZYX, TCYX or YXS",
    )
    group.add_argument(
        "--skip-channel",
        dest="skip_channels",
        type=make_argument_type(_parse_channel),
        action="append",
        default=[],
        metavar="N",
        help=_CHANNEL_SETTING.help,
    )


def add_pair_options(parser: ArgumentParser) -> ArgumentContainer:
    """Add the flags that control pairing, and return their group. See `get_pair_options`."""
    group = parser.add_argument_group("pairs")
    group.add_argument(
        "--degrade",
        metavar="SPEC",
        help="make inputs from clean images: gaussian:25, poisson:30, blur:1.6, jpeg:20 or bayer, "
        "joined by +",
    )
    group.add_argument(
        "--bursts",
        action="store_true",
        help="the images are repeated frames of static scenes: pair each with the others' mean",
    )
    group.add_argument(
        "--no-align", dest="align", action="store_false", help="do not correct shifted pairs"
    )
    add_stack_options(parser)
    return group


def get_pair_options(arguments: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `load_pairs` that the pairing flags specify."""
    names = "degrade", "bursts", "align", "axes", "skip_channels"
    diagnostics = DiagnosticCollector(lambda diagnostic: print_diagnostics([diagnostic]))
    return {name: getattr(arguments, name) for name in names} | {"notify": diagnostics.add}


def add_set_option(parser: ArgumentParser, help: str) -> None:
    parser.add_argument(
        "--set",
        type=make_argument_type(parse_assignment),
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help=help,
    )


def add_table_output_option(parser: ArgumentParser, header_pattern: str) -> None:
    """Add `--output`, the path of a table.

    An existing file is replaced only if its header matches the regular expression `header_pattern`,
    so that a mistake such as `-o paper.tex` causes no data loss.
    """

    def validate_table_path(text: str) -> str:
        from lcpde._utils.tables import get_table_formatter, read_table_header

        get_table_formatter(text)
        check_output_path(path := Path(text))
        if is_nonempty_file(path) and not (
            path.is_file() and re.match(header_pattern, read_table_header(path))
        ):
            raise SettingError(f"{path} is not a table from this command, so it is not replaced")
        return text

    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=make_argument_type(validate_table_path),
        help="also write the table to a .csv, .md, .tex or .txt file",
    )


def is_nonempty_file(path: Path) -> bool:
    """Return whether `path` exists and is not an empty file, such as a script's placeholder."""
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


def check_output_path(path: Path) -> None:
    """Raise `SettingError` if `path` is not writable. Call it before a long computation."""
    try:
        if path.is_dir():
            raise SettingError(f"cannot write {path}: it is a folder")
        directory = next(directory for directory in path.absolute().parents if directory.exists())
        # Not `tempfile`: on Windows, it keeps retrying new names in an unwritable directory.
        probe_path = directory / f".lcpde-{os.urandom(8).hex()}"
        probe_path.touch(exist_ok=False)
        probe_path.unlink()
    except OSError as error:
        raise SettingError(f"cannot write {path}: {error.strerror}") from error
