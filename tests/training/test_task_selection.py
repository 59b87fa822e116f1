import numpy as np
import pytest

import lcpde
from lcpde.data.pairing import pairs_from
from lcpde.diagnostics import DiagnosticCollector, get_messages
from lcpde.errors import LcpdeError
from lcpde.methods import find_method
from lcpde.model.task_types import RESTORE, SEGMENT
from lcpde.training.task_selection import select_task_type
from support.masks import FAST_MASK_SETTINGS, make_mask_pairs
from support.pair_directories import make_array_pairs, parse_strict_json, run_command, write_pairs


def run_selection(arrays, method_name="diffusion", start=None, **settings):
    """Return the selected task type and the text of the diagnostics."""
    method, diagnostics = find_method(method_name), DiagnosticCollector()
    pairs = pairs_from(arrays)
    task_type = select_task_type(
        method, method.resolve_settings(settings), pairs, start, diagnostics
    )
    return task_type, " ".join(get_messages(diagnostics))


def test_select_task_type_from_targets():
    assert run_selection(make_mask_pairs()) == (SEGMENT, "")
    assert run_selection(make_array_pairs()) == (RESTORE, "")


def test_select_task_type_setting_overrides_targets():
    assert run_selection(make_mask_pairs(), task="restore") == (RESTORE, "")


def test_select_task_type_ignores_empty_masks():
    pairs = [(image, mask * (index == 0)) for index, (image, mask) in enumerate(make_mask_pairs(5))]
    assert run_selection(pairs)[0] == SEGMENT


def test_select_task_type_two_tone_targets():
    pairs = make_mask_pairs(inside=255, outside=0)
    task_type, message = run_selection(pairs)
    assert task_type == RESTORE
    assert "set task to segment" in message
    assert run_selection(pairs, task="segment")[0] == SEGMENT
    assert run_selection(pairs, "chan-vese")[0] == SEGMENT


def test_select_task_type_restoration_method_warns_of_masks():
    assert "look like masks" in run_selection(make_mask_pairs(), "rof")[1]


def test_select_task_type_segmentation_method_rejects_images():
    with pytest.raises(LcpdeError, match="do not look like masks"):
        run_selection(make_array_pairs(), "chan-vese")


def test_select_task_type_follows_start_model():
    start = find_method("mumford-shah").make_model({}, {})
    assert run_selection(make_mask_pairs(), "mumford-shah", start)[0] == RESTORE
    with pytest.raises(LcpdeError, match=r"task=segment cannot continue .* task=restore"):
        run_selection(make_mask_pairs(), "mumford-shah", start, task="segment")


def test_evaluate_segmentation_model_rejects_image_target():
    with pytest.raises(LcpdeError, match="not a mask"):
        lcpde.evaluate(find_method("chan-vese").make_model({}, {}), make_array_pairs())


@pytest.mark.slow
def test_cli_segmentation_reports_iou_and_dice(tmp_path, capsys):
    pairs = [(image, mask // 255) for image, mask in make_mask_pairs(noise_sigma=40)]
    directory, model_path = write_pairs(tmp_path / "pairs", pairs), tmp_path / "model.lcpde"
    options = ["--set", *(f"{name}={value}" for name, value in FAST_MASK_SETTINGS.items())]
    assert run_command("train", directory, "-o", model_path, *options) == 0
    model = lcpde.load(model_path)
    assert f"{model.record['validation']['iou']:.3f}, Dice" in capsys.readouterr().out

    assert run_command("evaluate", model_path, directory, "--json") == 0
    masks = [(model.apply(image), mask > 0) for image, mask in pairs]
    expected = np.mean([(result & mask).sum() / (result | mask).sum() for result, mask in masks])
    assert parse_strict_json(capsys.readouterr().out)["iou"] == pytest.approx(expected)

    assert run_command("compare", directory, "--json", *options[:2], "iterations=8", "crops=4") == 0
    report = parse_strict_json(capsys.readouterr().out)
    methods = [row["method"] for row in report["methods"]]
    assert methods == ["diffusion", "chan-vese", "mumford-shah"]
    assert all(row["iou"] > report["otsu_iou"] for row in report["methods"])
