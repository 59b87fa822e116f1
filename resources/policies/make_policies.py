"""Train a bundled policy on synthetic data and the samples. Requires the `neural` extra.

python resources/policies/make_policies.py {scheme,solver} [--rounds N] [-o FILE]
"""

import argparse
import time
from pathlib import Path

from tqdm import tqdm

from lcpde._utils.atomic_write import atomic_write
from lcpde.conservation import ROUNDS_SETTING
from lcpde.conservation.environment import train_scheme_policy
from lcpde.methods.pde.solver_environment import train_solver_policy

TRAINERS = {
    "scheme": (train_scheme_policy, ROUNDS_SETTING.default),
    "solver": (train_solver_policy, 100),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TRAINERS)
    parser.add_argument(
        "--rounds", type=ROUNDS_SETTING.parse, help="default: the bundled policy's round count"
    )
    parser.add_argument("-o", "--output", type=Path, help="default: the bundled policy's file")
    arguments = parser.parse_args()
    train_policy, default_round_count = TRAINERS[arguments.name]
    round_count = arguments.rounds or default_round_count
    *_, progress = tqdm(train_policy(round_count, seed=0), total=round_count, disable=None)
    path = arguments.output or Path(__file__).with_name(f"{arguments.name}.npz")
    with atomic_write(path) as file:
        progress.policy.write(file)
    print(f"Wrote {path}: mean reward {progress.reward:.3f}, {time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
