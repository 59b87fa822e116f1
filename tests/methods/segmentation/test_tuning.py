import numpy as np
import pytest

import lcpde
from lcpde.errors import LcpdeError
from support.masks import make_mask_pairs, render_mask_image


@pytest.mark.slow
@pytest.mark.parametrize("method", ["chan-vese", "mumford-shah"])
def test_tuner_selects_foreground_and_keeps_explicit_settings(method):
    explicit_settings = {"nu": 0.0} if method == "chan-vese" else {"alpha": 2.0}
    intensities = {"inside": 70, "outside": 160, "noise_sigma": 35}
    tuned = lcpde.train(make_mask_pairs(**intensities), method, **explicit_settings)
    assert tuned.settings.items() >= (explicit_settings | {"foreground": "dark"}).items()
    assert lcpde.evaluate(tuned, make_mask_pairs(2, first_seed=9, **intensities)).result.iou > 0.88


def test_tuner_selects_shape_if_only_position_identifies_object():
    mask = np.hypot(*(np.indices((60, 60)) - 30)) < 20
    intensities = [(150, 60), (60, 150)]
    pairs = [(render_mask_image(mask, seed, 10, *intensities[seed % 2]), mask) for seed in range(4)]
    tuned = lcpde.train(pairs, "chan-vese", foreground="bright", validate=[])
    assert tuned.settings["start"] == "shape"
    assert lcpde.evaluate(tuned, pairs).result.iou > 0.95


def test_tuner_rejects_non_mask_targets():
    pairs = [(image, render_mask_image(mask, noise_sigma=3)) for image, mask in make_mask_pairs()]
    with pytest.raises(LcpdeError, match="do not look like masks"):
        lcpde.train(pairs, "chan-vese")
