import csv
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from scipy import ndimage

from lcpde.methods import find_method
from support.masks import render_mask_image
from support.pair_directories import run_command

Y, X = np.indices((60, 100))
TOUCHING_DISKS = (np.hypot(Y - 30, X - 20) < 12) | (np.hypot(Y - 30, X - 40) < 12)
SQUARE = (abs(Y - 20) < 5) & (abs(X - 80) < 5)
IMAGE = render_mask_image(TOUCHING_DISKS | SQUARE, noise_sigma=3)


@pytest.fixture
def run_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    find_method("chan-vese").make_model({"mu": 0.01}, {}).save("model.lcpde")
    (tmp_path / "in").mkdir()
    iio.imwrite("in/photo.jpg", np.dstack([IMAGE] * 3), quality=98)
    iio.imwrite("in/alpha.png", np.dstack([IMAGE, IMAGE]))
    stack = np.array([IMAGE, render_mask_image(SQUARE, noise_sigma=3)], np.uint16) * 9
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 2, "min": 500, "max": 1500}
    tifffile.imwrite("in/stack.tif", stack, imagej=True, resolution=(2, 4), metadata=metadata)
    return lambda *arguments: run_command("apply", "model.lcpde", *arguments)


def read_csv_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_mask_output_is_lossless_uint8_with_calibration(run_apply):
    assert run_apply("in", "-o", "out") == 0
    with tifffile.TiffFile("out/stack.tif") as file:
        stack, metadata = file.asarray(), file.imagej_metadata
        assert file.pages[0].resolution == (2, 4)
    assert metadata["spacing"] == 2
    assert metadata.get("max", 255) <= 255
    for mask in iio.imread("out/photo.png"), iio.imread("out/alpha.png"), stack[0]:
        assert mask.dtype == np.uint8
        assert np.array_equal(mask, 255 * (TOUCHING_DISKS | SQUARE))


def test_label_output_numbers_objects_and_split_separates_them(run_apply):
    assert run_apply("in/photo.jpg", "-o", "unsplit.png", "--as", "labels") == 0
    assert np.array_equal(iio.imread("unsplit.png"), ndimage.label(TOUCHING_DISKS | SQUARE)[0])
    assert run_apply("in/photo.jpg", "-o", "split.tif", "--as", "labels", "--split") == 0
    assert tifffile.imread("split.tif").max() == 3
    assert run_apply("in/photo.jpg", "-o", "mask.png", "--split") == 0
    assert ndimage.label(iio.imread("mask.png"), np.ones((3, 3)))[1] == 3


def test_area_tables_use_calibrated_units_and_concatenate(run_apply):
    assert run_apply("in", "-o", "tables", "--as", "areas") == 0
    stack = read_csv_rows("tables/stack.csv")
    assert [(row["plane"], float(row["area"]), row["unit"]) for row in stack] == [
        ("slice 1", 81 / 8, "µm²"),
        ("slice 1", TOUCHING_DISKS.sum() / 8, "µm²"),
        ("slice 2", 81 / 8, "µm²"),
    ]
    assert run_apply("in", "-o", "all.csv") == 0
    assert (
        read_csv_rows("all.csv")
        == read_csv_rows("tables/alpha.csv") + read_csv_rows("tables/photo.csv") + stack
    )
    assert run_apply("in", "-o", "all.csv") == 1


def test_resume_distinguishes_output_types(run_apply):
    assert run_apply("in/alpha.png", "-o", "out.png") == 0
    assert run_apply("in/alpha.png", "-o", "out.png", "--as", "labels") == 1


@pytest.mark.parametrize(
    ("name", "output_type"), [("a.jpg", "labels"), ("a.png", "areas"), ("a.csv", "mask")]
)
def test_output_type_rejects_incompatible_suffix(run_apply, tmp_path, name, output_type):
    assert run_apply("in/alpha.png", "-o", name, "--as", output_type) == 2
    assert not (tmp_path / name).exists()


def test_split_rejects_restoration_model(run_apply, capsys):
    find_method("rof").make_model({}, {}).save("model.lcpde")
    assert run_apply("in", "-o", "out", "--split") == 2
    assert "require a segmentation model" in capsys.readouterr().err
