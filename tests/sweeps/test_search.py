import numpy as np
import pytest

from lcpde.errors import SettingError
from lcpde.evaluation import evaluate_pairs
from lcpde.figures.sweeps import sweep_table
from lcpde.progress import Change
from lcpde.sweeps import LambdaPath, StepGrid
from lcpde.sweeps.settings import get_lambda_range, get_log_spaced_values
from lcpde.training import Run
from support.pair_directories import FAST_SETTINGS
from support.runs import make_noisy_pairs


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lcpde", "diffusion"])
def test_lambda_path_warm_starts_and_increases_sparsity(method):
    pairs = make_noisy_pairs()
    points = LambdaPath(
        pairs, method, FAST_SETTINGS | {"iterations": 20}, lambdas=[0.3, 1e-4, 0.02]
    ).finish()
    assert [point.model.settings["lambda"] for point in points] == [1e-4, 0.02, 0.3]
    assert points[0].terms > points[1].terms > points[2].terms
    assert {progress.phase for point in points[1:] for progress in point.history} == {
        "backtracking"
    }
    for point in points:
        assert point.score == pytest.approx(evaluate_pairs(point.model, pairs[-1:]).result.psnr)
    assert [row[1] for row in sweep_table(points)] == ["terms", *(point.terms for point in points)]


@pytest.mark.slow
def test_lambda_path_point_is_reproducible_from_record():
    model = (
        LambdaPath(make_noisy_pairs(), "lcpde", FAST_SETTINGS, lambdas=[1e-4, 0.01])
        .finish()[-1]
        .model
    )
    record = model.record
    replay = [Change(**change) for change in record["changes"]]
    replayed_run = Run(make_noisy_pairs(), "lcpde", record["settings"], replay=replay)
    list(replayed_run.steps(until=record["iteration"]))
    assert replayed_run.model.fingerprint == model.fingerprint


@pytest.mark.slow
@pytest.mark.parametrize("extra_step_count", [0, 2])
def test_lambda_path_stop_keeps_only_finished_points(extra_step_count):
    path = LambdaPath(make_noisy_pairs(), "lcpde", FAST_SETTINGS, lambdas=[1e-4, 1e-3, 1e-2])
    for _ in path.steps():
        if path.points and (extra_step_count := extra_step_count - 1) < 0:
            path.stop()
    assert [point.values for point in path.points] == [{"lambda": 1e-4}]


@pytest.mark.slow
def test_step_grid_backtracks_depend_on_l0_and_eta():
    grid = StepGrid(
        make_noisy_pairs(), "lcpde", FAST_SETTINGS, l0s=[0.01, 1e5], etas=[1.3, 4], iterations=3
    )
    events = list(grid.steps())
    assert events[-1].message == "4 of 4 points"
    fractions = [event.fraction for event in events]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    small_eta, large_eta, large_l0, _ = grid.points
    assert small_eta.backtracks > large_eta.backtracks > large_l0.backtracks == 0
    assert small_eta.history[-1].objective < large_l0.history[-1].objective
    for point in grid.points:
        assert (np.diff([progress.objective for progress in point.history]) <= 0).all()


@pytest.mark.parametrize(
    ("create_sweep", "message"),
    [
        (lambda pairs: StepGrid(pairs, etas=[2, 1]), "eta"),
        (lambda pairs: StepGrid(pairs, l0s=range(1, 200)), "1 to 100 points"),
        (lambda pairs: LambdaPath(pairs, lambdas=[]), "1 to 100 points"),
        (lambda pairs: LambdaPath(pairs, "rof"), "rof"),
        (lambda pairs: get_log_spaced_values(0, 1, 5), "above 0"),
    ],
)
def test_sweep_rejects_invalid_arguments(create_sweep, message):
    with pytest.raises(SettingError, match=message):
        create_sweep(make_noisy_pairs())


@pytest.mark.slow
def test_lambda_path_default_range_reaches_sparse_model():
    path = LambdaPath(make_noisy_pairs(), "lcpde", FAST_SETTINGS)
    list(path.steps())
    assert path.points[-1].terms < path.points[0].terms / 5


@pytest.mark.parametrize("penalty_weight", [0, 1e-3, 1e6])
def test_get_lambda_range_is_increasing(penalty_weight):
    low, high = get_lambda_range("lcpde", {"lambda": penalty_weight})
    assert 0 < low < high
