import json
import shutil
from zipfile import ZipFile

import imageio.v3 as iio
import numpy as np
import pytest

from lcpde.data.bursts.pairing import pair_burst_files
from lcpde.data.pairing import find_pairs
from lcpde.data.pairs import ArraySource, Pair
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.methods import find_method
from lcpde.progress import Change, Progress
from lcpde.project.contents import PairItem, Project, UnpairedImage
from lcpde.project.file import load_project, save_project
from lcpde.training.record import RunRecord
from support.pair_directories import make_array_pairs, write_pairs


@pytest.fixture
def path(tmp_path):
    directory = write_pairs(tmp_path / "work" / "pairs")
    project = Project([PairItem(pair) for pair in find_pairs([directory]).pairs])
    save_project(project, directory.parent / "p.lcpdeproj")
    return directory.parent / "p.lcpdeproj"


def get_linked_paths(project):
    return [file for item in project.images for file in item.pair.paths]


def rewrite_member(path, member, transform):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, transform(data.decode()) if name == member else data)


def test_load_project_round_trip(tmp_path):
    clean, rng = make_array_pairs(1)[0][1], np.random.default_rng(0)
    for index in range(3):
        frame = rng.normal(clean, 8).clip(0, 255).astype(np.uint8)
        iio.imwrite(tmp_path / f"frame{index}.png", frame)
    burst = pair_burst_files([tmp_path]).pairs
    degraded_pair = Pair(
        "degraded", None, ArraySource(clean), "gaussian:5", True, region=Region((2, 4), (60, 70))
    )
    pasted = UnpairedImage(
        "<b>µ", pixels=clean.astype(np.float16), regions=(Region((0, 0), (9, 9)),)
    )
    model = find_method("rof").make_model({}, {})
    history = [Progress("energy", np.float32(0.5), metrics={"psnr": float("inf")}, iteration=1)]
    run = RunRecord("run", "rof", model.settings, 3, model, history, [Change(1, "x", 2.0)], burst)
    items = [*map(PairItem, [*burst, degraded_pair]), pasted]
    save_project(Project(items, [run], pasted, run, (1,), strength=0.5), tmp_path / "p.lcpdeproj")

    project, missing = load_project(tmp_path / "p.lcpdeproj")
    assert not missing and (project.skipped_channels, project.strength) == ((1,), 0.5)
    assert [item.pair for item in project.images[:3]] == burst == project.current_run.pairs
    assert project.images[0].pair.input.burst is project.images[2].pair.target.burst
    np.testing.assert_array_equal(project.images[3].pair.load(), degraded_pair.load())
    image = project.current_image
    assert image is project.images[-1] and (image.name, image.regions) == ("<b>µ", pasted.regions)
    np.testing.assert_array_equal(image.pixels, pasted.pixels, strict=True)
    assert (project.runs[0].history, project.runs[0].changes) == (history, run.changes)
    assert project.runs[0].model.fingerprint == model.fingerprint


def test_load_project_in_copied_directory_uses_copied_images(path, tmp_path):
    copied_directory = shutil.copytree(path.parent, tmp_path / "copy")
    assert all(
        file.is_relative_to(copied_directory)
        for file in get_linked_paths(load_project(copied_directory / path.name)[0])
    )


def test_load_project_in_moved_directory_updates_path_settings(path, tmp_path):
    clean, kernel = path.parent / "pairs" / "target", path.parent / "kernel.png"
    kernel.touch()
    run = RunRecord("run", "rof", {"kernel": str(kernel)})
    save_project(Project(runs=[run], method="adversarial", settings={"clean": str(clean)}), path)
    moved_directory = path.parent.rename(tmp_path / "moved")
    project, _ = load_project(moved_directory / path.name)
    assert project.settings["clean"] == str(moved_directory / "pairs" / "target")
    assert project.runs[0].settings["kernel"] == str(moved_directory / "kernel.png")


def test_load_project_moved_without_images_uses_absolute_paths(path, tmp_path):
    expected = get_linked_paths(load_project(path)[0])
    project, missing = load_project(shutil.move(path, tmp_path / "alone.lcpdeproj"))
    assert get_linked_paths(project) == expected and not missing


def test_load_project_search_distinguishes_input_from_target(tmp_path):
    for role in "input", "target":
        (tmp_path / "old" / role).mkdir(parents=True)
        np.save(tmp_path / "old" / role / "a.npy", np.zeros((8, 8)))
    path = tmp_path / "p.lcpdeproj"
    save_project(Project([PairItem(find_pairs([tmp_path / "old"]).pairs[0])]), path)
    new_directory = shutil.move(tmp_path / "old", tmp_path / "new")
    project, missing = load_project(path, [new_directory / "input"])
    assert get_linked_paths(project)[0] == new_directory / "input" / "a.npy"
    assert missing == [tmp_path / "old" / "target" / "a.npy"]
    assert (
        get_linked_paths(load_project(path, [new_directory])[0])[1]
        == new_directory / "target" / "a.npy"
    )


def test_save_project_failure_preserves_existing_file(path):
    original_bytes = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        save_project(Project([UnpairedImage("bad", pixels=np.array([object()]))]), path)
    assert path.read_bytes() == original_bytes
    assert {file.name for file in path.parent.iterdir()} == {"pairs", path.name}


def test_load_project_rejects_newer_version(path):
    rewrite_member(
        path, "project.json", lambda text: json.dumps(json.loads(text) | {"version": 99})
    )
    with pytest.raises(LcpdeError, match="newer version"):
        load_project(path)


@pytest.mark.parametrize(
    "line",
    [
        '{"class": "Path"}',
        '{"class": "Picture", "name": "a"}',
        "[]",
        '{"class": "Project", "images": [3]}',
    ],
)
def test_load_project_rejects_invalid_objects(path, line):
    rewrite_member(path, "objects.jsonl", lambda text: line)
    with pytest.raises(LcpdeError, match="damaged"):
        load_project(path)


def test_load_project_corruption_raises_or_has_no_effect(path):
    data, rng = path.read_bytes(), np.random.default_rng(0)
    expected = get_linked_paths(load_project(path)[0])
    for _ in range(300):
        corrupt_bytes = bytearray(
            data[: rng.integers(len(data))] + b"?" if rng.random() < 0.2 else data
        )
        corrupt_bytes[rng.integers(len(corrupt_bytes))] = rng.integers(256)
        path.write_bytes(corrupt_bytes)
        try:
            assert get_linked_paths(load_project(path)[0]) == expected
        except LcpdeError as error:
            assert path.name in str(error)
