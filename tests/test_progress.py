import pytest

import lcpde
from lcpde.batch import Recipe, plan_batch, run_batch
from lcpde.cli.console import ProgressBar
from lcpde.comparison import Comparison
from lcpde.conservation.simulation import simulate
from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import FileSource, Pair
from lcpde.evaluation import score_pairs
from lcpde.progress import Progress, ProgressEvent
from lcpde.sweeps import LambdaPath
from lcpde.training import Run
from support.pair_directories import FAST_SETTINGS, write_pairs


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return pairs_from(write_pairs(tmp_path_factory.mktemp("pairs")))


@pytest.fixture(scope="module")
def model(pairs):
    return lcpde.train(pairs, "lcpde", **FAST_SETTINGS)


@pytest.mark.slow
@pytest.mark.parametrize("job", ["run", "sweep", "comparison", "evaluation", "batch", "simulation"])
def test_job_yields_progress_events(job, pairs, model, tmp_path):
    input_paths = [pair.paths[0] for pair in pairs]
    start_job = {
        "run": lambda: Run(pairs, "lcpde", FAST_SETTINGS).steps(),
        "sweep": lambda: LambdaPath(pairs, "lcpde", FAST_SETTINGS, lambdas=[1e-3]).steps(),
        "comparison": lambda: Comparison(pairs, None, ["lcpde"], {"lcpde": FAST_SETTINGS}).steps(),
        "evaluation": lambda: score_pairs(model, pairs),
        "batch": lambda: run_batch(plan_batch(Recipe(model), input_paths, tmp_path)),
        "simulation": lambda: simulate({"cells": 32, "time": 0.05}),
    }[job]
    events = list(start_job())
    assert all(isinstance(event, ProgressEvent) for event in events)
    assert all(0 <= event.fraction <= 1 and isinstance(event.message, str) for event in events)
    assert events[-1].fraction == 1


def test_score_pairs_continues_after_error(pairs, model, tmp_path):
    missing_source = FileSource(tmp_path / "missing.png")
    failed, scored = score_pairs(model, [Pair("missing", missing_source, missing_source), pairs[0]])
    assert (failed.message, failed.fraction) == ("missing", 0.5)
    with pytest.raises(lcpde.LcpdeError, match=r"missing\.png"):
        failed.get_scores()
    assert scored.get_scores().name == pairs[0].name


@pytest.mark.parametrize("text_fallback", [False, True])
def test_progress_bar_without_terminal(text_fallback, capsys):
    with ProgressBar("Training", text_fallback=text_fallback) as bar:
        for fraction in 0.05, 0.5, 0.55:
            bar.show_progress(Progress("energy", 2.0, fraction=fraction), ", suffix")
    expected = "Training  50%: energy, objective 2, suffix\n" if text_fallback else ""
    assert capsys.readouterr().err == expected
