from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import lcpde
from lcpde.methods import METHODS
from support.pair_directories import make_array_pairs

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]

FAST_SETTINGS = {
    "adversarial": {"iterations": 50, "rate": 0.02},
    "durr": {"iterations": 40, "rate": 0.005, "time_steps": 4},
    "learned-chan-vese": {"iterations": 50, "rate": 0.05, "time_steps": 3},
    "deep-level-sets": {"iterations": 60, "rate": 0.02},
    "neural-ode": {"iterations": 60, "rate": 0.02, "time_steps": 2},
}


def make_blob_pairs(count=4, shape=(48, 48), seed=0):
    """Return `count` pairs of a noisy color image of blobs and its mask."""
    rng, pairs = np.random.default_rng(seed), []
    for _ in range(count):
        field = gaussian_filter(rng.normal(size=shape), 4)
        mask = field > np.quantile(field, 0.65)
        image = 90 + mask[..., None] * np.array([50, 20, 10]) + rng.normal(0, 25, (*shape, 3))
        pairs.append((image.clip(0, 255).astype(np.uint8), mask))
    return pairs


@pytest.fixture(scope="session")
def make_method_pairs():
    """Return a function that generates pairs for the task type of a method."""

    def make_pairs(method, *args, **kwargs):
        pair_factory = (
            make_blob_pairs if METHODS[method].task_type.has_mask_targets else make_array_pairs
        )
        return pair_factory(*args, **kwargs)

    return make_pairs


@pytest.fixture(scope="session")
def get_trained_model(make_method_pairs):
    """Return a cached function that trains a method with its `FAST_SETTINGS`."""
    return cache(
        lambda method: lcpde.train(make_method_pairs(method), method, **FAST_SETTINGS[method])
    )


@pytest.fixture(params=FAST_SETTINGS)
def method(request):
    return request.param
