"""Tests of the `lpde` method."""

from itertools import pairwise

import numpy as np
import pytest

import lcpde
from lcpde._utils.cancellation import CancellationToken
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.loss import BORDER_WIDTH, CropLoss
from lcpde.methods.pde.lpde.trainer import LpdeProblem
from lcpde.metrics import psnr
from lcpde.training import Run
from support.images import add_noise, load_photograph, make_pair

CLEAN = load_photograph()[:96, 60:156]
FAST_SETTINGS = {"time_steps": 3, "minibatch_steps": 30, "iterations": 4, "crops": 4}
parametrize_presets = pytest.mark.parametrize("preset", ["damped", "paper"])


def create_pairs(clean=CLEAN):
    return [make_pair(add_noise(clean), clean, validation=False, shift=(0, 0))]


def run_training(clean=CLEAN, **settings):
    run = Run(create_pairs(clean), "lpde", FAST_SETTINGS | settings)
    list(run.steps())
    return run


def create_problem(preset, clean):
    """Return the problem, its loss, randomly perturbed initial coefficients, and the settings."""
    settings = find_method("lpde").resolve_settings(FAST_SETTINGS | {"preset": preset})
    problem = LpdeProblem(
        TrainingContext("lpde", create_pairs(clean), settings, 0, None, CancellationToken())
    )
    loss = CropLoss(problem, 2, 0, CancellationToken())
    x = problem.initialize_coefficients(loss.crops)
    return problem, loss, x + np.random.default_rng(0).normal(0, 0.03, x.shape), settings


@pytest.mark.slow
@parametrize_presets
@pytest.mark.parametrize("clean", [CLEAN, CLEAN[..., 0]], ids=["color", "gray"])
@pytest.mark.parametrize("unknown_index", [0, -1], ids=["image", "indicator"])
def test_gradient_matches_finite_differences(preset, clean, unknown_index):
    problem, loss, x, _ = create_problem(preset, clean)
    gradient = loss.compute_value_and_gradient(x)[1].reshape(
        3, problem.formulation.unknown_count, -1
    )
    direction = np.zeros_like(gradient)
    direction[:, unknown_index] = gradient[:, unknown_index] / np.linalg.norm(
        gradient[:, unknown_index]
    )
    step = 0.01 * direction.ravel()
    expected = (loss.compute_value(x + step) - loss.compute_value(x - step)) / 0.02
    assert np.vdot(gradient, direction) == pytest.approx(expected, rel=0.02)


def test_model_error_matches_training_loss():
    problem, loss, x, settings = create_problem("paper", CLEAN)
    crop = loss.crops[0]
    result = problem.build_model(x, settings).apply(
        np.ascontiguousarray(crop.input.transpose(1, 2, 0))
    )
    interior = slice(BORDER_WIDTH, -BORDER_WIDTH)
    error = (result - crop.target.transpose(1, 2, 0))[interior, interior]
    assert np.square(error).sum() / 2 == pytest.approx(
        problem.create_data_loss(x, False)(crop)[0], rel=1e-4
    )


@pytest.mark.slow
@parametrize_presets
@pytest.mark.parametrize(
    ("clean", "shape"), [(CLEAN, (3, 4, 69)), (CLEAN[..., 0], (3, 2, 17))], ids=["color", "gray"]
)
def test_trained_model_denoises_after_round_trip(preset, clean, shape, tmp_path):
    run = run_training(clean, preset=preset)
    assert run.model.coefficients.shape == shape
    objectives = [
        progress.objective for progress in run.history if progress.phase == "conjugate gradients"
    ]
    assert len(objectives) == 4
    assert all(current < previous for previous, current in pairwise(objectives))
    noisy = add_noise(clean, seed=1)
    run.model.save(tmp_path / "m.lcpde")
    result = lcpde.load(tmp_path / "m.lcpde").apply(noisy)
    np.testing.assert_array_equal(result, run.model.apply(noisy))
    assert psnr(result, clean) > psnr(noisy, clean) + 3
    assert run.model.apply(noisy[:1, :1]).shape == noisy[:1, :1].shape


@pytest.mark.slow
def test_indicator_is_described_and_affects_result():
    model = run_training().model
    *_, indicator = heatmaps = model.heatmaps()
    assert [heatmap.values.shape for heatmap in heatmaps] == [(69, 3)] * 4
    assert any(equation.text == "u^{I}(0) = u^{Y}(0)" for equation in model.equations())
    noisy = np.float32(add_noise(CLEAN) / 255)
    difference = model.remove_terms(indicator.term_indices.ravel()).apply(noisy) - model.apply(
        noisy
    )
    assert np.abs(difference).max() > 1e-3


@pytest.mark.slow
def test_resume_with_higher_lambda_shrinks_coefficients():
    run = run_training()
    initial_norm = np.linalg.norm(run.model.coefficients)
    run.change("lambda", 10)
    assert len(list(run.steps())) == 4
    assert np.linalg.norm(run.model.coefficients) < 0.8 * initial_norm
