from functools import partial

import numpy as np
import pytest

from lcpde.conservation.fluxes import FLUXES
from lcpde.conservation.initial_conditions import PROFILES, RANDOM, compute_cell_means, find_profile
from lcpde.conservation.simulation import get_compared_schemes, integrate_schemes, simulate
from lcpde.conservation.weighting import POLICY_SPEC, take_learned_step
from lcpde.rl.network import create_untrained_policy, load_pretrained_policy
from reference import conservation


@pytest.mark.slow
@pytest.mark.parametrize("initial", PROFILES)
def test_simulate_matches_exact_burgers_solution(initial):
    initial_frame, *_, final_frame = simulate({"initial": initial, "cells": 50, "time": 0.3})
    expected = conservation.solve_burgers(initial_frame.reference[0], 0.3, 50)
    learned, weno5 = (final_frame.solutions[name] for name in ("learned", "weno5"))
    errors = [np.abs(solution.u[0] - expected).mean() for solution in (learned, weno5)]
    assert errors[0] < errors[1] < 0.02
    assert weno5.l1[0] == pytest.approx(errors[1], rel=0.2)
    assert learned.drift[0] < 1e-15


@pytest.mark.slow
@pytest.mark.parametrize("name", FLUXES)
def test_pretrained_policy_outperforms_weno5_on_unseen_shocks(name):
    flux = FLUXES[name]
    fine_u = np.stack(
        [compute_cell_means(find_profile(RANDOM, seed), flux, 60 * 8) for seed in range(6)]
    )
    schemes = get_compared_schemes(load_pretrained_policy(POLICY_SPEC))
    schemes["untrained"] = partial(take_learned_step, policy=create_untrained_policy(POLICY_SPEC))
    *_, final_frame = integrate_schemes(fine_u, flux, 0.3 / flux.max_speed, 8, schemes)
    learned, weno5, untrained = (solution.l1 for solution in final_frame.solutions.values())
    assert (learned < weno5).all()
    assert learned.mean() < 0.95 * untrained.mean()
