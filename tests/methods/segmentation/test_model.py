import numpy as np
import pytest

from lcpde.methods import find_method
from support.masks import generate_disc_mask, render_mask_image


def make_model(method="chan-vese", **model_settings):
    return find_method(method).make_model(model_settings, {})


@pytest.mark.parametrize("method", ["chan-vese", "mumford-shah"])
def test_apply_independent_of_thread_count(method, monkeypatch):
    monkeypatch.setattr("lcpde._utils.threads.MIN_SAMPLES_PER_THREAD", 1)
    image, results = render_mask_image(generate_disc_mask(shape=(150, 64))), []
    for thread_count in "1", "3":
        monkeypatch.setenv("LCPDE_THREADS", thread_count)
        results.append(make_model(method, iterations=8).apply(image))
    assert np.array_equal(*results)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model_settings", [{}, {"start": "checkerboard"}, {"method": "mumford-shah", "task": "segment"}]
)
@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1, 3), (20, 20)])
def test_apply_constant_tiny_and_nan_images(model_settings, shape):
    for value in 0.0, 7.0, np.nan:
        assert make_model(**model_settings).apply(np.full(shape, value)).shape == shape[:2]
