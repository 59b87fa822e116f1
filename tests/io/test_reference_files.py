"""Files written by other programs, compared with a table of their expected properties."""

import csv
from pathlib import Path

import numpy as np
import pytest

from lcpde.image.dtypes import to_float
from lcpde.io.reading import read_image, read_image_info
from lcpde.io.writing import write_image

DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data" / "formats"
TABLE_PATH = DATA_DIRECTORY / "expected.tsv"
TABLE_LINES = TABLE_PATH.read_text().splitlines() if TABLE_PATH.exists() else []

pytestmark = pytest.mark.parametrize(
    "row", list(csv.DictReader(TABLE_LINES, delimiter="\t")), ids=lambda row: row["file"]
)


@pytest.mark.slow
def test_read_image_matches_reference_table(row):
    image = read_image(DATA_DIRECTORY / row["file"])
    first_plane = image.get_plane(0).pixels
    sample_shape = (3,) if row["channels"] == "3" else ()
    assert first_plane.shape == (int(row["height"]), int(row["width"]), *sample_shape)
    assert (image.alpha is not None) == (row["has_alpha"] == "1")
    assert image.info.plane_count == int(row["pages"])
    # This file's 8-bit values index a palette of 16-bit colors.
    bit_depth = "16" if row["file"] == "tiff/shapes_lzw_palette.tif" else row["bit_depth"]
    assert first_plane.dtype == {"32": "f4", "16": "u2", "12": "u2"}.get(bit_depth, "u1")
    tolerance = 1e-3 if "lossy" in row["remark"] else 1e-5
    assert to_float(first_plane).mean(dtype=float) == pytest.approx(
        float(row["mean"]), abs=tolerance
    )
    info = read_image_info(DATA_DIRECTORY / row["file"])
    assert (info.shape, info.dtype) == (image.pixels.shape, first_plane.dtype)


@pytest.mark.slow
def test_write_image_round_trip(row, tmp_path):
    expected = read_image(DATA_DIRECTORY / row["file"])
    path = tmp_path / Path(row["file"]).name
    write_image(path, expected)
    actual = read_image(path)
    assert (actual.axes, actual.pixels.dtype) == (expected.axes, expected.pixels.dtype)
    np.testing.assert_array_equal(actual.alpha, expected.alpha)
    if "lossy" in row["remark"]:
        assert np.abs(to_float(actual.pixels) - to_float(expected.pixels)).mean() < 0.012
    else:
        np.testing.assert_array_equal(actual.pixels, expected.pixels)
    for name in (
        "icc_profile",
        "exif",
        "xmp",
        "unit",
        "z_step",
        "channel_names",
        "stored_max_value",
    ):
        assert getattr(actual.metadata, name) == getattr(expected.metadata, name), name
    assert actual.metadata.pixel_size == pytest.approx(expected.metadata.pixel_size)
