from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from lcpde.data.pairs import ArraySource, Pair
from lcpde.errors import LcpdeError, SettingError
from lcpde.metrics import psnr
from lcpde.training import Run
from lcpde.training.run import USER_STOP_REASON
from support.pair_directories import FAST_SETTINGS
from support.runs import make_noisy_pairs

parametrize_methods = pytest.mark.parametrize("method", ["lcpde", "diffusion"])


def run_to_completion(method, pairs=None, **settings):
    run = Run(pairs or make_noisy_pairs(), method, FAST_SETTINGS | settings)
    list(run.steps())
    return run


@pytest.mark.slow
@parametrize_methods
@pytest.mark.parametrize("solver", ["ista", "fista", "hybrid"])
def test_run_backtracking_decreases_objective(method, solver):
    run = run_to_completion(method, solver=solver, iterations=8)
    objectives = [
        progress.objective for progress in run.history if progress.phase == "backtracking"
    ]
    assert len(objectives) == 8
    assert all(current < previous for previous, current in pairwise(objectives))
    assert run.stop_reason == "reached the iteration limit"
    scores = run.model.record["validation"]
    assert scores["psnr"] > scores["input_psnr"] + 3


@pytest.mark.slow
@parametrize_methods
def test_change_larger_lambda_after_end_removes_terms(method):
    run = run_to_completion(method, iterations=10)
    initial_term_count = np.count_nonzero(run.model.coefficients)
    run.change("lambda", 0.3)
    assert {progress.phase for progress in run.steps()} == {"backtracking"}
    assert np.count_nonzero(run.model.coefficients) < initial_term_count / 2
    assert run.model.settings["lambda"] == 0.3


@pytest.mark.slow
def test_change_l0_and_eta_take_effect_in_backtracking():
    run = Run(make_noisy_pairs(), "diffusion", FAST_SETTINGS)
    steps = run.steps()
    next(steps)
    assert run.inactive_settings == {"l0", "eta"}
    run.change("l0", 1e-3)
    run.change("eta", 3)
    first_backtracking = next(progress for progress in steps if progress.phase == "backtracking")
    assert first_backtracking.lipschitz == pytest.approx(1e-3 * 3**first_backtracking.backtracks)
    assert [(change.iteration, change.name) for change in run.changes] == [(1, "l0"), (1, "eta")]
    assert not run.inactive_settings


@pytest.mark.slow
def test_stop_keeps_best_model_and_allows_resuming():
    run = Run(make_noisy_pairs(), "diffusion", FAST_SETTINGS | {"iterations": 6})
    for progress in run.steps():
        if progress.iteration == 33:
            run.stop()
    assert (run.stop_reason, len(run.history)) == (USER_STOP_REASON, 33)
    best_psnr = max(progress.metrics.get("psnr", 0) for progress in run.history)
    assert run.model.record["validation"]["psnr"] == pytest.approx(best_psnr)
    list(run.steps())
    assert run.model.fingerprint == run_to_completion("diffusion", iterations=6).model.fingerprint


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"eta": 1}, "eta"), ({"lambda": "much"}, "lambda"), ({"x": 1}, "'x'")],
)
def test_run_invalid_setting_error_names_setting(settings, message):
    with pytest.raises(SettingError, match=message):
        Run(make_noisy_pairs(), "lcpde", settings)


def test_run_rejects_empty_pairs():
    with pytest.raises(LcpdeError, match="no pairs"):
        Run([])


@pytest.mark.slow
@parametrize_methods
@pytest.mark.parametrize("shape", [(1, 1), (5, 300, 3), (90, 90)])
@pytest.mark.parametrize("value", [0, 0.5])
def test_run_on_constant_or_tiny_pairs_preserves_image(method, shape, value):
    image = np.full(shape, value, np.float32)
    run = run_to_completion(method, [Pair("blank", ArraySource(image), ArraySource(image))])
    np.testing.assert_allclose(run.model.apply(image), image, atol=1e-3)


@pytest.mark.slow
def test_run_trains_each_channel_independently():
    def extract_channel(pair, channel):
        sources = (ArraySource(image[..., channel]) for image in pair.load())
        return Pair(pair.name, *sources, validation=pair.validation, channel=channel)

    pairs = [[extract_channel(pair, channel) for pair in make_noisy_pairs()] for channel in (0, 2)]
    model_set = run_to_completion("diffusion", pairs[0] + pairs[1]).model
    single_channel_model = run_to_completion(
        "diffusion", [replace(pair, channel=None) for pair in pairs[1]]
    ).model
    assert model_set.for_channel(2).fingerprint == single_channel_model.fingerprint
    with pytest.raises(LcpdeError, match="not for channel 2"):
        model_set.for_channel(1)


@pytest.mark.slow
def test_run_without_targets_denoises():
    pair = make_noisy_pairs()[0]
    image, clean = pair.load()
    model = run_to_completion("diffusion", [replace(pair, target=None)]).model
    assert psnr(model.apply(image), clean) > psnr(image, clean) + 5
