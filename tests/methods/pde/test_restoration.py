"""Tests of the `lcpde` and `diffusion` methods, on small pairs with synthetic degradations."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import lcpde
from lcpde.data.degradations import parse_degradation
from lcpde.errors import DivergedError, LcpdeError
from lcpde.image.dtypes import to_float
from lcpde.image.region import Region
from lcpde.metrics import psnr
from lcpde.model.inference import TiledInference
from support.images import add_noise, load_photograph

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
FAST_SETTINGS = {"minibatch_steps": 80, "iterations": 3, "crops": 16}
SIGMA = 8
CLEAN = load_photograph("coffee")
NOISY = add_noise(CLEAN, SIGMA)
parametrize_methods = pytest.mark.parametrize("method", ["lcpde", "diffusion"])


def load_training_images():
    return [load_photograph(name) for name in ("astronaut", "chelsea", "rocket")]


@cache
def get_denoiser(method, is_gray=False):
    clean_images = [clean[..., 1] if is_gray else clean for clean in load_training_images()]
    pairs = [(add_noise(clean, SIGMA, seed), clean) for seed, clean in enumerate(clean_images)]
    return lcpde.train(pairs, method=method, **FAST_SETTINGS | {"minibatch_steps": 200})


def compute_psnr_gain(model, image, clean):
    return psnr(model.apply(image), clean) - psnr(image, clean)


def create_synthetic_images():
    """Return text and checkerboards, which are outside the training distribution."""
    page = Image.new("RGB", (128, 128), "white")
    for y in range(0, 128, 13):
        ImageDraw.Draw(page).text((1, y), "Sphinx of black quartz, judge", "black")
    rows, columns = np.indices((128, 128))
    patterns = [
        ((rows // cell_size + columns // cell_size) % 2)[..., None] for cell_size in (1, 3, 8, 16)
    ]
    checkerboards = [np.repeat(255 * pattern, 3, 2) for pattern in patterns[:3]]
    red_and_blue = np.where(patterns[3], [255, 0, 0], [0, 0, 255])
    return [np.asarray(image, np.uint8) for image in (page, *checkerboards, red_and_blue)]


@parametrize_methods
@pytest.mark.parametrize("is_gray_model", [False, True])
@pytest.mark.parametrize("is_gray_image", [False, True])
def test_apply_denoises_gray_and_color_with_either_model(method, is_gray_model, is_gray_image):
    image, clean = (array[..., 1] if is_gray_image else array for array in (NOISY, CLEAN))
    result = get_denoiser(method, is_gray_model).apply(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert psnr(result, clean) > psnr(image, clean) + 2


@parametrize_methods
def test_apply_does_not_degrade_synthetic_images(method):
    gains = [
        compute_psnr_gain(get_denoiser(method), add_noise(clean, SIGMA), clean)
        for clean in create_synthetic_images()
    ]
    assert min(gains) >= 0, gains


@parametrize_methods
@given(st.integers(1, 12), st.integers(1, 12))
def test_apply_tiny_image_stays_close_to_input(method, height, width):
    image = to_float(NOISY[:height, :width])
    assert np.abs(get_denoiser(method).apply(image) - image).max() < 0.2


@parametrize_methods
@given(st.integers(0, 699), st.integers(0, 699), st.integers(1, 200), st.integers(1, 200))
def test_compute_result_region_matches_full_image(method, top, left, height, width):
    inference, full_result = get_large_image_inference(method)
    region = Region((top, left), (top + height, left + width))
    assert np.array_equal(inference.compute_result(region), full_result[region.slices])


@cache
def get_large_image_inference(method):
    image = to_float(add_noise(np.tile(CLEAN, (3, 3, 1))[:701, :706], SIGMA))
    inference = TiledInference(get_denoiser(method), image)
    return inference, inference.compute_result()


@parametrize_methods
def test_train_deterministic_across_thread_counts(method, monkeypatch):
    def compute_fingerprint(thread_count, seed):
        monkeypatch.setenv("LCPDE_THREADS", str(thread_count))
        settings = FAST_SETTINGS | {"minibatch_steps": 10, "crops": 5}
        return lcpde.train([(NOISY, CLEAN)], method=method, seed=seed, **settings).fingerprint

    assert compute_fingerprint(1, 0) == compute_fingerprint(3, 0) != compute_fingerprint(3, 1)


@parametrize_methods
def test_apply_preserves_non_finite_pixels(method):
    image = to_float(NOISY)
    corrupted = image.copy()
    corrupted[50, 60], corrupted[90:110, 90:110, 1], corrupted[0, 0, 0] = np.nan, np.inf, -np.inf
    result, non_finite_mask = get_denoiser(method).apply(corrupted), ~np.isfinite(corrupted)
    assert np.array_equal(result[non_finite_mask], corrupted[non_finite_mask], equal_nan=True)
    assert np.abs(result - get_denoiser(method).apply(image))[~non_finite_mask].max() < 0.1


@parametrize_methods
def test_apply_preserves_float_range_and_alpha(method):
    image = np.dstack([to_float(NOISY) * 1.5 - 0.25, to_float(CLEAN[..., 0])]).astype(float)
    result = get_denoiser(method).apply(image)
    assert result.dtype == float
    assert result[..., :3].min() < -0.2 < 1.2 < result[..., :3].max()
    assert np.array_equal(result[..., 3], image[..., 3])


@parametrize_methods
def test_apply_effect_increases_with_strength(method):
    mean_changes = [
        np.abs(get_denoiser(method).apply(NOISY, strength) - NOISY.astype(int)).mean()
        for strength in (0, 0.5, 1, 2)
    ]
    assert 0 == mean_changes[0] < mean_changes[1] < mean_changes[2] < mean_changes[3]


@parametrize_methods
def test_apply_preserves_local_means(method):
    difference = to_float(get_denoiser(method).apply(NOISY)) - to_float(NOISY)
    assert np.abs(difference.reshape(8, 32, 8, 32, 3).mean((1, 3))).max() < 0.005


@parametrize_methods
def test_train_learns_exposure_and_color_transform(method):
    def transform_colors(clean):
        return (clean[..., ::-1] * np.array([200, 150, 100]) + 3000).astype(np.uint16)

    pairs = [
        (add_noise(clean, SIGMA, seed), transform_colors(clean))
        for seed, clean in enumerate(load_training_images())
    ]
    model = lcpde.train(pairs, method=method, **FAST_SETTINGS)
    assert (
        psnr(model.apply(to_float(NOISY)), transform_colors(CLEAN))
        > psnr(transform_colors(NOISY), transform_colors(CLEAN)) + 2
    )


@parametrize_methods
def test_equations_and_heatmaps_match_coefficients(method):
    model = get_denoiser(method)
    term_indices = {
        term.term_index for equation in model.equations() for term in equation.terms
    } - {None}
    assert term_indices == set(np.flatnonzero(model.coefficients))
    for heatmap in model.heatmaps()[0].details or model.heatmaps():
        assert np.array_equal(heatmap.values, model.coefficients.flat[heatmap.term_indices])


@parametrize_methods
def test_until_and_remove_terms_change_result(method):
    model = get_denoiser(method)
    assert np.array_equal(model.until(0).apply(NOISY), NOISY)
    assert (
        0 < compute_psnr_gain(model.until(1), NOISY, CLEAN) < compute_psnr_gain(model, NOISY, CLEAN)
    )
    largest_index = int(np.abs(model.coefficients).argmax())
    assert not np.array_equal(model.remove_terms([largest_index]).apply(NOISY), model.apply(NOISY))


@pytest.mark.parametrize("image", [np.zeros(5), np.zeros((0, 4)), np.zeros((4, 4, 7)), [["a"]]])
def test_apply_rejects_invalid_image(image):
    with pytest.raises(LcpdeError, match="an image"):
        get_denoiser("diffusion").apply(image)


def test_apply_paper_preset_raises_on_divergence():
    model = lcpde.train([(NOISY, CLEAN)], method="lcpde", preset="paper", iterations=2, crops=4)
    with pytest.raises(DivergedError):
        model.apply(np.random.default_rng(0).normal(0, 30, (32, 32, 3)))


class TestNoiseAdaptation:
    @pytest.mark.parametrize(("sigma", "min_gain"), [(2, 0), (30, 7)])
    def test_apply_adapts_to_noise_level(self, sigma, min_gain):
        assert (
            compute_psnr_gain(get_denoiser("diffusion"), add_noise(CLEAN, sigma), CLEAN) > min_gain
        )

    def test_apply_preserves_clean_synthetic_images(self):
        for image in create_synthetic_images():
            assert psnr(get_denoiser("diffusion").apply(image), image) > 50

    def test_correlated_noise_model_preserves_clean_texture(self):
        def add_correlated_noise(clean, seed):
            noise = gaussian_filter(np.random.default_rng(seed).normal(0, 9, clean.shape[:2]), 0.7)
            return np.rint(clean + noise[..., None]).clip(0, 255).astype(np.uint8)

        blurred_images = [
            gaussian_filter(clean, 2, axes=(0, 1)) for clean in load_training_images()
        ]
        model = lcpde.train(
            [
                (add_correlated_noise(clean, seed), clean)
                for seed, clean in enumerate(blurred_images)
            ],
            **FAST_SETTINGS,
        )
        gravel = np.dstack([load_photograph("gravel")] * 3)
        assert (
            compute_psnr_gain(model, add_correlated_noise(blurred_images[0], 9), blurred_images[0])
            > 4
        )
        assert psnr(model.apply(gravel), gravel) > 35

    @pytest.mark.parametrize("scale", [1 / 16, 1e-6, 3000])
    def test_apply_equivariant_to_intensity_scale(self, scale):
        model, image = get_denoiser("diffusion"), to_float(NOISY)
        np.testing.assert_allclose(
            model.apply(image * scale) / scale, model.apply(image), atol=2e-3
        )


class TestOtherDegradations:
    def train_and_apply(self, spec):

        model = lcpde.train(load_training_images(), degrade=spec, **FAST_SETTINGS)
        degraded = parse_degradation(spec)(CLEAN, np.random.default_rng(0))
        return degraded, model.apply(degraded)

    @pytest.mark.parametrize(("spec", "min_gain"), [("blur:1.6+gaussian:2", 2.5), ("jpeg:20", 0.5)])
    def test_train_restores_blur_and_jpeg(self, spec, min_gain):
        degraded, result = self.train_and_apply(spec)
        assert psnr(result, CLEAN) > psnr(degraded, CLEAN) + min_gain

    def test_train_demosaics_single_channel_input(self):
        mosaic, result = self.train_and_apply("bayer")
        assert (mosaic.shape[2], result.shape[2]) == (1, 3)
        assert psnr(result, CLEAN) > 33

    def test_train_learns_color_to_gray(self):
        def to_gray(image):
            return np.rint(image @ [0.2, 0.7, 0.1]).astype(np.uint8)

        result = lcpde.train(
            [(clean, to_gray(clean)) for clean in load_training_images()], **FAST_SETTINGS
        ).apply(CLEAN)
        assert result.shape == CLEAN.shape[:2]
        assert psnr(result, to_gray(CLEAN)) > 50
