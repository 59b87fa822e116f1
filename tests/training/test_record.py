import pytest

from lcpde.progress import Change
from lcpde.training.record import RunEntry
from support.pair_directories import FAST_SETTINGS
from support.runs import get_finished_run, make_noisy_pairs


@pytest.mark.slow
def test_create_run_from_scratch_matches_direct_run():
    run = RunEntry("Run 1", "lcpde", FAST_SETTINGS).create_run(make_noisy_pairs())
    list(run.steps())
    assert run.model.fingerprint == get_finished_run().model.fingerprint


def test_sync_with_run_appends_warm_start_history():
    entry = RunEntry.from_run("Run 1", get_finished_run())
    initial_model, iteration_count = entry.model, len(entry.history)
    entry.changes = [Change(1, "eta", 3.0)]
    run = entry.create_run(entry.pairs)
    assert run.initial_settings["eta"] == 3.0
    entry.attach_run(run)
    run.change("lambda", 0.01)
    for _ in run.steps(until=2):
        entry.sync_with_run()
    entry.sync_with_run()
    iterations = [progress.iteration for progress in entry.history]
    assert iterations == list(range(1, iteration_count + 3))
    assert entry.changes == [Change(1, "eta", 3.0), Change(iteration_count, "lambda", 0.01)]
    assert entry.initial_model is initial_model
    assert entry.model.record["start"] == initial_model.fingerprint
