import subprocess
import sys

import numpy as np
import pytest

import lcpde
from lcpde.api import DataWarning
from lcpde.errors import LcpdeError, SettingError
from support.models import InvertModel
from support.pair_directories import FAST_SETTINGS, make_array_pairs


@pytest.fixture(scope="module")
def model():
    return lcpde.train(make_array_pairs(), "lcpde", lambda_=0.002, **FAST_SETTINGS)


@pytest.mark.slow
def test_train_on_arrays_denoises_test_pairs(model):
    evaluation = lcpde.evaluate(model, make_array_pairs(2, seed=1))
    assert model.settings["lambda"] == 0.002
    assert evaluation.result.psnr > evaluation.input.psnr + 2
    assert evaluation.result.ssim > evaluation.input.ssim
    assert abs(evaluation.result.bias) < 0.005


@pytest.mark.slow
def test_train_reports_progress_and_warns_of_diagnostics():
    pairs, history = make_array_pairs(), []
    pairs[1] = pairs[1][0][3:], pairs[1][1][:-3]
    with pytest.warns(DataWarning, match="shift") as warnings:
        model = lcpde.train(pairs, "lcpde", progress=history.append, **FAST_SETTINGS)
    assert warnings[0].filename == __file__
    assert [progress.iteration for progress in history] == list(
        range(1, model.record["iteration"] + 1)
    )


@pytest.mark.slow
def test_train_warns_if_validation_worsens():
    pairs = make_array_pairs()
    darkened_pairs = [(noisy, clean // 2) for noisy, clean in pairs[1:]]
    with pytest.warns(DataWarning) as warnings:
        lcpde.train([pairs[0], *darkened_pairs], "lcpde", validate=["pair 1 *"], **FAST_SETTINGS)
    assert "makes the validation pairs worse" in str(warnings[-1].message)


def test_train_invalid_argument_error_names_argument(model):
    with pytest.raises(SettingError, match="lamda"):
        lcpde.train(make_array_pairs(), lamda=1)
    with pytest.raises(SettingError, match="cannot continue"):
        lcpde.train(make_array_pairs(), "diffusion", start=model)
    with pytest.raises(LcpdeError, match="no pairs"):
        lcpde.train([])


def test_evaluate_auto_uses_pretrained_model():
    evaluation = lcpde.evaluate("auto", make_array_pairs(1))
    assert evaluation.result.psnr > evaluation.input.psnr + 2


def test_metrics_available_after_package_import():
    subprocess.run([sys.executable, "-c", "import lcpde; lcpde.metrics.psnr"], check=True)


def test_apply_invalid_image_error_names_expected_input():
    with pytest.raises(lcpde.LcpdeError, match=r"read_image\(path\)\.pixels, not str"):
        InvertModel().apply("photo.png")
    with pytest.raises(lcpde.LcpdeError, match="name its dimensions with axes"):
        InvertModel().apply(np.zeros((3, 8, 9)))
