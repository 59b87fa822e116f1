"""`lcpde apply`: apply a model to image files and directories."""

import glob
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from lcpde._utils.cancellation import CancellationToken
from lcpde.batch.output_types import OutputType, is_table_path
from lcpde.cli import console, options
from lcpde.errors import SettingError
from lcpde.io.registry import get_writable_formats
from lcpde.settings import STRENGTH_SETTING

if TYPE_CHECKING:
    from lcpde.batch import JobResult, Plan, Recipe


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_channel_option(parser)
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="+", help="image files and folders, or patterns like *.png"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a file for one input file; otherwise a folder, which keeps the names and subfolders",
    )
    options.add_number_option(parser, STRENGTH_SETTING)
    suffixes = ", ".join(format.suffixes[0][1:] for format in get_writable_formats())
    parser.add_argument(
        "--format",
        metavar="SUFFIX",
        help=f"{suffixes} or ome.tif (default: same as input)",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace existing files, but never an input"
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="skip files finished earlier from the same input, model and options "
        "(the default, unless --overwrite is given)",
    )
    parser.add_argument(
        "--report", metavar="CSV", type=Path, help="write a CSV report with a row for each file"
    )
    segmentation_group = parser.add_argument_group("segmentation models")
    segmentation_group.add_argument(
        "--as",
        dest="output_type",
        choices=[output_type.value for output_type in OutputType],
        help="a binary mask (the default), a 16-bit label image, or a CSV of object areas for "
        "each file; an OUT that ends in .csv is one table of all the areas",
    )
    segmentation_group.add_argument(
        "--split", action="store_true", help="separate touching objects by watershed"
    )
    options.add_threads_option(parser)
    options.add_scheduler_option(parser)
    options.add_stack_options(parser)


def run(arguments: Namespace) -> int:
    from lcpde._utils.atomic_write import OutputExistsError
    from lcpde.batch import JobStatus, Recipe
    from lcpde.batch.segmentation_output import concatenate_area_tables
    from lcpde.io.discovery import get_path_key

    output = Path(arguments.output)
    is_combined_table = is_table_path(output) and not output.is_dir()
    recipe = Recipe(
        options.load_selected_model(arguments),
        arguments.strength,
        arguments.axes,
        tuple(arguments.skip_channels),
        arguments.output_type or (OutputType.AREAS if is_combined_table else OutputType.MASK),
        arguments.split,
    )
    if not is_combined_table:
        return _print_summary(_apply_recipe(recipe, arguments, arguments.output))
    recipe.check_output(output)
    options.check_output_path(output)
    is_report = arguments.report and get_path_key(output) == get_path_key(arguments.report)
    if recipe.output_type is not OutputType.AREAS or is_report:
        raise SettingError(
            f"--output {output} can contain only the areas, not images or the report"
        )
    if output.exists() and not arguments.overwrite:
        raise OutputExistsError(output)
    # The per-file tables go next to the output, where cluster workers can also write.
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".lcpde-", dir=output.parent) as temporary_directory:
        results = _apply_recipe(recipe, arguments, temporary_directory)
        table_paths = [result.job.output for result in results if result.status is JobStatus.DONE]
        if table_paths and not any(result.status is JobStatus.CANCELLED for result in results):
            concatenate_area_tables(output, table_paths, arguments.overwrite)
    return _print_summary(results)


def _apply_recipe(recipe: "Recipe", arguments: Namespace, output: str) -> list["JobResult"]:
    """Plan, validate and run the batch, and write its `--report`."""
    from lcpde.batch import JobStatus, plan_batch, write_report
    from lcpde.batch.runner import is_report_file

    should_resume = arguments.resume or not arguments.overwrite
    inputs = [path for pattern in arguments.inputs for path in _expand_wildcards(pattern)]
    plan = plan_batch(recipe, inputs, output, arguments.format, arguments.overwrite, should_resume)
    if recipe.skip_channels:
        from lcpde.data.discovery import check_skipped_channels

        check_skipped_channels(recipe.skip_channels, (job.source for job in plan.jobs), recipe.axes)
    if not all(job.is_finished for job in plan.jobs):
        options.check_output_path(plan.output_directory / "_")
    if arguments.report:
        plan.check_no_collision(arguments.report)
        options.check_output_path(arguments.report)
        has_content = arguments.report.is_file() and arguments.report.stat().st_size
        if has_content and not arguments.overwrite and not is_report_file(arguments.report):
            raise SettingError(f"{arguments.report} exists and is not a batch report")
    console.print_diagnostics(plan.diagnostics)
    conflicting_outputs = set() if arguments.overwrite else set(plan.existing_outputs)
    results = _execute_plan(plan, arguments.scheduler)
    if arguments.report:
        write_report(arguments.report, results)
    if any(
        result.status is JobStatus.FAILED and result.job.output in conflicting_outputs
        for result in results
    ):
        console.print_status("Add --overwrite to replace existing files.")
    return results


def _expand_wildcards(pattern: str) -> list[str]:
    """Return the paths that match `pattern`, which Windows shells pass unexpanded.

    An existing file whose name is exactly `pattern` takes precedence.
    """
    matches = [] if Path(pattern).exists() else glob.glob(pattern)  # noqa: PTH207
    return sorted(matches) or [pattern]


def _print_summary(results: list["JobResult"]) -> int:
    """Print the warnings and the number of files with each status, and return the exit status."""
    from lcpde.batch import JobStatus

    file_counts = Counter(
        result.message for result in results if result.status is JobStatus.DONE and result.message
    )
    for message, file_count in file_counts.items():
        first_source = next(result.job.source for result in results if result.message == message)
        console.print_status(
            f"{first_source}{f' and {file_count - 1:,} more' * (file_count > 1)}: {message}"
        )
    status_counts = Counter(result.status for result in results)
    print(
        ", ".join(
            f"{status_counts[status]} {status}" for status in JobStatus if status_counts[status]
        )
    )
    if status_counts[JobStatus.CANCELLED]:
        console.print_status("Stopped. Run the command again with --resume to continue.")
        return console.EXIT_INTERRUPTED
    return console.EXIT_FAILURE if status_counts[JobStatus.FAILED] else console.EXIT_SUCCESS


def _execute_plan(plan: "Plan", scheduler: str | None) -> list["JobResult"]:
    """Run `plan` with a progress bar, and return the results in the order of `plan.jobs`."""
    from lcpde.batch import JobStatus, run_batch
    from lcpde.cli.compilation import monitor_compilation

    cancel, result_by_job = CancellationToken(), {}
    with (
        console.handle_interrupt(cancel.cancel),
        monitor_compilation(),
        console.ProgressBar("Applying") as bar,
    ):
        for progress in run_batch(plan, cancel, scheduler):
            bar.show_progress(progress)
            if result := progress.outcome:
                result_by_job[result.job] = result
                if result.status is JobStatus.FAILED:
                    console.report_error(result.message)
    return [result_by_job[job] for job in plan.jobs]
