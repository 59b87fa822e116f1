"""Compare the learned scheme with WENO5 on initial data with shocks that were not in training.

python benchmarks/learned_scheme.py [--cells 50 100 200] [--policy FILE]
"""

import argparse
from functools import partial

import numpy as np

from lcpde._utils.tables import CellValue, Column, Table
from lcpde.conservation.fluxes import FLUXES, Flux
from lcpde.conservation.initial_conditions import PROFILES, RANDOM, compute_cell_means, find_profile
from lcpde.conservation.simulation import (
    LEARNED,
    WENO5,
    Scheme,
    get_compared_schemes,
    integrate_schemes,
)
from lcpde.conservation.weighting import POLICY_SPEC, take_learned_step
from lcpde.rl.network import create_untrained_policy, read_policy

SEEDS, END_TIME, REFINEMENT = range(100, 114), 0.5, 16
COLUMNS = (
    Column("Flux"),
    Column("Cells", "d"),
    Column("WENO5", ".2e"),
    Column("Untrained", ".2e"),
    Column("Learned", ".2e"),
    Column("Ratio", ".2f"),
    Column("Worst ratio", ".2f"),
    Column("Learned <= WENO5"),
    Column("Drift", ".0e"),
)


def score_schemes(flux: Flux, cell_count: int, schemes: dict[str, Scheme]) -> list[CellValue]:
    """Return the table cells for the L1 errors at `END_TIME`, over named and random profiles."""
    profiles = [*PROFILES.values(), *(find_profile(RANDOM, seed) for seed in SEEDS)]
    fine_means = np.stack(
        [compute_cell_means(profile, flux, cell_count * REFINEMENT) for profile in profiles]
    )
    *_, final_frame = integrate_schemes(fine_means, flux, END_TIME, REFINEMENT, schemes)
    weno5, untrained, learned = (
        final_frame.solutions[name].l1 for name in (WENO5, "untrained", LEARNED)
    )
    return [
        *(errors.mean() for errors in (weno5, untrained, learned)),
        learned.mean() / weno5.mean(),
        (learned / weno5).max(),
        f"{(learned <= weno5).sum()} of {len(profiles)}",
        final_frame.solutions[LEARNED].drift.max(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--policy", type=partial(read_policy, spec=POLICY_SPEC))
    arguments = parser.parse_args()
    schemes = get_compared_schemes(arguments.policy)
    schemes["untrained"] = partial(take_learned_step, policy=create_untrained_policy(POLICY_SPEC))
    rows = [
        [name, cell_count, *score_schemes(flux, cell_count, schemes)]
        for name, flux in FLUXES.items()
        for cell_count in arguments.cells
    ]
    print(Table(COLUMNS, rows).as_markdown())


if __name__ == "__main__":
    main()
