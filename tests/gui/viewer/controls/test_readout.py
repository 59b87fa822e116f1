import numpy as np
import pytest
from PySide6.QtCore import QPointF

from lcpde.data.pairs import ArraySource, Pair
from lcpde.image.region import Region
from lcpde_gui.state.images import PairItem
from lcpde_gui.viewer.rendering.layers import TARGET_LAYER, ViewMode
from support.previews import HeatModel


def hover_over_pixel(harness, qtbot, row, column):
    rect = harness.camera.map_region_to_pane(Region((row, column), (row + 1, column + 1)))
    qtbot.mouseMove(harness.panes[0], rect.center().toPoint())
    return harness.viewer.readout.label.text()


def test_readout_and_profile_track_cursor(harness, actions, noisy_pair, qtbot):
    noisy, clean = noisy_pair
    harness.add_pair(noisy, clean)
    harness.add_model(HeatModel())
    actions["profile"].trigger()
    harness.camera.set_zoom(4)
    harness.wait_until_idle()
    camera, result = harness.camera, HeatModel().apply(noisy)
    text = hover_over_pixel(harness, qtbot, 50, 60)
    assert text.startswith("x 60  y 50")
    for title, image in ("Input", noisy), ("Run", result), ("Target", clean):
        assert "{}: {} {} {}".format(title, *image[50, 60]) in text
    profile = harness.viewer.readout.profile
    row = result[50, camera.visible_region.slices[1]].mean(axis=1)
    np.testing.assert_allclose(list(profile.curves.values())[1], row, atol=1e-3)
    profile.grab()


def test_readout_degraded_pair_uses_scale_of_clean_image(harness, actions, qtbot):
    pair = Pair.from_single_image("flat", ArraySource(np.full((40, 40), 150, np.uint8)), "blur:1")
    harness.add_item(PairItem(pair))
    harness.add_model(HeatModel(gain=0.9))
    assert hover_over_pixel(harness, qtbot, 20, 21).endswith(
        "Input: 150     Run: 135     Target: 150"
    )
    actions[ViewMode.RESIDUAL.value].trigger()
    harness.wait_until_idle()
    assert harness.get_layer("Input − Run").rendered.difference_limit == pytest.approx(15, abs=0.01)


def test_readout_mask_shows_label_names_and_scaled_profile(harness, actions, qtbot):
    mask = np.zeros((64, 64), bool)
    mask[16:48, 16:48] = True
    noise = np.random.default_rng(0).integers(0, 20, mask.shape, np.uint8)
    harness.add_pair(pixels := 40 + noise + mask * np.uint8(60), mask * np.uint8(255))
    actions["profile"].trigger()
    harness.wait_until_idle()
    assert hover_over_pixel(harness, qtbot, 30, 5).endswith("Target: background")
    assert hover_over_pixel(harness, qtbot, 30, 30).endswith("Target: object")
    expected = np.where(mask[30], pixels[30].max(), pixels[30].min())
    np.testing.assert_allclose(
        harness.viewer.readout.profile.curves[TARGET_LAYER], expected, atol=1e-3
    )


def test_readout_updates_on_pan_with_stationary_cursor(harness, noisy_pair, qtbot):
    harness.add_pair(*noisy_pair)
    camera = harness.camera
    camera.set_zoom(8)
    harness.wait_until_idle()
    assert hover_over_pixel(harness, qtbot, 50, 60).startswith("x 60  y 50")
    camera.pan_by(QPointF(-16, 0))
    assert harness.viewer.readout.label.text().startswith("x 62  y 50")
