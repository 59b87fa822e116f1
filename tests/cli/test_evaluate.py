import csv

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

import lcpde
from support.pair_directories import (
    make_array_pairs,
    parse_strict_json,
    run_command,
    write_pairs,
)


def test_evaluate_scores_match_model_apply(model_path, pair_directory, tmp_path, capsys):
    table_path = tmp_path / "scores.csv"
    assert run_command("evaluate", model_path, pair_directory, "--json", "-o", table_path) == 0
    report = parse_strict_json(capsys.readouterr().out)
    model = lcpde.load(model_path)
    expected = [
        peak_signal_noise_ratio(clean, model.apply(noisy)) for noisy, clean in make_array_pairs()
    ]
    assert [image["psnr"] for image in report["images"]] == pytest.approx(expected)
    assert report["psnr"] == pytest.approx(np.mean(expected))
    mean_row = list(csv.DictReader(table_path.read_text("utf-8-sig").splitlines()))[-1]
    assert (float(mean_row["PSNR"]), float(mean_row["Bias"])) == (report["psnr"], report["bias"])


def test_evaluate_continues_after_corrupt_pair(model_path, tmp_path, capsys):
    (write_pairs(tmp_path) / "target" / "scene1.png").write_bytes(b"not an image")
    assert run_command("evaluate", model_path, tmp_path) == 1
    stdout, stderr = capsys.readouterr()
    names = [line.split()[0] for line in stdout.splitlines()[1:]]
    assert names == ["scene0", "scene2", "scene3", "mean"] and "scene1.png" in stderr


def test_evaluate_infinite_psnr_is_null_in_json(model_path, tmp_path, capsys):
    write_pairs(tmp_path, [(clean, clean) for _, clean in make_array_pairs(1)])
    assert run_command("evaluate", model_path, tmp_path, "--json") == 0
    assert parse_strict_json(capsys.readouterr().out)["input_psnr"] is None
