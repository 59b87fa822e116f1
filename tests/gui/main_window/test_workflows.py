"""End-to-end workflows of each user type, from an empty window to a result."""

import csv
import shlex

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication

import lcpde
from lcpde.image.region import Region
from lcpde.metrics import psnr
from lcpde.samples import SAMPLES
from support.pair_directories import make_array_pairs, run_command


@pytest.mark.slow
def test_photographer_workflow_denoises_single_image(driver, tmp_path, mock_file_dialogs, qtbot):
    noisy, clean = SAMPLES[0].pairs()[0].load()
    noisy = (noisy.clip(0, 1) * 255).round().astype(np.uint8)
    iio.imwrite(tmp_path / "evening.png", noisy)
    driver.drop_paths(tmp_path / "evening.png")
    viewer = driver.window.central_panel.viewer

    def export_result():
        mock_file_dialogs(tmp_path / "result.png")
        driver.trigger_command("export_result")
        return iio.imread(tmp_path / "result.png")

    full_strength_result = export_result()
    assert driver.runs.current.origin == "ready"
    assert psnr(full_strength_result, clean) > psnr(noisy, clean) + 6

    viewer.strength_slider.spin_box.setValue(40)
    driver.wait_until_idle()
    low_strength_result = export_result()
    assert psnr(low_strength_result, noisy) > psnr(full_strength_result, noisy)
    np.testing.assert_array_equal(low_strength_result, lcpde.load("auto").apply(noisy, 0.4))
    driver.trigger_command("copy_result")
    driver.trigger_command("paste_image")
    np.testing.assert_array_equal(driver.images.current.pixels, low_strength_result)
    driver.trigger_command("undo")

    viewer.strength_slider.spin_box.setValue(100)
    driver.apply_fast_settings(minibatch_steps=100)
    driver.trigger_command("learn_from_image")
    assert driver.runs.current.name == "From evening.png"
    assert psnr(export_result(), clean) > psnr(noisy, clean) + 4


@pytest.mark.slow
def test_microscopist_workflow_trains_on_time_stack_and_runs_batch(
    driver, tmp_path, mock_file_dialogs, qtbot
):
    rng, fields = (
        np.random.default_rng(0),
        [clean * 8.0 for _, clean in make_array_pairs(2, (128, 128))],
    )

    def add_noise(field):
        return rng.normal(field, 80).clip(0).astype(np.uint16)

    frames = [
        [add_noise(np.roll(field, frame_index, 1)) for field in fields] for frame_index in range(5)
    ]
    tifffile.imwrite(
        tmp_path / "still.tif", np.array(frames), imagej=True, metadata={"axes": "TCYX"}
    )
    driver.drop_paths(tmp_path / "still.tif")
    viewer, banner = driver.window.central_panel.viewer, driver.window.central_panel.message_banner
    assert len(driver.images.pairs) == 10 and "drift" in banner.label.text()
    assert viewer.stack_bar.sliders["T"].isVisible() and viewer.stack_bar.sliders["C"].isVisible()

    driver.images.set_current(driver.images.pairs[0])
    driver.trigger_command("regions")
    start_position, end_position = (
        viewer.grid.camera.map_to_pane(QPointF(coordinate, coordinate)).toPoint()
        for coordinate in (8, 108)
    )
    qtbot.mousePress(viewer.grid.panes[0], Qt.MouseButton.LeftButton, pos=start_position)
    qtbot.mouseMove(viewer.grid.panes[0], end_position)
    qtbot.mouseRelease(viewer.grid.panes[0], Qt.MouseButton.LeftButton, pos=end_position)
    (region,) = driver.images.pairs[0].regions
    assert region.intersect(Region((6, 6), (110, 110))) == region
    driver.apply_fast_settings(minibatch_steps=100)
    banner.buttons[0].click()
    driver.wait_until_idle()
    assert driver.runs.current.origin == "trained"
    driver.trigger_command("view_residual")

    batch_directory = tmp_path / "night"
    (batch_directory / "dish 2").mkdir(parents=True)
    batch_input = np.stack([add_noise(field) for field in fields])
    tifffile.imwrite(
        batch_directory / "dish 2" / "cells.tif", batch_input, imagej=True, metadata={"axes": "CYX"}
    )
    (batch_directory / "broken.tif").write_bytes(b"II*\0")
    driver.trigger_command("batch")
    panel = driver.window.batch_panel
    driver.drop_paths(batch_directory, target_widget=panel)
    panel.start_button.click()
    driver.wait_until_idle()
    result = tifffile.imread(tmp_path / "night results" / "dish 2" / "cells.tif")
    assert (result.dtype, result.shape) == (batch_input.dtype, batch_input.shape)
    assert (result - np.stack(fields)).std() < 0.6 * (batch_input - np.stack(fields)).std()
    assert "1 failed" in panel.status.text()

    panel.start_button.click()
    driver.wait_until_idle()
    assert "1 skipped" in panel.status.text()
    mock_file_dialogs(tmp_path / "report.csv")
    panel.report_button.click()
    driver.wait_until_idle()
    with (tmp_path / "report.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 2


@pytest.mark.slow
def test_researcher_workflow_studies_and_reproduces_run(
    driver, pair_directory, tmp_path, mock_file_dialogs, monkeypatch
):
    driver.drop_paths(pair_directory)
    first_run = driver.train_model()
    driver.select_method("lcpde")
    second_run = driver.train_model()
    driver.type_setting("lambda", 0.01)
    driver.wait_until_idle()
    assert [change.value for change in second_run.changes] == [0.01]

    driver.runs.set_compared([first_run, second_run])
    driver.wait_until_idle()
    titles = [pane.layers[0].layer.title for pane in driver.window.central_panel.viewer.grid.panes]
    assert {"Run 1", "Run 2"} <= set(titles)
    driver.runs.set_compared([])

    model_selection = driver.workspace.model_selection
    model_selection.select_term(int(np.abs(second_run.model.coefficients).argmax()))
    driver.trigger_command("switch_term")
    assert np.count_nonzero(model_selection.effective_model.coefficients) == (
        np.count_nonzero(second_run.model.coefficients) - 1
    )
    driver.trigger_command("restore_terms")
    driver.trigger_command("copy_latex")
    assert r"\partial" in QApplication.clipboard().text()
    mock_file_dialogs(tmp_path / "report.html")
    driver.trigger_command("export_report")
    assert "Run 2" in (tmp_path / "report.html").read_text(encoding="utf-8")

    driver.trigger_command("copy_command")
    monkeypatch.chdir(tmp_path)
    arguments = shlex.split(QApplication.clipboard().text())
    assert run_command(*arguments[1:]) == 0
    assert (
        lcpde.load(arguments[arguments.index("-o") + 1]).fingerprint == second_run.model.fingerprint
    )

    path_dock = driver.window.docks["lambda_path"]
    path_dock.widget().count_editor.setValue(3)
    driver.trigger_command("lambda_path")
    path_dock.widget().point_list.setCurrentRow(1)
    assert path_dock.isVisible() and model_selection.model is path_dock.widget().points[1].model
