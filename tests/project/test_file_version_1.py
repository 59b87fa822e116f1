"""Loads a project that version 0.1 saved, which contains every stored type.

Never regenerate the fixture: add another one instead.
"""

from pathlib import Path

import numpy as np
import pytest

import lcpde
from lcpde.image.region import Region
from lcpde.progress import Change, Progress
from lcpde.project.file import load_project, save_project

TESTS_DIRECTORY = Path(__file__).resolve().parents[1]
FIXTURE_DIRECTORY = TESTS_DIRECTORY / "project_files" / "version-1"


@pytest.fixture(params=["as released", "saved again"])
def project(request, tmp_path):
    project, missing = load_project(FIXTURE_DIRECTORY / "study.lcpdeproj")
    if request.param == "saved again":
        save_project(project, tmp_path / "again.lcpdeproj")
        project, missing = load_project(tmp_path / "again.lcpdeproj")
    assert not missing
    return project


def test_version_1_project_pixels(project):
    actual = {"pasted": project.images[-1].pixels}
    for item in project.images[:-2]:
        images = zip(("input", "target"), item.pair.load(), strict=True)
        actual |= {f"{item.name} {role}": image for role, image in images if image is not None}
    with np.load(FIXTURE_DIRECTORY.with_suffix(".npz")) as expected:
        assert set(actual) == set(expected)
        for name, image in actual.items():
            # The burst's mean is rounded stochastically, and JPEG encoders differ slightly.
            tolerance = {"burst target": 1, "degraded input": 0.03}.get(name, 0)
            np.testing.assert_allclose(
                image, expected[name], 0, tolerance, err_msg=name, strict=True
            )


def test_version_1_project_images_and_settings(project):
    file_pair, degraded, plane, *_, stack, pasted = project.images
    assert file_pair.regions == (Region((0, 2), (12, 20)), Region((10, 2), (23, 28)))
    assert [item.pair.validation for item in (file_pair, degraded, plane)] == [False, True, None]
    assert (plane.pair.group_id, plane.pair.channel, project.skipped_channels) == ("stack", 1, (1,))
    assert (stack.path, stack.axes) == (FIXTURE_DIRECTORY / "stack.npy", "TCYX")
    assert (pasted.name, pasted.regions) == ("pasted µ", (Region((1, 2), (9, 9)),))
    assert project.current_image is pasted
    assert (project.method, project.seed, project.strength) == ("lcpde", 3, 0.75)
    assert (project.settings["lambda"], project.settings["solver"]) == (0.001, "ista")


def test_version_1_project_runs(project):
    learned, classical = project.runs
    released = lcpde.load(TESTS_DIRECTORY / "model_files" / "version-1-diffusion.lcpde")
    assert (
        learned.model.fingerprint == released.fingerprint and learned.initial_model is learned.model
    )
    assert learned is project.current_run
    assert (learned.name, learned.seed, learned.color) == ("Run 1", 7, "#0072b2")
    assert learned.pairs == [item.pair for item in project.images[:2]]
    assert learned.changes == [Change(1, "lambda", 0.002)]
    assert learned.history[0] == Progress(
        "mini-batch", -1.25, -1.5, 0.25, fraction=0.5, is_checkpoint=False, iteration=1, seconds=0.5
    )
    assert (learned.history[1].lipschitz, learned.history[1].validation_score) == (2, 31.5)
    assert (classical.model.method, classical.origin, classical.is_visible) == (
        "rof",
        "opened",
        False,
    )
    assert classical.settings["kernel"] == str(FIXTURE_DIRECTORY / "kernel.npy")
