"""`lcpde evaluate`: score a model on pairs of images."""

from argparse import ArgumentParser, Namespace

from lcpde.cli import options
from lcpde.cli.console import (
    EXIT_FAILURE,
    EXIT_SUCCESS,
    ProgressBar,
    escape_control_characters,
    print_diagnostics,
    print_json,
    report_error,
)
from lcpde.errors import LcpdeError
from lcpde.settings import STRENGTH_SETTING, Setting

_PEAK_SETTING = Setting(
    "peak",
    "Peak",
    float,
    None,
    "the target's stored value that counts as white, such as 4095 (default: from each target)",
    limits=(1e-12, 1e20),
)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_channel_option(parser)
    parser.add_argument("data", metavar="DATA", nargs="+", help=options.DATA_HELP)
    options.add_number_option(parser, STRENGTH_SETTING)
    options.add_number_option(parser, _PEAK_SETTING)
    options.add_table_output_option(parser, "Pair (Input PSNR|Otsu IoU)")
    options.add_threads_option(parser)
    options.add_json_option(parser)
    options.add_pair_options(parser)


def run(arguments: Namespace) -> int:
    from lcpde.cli.compilation import monitor_compilation
    from lcpde.evaluation import Evaluation, score_pairs
    from lcpde.project.datasets import load_pairs

    model = options.load_selected_model(arguments)
    pairs = load_pairs(arguments.data, split="test", **options.get_pair_options(arguments))
    pair_scores, failures = [], []
    with monitor_compilation(), ProgressBar("Scoring") as bar:
        for event in score_pairs(model, pairs, strength=arguments.strength, peak=arguments.peak):
            bar.show_progress(event)
            if isinstance(event.outcome, LcpdeError):
                report_error(event.outcome)
                failures.append({"name": event.pair_name, "error": str(event.outcome)})
            else:
                pair_scores.append(event.outcome)
    if not pair_scores:
        raise LcpdeError(f"no pair in {', '.join(arguments.data)} could be scored")
    evaluation = Evaluation(model.task_type, tuple(pair_scores))
    print_diagnostics(evaluation.diagnostics)
    if arguments.json:
        print_json(evaluation.as_dict() | {"failed": failures})
    else:
        print(escape_control_characters(evaluation.table().as_text()), end="")
    if arguments.output:
        evaluation.table().save(arguments.output)
    return EXIT_FAILURE if failures else EXIT_SUCCESS
