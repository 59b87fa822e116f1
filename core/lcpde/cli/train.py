"""`lcpde train`: train a model on pairs of images, and save it."""

from __future__ import annotations

import os
import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcpde._utils.text import format_count
from lcpde.cli import options
from lcpde.cli.console import (
    EXIT_INTERRUPTED,
    EXIT_SUCCESS,
    ProgressBar,
    escape_control_characters,
    handle_interrupt,
    print_diagnostics,
    print_json,
    print_status,
)
from lcpde.cli.show import format_summary, get_model_info
from lcpde.diagnostics import get_messages
from lcpde.errors import LcpdeError, SettingError
from lcpde.methods import DEFAULT_METHOD, METHODS, find_method
from lcpde.methods.base import get_clean_directory
from lcpde.progress import Change
from lcpde.settings import Setting, get_flag_name, parse_assignment

if TYPE_CHECKING:
    from lcpde.model.base import Model
    from lcpde.training.run import Run

_UNTIL_SETTING = Setting(
    "until", "Until", int, None, "stop after this many iterations, over all phases", (1, 10**9)
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA -o MODEL [options]"
    parser.add_argument("data", metavar="DATA", nargs="+", help=options.DATA_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    parser.add_argument(
        "--method", metavar="NAME", help=f"{', '.join(METHODS)} (default: {DEFAULT_METHOD})"
    )
    options.add_set_option(parser, "any setting that `lcpde methods` lists")
    options.add_number_option(parser, options.SEED_SETTING)
    options.add_threads_option(parser)
    options.add_json_option(parser)
    _add_setting_options(parser)

    pair_group = options.add_pair_options(parser)
    pair_group.add_argument(
        "--no-targets",
        dest="targets",
        action="store_false",
        help="DATA is noisy images with no clean versions: learn from their own noise",
    )
    validation_group = pair_group.add_mutually_exclusive_group()
    validation_group.add_argument(
        "--validate",
        metavar="NAME",
        action="append",
        help="validate on the pairs with this name, and train on the rest; * and ? are wildcards",
    )
    validation_group.add_argument(
        "--no-validation",
        dest="validate",
        action="store_const",
        const=[],
        help="train on all pairs",
    )

    continuation_group = parser.add_argument_group("continuing and repeating a run")
    continuation_group.add_argument(
        "--from", dest="start", metavar="MODEL", help="continue from this model, with its settings"
    )
    continuation_group.add_argument(
        "--change",
        metavar="ITERATION:KEY=VALUE",
        type=options.make_argument_type(_parse_change),
        action="append",
        default=[],
        help="change a setting after ITERATION iterations, like a slider during a run",
    )
    options.add_number_option(continuation_group, _UNTIL_SETTING)


def run(arguments: Namespace) -> int:
    from lcpde.api import load
    from lcpde.cli.compilation import monitor_compilation, precompile_kernels
    from lcpde.project.datasets import load_pairs
    from lcpde.training.continuation import resolve_method_and_settings
    from lcpde.training.run import USER_STOP_REASON, Run

    initial_model = None if arguments.start is None else load(arguments.start)
    method, settings = resolve_method_and_settings(
        arguments.method, _get_setting_overrides(arguments), initial_model
    )
    _check_model_output(arguments.output, arguments.start)
    pairs = load_pairs(
        arguments.data,
        targets=arguments.targets,
        unpaired=get_clean_directory(settings) is not None,
        validate=arguments.validate,
        **options.get_pair_options(arguments),
    )
    training_run = Run(
        pairs, method, settings, seed=arguments.seed, start=initial_model, replay=arguments.change
    )
    precompile_kernels(training_run, initial_model)
    with handle_interrupt(training_run.stop), monitor_compilation() as compilation:
        seconds = _run_training(training_run, arguments.until) - compilation.seconds
        if training_run.model is None or not training_run.history:
            print_status("Stopped before anything was learned, so no model was saved.")
            return EXIT_INTERRUPTED
        training_run.model.save(arguments.output)
    if training_run.stop_reason == USER_STOP_REASON:
        print_status("Stopped. The best model so far was saved.")
    elif unapplied_iterations := [
        change.iteration
        for change in arguments.change
        if change.iteration >= len(training_run.history)
    ]:
        print_status(
            f"The run ended before the change at iteration {min(unapplied_iterations)}; "
            "use --until to extend it."
        )
    if arguments.json:
        print_json(_serialize_result(training_run, training_run.model, arguments.output, seconds))
    else:
        print(
            escape_control_characters(
                _format_result(training_run, training_run.model, arguments.output, seconds)
            )
        )
    return EXIT_SUCCESS


def _add_setting_options(parser: ArgumentParser) -> None:
    """Add a flag for each setting of every method.

    `--help` lists only the default method's settings that are not advanced.
    """
    group = parser.add_argument_group(
        "settings", "Every setting has a flag. `lcpde methods` lists them all, with their defaults."
    )
    visible_settings = {
        setting.name: setting
        for setting in find_method(DEFAULT_METHOD).settings
        if not setting.is_advanced
    }
    names = [
        *visible_settings,
        *(setting.name for method in METHODS.values() for setting in method.settings),
    ]
    for name in dict.fromkeys(names):
        setting = visible_settings.get(name)
        group.add_argument(
            get_flag_name(name),
            dest=f"setting {name}",
            default=SUPPRESS,
            metavar=options.METAVARS[setting.type] if setting else None,
            help=setting.help.replace("%", "%%") if setting else SUPPRESS,
        )


def _get_setting_overrides(arguments: Namespace) -> dict[str, str]:
    """Return the settings from `--set` and from their own flags, which take precedence."""
    flags = {key: value for key, value in vars(arguments).items() if key.startswith("setting ")}
    return dict(arguments.set) | {key.split()[1]: value for key, value in flags.items()}


def _parse_change(text: str) -> Change:
    iteration, _, assignment = text.partition(":")
    if not iteration.isdecimal():
        raise SettingError(f"{text!r} is invalid; expected ITERATION:KEY=VALUE")
    return Change(int(iteration), *parse_assignment(assignment))


def _check_model_output(output: str, initial_model_path: str | None) -> None:
    """Raise `SettingError` unless `output` is writable, and is new, empty or another model.

    A mistake such as `-o photo.png` therefore causes no data loss.
    """
    from lcpde.methods.loading import load_model
    from lcpde.model.serialization import SUFFIX

    path = Path(output)
    if output.endswith(("/", os.sep)):
        raise SettingError(f"{output} is a folder; expected a file name such as camera{SUFFIX}")
    options.check_output_path(path)
    if not options.is_nonempty_file(path):
        return
    if initial_model_path not in (None, "auto") and path.samefile(initial_model_path):
        raise SettingError(f"{path} is the model to continue from; save under another name")
    try:
        # The suffix suffices, so that a corrupt model can be replaced. For a symbolic link, the
        # suffix of its target counts.
        if path.resolve().suffix.lower() != SUFFIX:
            load_model(path)
    except LcpdeError as error:
        raise SettingError(f"{path} is not a model, so it is not replaced") from error


def _run_training(training_run: Run, max_iterations: int | None) -> float:
    """Run the training with a progress bar, and return its duration in seconds.

    If stderr is not a terminal, ten progress lines replace the bar.
    """
    start_time, validation_suffix = time.perf_counter(), ""
    with ProgressBar("Reading the pairs", text_fallback=True) as bar:
        for progress in training_run.steps(max_iterations):
            if progress.iteration == 1:
                bar.description = "Training"
                print_diagnostics(training_run.diagnostics.take_unread())
            if progress.validation_score is not None:
                metric = training_run.task_type.primary_metric
                validation_suffix = (
                    f", validation {metric.format_labeled_value(progress.validation_score)}"
                )
            fraction = progress.iteration / max_iterations if max_iterations else progress.fraction
            bar.show_progress(replace(progress, fraction=fraction), validation_suffix)
    print_diagnostics(training_run.diagnostics.take_unread())
    return time.perf_counter() - start_time


def _serialize_result(
    training_run: Run, model: Model, output: str, seconds: float
) -> dict[str, Any]:
    return get_model_info(model) | {
        "model": output,
        "seconds": seconds,
        "iterations": len(training_run.history),
        **{key: value for key, value in model.record.items() if key != "settings"},
        "notices": get_messages(training_run.diagnostics),
        "history": [progress.as_dict() for progress in training_run.history],
    }


def _format_result(training_run: Run, model: Model, output: str, seconds: float) -> str:
    record = model.record
    lines = [
        format_summary(model),
        f"Learned from {format_count(record['training_pairs'], 'pair')} in {seconds:.1f} s "
        f"and {format_count(len(training_run.history), 'iteration')}: {training_run.stop_reason}",
    ]
    if scores := record["validation"]:
        pairs_text = format_count(record["validation_pairs"], "pair")
        improvement = model.task_type.format_improvement(scores)
        lines.append(
            f"Validation on {pairs_text}, from {model.task_type.baseline_label}: {improvement}"
        )
    return "\n".join([*lines, f"Saved {output}"])
