import numpy as np
import pytest

from lcpde_gui.viewer.rendering.layers import ViewMode
from support.previews import HeatModel


def test_levels_compensate_target_exposure(harness, actions, noisy_pair):
    clean = noisy_pair[1][..., 0].astype(np.uint16)
    harness.add_pair(2 * clean, 40 * clean)
    harness.add_model(HeatModel((0, 0), gain=20))
    assert np.ptp(harness.get_pixels("Input")) > 240
    for title in "Run", "Target":
        np.testing.assert_allclose(harness.get_pixels(title), harness.get_pixels("Input"), atol=1)
    assert (
        harness.get_layer("Input").levels_text
        != harness.get_layer("Target").levels_text
        == harness.get_layer("Run").levels_text
    )
    actions[ViewMode.RESIDUAL.value].trigger()
    harness.wait_until_idle()
    assert harness.get_layer("Input − Run").rendered.difference_limit < 2


def test_result_with_wrong_exposure_shows_warning(harness, actions, noisy_pair):
    clean = 2 * noisy_pair[1][..., 0].astype(np.uint16)
    harness.add_pair(clean, clean)
    harness.add_model(HeatModel((0, 0), gain=3))
    assert harness.get_layer("Run").warning and not harness.get_layer("Input").warning
    actions[ViewMode.ERROR.value].trigger()
    harness.wait_until_idle()
    assert harness.get_layer("Run − Target").rendered.difference_limit == pytest.approx(
        2 * clean.max(), rel=0.02
    )
