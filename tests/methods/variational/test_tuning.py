from itertools import groupby

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from lcpde.data.pairs import ArraySource, Pair
from lcpde.methods.variational import METHODS
from lcpde.metrics import psnr
from lcpde.training import Run
from support.images import add_noise, load_photograph, make_pair

pytestmark = pytest.mark.slow

CLEAN = load_photograph()[:64, 60:132]
NOISY = add_noise(CLEAN, 20)


def run_to_completion(method, input_image=NOISY, settings=None):
    run = Run([make_pair(input_image, CLEAN, validation=False, shift=(0, 0))], method, settings)
    list(run.steps())
    return run


@pytest.mark.parametrize("method", [method.name for method in METHODS])
def test_tuner_weights_outperform_half_and_double(method):
    run = run_to_completion(method)
    assert [phase for phase, _ in groupby(progress.phase for progress in run.history)] == [
        "tuning",
        "energy",
    ]
    assert run.stop_reason == "converged"
    assert None not in run.model.settings.values()
    assert not run.model.settings.get("blur")
    half, tuned, double = (
        psnr(run.model.apply(NOISY, strength), CLEAN) for strength in (0.5, 1, 2)
    )
    assert tuned > max(half, double)


def test_tuner_measures_and_inverts_blur():
    blurred = add_noise(gaussian_filter(CLEAN.astype(float), 1.6, axes=(0, 1)), 2)
    model = run_to_completion("rof", blurred).model
    assert model.settings["blur"] == pytest.approx(1.6, abs=0.05)
    assert psnr(model.apply(blurred), CLEAN) > psnr(blurred, CLEAN) + 2


def test_tuner_keeps_explicit_weight():
    settings = run_to_completion("pl", settings={"beta": 0.01}).model.settings
    assert settings["beta"] == 0.01
    assert settings["lambda"] > 0


def test_tuner_change_after_completion():
    run = run_to_completion("rof")
    tuned_lambda = run.model.settings["lambda"]
    run.change("lambda", 0.5)
    assert {progress.phase for progress in run.steps()} == {"energy"}
    assert run.model.settings["lambda"] == 0.5
    run.change("lambda", None)
    list(run.steps())
    assert run.model.settings["lambda"] == pytest.approx(tuned_lambda, rel=0.2)


def test_tuner_without_targets_leaves_weights_on_auto():
    run = Run([Pair("unpaired", ArraySource(NOISY), None)], "rof")
    history = list(run.steps())
    assert {progress.phase for progress in history} == {"energy"}
    assert history[-1].objective < history[0].objective
    assert run.model.settings["lambda"] is None


def test_tuner_preserves_input_equal_to_target():
    result = run_to_completion("rof", CLEAN).model.apply(CLEAN)
    assert np.abs(result - CLEAN.astype(int)).max() <= 1
