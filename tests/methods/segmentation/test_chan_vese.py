import numpy as np
import pytest
from skimage.segmentation import chan_vese

from lcpde.errors import SettingError
from lcpde.image.region import Region
from lcpde.methods import find_method
from lcpde.model.inference import TiledInference
from support.masks import compute_iou, generate_disc_mask, render_mask_image

MASK = generate_disc_mask()


def make_model(**model_settings):
    return find_method("chan-vese").make_model(model_settings, {})


@pytest.mark.parametrize("start", ["otsu", "checkerboard"])
def test_chan_vese_iou_matches_scikit_image(start):
    image = render_mask_image(MASK, noise_sigma=30)
    reference_mask = chan_vese(image, mu=0.1)
    reference_iou = max(compute_iou(reference_mask, MASK), compute_iou(~reference_mask, MASK))
    assert compute_iou(make_model(start=start).apply(image), MASK) > max(reference_iou - 0.02, 0.9)
    assert compute_iou(make_model(start=start, foreground="dark").apply(255 - image), MASK) > 0.9


def test_chan_vese_shape_interior_is_foreground():
    mask = np.zeros((60, 80), bool)
    mask[10:30, 10:40] = mask[40:52, 50:70] = True
    model = make_model(start="shape", shape="0.1,0.1 0.6,0.1 0.6,0.6 0.1,0.6")
    for intensities in (150, 60), (60, 150):
        assert compute_iou(model.apply(render_mask_image(mask, 0, 15, *intensities)), mask) > 0.95
    assert model.until(0).apply(render_mask_image(mask)).sum() == pytest.approx(
        0.25 * mask.size, rel=0.1
    )


@pytest.mark.parametrize("shape", ["0,0 1,1", "0,0 1,1 2,0", "a,b c,d e,f", "0,0 1,1 nan,0"])
def test_chan_vese_rejects_invalid_shape(shape):
    with pytest.raises(SettingError, match="shape needs"):
        make_model(shape=shape)


def test_chan_vese_weights_control_area_and_length():
    image = render_mask_image(MASK, noise_sigma=40)

    def compute_area(**model_settings):
        return make_model(**model_settings).apply(image).sum()

    def compute_length(mu):
        return np.count_nonzero(np.diff(make_model(mu=mu).apply(image)))

    assert compute_area(nu=0.1) < compute_area() < compute_area(nu=-0.1)
    assert compute_area(lambda1=3) < compute_area() < compute_area(lambda2=3)
    assert compute_length(0.3) < compute_length(0) / 2


def test_chan_vese_separates_colors_of_equal_brightness():
    red = render_mask_image(MASK, noise_sigma=15)
    image = np.dstack([red, render_mask_image(~MASK, 1, noise_sigma=15), np.full_like(red, 90)])
    assert compute_iou(make_model(foreground="inner").apply(image), MASK) > 0.95


def test_chan_vese_refinement_has_no_seams(monkeypatch):
    monkeypatch.setattr("lcpde.methods.segmentation.chan_vese.MAX_COARSE_PIXELS", 9000)
    mask = generate_disc_mask(shape=(250, 281), count=60)
    inference = TiledInference(make_model(), render_mask_image(mask))
    region = Region((101, 90), (160, 177))
    assert np.array_equal(
        inference.compute_level_set(region), inference.compute_level_set()[region.slices]
    )
    assert compute_iou(inference.compute_result(), mask) > 0.96
