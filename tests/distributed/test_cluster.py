import os
import socket
from functools import partial
from pathlib import Path

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from distributed import Client

import lcpde
from lcpde._utils.cancellation import CancellationToken
from lcpde.batch import JobStatus, Recipe, plan_batch, run_batch, runner
from lcpde.distributed import stream_events
from lcpde.errors import LcpdeError
from lcpde.methods import find_method
from lcpde.model import dask_arrays
from lcpde.sweeps import LambdaPath
from support.cluster import (
    ExitAfterSaveTask,
    ExitOnWhiteModel,
    HangOnWhiteModel,
    count_and_exit,
    start_local_cluster,
)
from support.models import InvertModel, generate_noise
from support.pair_directories import FAST_SETTINGS, make_array_pairs, run_command, write_pairs
from support.runs import make_noisy_pairs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scheduler():
    with start_local_cluster() as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    """Return a path relative to a working directory that differs from the workers'."""
    monkeypatch.chdir(tmp_path)
    return write_pairs(Path("pairs")) / "input"


def read_directory(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def run_and_get_statuses(plan, scheduler):
    results = [event.outcome for event in run_batch(plan, scheduler=scheduler) if event.outcome]
    assert sorted(result.job.source for result in results) == [job.source for job in plan.jobs]
    return {result.status for result in results}


def test_cluster_apply_matches_local(scheduler, input_directory, capsys):
    (input_directory / "broken.png").write_bytes(b"not an image")
    assert run_command("apply", "auto", input_directory, "-o", "local") == 1
    command = "apply", "auto", input_directory, "-o", "remote", "--scheduler", scheduler
    capsys.readouterr()
    assert run_command(*command) == 1
    captured = capsys.readouterr()
    assert (captured.out, "broken.png" in captured.err) == ("4 done, 1 failed\n", True)
    assert read_directory("remote") == read_directory("local")
    run_command(*command)
    assert capsys.readouterr().out == "4 skipped, 1 failed\n"


def test_cluster_area_table_matches_local(scheduler, input_directory):
    find_method("chan-vese").make_model({}, {}).save("model.lcpde")
    for name, arguments in ("local.csv", ()), ("remote.csv", ("--scheduler", scheduler)):
        assert run_command("apply", "model.lcpde", input_directory, "-o", name, *arguments) == 0
    assert f"\n{input_directory / 'scene0.png'}," in Path("local.csv").read_text("utf-8-sig")
    assert Path("remote.csv").read_bytes() == Path("local.csv").read_bytes()


def test_cluster_comparison_matches_local(scheduler, input_directory):
    options = {"methods": ["lcpde", "rof", "chan-vese"], "settings": {"lcpde": FAST_SETTINGS}}
    local, remote = (
        lcpde.compare(input_directory.parent, **options, scheduler=address)
        for address in (None, scheduler)
    )

    def get_rows(comparison):
        return [(row.method, row.psnr, row.ssim, row.terms, row.error) for row in comparison.rows]

    assert get_rows(remote) == get_rows(local)
    assert [bool(row.error) for row in remote.rows] == [False, False, True]
    assert remote.rows[0].run.model.fingerprint == local.rows[0].run.model.fingerprint


@pytest.mark.parametrize("warm", [True, False])
def test_cluster_sweep_matches_local(scheduler, warm):
    def run_sweep(address):
        sweep = LambdaPath(
            make_noisy_pairs(),
            "lcpde",
            FAST_SETTINGS,
            lambdas=[0.01, 1],
            warm=warm,
            scheduler=address,
        )
        return [
            (point.values, point.model.fingerprint, point.score, len(point.history))
            for point in sweep.finish()
        ]

    assert len(local := run_sweep(None)) == 2
    assert run_sweep(scheduler) == local


def test_cluster_persisted_array_result_matches_numpy(scheduler, monkeypatch):
    monkeypatch.setattr(dask_arrays, "MAX_UNSPLIT_PLANE_PIXELS", 0)
    monkeypatch.setattr(dask_arrays, "MAX_BLOCK_SIZE", 150)
    image = make_array_pairs(1, (300, 280))[0][0]
    with Client(scheduler):
        persisted_array = da.from_array(image, 128).persist()
        model = lcpde.load("auto")
        np.testing.assert_array_equal(model.apply(persisted_array).compute(), model.apply(image))


def test_cluster_cancellation_leaves_only_finished_files(scheduler, input_directory):
    iio.imwrite(input_directory / "scene2.png", np.full((8, 8), 255, np.uint8))
    cancel, status_by_name = CancellationToken(), {}
    for progress in run_batch(
        plan_batch(Recipe(HangOnWhiteModel()), [input_directory], "out"), cancel, scheduler
    ):
        if progress.outcome:
            status_by_name[progress.outcome.job.output.name] = progress.outcome.status
            cancel.cancel()
    assert (len(status_by_name), status_by_name["scene2.png"]) == (4, JobStatus.CANCELLED)
    assert read_directory("out").keys() == {
        name for name in status_by_name if status_by_name[name] is JobStatus.DONE
    }


def test_cluster_retries_stack_after_worker_exit(scheduler, input_directory, tmp_path):
    stack = generate_noise((12, 20, 30))
    stack[8] = 255
    tifffile.imwrite(input_directory / "a stack.tif", stack, metadata={"axes": "ZYX"})
    plan = plan_batch(
        Recipe(ExitOnWhiteModel(tmp_path / "exit_marker")), [input_directory], "remote"
    )
    assert run_and_get_statuses(plan, scheduler) == {JobStatus.DONE}
    assert int((tmp_path / "exit_marker").read_text()) != os.getpid()
    run_and_get_statuses(plan_batch(Recipe(InvertModel()), [input_directory], "local"), None)
    assert read_directory("remote") == read_directory("local")


def test_cluster_job_is_done_if_worker_exits_after_save(scheduler, input_directory, monkeypatch):
    monkeypatch.setattr(runner, "FileTask", partial(ExitAfterSaveTask, Path("exit_marker")))
    assert run_and_get_statuses(
        plan_batch(Recipe(InvertModel()), [input_directory], "out"), scheduler
    ) == {JobStatus.DONE}
    assert Path("exit_marker").exists()


def test_stream_events_deduplicates_events_of_restarted_task(scheduler, tmp_path):
    events = stream_events(
        partial(count_and_exit, tmp_path / "exit_marker"), [10, 20], CancellationToken(), scheduler
    )
    assert list(events) == [(0, 10), (0, 11), (0, 12), (1, 20), (1, 21), (1, 22)]
    assert (tmp_path / "exit_marker").exists()


def test_cluster_without_workers_cancels_and_reports_lost_connection(input_directory, monkeypatch):
    monkeypatch.setattr("lcpde.distributed.cluster._STOP_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr("lcpde.distributed.cluster._CONNECT_TIMEOUT_SECONDS", 1)
    plan, cancel = plan_batch(Recipe(InvertModel()), [input_directory], "out"), CancellationToken()
    with start_local_cluster(worker_count=0) as cluster:
        cancelled_batch, disconnected_batch = (
            run_batch(plan, token, cluster.scheduler_address) for token in (cancel, None)
        )
        assert next(cancelled_batch).done_count == next(disconnected_batch).done_count == 0
        cancel.cancel()
        assert [event.outcome.status for event in cancelled_batch if event.outcome] == [
            JobStatus.CANCELLED
        ] * 4
    with pytest.raises(LcpdeError, match="was lost"):
        list(disconnected_batch)


def test_cluster_error_names_invalid_address(input_directory, monkeypatch, capsys):
    monkeypatch.setattr("lcpde.distributed.cluster._CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{non_listening_socket.getsockname()[1]}"
        for scheduler_address, expected_status in (f"tcp://{address}", 1), (f"tpc://{address}", 2):
            assert (
                run_command(
                    "apply", "auto", input_directory, "-o", "out", "--scheduler", scheduler_address
                )
                == expected_status
            )
            assert scheduler_address in capsys.readouterr().err


def test_cluster_missing_extra_error_has_install_command(
    scheduler, input_directory, monkeypatch, capsys
):
    monkeypatch.setattr("lcpde._utils.optional_dependencies.find_spec", lambda name: None)
    assert (
        run_command("compare", input_directory.parent, "--methods", "rof", "--scheduler", scheduler)
        == 1
    )
    assert 'pip install ".[cluster]"' in capsys.readouterr().err
