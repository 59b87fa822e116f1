"""Tests the display during slow inference, and that no result is computed twice."""

import re

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from lcpde.io.reading import read_image
from lcpde.io.writing import write_image
from lcpde.preview.cost import CostEstimator
from lcpde.training.record import RunEntry
from lcpde_gui.state.images import UnpairedImage
from lcpde_gui.viewer.tools import exporter
from support.previews import LARGE_IMAGE, SLOW_SECONDS_PER_PIXEL, BlockingModel, HeatModel

pytestmark = pytest.mark.slow


@pytest.fixture
def model(monkeypatch):
    """A `BlockingModel` whose estimated cost is high."""
    monkeypatch.setenv("LCPDE_THREADS", "2")
    monkeypatch.setattr(CostEstimator, "get_seconds_per_pixel", lambda *_: SLOW_SECONDS_PER_PIXEL)
    model = BlockingModel()
    yield model
    model.unblocked.set()


@pytest.fixture
def pending_file(harness, model, qtbot, tmp_path):
    """The path of a displayed file whose exact result is blocked at half its height."""
    write_image(path := tmp_path / "large.tif", LARGE_IMAGE)
    harness.add_item(UnpairedImage("large", path))
    model.blocked_row = 600
    harness.workspace.runs.add(RunEntry.from_model("Run", model))
    qtbot.waitUntil(lambda: "Run" in harness.titles and "%" in harness.get_layer("Run").status)
    return path


def test_approximate_preview_reports_progress_until_exact(harness, model, pending_file):
    assert re.fullmatch(
        r"Low resolution \(exact result \d+% done\)", harness.get_layer("Run").status
    )
    assert (
        harness.get_layer("Run").rendered.downscale_factor
        == harness.get_layer("Input").rendered.downscale_factor
        == 4
    )
    model.unblocked.set()
    harness.wait_until_idle()
    assert harness.get_layer("Run").status == ""
    block_means = (
        HeatModel(time_steps=1).apply(LARGE_IMAGE).reshape(300, 4, 400, 4).mean(axis=(1, 3))
    )
    np.testing.assert_allclose(harness.get_pixels("Run")[..., 0], block_means, atol=0.51)


def test_training_run_gets_approximate_preview_until_finished(harness, model):
    model.unblocked.set()
    harness.add_image(LARGE_IMAGE)
    entry = RunEntry.from_model("Run", model)
    entry.status = "running"
    harness.workspace.runs.add(entry)
    harness.wait_until_idle()
    assert (
        harness.get_layer("Run").status == "Low resolution"
        and harness.viewer.renderer.frame.has_display_resolution
    )
    assert model.exact_tile_sizes == [] and len(model.processed_shapes) > 0
    entry.status = "finished"
    harness.workspace.runs.updated.emit(entry)
    harness.wait_until_idle()
    assert harness.get_layer("Run").status == "" and sum(model.exact_tile_sizes) == LARGE_IMAGE.size


def test_contrast_and_resize_do_not_restart_inference(harness, model, pending_file, qtbot):
    harness.viewer.contrast_bar.white_slider.setValue(300)
    harness.viewer.window().resize(900, 500)
    levels = harness.viewer.contrast_bar.levels
    qtbot.waitUntil(lambda: harness.viewer.renderer.frame.request.levels == levels)
    model.unblocked.set()
    harness.wait_until_idle()
    assert sum(model.exact_tile_sizes) == LARGE_IMAGE.size
    assert (
        harness.get_layer("Run").status == ""
        and harness.get_layer("Run").levels_text == harness.get_layer("Input").levels_text
    )


def test_brush_stroke_does_not_restart_inference(harness, actions, model, pending_file, qtbot):
    actions["brush"].trigger()
    harness.viewer.grid.stroke_editor.stroke_finished.emit([QPointF(100, 100), QPointF(300, 300)])
    qtbot.waitUntil(lambda: "Target" in harness.titles)
    model.unblocked.set()
    harness.wait_until_idle()
    assert sum(model.exact_tile_sizes) == LARGE_IMAGE.size and harness.get_layer("Run").status == ""


def test_inference_resumes_after_zoom_cancels_it(harness, model, pending_file, qtbot):
    camera = harness.camera
    camera.set_zoom(8, camera.map_to_pane(QPointF()))
    qtbot.waitUntil(lambda: not harness.get_layer("Run").status)
    harness.wait_until_idle()
    model.exact_tile_sizes.clear()
    model.unblocked.set()
    camera.zoom_to_fit()
    harness.wait_until_idle()
    assert 0 < sum(model.exact_tile_sizes) < LARGE_IMAGE.size
    result = harness.viewer.renderer.frame.get_exact_values(
        harness.get_layer("Run").layer.source, camera.image_region
    )
    np.testing.assert_array_equal(result[..., 0], HeatModel(time_steps=1).apply(LARGE_IMAGE))


def test_export_reuses_preview_inference(
    harness, actions, model, pending_file, mock_file_dialogs, tmp_path
):
    mock_file_dialogs(output_path := tmp_path / "out.tif")
    actions["export_result"].trigger()
    model.unblocked.set()
    harness.wait_until_idle()
    assert sum(model.exact_tile_sizes) == LARGE_IMAGE.size
    np.testing.assert_array_equal(
        read_image(output_path).pixels, HeatModel(time_steps=1).apply(LARGE_IMAGE)
    )


def test_export_modified_file_uses_current_content(
    harness, actions, model, pending_file, mock_file_dialogs, tmp_path
):
    model.unblocked.set()
    harness.wait_until_idle()
    write_image(pending_file, LARGE_IMAGE[:50], overwrite=True)
    mock_file_dialogs(output_path := tmp_path / "out.tif")
    actions["export_result"].trigger()
    harness.wait_until_idle()
    np.testing.assert_array_equal(
        read_image(output_path).pixels, HeatModel(time_steps=1).apply(LARGE_IMAGE[:50])
    )


def test_export_banner_reports_progress_and_cancels(
    harness, actions, model, pending_file, mock_file_dialogs, tmp_path, qtbot
):
    mock_file_dialogs(tmp_path / "out.tif")
    actions["export_result"].trigger()
    banner = harness.viewer.exporter.banner
    qtbot.waitUntil(banner.isVisible, timeout=exporter.BANNER_DELAY_MS + 5000)
    assert banner.label.text().startswith("Exporting out.tif…") and "%" in banner.label.text()
    banner.buttons[0].click()
    model.unblocked.set()
    harness.wait_until_idle()
    assert list(tmp_path.glob("*out*")) == [] and not banner.isVisible()


def test_zoomed_pane_retains_previous_result_while_pending(harness, model, qtbot):
    model.unblocked.set()
    model.halo = 200
    harness.add_image(LARGE_IMAGE)
    harness.camera.set_zoom(2)
    harness.add_model(model)
    previous_pixels = harness.get_pixels("Run")
    model.unblocked.clear()
    harness.workspace.model_selection.set_strength(0.5)
    qtbot.waitUntil(lambda: harness.get_layer("Run").status == "Computing…")
    np.testing.assert_array_equal(harness.get_pixels("Run"), previous_pixels)
    model.unblocked.set()
    harness.wait_until_idle()
    expected = HeatModel(time_steps=1).apply(LARGE_IMAGE, 0.5)[harness.camera.visible_region.slices]
    np.testing.assert_array_equal(harness.get_pixels("Run")[..., 0], expected)
