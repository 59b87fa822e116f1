import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from lcpde import write_image
from lcpde.batch import Recipe
from support.batches import read_directory, run_and_get_statuses
from support.models import InvertModel, generate_noise

EXIT_DURING_WRITE_SCRIPT = """
import itertools, os, sys
from lcpde.batch import Recipe, plan_batch, run_batch
from support.models import InvertModel
calls = itertools.count()
os.fsync = lambda _: next(calls) == 3 and os._exit(9)
list(run_batch(plan_batch(Recipe(InvertModel()), sys.argv[1:2], sys.argv[2])))
"""


def test_resume_requires_same_recipe_input_and_output(input_directory, tmp_path):
    output_directory = tmp_path / "out"
    run_and_get_statuses([input_directory], output_directory)
    (output_directory / "a.png").write_text("unrelated content")
    write_image(input_directory / "b.JPG", generate_noise((9, 9)))
    statuses = run_and_get_statuses([input_directory], output_directory)
    assert [statuses.pop("a.png"), statuses.pop("b.JPG")] == ["failed", "failed"]
    assert set(statuses.values()) == {"skipped"}
    assert (output_directory / "a.png").read_text() == "unrelated content"
    assert set(
        run_and_get_statuses(
            [input_directory], output_directory, Recipe(InvertModel(), 0.5), overwrite=True
        ).values()
    ) == {"done"}


def test_resume_after_directories_move(input_directory, tmp_path):
    run_and_get_statuses([input_directory], tmp_path / "out")
    # Simulate a copy to another file system: new inodes, and mtimes truncated to seconds.
    for source_name, destination_name in ("in", "disk/photos"), ("out", "disk/clean"):
        for path in shutil.copytree(tmp_path / source_name, tmp_path / destination_name).rglob("*"):
            os.utime(path, (0, int(path.stat().st_mtime)))
    assert set(
        run_and_get_statuses([tmp_path / "disk/photos"], tmp_path / "disk/clean").values()
    ) == {"skipped"}


def test_resume_detects_other_input_with_same_name_size_and_mtime(tmp_path):
    for day in 1, 2:
        write_image(tmp_path / f"{day}/a.tif", generate_noise((400, 500), seed=day))
        os.utime(tmp_path / f"{day}/a.tif", (0, 10**9))
    results = [run_and_get_statuses([tmp_path / day], tmp_path / "out")["a.tif"] for day in "121"]
    assert results == ["done", "failed", "skipped"]


def test_resume_detects_one_pixel_change_by_mtime(tmp_path):
    pixels, path = generate_noise((400, 500)), tmp_path / "a.npy"
    for mtime_offset, expected_status in (100, "done"), (200, "failed"):
        pixels[10, 0] = mtime_offset
        np.save(path, pixels)
        os.utime(path, ns=(0, 10**18 + mtime_offset * 1013))
        assert run_and_get_statuses([path], tmp_path / "out") == {"a.npy": expected_status}


def test_resume_without_log_recognizes_outputs_and_preserves_them(
    input_directory, tmp_path, monkeypatch
):
    def snapshot_outputs():
        return {
            path: (path.stat().st_ino, path.read_bytes()) for path in output_directory.rglob("*.*")
        }

    run_and_get_statuses([input_directory], output_directory := tmp_path / "out")
    np.save(output_directory / "sub/d.npy", generate_noise((20, 30, 3), seed=9))
    expected_snapshot = snapshot_outputs()
    monkeypatch.setenv("LCPDE_STATE", str(tmp_path / "other_state"))
    for expected_status in "done", "skipped":
        statuses = run_and_get_statuses([input_directory], output_directory)
        assert (statuses.pop("d.npy"), set(statuses.values())) == ("failed", {expected_status})
    assert snapshot_outputs() == expected_snapshot


def test_resume_after_kill_matches_uninterrupted_batch(input_directory, tmp_path):
    resumed_directory, expected_directory = tmp_path / "broken", tmp_path / "whole"
    search_path = os.pathsep.join([str(Path(__file__).parents[1]), os.getenv("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": search_path}
    command = [sys.executable, "-c", EXIT_DURING_WRITE_SCRIPT, input_directory, resumed_directory]
    assert subprocess.run(command, env=environment | {"LCPDE_THREADS": "1"}).returncode == 9
    assert (
        sorted(run_and_get_statuses([input_directory], resumed_directory).values())
        == ["done"] * 2 + ["skipped"] * 3
    )
    run_and_get_statuses([input_directory], expected_directory)
    assert read_directory(resumed_directory) == read_directory(expected_directory)
