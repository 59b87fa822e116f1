"""Tests of the learned level-set equation."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.strategies import integers, sampled_from

import lcpde
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.kernels.level_set import compute_loss, evolve
from lcpde.methods import find_method
from lcpde.methods.loading import model_from_bytes
from lcpde.methods.pde.level_set.model import get_weights_shape
from lcpde.methods.pde.level_set.trainer import compute_mask_loss
from lcpde.model.inference import TiledInference
from lcpde.model.serialization import model_to_bytes
from reference import level_set as reference
from support.masks import (
    FAST_MASK_SETTINGS,
    compute_iou,
    generate_disc_mask,
    make_mask_pairs,
    render_mask_image,
)

pytestmark = pytest.mark.slow


@cache
def get_trained_model():
    return lcpde.train(make_mask_pairs(noise_sigma=45), **FAST_MASK_SETTINGS)


def create_kernel_inputs(channel_count, height, width):
    rng = np.random.default_rng([channel_count, height, width])
    weights = 0.3 * rng.standard_normal(
        get_weights_shape({"time_steps": 3, "levels": 1}, channel_count)
    )
    planes = rng.standard_normal((channel_count, height, width), np.float32)
    return planes, weights.astype(np.float32), rng


@settings(max_examples=20, deadline=None)
@given(sampled_from([1, 3]), integers(1, 40), integers(1, 70))
def test_kernels_and_gradient_match_numpy_reference(channel_count, height, width):
    planes, weights, rng = create_kernel_inputs(channel_count, height, width)
    signs = rng.integers(-1, 2, (height, width)).astype(np.float32)
    expected = pytest.approx(reference.evolve(planes, 1.5, weights), abs=1e-4)
    assert evolve(planes, 1.5, weights) == expected

    def check_and_compute_loss(phi):
        assert phi == expected
        return compute_mask_loss(phi, signs)

    _, gradient = compute_loss(planes, 1.5, weights, check_and_compute_loss, with_gradient=True)
    step = 1e-6 * rng.standard_normal(weights.shape)
    forward_loss, backward_loss = (
        compute_mask_loss(reference.evolve(planes, 1.5, weights + sign * step), signs)[0]
        for sign in (1, -1)
    )
    assert 2 * (gradient * step).sum() == pytest.approx(
        forward_loss - backward_loss, rel=1e-3, abs=1e-10
    )


def test_train_outperforms_otsu_threshold():
    image, mask = make_mask_pairs(1, first_seed=9, noise_sigma=45)[0]
    predicted_mask = get_trained_model().apply(image)
    assert (predicted_mask.dtype, predicted_mask.shape) == (bool, mask.shape)
    assert compute_iou(predicted_mask, mask) > 0.85
    scores = get_trained_model().record["validation"]
    assert scores["iou"] > scores["otsu_iou"] + 0.3


def test_apply_invariant_to_exposure_bit_depth_color_and_alpha():
    image = render_mask_image(generate_disc_mask(9), noise_sigma=45)
    expected = get_trained_model().apply(image)
    uint16_image, scaled_image = image.astype(np.uint16) * 9 + 400, image * 1e-9
    for variant in (
        uint16_image,
        scaled_image,
        np.dstack([image] * 3),
        np.dstack([image, image * 0]),
    ):
        assert compute_iou(get_trained_model().apply(variant), expected) > 0.995


def test_apply_finds_no_objects_in_empty_image_or_non_finite_pixels():
    assert (
        get_trained_model().apply(render_mask_image(np.zeros((80, 80), bool), noise_sigma=6)).mean()
        < 0.01
    )
    image = render_mask_image(generate_disc_mask(9), noise_sigma=45) / 255
    image[generate_disc_mask(9) & (np.arange(88) < 40)] = np.nan
    image[0, 0] = np.inf
    assert not get_trained_model().apply(image)[~np.isfinite(image)].any()


def test_compute_level_set_region_matches_full_image():
    inference = TiledInference(
        get_trained_model(), render_mask_image(generate_disc_mask(shape=(300, 260), count=70))
    )
    region = Region((121, 99), (170, 163))
    assert np.array_equal(
        inference.compute_level_set(region), inference.compute_level_set()[region.slices]
    )


def test_apply_area_increases_with_strength_and_step_zero_is_threshold():
    image = render_mask_image(generate_disc_mask(9), noise_sigma=45)
    low_area, default_area, high_area = (
        get_trained_model().apply(image, strength).sum() for strength in (0.5, 1, 1.5)
    )
    assert low_area < default_area < high_area
    initial_mask = get_trained_model().until(0).apply(image)
    assert image[initial_mask].min() > image[~initial_mask].max()


def test_train_ignores_unlabeled_pixels():
    pairs = make_mask_pairs(noise_sigma=45)
    for _, mask in pairs:
        mask[np.arange(72) % 12 > 2] = 128
    image, mask = make_mask_pairs(1, first_seed=9, noise_sigma=45)[0]
    assert compute_iou(lcpde.train(pairs, **FAST_MASK_SETTINGS).apply(image), mask) > 0.8


def test_train_segments_by_color_only():
    def create_pair(seed):
        red = render_mask_image(generate_disc_mask(seed), seed)
        blue = render_mask_image(generate_disc_mask(seed + 50))
        return np.dstack([red, 210 - red.clip(0, 210), blue]), generate_disc_mask(seed)

    model = lcpde.train([create_pair(seed) for seed in range(4)], **FAST_MASK_SETTINGS)
    assert compute_iou(model.apply(create_pair(9)[0]), generate_disc_mask(9)) > 0.85


def test_train_deterministic_across_thread_counts(monkeypatch):
    expected = get_trained_model().fingerprint
    monkeypatch.setenv("LCPDE_THREADS", "3")
    assert (
        lcpde.train(make_mask_pairs(noise_sigma=45), **FAST_MASK_SETTINGS).fingerprint == expected
    )


def test_description_lists_nonzero_terms_after_raising_lambda():
    sparse_model = lcpde.train(
        make_mask_pairs(noise_sigma=45), start=get_trained_model(), lambda_=0.02, iterations=10
    )
    nonzero_indices = np.flatnonzero(sparse_model.coefficients)
    assert 0 < len(nonzero_indices) < np.count_nonzero(get_trained_model().coefficients) / 2
    terms = [term for equation in sparse_model.equations() for term in equation.terms]
    displayed_coefficients = {
        term.term_index: term.coefficient for term in terms if term.term_index is not None
    }
    assert displayed_coefficients == {
        index: sparse_model.coefficients.flat[index] for index in nonzero_indices
    }
    for block in sparse_model.heatmaps()[0].details:
        assert np.array_equal(block.values, sparse_model.coefficients.ravel()[block.term_indices])


def test_model_round_trip_and_shape_validation():
    model, image = get_trained_model(), render_mask_image(generate_disc_mask(9))
    assert np.array_equal(model_from_bytes(model_to_bytes(model)).apply(image), model.apply(image))
    for name, array in model.arrays.items():
        with pytest.raises(LcpdeError, match="shape"):
            find_method("diffusion").make_model(model.settings, model.arrays | {name: array[1:]})
