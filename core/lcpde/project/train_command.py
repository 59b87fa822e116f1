"""Builds the `lcpde train` command that reproduces a run."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from uuid import uuid4

from platformdirs import user_data_path

from lcpde.data.checks.inspection import prepare_pairs
from lcpde.data.pairs import Pair
from lcpde.errors import LcpdeError
from lcpde.model import serialization
from lcpde.model.base import Model
from lcpde.model.task_types import RESTORE
from lcpde.project import contents
from lcpde.project.datasets import load_pairs
from lcpde.project.file import save_project
from lcpde.settings import Settings, get_flag_name
from lcpde.training.continuation import get_minimal_overrides


def build_train_command(
    pairs: Sequence[Pair], model: Model, initial_model: Model | None = None
) -> str:
    """Return the command that reproduces `model` exactly, quoted for this system's shell.

    If the run continued from a model, pass it as `initial_model`. Data that flags cannot express,
    such as manually matched pairs or regions, is saved to a file in the user's data directory.
    """
    return quote_command(["lcpde", *build_train_arguments(pairs, model, initial_model)])


def build_train_arguments(
    pairs: Sequence[Pair], model: Model, initial_model: Model | None = None
) -> list[str]:
    """Return the unquoted arguments of `build_train_command`, without the program name."""
    record = model.record
    if not (pairs and record.get("iteration")):
        raise LcpdeError("a command requires a finished run whose pairs are still available")
    arguments = ["--method", model.method]
    initial_model = initial_model if record.get("start") else None
    if record.get("start") != (initial_model and initial_model.fingerprint):
        raise LcpdeError("this run continued from a model that is no longer open")
    if initial_model:
        path = _get_command_data_directory() / f"{initial_model.fingerprint}{serialization.SUFFIX}"
        initial_model.save(path)
        arguments += ["--from", str(path)]
    arguments += _build_setting_arguments(model.method, record["settings"], initial_model)
    for change in record["changes"]:
        arguments += [
            "--change",
            "{iteration}:{name}={}".format(_format_value(change["value"]), **change),
        ]
    arguments += ["--seed", str(record["seed"]), "--until", str(record["iteration"])]
    data_arguments = _build_directory_arguments(pairs) or [str(_save_pairs(pairs))]
    return [
        "train",
        *data_arguments,
        "-o",
        f"{model.fingerprint}{serialization.SUFFIX}",
        *arguments,
    ]


def quote_command(arguments: Sequence[str], windows: bool = os.name == "nt") -> str:
    """Join `arguments` for a POSIX shell or, if `windows` is true, for cmd and PowerShell."""
    if not windows:
        return shlex.join(arguments)
    # No quoting of these characters works in both cmd and PowerShell.
    if unquotable := [argument for argument in arguments if re.search(r'["“”„%$`\r\n]', argument)]:
        raise LcpdeError(f"{unquotable[0]} cannot be written safely on a Windows command line")
    return " ".join(
        argument if re.fullmatch(r"[\w.:=+\\/-]+", argument) else f'"{argument}"'
        for argument in arguments
    )


def _build_setting_arguments(
    method: str, settings: Settings, initial_model: Model | None
) -> list[str]:
    overrides = get_minimal_overrides(method, settings, initial_model)
    return [
        argument
        for name, value in overrides.items()
        for argument in _format_option(get_flag_name(name), _format_value(value))
    ]


def _format_value(value: object) -> str:
    return "auto" if value is None else str(value)


def _format_option(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") or not value else [flag, value]


def _build_directory_arguments(pairs: Sequence[Pair]) -> list[str] | None:
    """Return the directory and flags that load exactly `pairs`, or None if there are none."""
    directory = _find_data_directory({path.absolute() for pair in pairs for path in pair.paths})
    if directory is None:
        return None
    degrade, has_targets = pairs[0].degrade, pairs[0].target is not None
    arguments = [str(directory), *(["--degrade", degrade] if degrade else [])]
    arguments += [] if has_targets else ["--no-targets"]
    expected_pairs = RESTORE.configure_pairs(prepare_pairs(pairs)[0])
    validation_names = [*dict.fromkeys(pair.name for pair in expected_pairs if pair.validation)]
    validate_arguments = [
        argument for name in validation_names for argument in _format_option("--validate", name)
    ]
    for validate, flags in (
        (None, []),
        (validation_names, validate_arguments or ["--no-validation"]),
    ):
        with suppress(LcpdeError):
            actual_pairs = load_pairs(directory, degrade, targets=has_targets, validate=validate)
            if len(actual_pairs) <= len(pairs) and prepare_pairs(actual_pairs)[0] == expected_pairs:
                return arguments + flags
    return None


def _find_data_directory(files: set[Path]) -> Path | None:
    """Return the common parent of `files`, or None if it has many other entries.

    The limit prevents a search for pairs in, for example, an entire home directory.
    """
    if not files or len({file.anchor for file in files}) > 1:
        return None
    directory = Path(os.path.commonpath([file.parent for file in files]))
    has_too_many_entries = any(islice(directory.rglob("*"), 4 * len(files) + 100, None))
    return None if has_too_many_entries else directory


def _save_pairs(pairs: Sequence[Pair]) -> Path:
    path = _get_command_data_directory() / f"pairs-{uuid4().hex[:8]}{contents.SUFFIX}"
    save_project(contents.Project(images=[contents.PairItem(pair) for pair in pairs]), path)
    return path


def _get_command_data_directory() -> Path:
    return user_data_path("lcpde", appauthor=False) / "commands"
