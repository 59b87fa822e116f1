import numpy as np
import pytest

from support.pair_directories import parse_strict_json, run_command

SMALL_PROBLEM_COMMAND = "scheme", "--cells", 32, "--time", 0.2, "--refinement", 4


def test_scheme_json_matches_table(capsys, tmp_path):
    assert (
        run_command(*SMALL_PROBLEM_COMMAND, "--flux", "traffic", "--json", "-o", tmp_path / "u.csv")
        == 0
    )
    report = parse_strict_json(capsys.readouterr().out)
    table = np.loadtxt(tmp_path / "u.csv", delimiter=",", skiprows=1, encoding="utf-8-sig")
    columns = report["x"], report["reference"], report["learned"]["u"], report["weno5"]["u"]
    np.testing.assert_allclose(table.T, columns)
    assert report["learned"]["l1_error"] == pytest.approx(np.abs(table[:, 2] - table[:, 1]).mean())
    assert report["flux"] == "traffic" and report["error_ratio"] < 1


def test_scheme_text_lists_both_schemes(capsys):
    assert run_command(*SMALL_PROBLEM_COMMAND) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[-2:]] == [
        "Learned",
        "WENO5",
    ]


@pytest.mark.parametrize(
    ("flags", "expected_status", "expected_text"),
    [
        (["--flux", "heat"], 2, "burgers"),
        (["--cells", 3], 2, "cells must be between"),
        (["--time", "nan"], 2, "time"),
        (["--cells", 4000, "--time", 100], 2, "lower the cells"),
        (["--policy", "absent.npz"], 1, "absent.npz"),
        (["--retrain", "notes.txt"], 2, ".npz"),
    ],
)
def test_scheme_error_names_invalid_argument(capsys, flags, expected_status, expected_text):
    assert run_command("scheme", *flags) == expected_status
    assert expected_text in capsys.readouterr().err


@pytest.mark.slow
def test_scheme_retrain_writes_and_uses_policy(capsys, tmp_path, monkeypatch):
    environment = pytest.importorskip("lcpde.conservation.environment")
    monkeypatch.setattr(environment, "TRAINING_FLUXES", ("burgers",))
    path, errors = tmp_path / "retrained.npz", []
    for flags in ["--retrain", path, "--rounds", 1], ["--policy", path], []:
        assert run_command(*SMALL_PROBLEM_COMMAND, "--json", *flags) == 0
        errors.append(parse_strict_json(capsys.readouterr().out)["learned"]["l1_error"])
    assert errors[0] == pytest.approx(errors[1], rel=1e-5)
    assert errors[2] < 0.99 * errors[0]
