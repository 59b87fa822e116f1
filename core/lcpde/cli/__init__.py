"""The command-line interface.

Each command has an entry in `COMMANDS` and a module of the same name, which defines
`add_arguments(parser)` and `run(arguments)`. `run` returns the exit status. Only the selected
command's module is imported.
"""

import atexit
import gc
import io
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from lcpde.cli.transliteration import TRANSLITERATION_HANDLER
from lcpde.version import __version__

COMMANDS = {
    "train": "learn a model from pairs of images",
    "apply": "apply a model to images and folders",
    "evaluate": "score a model on pairs of images",
    "compare": "train several methods on the same pairs, and score them",
    "show": "print a model's equations",
    "methods": "list the methods, with their settings and defaults",
    "scheme": "solve a conservation law with the learned scheme, and score it",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default `sys.argv[1:]`, and return the exit status."""
    if argv is None:
        # Garbage collection of Numba's many objects would take 20% of a short command's run time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    tokens = sys.argv[1:] if argv is None else list(argv)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=TRANSLITERATION_HANDLER)
    arguments = _build_parser(tokens[0] if tokens else None).parse_args(tokens)
    # Imported after parsing, so that `lcpde --help` does not import `logging` and `dataclasses`.
    from lcpde.cli.dispatch import run_command

    return run_command(tokens[0], arguments)


def _build_parser(selected_command: str | None) -> ArgumentParser:
    """Return a parser that lists all commands, with the arguments of `selected_command` only."""
    parser = ArgumentParser(
        prog="lcpde",
        description="Learn a small, readable PDE from image pairs, and apply it to whole folders.",
        epilog="`lcpde COMMAND --help` explains a command, and `lcpde-gui` opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"lcpde {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary.capitalize()}."
        subparser = subparsers.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        if name == selected_command:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser
