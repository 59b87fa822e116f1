import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import sampled_from
from PIL import Image
from scipy.ndimage import gaussian_filter

from lcpde.data.sources import FileSource
from lcpde.measure.masks import BACKGROUND, OBJECT, UNLABELED, as_mask, classify_target
from support.masks import (
    MASK_ENCODINGS,
    compute_iou,
    generate_disc_mask,
    label_mask,
    render_mask_image,
)

MASK = generate_disc_mask()


@pytest.mark.parametrize("encoding", MASK_ENCODINGS)
def test_mask_encoding_classified_and_decoded(encoding):
    encoded = MASK_ENCODINGS[encoding](MASK)
    assert classify_target(render_mask_image(MASK), encoded) == "mask"
    assert set(np.unique(as_mask(encoded))) == {BACKGROUND, OBJECT}
    assert compute_iou(as_mask(encoded), MASK) >= (0.96 if "JPEG" in encoding else 1)


def test_as_mask_dark_palette(tmp_path):
    image = Image.fromarray(label_mask(MASK).astype(np.uint8))
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 0, 3, 0, 128, 0, 1, 1, 1, 0, 0, 128, 64, 0, 0])
    image.save(tmp_path / "labels.png")
    assert compute_iou(as_mask(FileSource(tmp_path / "labels.png").read()), MASK) == 1


def test_classify_target_small_object_in_large_mask():
    mask = np.zeros((2000, 1500), bool)
    mask[1001:1004, 700:704] = True
    assert classify_target(render_mask_image(mask), mask.astype(np.uint8)) == "mask"


@pytest.mark.parametrize("peak", [1.2, 2.4, 5, 30, 255])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_classify_target_dim_microscopy_not_mask(peak, dtype):
    rng = np.random.default_rng(1)
    emission = gaussian_filter(MASK * rng.uniform(0, 1, MASK.shape), 3)
    intensity = peak * emission / emission.max()
    noisy = rng.poisson(intensity).clip(0, 255).astype(dtype)
    for target in np.rint(intensity), rng.poisson(intensity / 8):
        assert classify_target(noisy, target.astype(dtype)) != "mask"


@pytest.mark.parametrize(
    "levels", [(0, 255), (40, 200), (0, 90, 170, 255), (0, 30, 60, 99, 180, 220)]
)
def test_classify_target_clean_drawing_not_mask(levels):
    clean = np.array(levels, np.uint8)[np.random.default_rng(0).integers(len(levels), size=(8, 8))]
    clean = clean.repeat(10, 0).repeat(10, 1)
    noisy = np.random.default_rng(1).normal(clean, 25).clip(0, 255).astype(np.uint8)
    assert classify_target(noisy, clean) in ("image", "two-tone")


@pytest.mark.parametrize(
    "values",
    [
        np.array([0, 255, 128], np.uint8),
        np.array([0, 1, -1], np.int16),
        np.array([0, 1, np.nan], np.float32),
        np.array([[0, 0, 0], [128, 0, 0], [224, 224, 192]], np.uint8),
    ],
)
def test_as_mask_unlabeled_pixels(values):
    class_indices = MASK.astype(int)
    class_indices[:, :30] = 2
    assert np.array_equal(
        as_mask(values[class_indices]), np.array([BACKGROUND, OBJECT, UNLABELED])[class_indices]
    )
    assert classify_target(render_mask_image(MASK), values[class_indices]) == "mask"


def test_as_mask_constant_image():
    empty = np.zeros((9, 9), np.uint8)
    assert classify_target(empty, empty) == "blank"
    assert not as_mask(empty).any()
    assert (as_mask(empty + 1) == OBJECT).all()


@pytest.mark.filterwarnings("error")
@given(
    arrays(sampled_from(["u1", "u2", "i2", "f4", "?"]), array_shapes(min_dims=2, max_dims=2)),
    sampled_from([False, True]),
)
def test_classify_target_and_as_mask_accept_any_array(pixels, is_color):
    pixels = np.dstack([pixels, pixels[::-1], pixels]) if is_color else pixels
    assert classify_target(pixels[::-1], pixels) in ("mask", "two-tone", "image", "blank")
    mask = as_mask(pixels)
    assert mask.shape == pixels.shape[:2]
    assert np.isin(mask, (BACKGROUND, OBJECT, UNLABELED)).all()


def test_as_mask_thin_stroke_in_large_trimap():
    annotation = np.full((1500, 2000), 128, np.uint8)
    annotation[:, 100:110], annotation[701, 500:900] = 255, 0
    np.testing.assert_array_equal(as_mask(annotation), annotation)
    assert classify_target(np.random.default_rng(0).random(annotation.shape), annotation) == "mask"


def test_classify_target_trimap_versus_three_level_image():
    rng, distance = np.random.default_rng(0), np.hypot(*np.indices((80, 80)) - 40)
    trimap = np.uint8(np.select([distance < 15, distance < 20], [255, 128]))
    assert classify_target(rng.normal(0.2 + 0.2 * (distance < 17), 0.05), trimap) == "mask"
    assert classify_target(rng.normal(trimap / 255, 0.05), trimap) == "image"
