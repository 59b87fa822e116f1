import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from lcpde.data.pairing import pairs_from
from lcpde.evaluation import evaluate_pairs
from lcpde.measure.masks import as_mask
from lcpde.methods import METHODS, get_compile_target, parse_compile_target
from lcpde.model.task_types import (
    RESTORE,
    SEGMENT,
    TASK_TYPES,
    Metric,
    TaskType,
    infer_task_type,
)
from support.masks import make_mask_pairs
from support.models import InvertModel

parametrize_task_types = pytest.mark.parametrize(
    "task_type", TASK_TYPES.values(), ids=list(TASK_TYPES)
)


def test_metric_formatting():
    psnr, iou = RESTORE.primary_metric, SEGMENT.primary_metric
    assert (psnr.heading, psnr.format_labeled_value(31.5)) == ("PSNR (dB)", "31.50 dB")
    assert (iou.heading, iou.format_labeled_value(0.5)) == ("IoU", "IoU 0.500")


@parametrize_task_types
def test_compute_scores_matches_declared_metrics(task_type):
    [pair] = task_type.configure_pairs(pairs_from(make_mask_pairs(1)))
    image, target = pair.load()
    baseline = task_type.compute_baseline(image)
    scores = task_type.compute_scores(baseline, target, 1.0).as_dict()
    assert list(scores) == [metric.name for metric in task_type.metrics + task_type.detail_metrics]
    primary_score = task_type.compute_primary_score(baseline, target, 1.0)
    assert primary_score == scores[task_type.primary_metric.name]


@parametrize_task_types
def test_compared_methods_support_task_type(task_type):
    methods = [METHODS[name] for name in task_type.compared_methods]
    assert all(task_type in method.task_types and not method.is_neural for method in methods)


@parametrize_task_types
def test_pickle_preserves_identity(task_type):
    assert pickle.loads(pickle.dumps(task_type)) is task_type


def test_configure_pairs_selects_target_representation():
    [(image, mask)] = make_mask_pairs(1)
    pairs = SEGMENT.configure_pairs(pairs_from([(image, mask // 255)]))
    np.testing.assert_array_equal(pairs[0].load()[1], as_mask(mask))
    np.testing.assert_array_equal(RESTORE.configure_pairs(pairs)[0].load()[1], mask // 255)


@pytest.mark.parametrize(
    ("task_type", "pair_count", "is_slow_model", "expected"),
    [
        (RESTORE, 8, False, (8, 50_000)),
        (RESTORE, 8, True, (3, 144 * 144)),
        (RESTORE, 32, True, (3, 12_500)),
        (RESTORE, 0, False, (0, 400_000)),
        (SEGMENT, 8, True, (8, 150_000)),
    ],
)
def test_get_checkpoint_budget(task_type, pair_count, is_slow_model, expected):
    assert task_type.get_checkpoint_budget(pair_count, is_slow_model) == expected


def test_is_worse_than_input():
    assert RESTORE.is_worse_than_input({"psnr": 29.8, "input_psnr": 30})
    assert not RESTORE.is_worse_than_input({"psnr": 29.95, "input_psnr": 30})
    assert not SEGMENT.is_worse_than_input({"iou": 0.1, "otsu_iou": 0.9})


def test_format_improvement():
    scores = {"psnr": 30, "ssim": 0.9, "input_psnr": 20, "input_ssim": 0.5}
    assert RESTORE.format_improvement(scores) == "PSNR 20.00 -> 30.00 dB, SSIM 0.5000 -> 0.9000"


def test_infer_task_type_by_majority():
    assert infer_task_type(Counter(mask=2, image=1, blank=5)) == SEGMENT
    assert infer_task_type(Counter({"mask": 2, "image": 1, "two-tone": 1})) == RESTORE


def test_compile_target_round_trip():
    assert get_compile_target("diffusion", SEGMENT) == "diffusion:segment"
    assert get_compile_target("chan-vese", SEGMENT) == "chan-vese"
    for method in METHODS.values():
        for task_type in method.task_types:
            target = get_compile_target(method.name, task_type)
            assert parse_compile_target(target) == (method, task_type)


def test_evaluate_pairs_with_custom_task_type():
    @dataclass
    class MatchScores:
        accuracy: float

        def as_dict(self):
            return {"accuracy": self.accuracy}

    class PixelMatching(TaskType):
        name, baseline_label = "match", "input"
        metrics = (Metric("accuracy", "Accuracy", ".2f"),)

        def compute_baseline(self, image):
            return image

        def compute_scores(self, result, target, peak=None, cancel=None):
            return MatchScores(np.mean(result == target))

    class MatchingModel(InvertModel):
        task_type = PixelMatching()

    image = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
    evaluation = evaluate_pairs(MatchingModel(), pairs_from([(image, InvertModel().apply(image))]))
    assert evaluation.get_mean_scores() == {"accuracy": 1, "input_accuracy": 0}
    assert "Input Accuracy" in evaluation.table().as_markdown()


def test_method_declarations_import_no_numerical_library():
    code = "import sys, lcpde.methods; assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
