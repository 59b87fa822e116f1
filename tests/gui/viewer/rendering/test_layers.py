import numpy as np
import pytest
from PySide6.QtCore import Qt

from lcpde_gui.viewer.rendering.layers import ViewMode
from support.previews import HeatModel


def test_layout_pressed_keys_show_input_and_flip_runs(harness, noisy_pair, qtbot):
    harness.add_pair(*noisy_pair)
    runs = [
        harness.add_model(HeatModel(time_steps=step_count), f"Run {step_count}")
        for step_count in (1, 2)
    ]
    harness.workspace.runs.set_compared(runs)
    harness.wait_until_idle()
    slider = harness.viewer.strength_slider.slider
    slider.setFocus()
    for key, expected_titles in [
        (Qt.Key.Key_O, ["Input", "Input", "Input", "Target"]),
        (Qt.Key.Key_F, ["Input", "Run 2", "Run 1", "Target"]),
    ]:
        qtbot.keyPress(slider, key)
        assert harness.titles == expected_titles
        assert all(pane.layers[0].rendered.image for pane in harness.panes)
        qtbot.keyRelease(slider, key)
        assert harness.titles == ["Input", "Run 1", "Run 2", "Target"]


def test_error_view_uses_shared_diverging_colormap(harness, actions):
    clean = np.full((64, 64), 100, np.uint8)
    noisy = clean.copy()
    noisy[:16] += 8
    noisy[-16:] -= 8
    harness.add_pair(noisy, clean)
    harness.add_model(HeatModel())
    actions[ViewMode.ERROR.value].trigger()
    harness.wait_until_idle()
    assert harness.titles == ["Input − Target", "Run − Target"]
    assert [
        harness.get_layer(title).rendered.difference_limit for title in harness.titles
    ] == pytest.approx([8, 8])
    positive, zero, negative = harness.get_pixels("Run − Target")[[2, 32, 61], 0].astype(int)
    assert positive[0] > positive[2] and negative[2] > negative[0] and zero.max() < 30


def test_toolbar_shows_only_available_modes(harness, actions, noisy_pair):
    def get_visible_modes():
        return [mode for mode in ViewMode if actions[mode.value].isVisible()]

    harness.add_image(noisy_pair[0])
    assert get_visible_modes() == []
    harness.add_model(HeatModel())
    assert get_visible_modes() == [ViewMode.SIDE_BY_SIDE, ViewMode.SPLIT, ViewMode.RESIDUAL]
    harness.add_pair(noisy_pair[0][..., 0], noisy_pair[1])
    assert get_visible_modes() == [ViewMode.SIDE_BY_SIDE, ViewMode.SPLIT, ViewMode.ERROR]


def test_components_view_has_one_pane_per_component(harness, actions, noisy_pair):
    model = HeatModel()
    model.get_components = lambda: {"Major": HeatModel(gain=0.75), "Minor": HeatModel(gain=0.25)}
    harness.add_image(noisy_pair[0])
    harness.add_model(model)
    actions[ViewMode.COMPONENTS.value].trigger()
    harness.wait_until_idle()
    full, major, minor = (
        harness.get_pixels(title).astype(int) for title in ("Run", "Major", "Minor")
    )
    np.testing.assert_allclose(major + minor, full, atol=1)


def test_term_effect_resolves_differences_below_one_level(harness):
    pixels = np.zeros((64, 64), np.uint8)
    pixels[:, 32:] = 100
    harness.add_image(pixels)
    harness.add_model(HeatModel((0.001, 0.2), time_steps=1))
    harness.workspace.model_selection.select_term(0)
    harness.wait_until_idle()
    title = "Effect of the selected term"
    assert list(np.flatnonzero(harness.get_pixels(title).max(axis=(0, 2)) > 100)) == [31, 32]
    assert harness.get_layer(title).rendered.difference_limit == pytest.approx(0.1, rel=0.01)
    harness.workspace.model_selection.select_term(1)
    harness.wait_until_idle()
    assert harness.get_layer(title).rendered.difference_limit == 0
