import signal

import imageio.v3 as iio
import numpy as np
import pytest

import lcpde
from lcpde._utils.threads import THREADS_VARIABLE
from lcpde.training import Run
from lcpde.training.run import USER_STOP_REASON
from support.pair_directories import (
    FAST_FLAGS,
    make_array_pairs,
    parse_strict_json,
    run_command,
    write_pairs,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "new folder" / "modèle.lcpde"


@pytest.fixture
def run_train(output_path, capsys):
    def run_and_parse_json(data, *arguments):
        flags = "-o", output_path, "--json", "--method", "lcpde", *FAST_FLAGS
        assert run_command("train", data, *flags, *arguments) == 0
        return parse_strict_json(capsys.readouterr().out)

    return run_and_parse_json


def test_train_json_describes_saved_model(run_train, pair_directory, output_path):
    report = run_train(pair_directory, "--solver", "ista", "--lambda", "0.01", "--iterations", "6")
    model = lcpde.load(output_path)
    assert (model.settings["lambda"], model.settings["solver"]) == (0.01, "ista")
    assert report["fingerprint"] == model.fingerprint
    assert report["share_of_zeros"] == pytest.approx((model.coefficients == 0).mean())
    assert report["validation"]["psnr"] > report["validation"]["input_psnr"]
    assert report["seconds"] > 0 and report["stop_reason"]
    objectives = [step["objective"] for step in report["history"]]
    assert len(objectives) == 6 and objectives == sorted(objectives, reverse=True)


def test_train_default_method_and_text_report(pair_directory, output_path, capsys):
    assert run_command("train", pair_directory, "-o", output_path, *FAST_FLAGS) == 0
    model = lcpde.load(output_path)
    assert model.method == "diffusion"
    assert f"{model.record['validation']['psnr']:.2f} dB" in capsys.readouterr().out


def test_train_model_depends_on_seed_but_not_thread_count(
    run_train, pair_directory, output_path, monkeypatch
):
    monkeypatch.setenv(THREADS_VARIABLE, "2")
    model_bytes = []
    for arguments in ["--threads", 1], ["--threads", 3], ["--seed", 1]:
        run_train(pair_directory, *arguments)
        model_bytes.append(output_path.read_bytes())
    assert model_bytes[0] == model_bytes[1] != model_bytes[2]


def test_train_matches_api(run_train, pair_directory, model_path):
    assert run_train(pair_directory)["fingerprint"] == lcpde.load(model_path).fingerprint


def test_train_validation_flags(run_train, pair_directory):
    assert run_train(pair_directory, "--validate", "scene[01]")["validation_pairs"] == 2
    report = run_train(pair_directory, "--no-validation")
    assert (report["training_pairs"], report["validation"]) == (4, None)


def test_train_with_degradation(run_train, pair_directory):
    scores = run_train(pair_directory / "target", "--degrade", "gaussian:25")["validation"]
    assert scores["input_psnr"] == pytest.approx(20 * np.log10(255 / 25), abs=0.5)
    assert scores["psnr"] > scores["input_psnr"] + 1


def test_train_without_targets(run_train, pair_directory, output_path):
    run_train(pair_directory / "input", "--no-targets")
    noisy, clean = make_array_pairs()[0]
    result = lcpde.load(output_path).apply(noisy)
    assert np.std(result - clean.astype(float)) < np.std(noisy - clean.astype(float))


def test_train_on_burst(run_train, tmp_path):
    clean = make_array_pairs(1, (96, 96))[0][1]
    for index, noise in enumerate(np.random.default_rng(0).normal(0, 10, (4, 96, 96))):
        iio.imwrite(tmp_path / f"frame{index}.png", np.uint8((clean + noise).clip(0, 255)))
    scores = run_train(tmp_path, "--bursts")["validation"]
    assert scores["psnr"] > scores["input_psnr"]


def test_train_on_stack_requires_axes_and_skips_channel(run_train, tmp_path, output_path, capsys):
    for suffix, planes in zip(
        ("noisy", "clean"), zip(*make_array_pairs(3), strict=True), strict=True
    ):
        np.save(tmp_path / f"cells_{suffix}.npy", np.stack(planes))
    assert run_command("train", tmp_path, "-o", output_path, *FAST_FLAGS) != 0
    assert "--axes" in capsys.readouterr().err
    run_train(tmp_path, "--axes", "CYX", "--skip-channel", 2)
    assert list(lcpde.load(output_path).members) == ["channel 1", "channel 3"]


def test_train_from_model_inherits_method_and_settings(pair_directory, model_path, output_path):
    assert (
        run_command("train", pair_directory, "-o", output_path, "--from", model_path, "--eta", 3)
        == 0
    )
    initial_model, continued_model = lcpde.load(model_path), lcpde.load(output_path)
    assert (continued_model.method, continued_model.settings) == (
        "lcpde",
        initial_model.settings | {"eta": 3},
    )
    assert continued_model.record["start"] == initial_model.fingerprint


def test_train_interrupt_saves_best_model(run_train, pair_directory, output_path, monkeypatch):
    original_steps, handler = Run.steps, signal.getsignal(signal.SIGINT)

    def interrupt_at_iteration_5(run, until=None):
        for progress in original_steps(run, until):
            if progress.iteration == 5:
                signal.raise_signal(signal.SIGINT)
            yield progress

    monkeypatch.setattr(Run, "steps", interrupt_at_iteration_5)
    report = run_train(pair_directory, "--solver", "ista", "--iterations", 1000)
    assert (report["stop_reason"], report["iterations"]) == (USER_STOP_REASON, 5)
    best_step = max(report["history"], key=lambda step: step["validation_psnr"] or 0)
    assert lcpde.load(output_path).record["iteration"] == best_step["iteration"]
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["--eta", "1"], "eta"),
        (["--lambda", "nan"], "lambda"),
        (["--method", "magic"], "magic"),
        (["--set", "colour=3"], "colour"),
        (["--set", "lambda"], "KEY=VALUE"),
        (["--degrade", "fog:3"], "fog"),
        (["--seed", "-1"], "seed"),
        (["--axes", "QQ"], "axes"),
        (["--threads", "0"], "threads"),
        (["--change", "lambda=1"], "ITERATION"),
        (["--change", "3:time_steps=1"], "time_steps"),
        (["--validate", "nobody"], "nobody"),
        (["--bursts", "--no-targets"], "one of"),
    ],
)
def test_train_usage_error_names_invalid_argument(
    pair_directory, output_path, arguments, expected_text, capsys
):
    assert run_command("train", pair_directory, "-o", output_path, *arguments) == 2
    assert expected_text in capsys.readouterr().err.splitlines()[-1]
    assert not output_path.parent.exists()


def test_train_invalid_data_is_reported_and_preserves_existing_model(tmp_path, model_path, capsys):
    original_bytes = model_path.read_bytes()
    (tmp_path / "empty").mkdir()
    (write_pairs(tmp_path / "damaged") / "input" / "scene2.png").write_bytes(b"\x89PNG")
    iio.imwrite(write_pairs(tmp_path / "sizes") / "target" / "scene1.png", np.eye(9, dtype="u1"))
    for directory_name, expected_text in {
        "empty": "",
        "missing": "",
        "damaged": "scene2",
        "sizes": "scene1",
    }.items():
        assert (
            run_command("train", tmp_path / directory_name, "-o", model_path, "--method", "lcpde")
            == 1
        )
        assert (expected_text or directory_name) in capsys.readouterr().err
    assert model_path.read_bytes() == original_bytes


def test_train_reports_all_invalid_pairs_together(tmp_path, output_path, capsys):
    directory = write_pairs(tmp_path / "pairs")
    (directory / "input" / "scene2.png").write_bytes(b"\x89PNG")
    iio.imwrite(directory / "target" / "scene1.png", np.eye(9, dtype="u1"))
    assert run_command("train", directory, "-o", output_path, "--method", "lcpde") == 1
    message = capsys.readouterr().err
    assert all(fragment in message for fragment in ("2 pairs cannot be used", "scene1", "scene2"))


def test_train_validates_output_before_training(pair_directory, monkeypatch, capsys):
    monkeypatch.delattr(Run, "steps")
    image = pair_directory / "input" / "scene0.png"
    for path in pair_directory, image, image / "model.lcpde", f"{pair_directory}/new/":
        assert run_command("train", pair_directory, "-o", path) == 2
        assert str(path) in capsys.readouterr().err


def test_train_overwrites_only_model_files(
    run_train, pair_directory, model_path, output_path, tmp_path
):
    photo_path, link_path, suffixless_path = (
        tmp_path / "photo.png",
        tmp_path / "link.lcpde",
        tmp_path / "model",
    )
    photo_path.write_bytes(b"a photograph")
    link_path.symlink_to(photo_path)
    first_fingerprint = run_train(pair_directory)["fingerprint"]
    for arguments in ["-o", link_path], ["-o", output_path, "--from", output_path]:
        assert run_command("train", pair_directory, *arguments) == 2
    assert (
        photo_path.read_bytes() == b"a photograph"
        and lcpde.load(output_path).fingerprint == first_fingerprint
    )
    assert (
        run_train(pair_directory, "--seed", 1)["fingerprint"]
        == lcpde.load(output_path).fingerprint
        != first_fingerprint
    )
    suffixless_path.write_bytes(model_path.read_bytes())
    assert (
        run_train(pair_directory, "--seed", 1, "-o", suffixless_path)["fingerprint"]
        == lcpde.load(suffixless_path).fingerprint
    )
