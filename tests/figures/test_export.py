import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from lcpde.errors import LcpdeError
from lcpde.figures.convergence import Trace, build_convergence_charts, build_history_table
from lcpde.figures.drawing import create_chart_figure
from lcpde.figures.export import save_charts, save_heatmaps
from support.runs import get_finished_run, make_hybrid_history

SPECIAL_CHARACTER_NAME = r"=_a $\oops$ <b>"
TRACES = [Trace(SPECIAL_CHARACTER_NAME, "#d55e00", "lcpde", make_hybrid_history(40, 5))]


def save_test_charts(path):
    save_charts(path, build_convergence_charts(TRACES, ["objective"]), build_history_table(TRACES))
    return path


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_save_charts_png_uses_trace_color(tmp_path):
    with Image.open(save_test_charts(tmp_path / "plot.PNG")) as image:
        pixels = np.asarray(image.convert("RGB"))
    assert (pixels == (0xD5, 0x5E, 0)).all(axis=2).sum() > 500


@pytest.mark.slow
def test_save_charts_svg_with_special_characters(tmp_path):
    assert ElementTree.parse(save_test_charts(tmp_path / "plot.svg")).getroot().tag.endswith("svg")
    [legend] = create_chart_figure(build_convergence_charts(TRACES)).legends
    assert [text.get_text() for text in legend.get_texts()] == [SPECIAL_CHARACTER_NAME]


def test_save_charts_csv_keeps_negative_numbers_and_escapes_names(tmp_path):
    rows = read_csv_rows(save_test_charts(tmp_path / "plot.csv"))
    assert [float(row["objective"]) for row in rows] == [
        progress.objective for progress in TRACES[0].history
    ]
    assert rows[0]["run"] == "'" + SPECIAL_CHARACTER_NAME


def test_save_charts_rejects_unsupported_suffix(tmp_path):
    with pytest.raises(LcpdeError, match=r"plot\.jpg.*\.png"):
        save_test_charts(tmp_path / "plot.jpg")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lcpde", "diffusion"])
def test_save_heatmaps_exports_all_coefficients(method, tmp_path):
    model = get_finished_run(method).model
    save_heatmaps(tmp_path / "map.csv", model.heatmaps())
    saved_values = {float(row["value"]) for row in read_csv_rows(tmp_path / "map.csv")}
    assert saved_values >= set(model.coefficients.ravel().tolist())
    save_heatmaps(tmp_path / "map.svg", model.heatmaps())
    assert ElementTree.parse(tmp_path / "map.svg").getroot().tag.endswith("svg")
