import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lcpde.errors import LcpdeError
from lcpde.image.dtypes import from_float, to_float
from lcpde.metrics import bias, psnr, ssim
from lcpde.metrics.restoration import get_peak_value

DTYPES = st.sampled_from([np.uint8, np.uint16, np.float32, np.float64])


def generate_noisy_pair(shape, seed=0):
    rng = np.random.default_rng(seed)
    clean = rng.random(shape)
    return clean + rng.normal(0.01, 0.1, shape), clean


def assert_agrees_with_scikit_image(result, target):
    result_values, target_values = to_float(result).astype(float), to_float(target).astype(float)
    if target.dtype.kind == "u":
        result_values = result_values.clip(0, 1)
    axis = 2 if target.ndim == 3 else None
    expected_ssim = structural_similarity(
        result_values, target_values, data_range=1, channel_axis=axis
    )
    assert ssim(result, target) == pytest.approx(expected_ssim, abs=1e-9)
    assert psnr(result, target) == pytest.approx(
        peak_signal_noise_ratio(target_values, result_values, data_range=1)
    )
    assert bias(result, target) == pytest.approx((result_values - target_values).mean())


@given(st.integers(7, 40), st.integers(7, 40), st.sampled_from([(), (1,), (3,)]), DTYPES, DTYPES)
def test_metrics_match_scikit_image_for_any_shape_and_dtype(
    height, width, channel_shape, result_dtype, target_dtype
):
    noisy, clean = generate_noisy_pair((height, width, *channel_shape))
    assert_agrees_with_scikit_image(
        from_float(noisy, result_dtype), from_float(clean, target_dtype)
    )


def test_metrics_of_multiple_strips_are_independent_of_thread_count(monkeypatch):
    images = [from_float(image, np.uint8) for image in generate_noisy_pair((301, 700, 3))]
    assert_agrees_with_scikit_image(*images)
    scores = []
    for thread_count in "13":
        monkeypatch.setenv("LCPDE_THREADS", thread_count)
        scores.append((psnr(*images), ssim(*images)))
    assert scores[0] == scores[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("non_finite_value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("image_index", [0, 1])
def test_metrics_exclude_non_finite_values(non_finite_value, image_index):
    images = generate_noisy_pair((20, 30))
    images[image_index][:, -1] = non_finite_value
    for metric in psnr, ssim, bias:
        assert metric(*images) == pytest.approx(metric(*(image[:, :-1] for image in images)))
        assert math.isnan(metric(*(image[:, -1:] for image in images)))


def test_psnr_clipping_preserves_infinity():
    assert psnr(np.array([[np.inf, -0.5]]), np.zeros((1, 2), np.uint8)) == math.inf


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 2, 3)])
def test_ssim_image_smaller_than_window(shape):
    noisy, clean = generate_noisy_pair(shape)
    assert ssim(clean, clean) == pytest.approx(1)
    assert -1 < ssim(noisy, clean) < 1


def test_metrics_use_12_bit_peak():
    noisy, clean = (np.uint16(image.clip(0, 1) * 4095) for image in generate_noisy_pair((20, 20)))
    assert psnr(noisy, clean) == pytest.approx(psnr(noisy / 4095, clean / 4095))
    assert ssim(noisy, clean) == pytest.approx(structural_similarity(noisy, clean, data_range=4095))
    assert psnr(noisy, clean, peak=1) == pytest.approx(peak_signal_noise_ratio(clean, noisy))


@pytest.mark.parametrize(
    ("extreme_value", "expected_peak"), [(0.2, 1), (1.3, 1), (900, 900), (-40, 40)]
)
def test_get_peak_value_for_floats(extreme_value, expected_peak):
    assert get_peak_value(np.array([[0, np.nan, extreme_value]])) == expected_peak


def test_metrics_broadcast_gray_over_channels():
    noisy, clean = generate_noisy_pair((12, 12, 3))
    for metric in psnr, ssim, bias:
        assert metric(noisy[..., 0], clean) == metric(noisy[..., [0, 0, 0]], clean)
        assert metric(noisy, clean[..., 0]) == metric(noisy, clean[..., [0, 0, 0]])


@pytest.mark.parametrize("shape", [(8, 9, 3), (8, 8, 2), (8,), (0, 8)])
@pytest.mark.parametrize("metric", [psnr, ssim, bias])
def test_metrics_reject_incompatible_shapes(metric, shape):
    with pytest.raises(LcpdeError, match="shape"):
        metric(np.zeros(shape), np.zeros((8, 8, 3)))


def test_metrics_do_not_copy_full_image(monkeypatch):
    monkeypatch.setenv("LCPDE_THREADS", "1")
    image = np.zeros((3000, 2000, 3), np.uint8)
    ssim(image[:8], image[:8])
    tracemalloc.start()
    psnr(image, image), ssim(image, image)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < image.nbytes
