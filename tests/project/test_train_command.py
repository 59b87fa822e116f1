import shlex
from dataclasses import replace

import pytest

import lcpde
from lcpde.data.pairing import pairs_from
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.project.train_command import build_train_arguments, build_train_command, quote_command
from lcpde.training import Run
from support.pair_directories import FAST_SETTINGS, make_array_pairs, run_command, write_pairs


@pytest.fixture
def pair_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "lcpde.project.train_command.user_data_path", lambda *_, **__: tmp_path / "data"
    )
    return write_pairs(tmp_path / "it's a & (folder)")


def run_to_completion(pairs, method="lcpde", settings=FAST_SETTINGS, **options):
    run = Run(pairs, method, settings, **options)
    list(run.steps())
    return run


def assert_command_reproduces(run, initial_model=None):
    """Assert that the run's command trains an identical model, and return its arguments."""
    arguments = build_train_arguments(run.pairs, run.model, initial_model)
    assert run_command(*arguments) == 0
    assert lcpde.load(arguments[arguments.index("-o") + 1]).fingerprint == run.model.fingerprint
    return arguments


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("lcpde", FAST_SETTINGS),
        ("diffusion", FAST_SETTINGS | {"effort": "draft", "lambda": 1 / 300}),
        ("rof", {}),
    ],
)
def test_train_command_uses_pair_directory(pair_directory, method, settings):
    arguments = assert_command_reproduces(
        run_to_completion(pairs_from(pair_directory), method, settings, seed=7)
    )
    assert (
        arguments[1] == str(pair_directory)
        and "--validate" not in arguments
        and "--eta" not in arguments
    )


@pytest.mark.slow
def test_train_command_replays_changes_of_resumed_and_stopped_run(pair_directory):
    run = Run(pairs_from(pair_directory), "lcpde", FAST_SETTINGS)
    for progress in run.steps():
        if progress.iteration == 1:
            run.change("lambda", 0.01)
    first_iteration_count = len(run.history)
    run.change("l0", 50)
    for progress in run.steps():
        if progress.iteration == first_iteration_count + 2:
            run.stop()
    assert assert_command_reproduces(run).count("--change") == 2


@pytest.mark.slow
def test_train_command_with_manual_split(pair_directory):
    pairs = [
        replace(pair, validation=index < 2) for index, pair in enumerate(pairs_from(pair_directory))
    ]
    assert assert_command_reproduces(run_to_completion(pairs)).count("--validate") == 2


@pytest.mark.slow
def test_train_command_with_degradation(pair_directory):
    assert "--degrade" in assert_command_reproduces(
        run_to_completion(pairs_from(pair_directory / "target", "blur:1+gaussian:9"))
    )


@pytest.mark.slow
def test_train_command_saves_regions_and_arrays_to_project(pair_directory):
    region_pairs = [
        replace(pair, region=Region((2, 4), (70, 76))) for pair in pairs_from(pair_directory)[1:]
    ]
    for pairs in region_pairs, pairs_from(make_array_pairs(1, (120, 90))):
        assert assert_command_reproduces(run_to_completion(pairs))[1].endswith(".lcpdeproj")


@pytest.mark.slow
def test_train_command_requires_initial_model_of_continued_run(pair_directory):
    initial_model = run_to_completion(pairs_from(pair_directory)).model
    run = run_to_completion(
        pairs_from(pair_directory), settings=FAST_SETTINGS | {"eta": 3}, start=initial_model
    )
    assert "--from" in assert_command_reproduces(run, initial_model)
    with pytest.raises(LcpdeError, match="no longer open"):
        build_train_command(run.pairs, run.model)


def test_quote_command_escapes_shell_metacharacters():
    arguments = ["lcpde", "train", "a b; $(c) 'd'", "--validate", "*"]
    assert shlex.split(quote_command(arguments, windows=False)) == arguments
    assert quote_command(["lcpde", r"C:\a & b", r"C:\c"], windows=True) == r'lcpde "C:\a & b" C:\c'
    with pytest.raises(LcpdeError, match="safely"):
        quote_command(arguments, windows=True)
