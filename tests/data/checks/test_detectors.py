import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from lcpde.data.checks.inspection import inspect_pair
from lcpde.data.degradations import parse_degradation
from lcpde.data.pairing import pairs_from
from support.images import add_noise, crop_shifted, generate_texture, load_photograph, make_pair

IMAGE_NAMES = ["astronaut", "coffee", "chelsea", "camera", "brick"]


def get_diagnostic_codes(input_image, target_image):
    return [
        diagnostic.code
        for diagnostic in inspect_pair(make_pair(input_image, target_image)).diagnostics
    ]


def apply_degradation(spec, pixels):
    return parse_degradation(spec)(pixels, np.random.default_rng(0))


@pytest.mark.slow
@given(st.integers(-16, 16), st.integers(-16, 16), st.sampled_from(IMAGE_NAMES))
def test_shift_matches_scikit_image(dy, dx, image_name):
    clean = load_photograph(image_name)
    input_image, target_image = add_noise(crop_shifted(clean), 10), crop_shifted(clean, dy, dx)
    assert inspect_pair(make_pair(input_image, target_image)).shift == (dy, dx)
    assert tuple(phase_cross_correlation(target_image, input_image)[0][:2]) == (dy, dx)


def test_shift_large_image_with_different_exposure():
    image = (
        ndimage.zoom(generate_texture(0, (300, 400)), 5, order=1)
        + generate_texture(1, (1500, 2000)) / 2
    )
    input_image, target_image = (
        crop_shifted(image, margin=250) / 3000,
        crop_shifted(image, 201, -143, margin=250),
    )
    assert inspect_pair(make_pair(input_image, target_image.astype(np.uint16))).shift == (201, -143)


def test_shift_flat_shapes_and_white_noise():
    shapes = (
        np.kron(generate_texture(0, (12, 12)) > 128, np.full((11, 11), 150)).astype(np.uint8) + 50
    )
    white_noise = np.random.default_rng(0).integers(0, 255, (150, 150), np.uint8)
    for clean in (shapes, white_noise):
        assert inspect_pair(
            make_pair(add_noise(crop_shifted(clean)), crop_shifted(clean, 3, -2))
        ).shift == (3, -2)


def test_shift_ignores_moving_object():
    background = generate_texture(0, (600, 600)) // 2
    input_image, target_image = background.copy(), background.copy()
    input_image[:250, :250], target_image[:250, 5:255] = (generate_texture(1, (250, 250)),) * 2
    assert inspect_pair(make_pair(add_noise(input_image, 3), target_image)).shift == (0, 0)


def test_detectors_report_rotation_as_misaligned():
    image = generate_texture(0, (400, 400))
    assert get_diagnostic_codes(image, ndimage.rotate(image, 2, reshape=False, mode="reflect")) == [
        "misaligned"
    ]


@pytest.mark.parametrize("image_name", IMAGE_NAMES)
def test_detectors_report_each_defect(image_name):
    clean = load_photograph(image_name)
    assert get_diagnostic_codes(clean, clean.astype(np.uint16) * 257) == ["identical"]
    assert get_diagnostic_codes(clean, add_noise(clean)) == ["swapped"]
    assert get_diagnostic_codes(clean, apply_degradation("blur:2", clean)) == ["swapped"]
    assert get_diagnostic_codes(add_noise(clean), load_photograph("coins")[:256, :256]) == [
        "unrelated"
    ]
    assert get_diagnostic_codes(crop_shifted(clean), crop_shifted(add_noise(clean), 2, 0)) == [
        "shifted",
        "swapped",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("image_name", IMAGE_NAMES)
def test_detectors_accept_valid_pairs(image_name):
    clean = load_photograph(image_name)
    specs = ["gaussian:50", "poisson:3", "blur:1.6+gaussian:2", "blur:4", "jpeg:20", "jpeg:70"]
    inputs = [apply_degradation(spec, clean) for spec in specs]
    inputs += [
        ndimage.uniform_filter1d(clean, 13, axis=1),
        255 - add_noise(clean),
        add_noise(clean) // 9,
    ]
    assert [get_diagnostic_codes(input_image, clean) for input_image in inputs] == [[]] * len(
        inputs
    )
    assert not get_diagnostic_codes(add_noise(clean), add_noise(clean, seed=1))
    if clean.ndim == 3:
        assert not get_diagnostic_codes(apply_degradation("bayer", clean), clean)
        assert not get_diagnostic_codes(clean, clean.mean(2) / 255)


def test_detectors_accept_noise_on_constant_image():
    flat = np.full((200, 200), 100, np.uint8)
    assert not get_diagnostic_codes(add_noise(flat), add_noise(flat, seed=1))
    assert not get_diagnostic_codes(add_noise(flat), flat)


@given(
    st.integers(1, 70),
    st.sampled_from([1, 16, 50, 300]),
    st.sampled_from([0.0, 1e30, np.nan, np.inf]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning:lcpde.data")
def test_detectors_any_size_and_value(height, width, special_value):
    target_image = generate_texture(0, (80, 300))[:height, :width] / np.float32(255)
    input_image = target_image + np.float32(0.01)
    input_image[::7, ::5] = special_value
    inspection = inspect_pair(make_pair(input_image, target_image))
    assert inspection.shift == (0, 0)
    assert 0 < max(inspection.thumbnail.shape[:2]) <= 96


@pytest.mark.slow
@pytest.mark.parametrize("name", ["polyu", "microscopy", "microscopy/16bit", "nuclei", "horses"])
def test_detectors_accept_public_datasets(shared_data, name):
    pairs = pairs_from(shared_data / name)
    assert [
        (pair.name, diagnostic) for pair in pairs for diagnostic in inspect_pair(pair).diagnostics
    ] == []


@pytest.mark.slow
@pytest.mark.parametrize("image_name", IMAGE_NAMES)
@pytest.mark.parametrize(("dy", "dx"), [(0.5, 0), (0, -0.55), (2.46, 0)])
def test_subpixel_shift_reported(image_name, dy, dx):
    clean = load_photograph(image_name)
    shifted = ndimage.shift(clean / 255, (dy, dx, 0)[: clean.ndim], mode="reflect")
    inspection = inspect_pair(make_pair(add_noise(crop_shifted(clean), 8), crop_shifted(shifted)))
    assert inspection.shift == (int(dy), 0)
    assert inspection.diagnostics[-1].code == "misaligned"
    distance, direction = re.search(
        r"([\d.]+) px (\w+)", inspection.diagnostics[-1].message
    ).groups()
    assert float(distance) == pytest.approx(abs(dy % 1 + dx), abs=0.11)
    assert direction == ("down" if dy else "left")


def test_subpixel_shift_not_reported_for_dim_noisy_image():
    rng = np.random.default_rng(0)
    for _ in range(20):
        spots = ndimage.gaussian_filter(1.0 * (rng.random((160, 160)) < 0.002), 4)
        frames = rng.poisson(2 + 10 * spots / spots.max(), (2, 160, 160)).astype(np.uint16)
        assert "misaligned" not in get_diagnostic_codes(*frames)
