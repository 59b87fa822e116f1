import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.figures.heatmap import ColorScale
from lcpde.model.description import Heatmap

SCALE = ColorScale(1.0, is_signed=True)


@given(st.floats().filter(bool), st.booleans())
def test_map_to_rgb_distinguishes_nonzero_from_zero(value, is_dark):
    color, zero_color = SCALE.map_to_rgb(np.array([value, 0.0]), is_dark).astype(int)
    assert np.abs(color - zero_color).max() > 70


@pytest.mark.parametrize("is_dark", [False, True])
def test_map_to_rgb_encodes_sign_as_hue_and_magnitude_as_lightness(is_dark):
    magnitudes = np.linspace(0.001, 1, 12)
    for sign in (-1, 1):
        colors = SCALE.map_to_rgb(sign * magnitudes, is_dark).astype(int)
        assert (np.sign(colors[:, 0] - colors[:, 2]) == sign).all()
        assert (np.sign(np.diff(colors @ (0.21, 0.72, 0.07))) == (1 if is_dark else -1)).all()


def test_from_heatmaps_limit_with_zero_or_non_finite_values():
    for values, limit in (([0.0, 0.0], 1), ([np.nan, 3.0], 3), ([np.inf, -2.0], 2)):
        heatmap = Heatmap("a", "", ("r",), "", ("1", "2"), np.array([values]))
        assert ColorScale.from_heatmaps([heatmap]).limit == limit
