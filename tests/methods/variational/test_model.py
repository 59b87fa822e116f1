import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import lcpde
from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.methods import find_method
from lcpde.methods.variational import METHODS
from lcpde.methods.variational import model as model_module
from lcpde.metrics import psnr
from reference.variational import apply_blur
from support.images import add_noise, load_photograph, save_image

METHOD_NAMES = [method.name for method in METHODS]
parametrize_methods = pytest.mark.parametrize("method", METHOD_NAMES)
parametrize_solvers = pytest.mark.parametrize(
    ("method", "settings"),
    [
        *((name, {}) for name in METHOD_NAMES),
        ("rof", {"blur": 1}),
        ("chambolle-lions", {"blur": 0.6}),
    ],
)
CLEAN = load_photograph()[:80, 60:156]
NOISY = add_noise(CLEAN, 20)


def make_model(method, **settings):
    return find_method(method).make_model(settings, {})


@parametrize_methods
@pytest.mark.parametrize("channel_index", [slice(None), 1])
def test_apply_with_auto_weights_denoises(method, channel_index):
    noisy, clean = NOISY[..., channel_index], CLEAN[..., channel_index]
    result = make_model(method).apply(noisy)
    assert (result.shape, result.dtype) == (noisy.shape, noisy.dtype)
    assert psnr(result, clean) > psnr(noisy, clean) + 4


def test_auto_weight_increases_for_correlated_noise():
    noise = gaussian_filter(np.random.default_rng(0).normal(0, 0.05, (96, 96)), 0.8)
    assert make_model("rof").apply(np.float32(0.5 + noise)).std() < 0.45 * noise.std()


@parametrize_solvers
@pytest.mark.parametrize(("gain", "offset"), [(1e-12, 0), (1e12, 0), (50, -3000)])
def test_apply_invariant_to_gain_and_offset(method, settings, gain, offset):
    f = np.float32(NOISY[:40, :48] / 255)
    expected = make_model(method, **settings).apply(f)
    result = make_model(method, **settings).apply(f * np.float32(gain) + np.float32(offset))
    assert np.std((result - offset) / gain - expected) < 2e-3


@parametrize_methods
def test_apply_low_range_uint16_matches_uint8(method):
    result = make_model(method).apply(NOISY.astype(np.uint16) + 100)
    assert np.abs(result - 100.0 - make_model(method).apply(NOISY)).mean() < 0.2


@pytest.mark.slow
@parametrize_solvers
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(1, 18), st.sampled_from([1, 3])),
    weight=st.sampled_from([None, 0, 1e-30, 0.1, 1e30]),
    value_range=st.sampled_from([0, 1]),
)
def test_apply_tiny_images_and_extreme_weights(method, settings, shape, weight, value_range):
    f = 0.25 + value_range * np.random.default_rng(0).random(shape, np.float32)
    weights = dict.fromkeys(make_model(method).auto_weight_factors, weight)
    result = make_model(method, **settings, **weights, iterations=100).apply(f)
    assert np.isfinite(result).all()
    if not settings:
        np.testing.assert_allclose(result.mean(), f.mean(), atol=0.01)
    if not value_range or (weight == 0 and not settings):
        np.testing.assert_allclose(result, f, atol=1e-5)


@parametrize_solvers
def test_apply_independent_of_thread_count(method, settings, monkeypatch):
    monkeypatch.setattr("lcpde._utils.threads.MIN_SAMPLES_PER_THREAD", 1)
    f = np.float32(add_noise(load_photograph()[:151, :40], 20) / 255)
    results = []
    for thread_count in "1", "3":
        monkeypatch.setenv("LCPDE_THREADS", thread_count)
        results.append(make_model(method, **settings, iterations=16).apply(f))
    np.testing.assert_array_equal(*results)


@parametrize_solvers
def test_apply_strength_increases_smoothing(method, settings):
    zero, half, full, double = (
        make_model(method, **settings).apply(NOISY, strength) for strength in (0, 0.5, 1, 2)
    )
    np.testing.assert_array_equal(zero, NOISY)
    assert psnr(half, NOISY) > psnr(full, NOISY)
    assert np.diff(double.astype(float), axis=0).std() < np.diff(full.astype(float), axis=0).std()


@pytest.mark.parametrize("method", ["rof", "pl"])
def test_apply_over_memory_limit_has_no_seams(method, monkeypatch):
    f = add_noise(load_photograph()[..., 0], 20)
    expected = make_model(method, tolerance=1e-5).apply(f)
    monkeypatch.setattr(
        model_module, "WORKING_BYTES", 4 * make_model(method).buffer_count * 130 * 130
    )
    assert np.abs(make_model(method, tolerance=1e-5).apply(f) - expected.astype(int)).max() <= 1


def test_split_by_memory_counts_row_padding():
    rof = make_model("rof")
    tiles = rof.split_by_memory(Region.from_shape((10**7, 1)), (10**7, 1, 3))
    max_height = max(tile.output_region.shape[0] for tile in tiles)
    row = rof.create_minimizer(NOISY[:, :1], {"lambda": 0.1}).solver._problem.state[0]
    assert max_height * row.nbytes <= model_module.WORKING_BYTES


def test_apply_cancelled_during_iteration():
    class CancelOnThirdCheck(CancellationToken):
        check_count = 0

        @property
        def is_cancelled(self):
            self.check_count += 1
            return self.check_count >= 3

    with pytest.raises(Cancelled):
        make_model("rof", tolerance=1e-6).apply(NOISY, cancel=CancelOnThirdCheck())


@parametrize_methods
def test_trace_convergence_reports_energy_and_stop_reason(method):
    *intermediate, last = make_model(method).trace_convergence(NOISY)
    assert last.stop_reason == "converged"
    assert last.objective == pytest.approx(last.data_term + last.penalty)
    assert last.objective < intermediate[0].objective
    assert not any(progress.stop_reason for progress in intermediate)
    assert "limit" in make_model(method, iterations=2).trace_convergence(NOISY)[-1].stop_reason


def test_kernel_file_is_stored_in_model_and_deblurs(tmp_path):
    motion_blur = np.zeros((8, 8), np.uint8)
    motion_blur[4, 2:] = 200
    kernel = np.pad(motion_blur, (0, 1)) / motion_blur.sum()
    blurred = add_noise(apply_blur(CLEAN.astype(float), kernel), 1)
    path = save_image(tmp_path / "streak.png", motion_blur)
    make_model("rof", kernel=str(path)).save(tmp_path / "m.lcpde")
    path.unlink()
    assert psnr(lcpde.load(tmp_path / "m.lcpde").apply(blurred), CLEAN) > psnr(blurred, CLEAN) + 4


@pytest.mark.parametrize(
    ("pixels", "message"), [(np.zeros((5, 5)), "sum above 0"), (np.ones((3, 200)), "limit")]
)
def test_invalid_kernel_error_names_file(tmp_path, pixels, message):
    path = save_image(tmp_path / "point.png", pixels.astype(np.uint8))
    with pytest.raises(LcpdeError, match=rf"point\.png.*{message}"):
        make_model("rof", kernel=str(path))


@pytest.mark.parametrize(
    "arrays", [{"kernel": np.ones((2, 2))}, {"kernel": np.full((3, 3), np.nan)}, {"a": np.ones(1)}]
)
def test_make_model_rejects_invalid_arrays(arrays):
    with pytest.raises(LcpdeError):
        find_method("rof").make_model({}, arrays)


def test_equations_show_effective_weights():
    texts = [
        equation.as_text()
        for equation in make_model("chambolle-lions", nu1=0.25, blur=2).equations()
    ]
    assert "ν_1 = 0.25" in texts
    assert any(text.startswith("ν_2 =") and "noise" in text for text in texts)
    assert any("Gaussian of standard deviation 2" in text for text in texts)
