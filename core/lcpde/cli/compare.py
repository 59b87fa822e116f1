"""`lcpde compare`: train several methods on the same pairs, and score them."""

from argparse import ArgumentParser, Namespace

from lcpde.cli import options
from lcpde.cli.console import (
    COMPILING_MESSAGE,
    EXIT_FAILURE,
    EXIT_INTERRUPTED,
    EXIT_SUCCESS,
    ProgressBar,
    escape_control_characters,
    handle_interrupt,
    print_diagnostics,
    print_json,
    print_status,
    report_error,
)
from lcpde.errors import SettingError
from lcpde.methods import COMPARED_METHODS, find_method, get_compile_target
from lcpde.model.task_types import TASK_TYPES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("train_data", metavar="TRAIN_DATA", help=options.DATA_HELP)
    parser.add_argument(
        "test_data",
        metavar="TEST_DATA",
        nargs="?",
        help="the pairs to score on (default: the validation pairs)",
    )
    parser.add_argument(
        "--methods",
        metavar="A,B,...",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        help="the methods, each with optional settings, as in lcpde:preset=paper (default: "
        + "; ".join(
            f"to {name}, {', '.join(task_type.compared_methods)}"
            for name, task_type in TASK_TYPES.items()
        )
        + ")",
    )
    options.add_set_option(parser, "a setting for every method that has it")
    options.add_number_option(parser, options.SEED_SETTING)
    options.add_table_output_option(parser, "Method .* Training s Applying")
    options.add_threads_option(parser)
    options.add_scheduler_option(parser)
    options.add_json_option(parser)
    options.add_pair_options(parser)


def run(arguments: Namespace) -> int:
    from lcpde.comparison import Comparison
    from lcpde.project.datasets import load_pairs
    from lcpde.training.precompilation import is_compiled

    settings = _distribute_settings(
        arguments.methods or list(COMPARED_METHODS), dict(arguments.set)
    )
    pair_options = options.get_pair_options(arguments)
    train_pairs = load_pairs(arguments.train_data, **pair_options)
    test_pairs = arguments.test_data and load_pairs(
        arguments.test_data, split="test", **pair_options
    )
    comparison = Comparison(
        train_pairs, test_pairs, arguments.methods, settings, arguments.seed, arguments.scheduler
    )
    with handle_interrupt(comparison.stop), ProgressBar("Comparing") as bar:
        for progress in comparison.steps():
            compile_target = get_compile_target(
                progress.method.partition(":")[0], comparison.task_type
            )
            if progress.stage == "compiling" and not (
                arguments.scheduler or is_compiled(compile_target)
            ):
                print_status(f"{progress.method}: {COMPILING_MESSAGE}")
            if progress.row and progress.row.error:
                report_error(f"{progress.method}: {progress.row.error}")
            bar.show_progress(progress)
    print_diagnostics(comparison.diagnostics)
    if arguments.json:
        print_json(comparison.as_dict())
    else:
        print(escape_control_characters(comparison.table().as_text()), end="")
    if arguments.output and comparison.rows:
        comparison.table().save(arguments.output)
    if len(comparison.rows) < len(comparison.methods):
        return EXIT_INTERRUPTED
    return EXIT_FAILURE if any(row.error for row in comparison.rows) else EXIT_SUCCESS


def _distribute_settings(
    labels: list[str], assignments: dict[str, str]
) -> dict[str, dict[str, str]]:
    """Return, for each method label, the `assignments` whose settings that method declares."""
    settings = {}
    for label in labels:
        setting_names = {setting.name for setting in find_method(label.partition(":")[0]).settings}
        settings[label] = {
            name: value for name, value in assignments.items() if name in setting_names
        }
    for name in assignments:
        if not any(name in method_settings for method_settings in settings.values()):
            raise SettingError(f"none of the methods {', '.join(labels)} has a setting {name!r}")
    return settings
