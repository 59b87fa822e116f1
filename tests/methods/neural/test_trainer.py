"""Tests that apply to the trainer of every neural method."""

import subprocess
import sys

import numpy as np
import pytest

import lcpde
from lcpde._utils.threads import THREADS_VARIABLE
from lcpde.errors import LcpdeError
from lcpde.measure.masks import as_mask
from lcpde.methods import METHODS
from lcpde.metrics import psnr
from lcpde.metrics.segmentation import compute_segmentation_scores
from lcpde.model.inference import TiledInference
from lcpde.project.datasets import load_pairs
from lcpde.training import Run
from lcpde.training.run import USER_STOP_REASON
from support.pair_directories import make_array_pairs

pytestmark = pytest.mark.slow


def compute_float_output(model, image, region=None):
    """Return the unrounded output, on a scale where a difference of 0.004 is invisible."""
    inference = TiledInference(model, image / np.float32(255))
    if model.task_type.outputs_mask:
        return inference.compute_level_set(region)
    return inference.compute_result(region)


def test_train_generalizes_to_test_image(method, get_trained_model, make_method_pairs):
    [(image, target)] = make_method_pairs(method, 1, seed=5)
    result = get_trained_model(method).apply(image)
    if METHODS[method].task_type.has_mask_targets:
        red, target = image[..., 0], as_mask(target)
        threshold_iou = max(
            compute_segmentation_scores(red > level, target).iou for level in range(90, 140)
        )
        assert compute_segmentation_scores(result, target).iou > threshold_iou + 0.1
    else:
        assert psnr(result, target) > psnr(image, target) + 3


@pytest.mark.parametrize("method", ["durr", "deep-level-sets"])
def test_train_independent_of_thread_count(method, make_method_pairs, monkeypatch):
    def train_fingerprint(thread_count, seed):
        monkeypatch.setenv(THREADS_VARIABLE, thread_count)
        settings = {"iterations": 2} | ({"time_steps": 2} if method == "durr" else {})
        return lcpde.train(make_method_pairs(method), method, seed=seed, **settings).fingerprint

    assert train_fingerprint("1", 0) == train_fingerprint("3", 0) != train_fingerprint("1", 1)


def test_stop_keeps_best_model_without_revalidation(make_method_pairs, monkeypatch):
    run = Run(load_pairs(make_method_pairs("durr")), "durr", {"iterations": 100, "time_steps": 2})
    with monkeypatch.context() as patch:
        for progress in run.steps():
            if progress.iteration == 3:
                patch.delattr(TiledInference, "compute_result")
                run.stop()
    assert (run.stop_reason, run.model.record["iteration"]) == (USER_STOP_REASON, 1)
    assert run.model.record["validation"]["psnr"] == pytest.approx(run.history[0].validation_score)
    assert [progress.iteration for progress in run.steps(until=5)] == [4, 5]


def test_train_continues_from_initial_model(method, get_trained_model, make_method_pairs):
    initial_model, [(image, _)] = get_trained_model(method), make_method_pairs(method, 1)
    model = lcpde.train(make_method_pairs(method), start=initial_model, iterations=1, rate=1e-8)
    if method == "durr":
        initial_model, model = initial_model.until(2), model.until(2)
    expected = compute_float_output(initial_model, image)
    assert np.abs(compute_float_output(model, image) - expected).mean() < 0.1 * expected.std()


def test_train_rejects_gray_initial_model_for_color_pairs(get_trained_model):
    with pytest.raises(LcpdeError, match="must be grey"):
        lcpde.train(make_array_pairs(shape=(40, 40, 3)), start=get_trained_model("adversarial"))


def test_training_modules_do_not_import_torch():
    code = "import sys, lcpde.cli.train, lcpde.training; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
