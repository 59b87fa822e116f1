import csv
import os
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

from lcpde import read_image, write_image
from lcpde.batch import Recipe, export
from lcpde.model.multichannel import ModelSet
from support.batches import IdentityModel
from support.models import InvertModel, generate_noise
from support.pair_directories import run_command

GRAY, STACK = generate_noise((20, 30)), generate_noise((2, 20, 30), np.uint16)


@pytest.fixture
def run_apply(tmp_path, monkeypatch, capsys):
    """Return a function that runs `lcpde apply` and returns its exit status and stderr.

    The working directory contains in/a.png and stack.tif.
    """
    monkeypatch.chdir(tmp_path)
    write_image("in/a.png", GRAY)
    tifffile.imwrite("stack.tif", STACK, imagej=True, metadata={"axes": "CYX"})

    def run_with_model(*arguments, model=None):
        monkeypatch.setattr("lcpde.api.load", lambda _: model or InvertModel())
        return run_command("apply", "model", *arguments), capsys.readouterr().err

    return run_with_model


def test_apply_refuses_to_overwrite_originals_in_subdirectory(run_apply):
    write_image("in/day 2/a.png", GRAY.T)
    status, stderr = run_apply("in", "-o", "in/day 2", "--overwrite")
    assert (status, "not known to be a result" in stderr) == (2, True)
    np.testing.assert_array_equal(read_image("in/day 2/a.png").pixels, GRAY.T)


def test_apply_overwrites_previous_outputs_in_subdirectory(run_apply):
    assert run_apply("in", "-o", "in/out")[0] == 0
    assert run_apply("in", "-o", "in/out", "--overwrite", "--strength", "0.5")[0] == 0
    assert read_image("in/out/a.png").metadata.provenance.endswith("0.5")


def test_apply_report_replaces_other_file_only_with_overwrite(run_apply):
    Path("notes.csv").write_text("user data")
    arguments = "in", "-o", "out", "--report", "notes.csv"
    assert run_apply(*arguments)[0] == 2
    assert Path("notes.csv").read_text() == "user data"
    assert [run_apply(*arguments, "--overwrite")[0], run_apply(*arguments)[0]] == [0, 0]


def test_apply_continues_after_unreadable_directory(run_apply, monkeypatch):
    write_image("in/locked/b.png", GRAY)
    scandir = os.scandir

    def scandir_with_locked_directory(path):
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scandir_with_locked_directory)
    status, stderr = run_apply("in", "-o", "out")
    assert (status, "locked: Permission denied" in stderr) == (1, True)
    assert list(Path("out").iterdir()) == [Path("out/a.png")]


def test_apply_warns_of_unsupported_images_but_not_other_files(run_apply):
    for name in "b.CR2", "c.czi", "._d.nef", "notes.txt":
        Path("in", name).touch()
    status, stderr = run_apply("in", "-o", "out")
    assert (status, "2 files were skipped: unsupported format (.cr2, .czi)" in stderr) == (0, True)


def test_apply_warns_of_omitted_images_but_not_previews(run_apply):
    view = PIL.Image.fromarray(GRAY)
    for name in "in/stereo 1.jpg", "in/stereo 2.jpg":
        view.save(name, "MPO", save_all=True, append_images=[view])
    stereo = Path("in/stereo 1.jpg").read_bytes()
    second_entry_offset = stereo.index(b"\0\0\3\0", stereo.index(b"MPF\0") + 50) + 16
    Path("in/preview.jpg").write_bytes(
        stereo[:second_entry_offset] + b"\1\0\1\0" + stereo[second_entry_offset + 4 :]
    )
    with tifffile.TiffWriter("in/slide.tif") as tiff:
        tiff.write(GRAY, subifds=1)
        tiff.write(GRAY[::2, ::2], subfiletype=1)
    status, stderr = run_apply("in", "-o", "out")
    slide_message, stereo_message = stderr.splitlines()
    assert (status, "slide.tif: " in slide_message, "pyramid" in slide_message) == (0, True, True)
    assert ("stereo 1.jpg and 1 more: " in stereo_message, "second view" in stereo_message) == (
        True,
        True,
    )
    assert "pyramid" in export(Recipe(InvertModel()), "in/slide.tif", "slide.tif")
    np.testing.assert_array_equal(read_image("slide.tif").pixels, ~GRAY)


def test_apply_expands_wildcards(run_apply):
    for name in "in/b.png", "in/[ab].png":
        write_image(name, GRAY)
    assert [run_apply("in/?.png", "-o", "two")[0], run_apply("in/[ab].png", "-o", "one")[0]] == [
        0,
        0,
    ]
    assert sorted(map(Path.as_posix, Path().glob("[to]*/*"))) == [
        "one/[ab].png",
        "two/a.png",
        "two/b.png",
    ]
    assert run_apply("in/*.bmp", "-o", "none")[0] == 1


def test_apply_rejects_image_name_as_output_directory(run_apply):
    assert run_apply("in", "-o", "clean.jpg")[0] == 2
    assert not Path("clean.jpg").exists()
    assert [run_apply("in", "-o", name)[0] for name in ("clean.jpg/", "v1.2")] == [0, 0]


def test_apply_preserves_read_only_output(run_apply, monkeypatch):
    Path("read_only.png").write_text("original")
    # `os.access` is patched, because root ignores file permissions.
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "read_only.png")
    status, stderr = run_apply("in/a.png", "-o", "read_only.png", "--overwrite")
    assert (status, "read-only" in stderr, Path("read_only.png").read_text()) == (
        1,
        True,
        "original",
    )


@pytest.mark.parametrize(
    ("inputs", "channel", "status"),
    [(["stack.tif"], 3, 2), (["in"], 1, 2), (["in", "stack.tif"], 2, 0)],
)
def test_apply_requires_skipped_channel_in_some_input(run_apply, inputs, channel, status):
    assert run_apply(*inputs, "-o", "out", "--skip-channel", channel)[0] == status
    assert Path("out").exists() == (status == 0)


def test_apply_axes_flag_does_not_override_declared_axes(run_apply):
    np.save("no_axes.npy", STACK)
    assert run_apply("no_axes.npy", "stack.tif", "-o", "out", "--axes", "ZYX")[0] == 0
    with tifffile.TiffFile("out/stack.tif") as tiff:
        assert tiff.series[0].axes == "CYX"


def test_apply_channel_flag_selects_model_for_2d_images(run_apply):
    model = ModelSet({"channel 1": IdentityModel(), "channel 2": InvertModel()})
    status, stderr = run_apply("in", "-o", "out", model=model)
    assert (status, "--channel" in stderr) == (1, True)
    assert run_apply("in", "-o", "out", "--channel", 3, model=model)[0] == 2
    assert run_apply("in", "-o", "out", "--channel", 2, model=model)[0] == 0
    np.testing.assert_array_equal(read_image("out/a.png").pixels, ~GRAY)


def test_apply_single_channel_model_accepts_2d_images_and_suggests_skip_channel(run_apply):
    model = ModelSet({"channel 1": InvertModel()})
    np.testing.assert_array_equal(model.apply(GRAY), ~GRAY)
    assert "--skip-channel 2" in run_apply("stack.tif", "-o", "out", model=model)[1]
    assert run_apply("in", "stack.tif", "-o", "out", "--skip-channel", 2, model=model)[0] == 0


def test_apply_suggests_axes_flag_and_escapes_report_formulas(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("lcpde.api.load", lambda _: InvertModel())
    monkeypatch.chdir(tmp_path)
    np.save("=1+1.npy", generate_noise((3, 8, 9)))
    arguments = "apply", "model", "=1+1.npy", "-o", "out", "--report", "report.csv"
    assert run_command(*arguments) == 1
    assert "--axes" in capsys.readouterr().err
    assert run_command(*arguments, "--axes", "zyx") == 0
    np.testing.assert_array_equal(np.load("out/=1+1.npy"), ~generate_noise((3, 8, 9)))
    (row,) = csv.DictReader(Path("report.csv").read_text("utf-8-sig").splitlines())
    assert (row["input"], row["status"]) == ("'=1+1.npy", "done")
    assert run_command("apply", "model", ".", "-o", ".") == 2
