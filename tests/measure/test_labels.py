import numpy as np
import pytest
from skimage.measure import label, regionprops

from lcpde.image.image import Metadata
from lcpde.measure.labels import OBJECT_COLUMNS, label_objects, measure_objects
from support.masks import generate_disc_mask

Y, X = np.indices((60, 120))


def test_measure_objects_calibrated_matches_scikit_image():
    mask = generate_disc_mask(count=9)
    metadata = Metadata(pixel_size=(0.5, 0.25), unit="µm")
    rows = [
        dict(zip(OBJECT_COLUMNS, values, strict=True))
        for values in measure_objects(label_objects(mask), metadata)
    ]
    for row, region in zip(rows, regionprops(label(mask)), strict=True):
        assert (row["pixels"], row["area"], row["unit"]) == (region.area, region.area / 8, "µm²")
        assert (row["y"], row["x"]) == pytest.approx(region.centroid, abs=0.01)


def test_measure_objects_uncalibrated_uses_pixels():
    assert list(measure_objects(label_objects(X < 2), Metadata())) == [
        [1, 120, "px²", 120, 0.5, 29.5, 1]
    ]
    assert not list(measure_objects(label_objects(X < 0), Metadata()))


@pytest.mark.parametrize("radius", [6, 12, 20])
def test_label_objects_splits_touching_discs_on_request(radius):
    mask = (np.hypot(Y - 30, X - 30) < radius) | (np.hypot(Y - 30, X - 30 - 1.7 * radius) < radius)
    mask[0, -1] = True
    assert label_objects(mask).max() == 2
    labels = label_objects(mask, split=True)
    assert np.array_equal(labels > 0, mask)
    assert sorted(np.bincount(labels.ravel())[1:]) == pytest.approx(
        [1, mask.sum() / 2, mask.sum() / 2], rel=0.1
    )


@pytest.mark.parametrize("slope", [0, 0.3, 1])
def test_label_objects_does_not_split_ellipse(slope):
    mask = np.hypot((X - 60) / 25, (Y - 30 - slope * (X - 60) / 2) / 8) < 1
    assert label_objects(mask, split=True).max() == 1
