"""Minimal pairs, training runs and histories that still give real models and curves."""

from functools import cache

import numpy as np

from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource
from lcpde.progress import Progress
from lcpde.training import Run
from support.pair_directories import FAST_SETTINGS


def make_noisy_pairs(names=("first", "second", "validation")):
    """Return one float32 RGB pair for each name. The last one is the validation pair."""
    pairs = []
    for index, name in enumerate(names):
        rng = np.random.default_rng(index)
        clean = np.kron(rng.uniform(0.2, 0.8, (6, 6, 3)), np.ones((12, 12, 1))).astype(np.float32)
        noisy = clean + rng.normal(0, 0.05, clean.shape).astype(np.float32)
        is_validation = name == names[-1]
        pairs.append(Pair(name, ArraySource(noisy), ArraySource(clean), validation=is_validation))
    return pairs


@cache
def get_finished_run(method="lcpde"):
    """Return a run that is shared between tests, so callers must not continue it."""
    run = Run(make_noisy_pairs(), method, FAST_SETTINGS)
    list(run.steps())
    return run


def make_hybrid_history(step_count=2000, iteration_count=30):
    """Return a synthetic history of the hybrid solver, with a negative and noisy objective."""
    noise = np.random.default_rng(0).normal(0, 0.2, step_count)
    minibatch_history = [
        Progress("mini-batch", -1 + noise[index], iteration=index + 1)
        for index in range(step_count)
    ]
    backtracking_history = [
        Progress(
            "backtracking",
            -1 - index / 1000,
            lipschitz=8.0,
            backtracks=0,
            iteration=step_count + index + 1,
        )
        for index in range(iteration_count)
    ]
    return minibatch_history + backtracking_history
