import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.strategies import integers, sampled_from

from lcpde.methods import find_method
from lcpde.methods.segmentation.mumford_shah import MumfordShahMinimizer
from reference import segmentation as reference
from support.masks import compute_iou, generate_disc_mask, render_mask_image

MASK = generate_disc_mask()
given_image_sizes = given(sampled_from([1, 3]), integers(2, 20), integers(2, 40))


def make_model(**model_settings):
    return find_method("mumford-shah").make_model(model_settings, {})


@settings(max_examples=15, deadline=None)
@given_image_sizes
def test_mumford_shah_minimizer_matches_reference(channel_count, height, width):
    image = np.random.default_rng(0).random((channel_count, height, width), np.float32)
    minimizer = MumfordShahMinimizer(np.ascontiguousarray(image.transpose(1, 2, 0)), 3.0, 0.5)
    minimizer.run_iterations()
    actual = minimizer.get_solution() * minimizer.unit + minimizer.center
    assert actual == pytest.approx(reference.solve_mumford_shah(image, 3.0, 0.5, 8), abs=1e-4)
    energy = reference.compute_mumford_shah_energy(actual, image, 3.0, 0.5)
    assert minimizer.get_status().energy * minimizer.unit**2 == pytest.approx(energy, rel=1e-3)


def test_mumford_shah_mask_over_memory_limit(monkeypatch):
    image = render_mask_image(generate_disc_mask(shape=(250, 281), count=60))
    model = make_model(task="segment")
    expected = model.apply(image)
    monkeypatch.setattr("lcpde.methods.variational.model.WORKING_BYTES", 4 * 5 * 150**2)
    assert compute_iou(model.apply(image), expected) > 0.999


@pytest.mark.parametrize("task", ["restore", "segment"])
def test_mumford_shah_smooth_and_edge_components(task):
    image = render_mask_image(MASK, noise_sigma=6)
    components = make_model(task=task).get_components()
    smooth, edges = components["Smooth image"].apply(image), components["Edge set"].apply(image)
    assert np.abs(smooth - np.where(MASK, 150, 60)).mean() < 1.5
    outline = np.abs(reference.compute_gradient(MASK[None] * 1.0)).sum((0, 1)) > 0
    assert set(np.unique(edges)) == {0, 255}
    assert compute_iou(edges, outline) > 0.9
