"""`lcpde scheme`: solve a conservation law with the learned scheme, and score it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lcpde._utils.optional_dependencies import require_neural_extra
from lcpde.cli import options
from lcpde.cli.console import EXIT_SUCCESS, ProgressBar, print_json, print_status
from lcpde.conservation import ROUNDS_SETTING, SETTINGS
from lcpde.conservation.fluxes import FLUXES
from lcpde.errors import SettingError
from lcpde.rl.network import Policy, read_policy
from lcpde.settings import get_flag_name


def add_arguments(parser: ArgumentParser) -> None:
    problem_group = parser.add_argument_group("problem")
    for setting in SETTINGS:
        choices_help = f" One of {', '.join(setting.choices)}." * bool(setting.choices)
        problem_group.add_argument(
            get_flag_name(setting.name),
            type=options.make_argument_type(setting.parse),
            default=setting.default,
            metavar=options.METAVARS[setting.type],
            help=f"{setting.help}{choices_help} (default: {setting.default})",
        )
    policy_group = parser.add_argument_group("policy")
    source_group = policy_group.add_mutually_exclusive_group()
    source_group.add_argument(
        "--policy", metavar="FILE", help="use this policy instead of the pretrained one"
    )
    source_group.add_argument(
        "--retrain",
        metavar="FILE",
        type=Path,
        help="first train a new policy from --seed, and write it to this .npz file "
        "(needs the neural extra)",
    )
    options.add_number_option(policy_group, ROUNDS_SETTING)
    options.add_table_output_option(parser, "x Reference Learned")
    options.add_json_option(parser)


def run(arguments: Namespace) -> int:
    from lcpde.cli.compilation import monitor_compilation
    from lcpde.conservation import results
    from lcpde.conservation.simulation import simulate
    from lcpde.conservation.weighting import POLICY_SPEC

    settings = {setting.name: getattr(arguments, setting.name) for setting in SETTINGS}
    policy = read_policy(arguments.policy, POLICY_SPEC) if arguments.policy else None
    if arguments.retrain:
        policy = _retrain_policy(arguments.retrain, arguments.rounds, arguments.seed)
    with monitor_compilation(), ProgressBar("Solving") as bar:
        for frame in simulate(settings, policy):
            bar.show_progress(frame)
    if arguments.json:
        print_json(settings | results.frame_to_dict(frame))
    else:
        print(
            f"f(u) = {FLUXES[arguments.flux].formula}, from {arguments.initial} data "
            f"to t = {frame.time:g}: {frame.step_count} steps on {arguments.cells} cells, "
            f"against WENO5 on {frame.reference.size}\n"
        )
        print(results.build_summary_table(frame).as_text(), end="")
    if arguments.output:
        results.build_state_table(frame).save(arguments.output)
    return EXIT_SUCCESS


def _retrain_policy(path: Path, round_count: int, seed: int) -> Policy:
    """Train a policy from scratch, write it to `path` and return it."""
    if path.suffix.lower() != ".npz":
        raise SettingError(f"--retrain {path}: the file name must end in .npz")
    options.check_output_path(path)
    require_neural_extra("--retrain")
    from lcpde._utils.atomic_write import atomic_write
    from lcpde.conservation.environment import train_scheme_policy

    with ProgressBar("Training") as bar:
        for progress in train_scheme_policy(round_count, seed):
            bar.show_progress(progress)
    with atomic_write(path) as file:
        progress.policy.write(file)
    print_status(f"Wrote {path}")
    return progress.policy
