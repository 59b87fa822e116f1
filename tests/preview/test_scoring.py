import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lcpde.image.region import Region
from lcpde.measure.masks import BACKGROUND, OBJECT, UNLABELED
from lcpde.model.task_types import RESTORE, SEGMENT
from lcpde.preview.scoring import score_region, select_task_type
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ImageRole, ViewData
from support.previews import HeatModel, create_noisy_pair

NOISY, CLEAN = create_noisy_pair()


def test_score_region_restoration_matches_skimage():
    region = Region((10, 20), (50, 90))
    result, target = NOISY[region.slices], CLEAN[region.slices]
    psnr = peak_signal_noise_ratio(target, result)
    ssim = structural_similarity(target, result, channel_axis=2)
    actual = score_region(ViewData(NOISY, CLEAN), RESTORE, region, result)
    assert actual == pytest.approx((psnr, ssim), abs=1e-3)


def test_score_region_segmentation_ignores_unpainted_pixels():
    labels = np.array([[OBJECT, OBJECT, BACKGROUND, UNLABELED]], np.uint8)
    view_data = ViewData(np.zeros_like(labels), labels, mask=labels)
    level_set = np.array([1.0, -1.0, -1.0, 1.0]).reshape(1, 4, 1)
    actual = score_region(view_data, SEGMENT, view_data.region, level_set)
    assert actual == pytest.approx((1 / 2, 2 / 3))


def test_select_task_type_requires_matching_target():
    segmentation = ModelVariant(HeatModel())
    segmentation.model.task_type = SEGMENT
    mask = np.zeros(NOISY.shape[:2], np.uint8)
    for view_data, expected in [
        (ViewData(NOISY), [None, None]),
        (ViewData(NOISY, CLEAN), [RESTORE, None]),
        (ViewData(NOISY, mask, mask=mask), [None, SEGMENT]),
    ]:
        sources = ImageRole.INPUT, segmentation
        assert [select_task_type(view_data, source) for source in sources] == expected
