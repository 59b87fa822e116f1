import imageio.v3 as iio
import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from lcpde.measure.masks import BACKGROUND, OBJECT
from lcpde_gui.panels.batch import BatchPanel
from lcpde_gui.viewer.rendering import overlays
from support.masks import (
    FAST_MASK_SETTINGS,
    compute_iou,
    generate_disc_mask,
    make_mask_pairs,
    render_mask_image,
)
from support.pair_directories import write_pairs


def get_viewer(driver):
    return driver.window.central_panel.viewer


def draw_stroke(driver, *points):
    """Drag the mouse through `points`, which are (x, y) image coordinates."""
    grid, left_button = get_viewer(driver).grid, Qt.MouseButton.LeftButton
    positions = [grid.camera.map_to_pane(QPointF(x + 0.5, y + 0.5)).toPoint() for x, y in points]
    driver.qtbot.mousePress(grid.panes[0], left_button, pos=positions[0])
    for position in positions[1:]:
        driver.qtbot.mouseMove(grid.panes[0], position)
    driver.qtbot.mouseRelease(grid.panes[0], left_button, pos=positions[-1])
    driver.wait_until_idle()


def get_first_layer(driver):
    return get_viewer(driver).grid.panes[0].layers[0]


def get_color_mask(displayed_layer, color):
    """Return a boolean mask of the rendered pixels that equal the RGB `color`."""
    image = displayed_layer.rendered.image
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    return (pixels[..., 2::-1] == color).all(axis=2)


def train_mask_model(driver):
    for name, value in FAST_MASK_SETTINGS.items():
        driver.type_setting(name, value)
    driver.trigger_command("train")
    return driver.runs.current.model


@pytest.mark.slow
def test_train_on_masks_displays_scores_contour_and_errors(driver, tmp_path):
    pairs = make_mask_pairs(noise_sigma=45)
    driver.drop_paths(write_pairs(tmp_path / "cells", pairs))
    model = train_mask_model(driver)
    image, mask = pairs[0]
    predicted_mask, true_mask = model.apply(image), mask > 0
    assert get_first_layer(driver).scores_text.startswith(
        f"IoU {compute_iou(predicted_mask, true_mask):.3f} · Dice"
    )
    magnification = get_first_layer(driver).rendered.magnification
    contour = get_color_mask(get_first_layer(driver), overlays.CONTOUR_COLOR)
    assert contour.any()
    assert predicted_mask.repeat(magnification, 0).repeat(magnification, 1)[contour].all()
    assert driver.runs.current.history[-1].metrics["iou"] > 0.8

    driver.trigger_command("view_error")
    assert np.array_equal(
        get_color_mask(get_first_layer(driver), overlays.FALSE_POSITIVE_COLOR),
        predicted_mask & ~true_mask,
    )
    assert np.array_equal(
        get_color_mask(get_first_layer(driver), overlays.FALSE_NEGATIVE_COLOR),
        true_mask & ~predicted_mask,
    )


@pytest.mark.slow
def test_brush_mask_on_unpaired_image_is_trained_on_and_saved(
    driver, tmp_path, mock_file_dialogs, open_new_window
):
    true_mask = np.zeros((72, 88), bool)
    true_mask[10:30, 10:40] = true_mask[45:65, 50:80] = True
    iio.imwrite(path := tmp_path / "field.png", render_mask_image(true_mask))
    driver.drop_paths(path)
    driver.trigger_command("brush")
    brush = get_viewer(driver).brush
    draw_stroke(driver, (16, 20), (33, 20))
    brush.label_buttons.button(BACKGROUND).click()
    draw_stroke(driver, (8, 50), (38, 50))
    draw_stroke(driver, (50, 8), (80, 30))
    draw_stroke(driver, (20, 20))
    (item,) = driver.images.all_items
    assert item.pair.target.read()[[20, 20, 50, 70], [20, 31, 20, 2]].tolist() == [0, 1, 0, -1]
    driver.trigger_command("undo")
    assert item.pair.target.read()[20, 20] == 1
    assert compute_iou(train_mask_model(driver).apply(iio.imread(path)), true_mask) > 0.7

    driver.trigger_command("result_as_mask")
    brush.label_buttons.button(OBJECT).click()
    draw_stroke(driver, (2, 70))
    expected = driver.runs.current.model.apply(iio.imread(path))
    painted_mask = item.pair.target.read()
    assert painted_mask[70, 2] == 1
    assert np.array_equal(painted_mask[:60], expected[:60])
    mock_file_dialogs(project_path := tmp_path / "painted.lcpdeproj")
    driver.trigger_command("save_project")
    second_driver = open_new_window()
    second_driver.drop_paths(project_path)
    assert np.array_equal(second_driver.images.pairs[0].pair.target.read(), painted_mask)


def test_brush_ignores_pair_with_image_target(driver, pair_directory):
    driver.drop_paths(pair_directory)
    original_pair = driver.images.current.pair
    driver.trigger_command("brush")
    draw_stroke(driver, (10, 10), (30, 30))
    assert driver.images.current.pair is original_pair


def test_chan_vese_initializes_from_drawn_shape(driver, tmp_path):
    iio.imwrite(path := tmp_path / "field.png", render_mask_image(generate_disc_mask()))
    driver.drop_paths(path)
    driver.select_method("chan-vese")
    driver.trigger_command("start_shape")
    draw_stroke(driver, (11, 9), (55, 9), (55, 45), (11, 45))
    initial_mask = driver.runs.current.model.until(0).apply(iio.imread(path))
    assert initial_mask[10:44, 12:54].all()
    assert initial_mask.sum() == pytest.approx(45 * 37, rel=0.1)
    driver.trigger_command("undo")
    assert (
        compute_iou(driver.runs.current.model.apply(iio.imread(path)), generate_disc_mask()) > 0.95
    )


@pytest.mark.slow
def test_export_mask_output_types_for_image_and_batch(driver, tmp_path, mock_file_dialogs):
    pair_directory = write_pairs(tmp_path / "cells", make_mask_pairs(2))
    driver.drop_paths(pair_directory)
    driver.select_method("chan-vese")
    predicted_mask = driver.runs.current.model.apply(make_mask_pairs(1)[0][0])
    file_name_by_export = {
        "result": "mask.png",
        "labels": "labels.tif",
        "areas": "areas.csv",
        "painted": "p.png",
    }
    for command, name in file_name_by_export.items():
        mock_file_dialogs(tmp_path / name)
        driver.trigger_command(f"export_{command}")
    assert np.array_equal(iio.imread(tmp_path / "mask.png"), 255 * predicted_mask)
    assert np.array_equal(iio.imread(tmp_path / "p.png"), 255 * generate_disc_mask(0))
    areas = np.loadtxt(tmp_path / "areas.csv", delimiter=",", skiprows=1, usecols=3)
    assert np.array_equal(areas, np.bincount(iio.imread(tmp_path / "labels.tif").ravel())[1:])

    panel = driver.window.findChild(BatchPanel)
    panel.source.set_paths([pair_directory / "input"])
    panel.output.set_paths([tmp_path / "out"])
    panel.output_type.setCurrentText("Labels")
    panel.start_button.click()
    driver.wait_until_idle()
    assert np.array_equal(*map(iio.imread, (tmp_path / "out/scene0.png", tmp_path / "labels.tif")))
