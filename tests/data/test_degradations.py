import io

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.data.degradations import parse_degradation
from lcpde.errors import SettingError
from support.images import load_photograph

STEPS = st.sampled_from(["gaussian:25", "poisson:30", "blur:1.6", "jpeg:20", "bayer"])


def apply_degradation(spec, image, seed=0):
    return parse_degradation(spec)(image, np.random.default_rng(seed))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_gaussian_noise_unclipped_on_255_scale(dtype):
    result = apply_degradation("gaussian:25", np.zeros((200, 200, 3), dtype))
    assert result.std() * 255 == pytest.approx(25, rel=0.01)
    assert result.mean() == pytest.approx(0, abs=1e-3)


def test_poisson_noise_mean_and_variance():
    for intensity in (0.1, 0.9):
        result = apply_degradation("poisson:30", np.full((300, 300, 1), intensity, np.float32))
        assert result.mean() == pytest.approx(intensity, rel=0.01)
        assert result.var() == pytest.approx(intensity / 30, rel=0.03)


def test_poisson_noise_preserves_negative_and_nonfinite_values():
    invalid_values = np.array([[-1, np.nan, np.inf]], np.float32)
    np.testing.assert_array_equal(
        apply_degradation("poisson:30", invalid_values)[..., 0], invalid_values
    )


def test_blur_sigma_and_channel_independence():
    impulse = np.zeros((31, 31, 3), np.float32)
    impulse[15, 15, 0] = 1
    result = apply_degradation("blur:1.6", impulse)
    assert result[..., 0].sum(0) @ np.arange(-15, 16) ** 2 == pytest.approx(1.6**2, rel=0.01)
    assert not result[..., 1:].any()


def test_jpeg_matches_pillow():
    stream = io.BytesIO()
    PIL.Image.fromarray(load_photograph()).save(stream, "JPEG", quality=20)
    expected = np.asarray(PIL.Image.open(stream))
    assert np.abs(apply_degradation("jpeg:20", load_photograph()) * 255 - expected).mean() < 0.5


def test_bayer_single_channel_rggb():
    rgb = np.tile(np.float32([1, 2, 3]), (3, 3, 1))
    assert apply_degradation("bayer", rgb).tolist() == [
        [[1], [2], [1]],
        [[2], [3], [2]],
        [[1], [2], [1]],
    ]


@pytest.mark.parametrize("spec", ["blur:1.6", "blur:1.2+bayer", "blur:1+blur:2"])
def test_degradation_crop_with_halo_matches_full_image(spec):
    halo = parse_degradation(spec).halo
    crop = apply_degradation(spec, load_photograph()[40 - halo : 70 + halo, 40 - halo : 70 + halo])
    full_image = apply_degradation(spec, load_photograph())
    np.testing.assert_allclose(crop[halo:-halo, halo:-halo], full_image[40:70, 40:70], atol=1e-6)


@given(st.lists(STEPS, min_size=1, max_size=3), st.integers(1, 20), st.sampled_from([1, 3]))
def test_degradation_deterministic_and_preserves_input(steps, height, channel_count):
    spec = "+".join(steps)
    clean = np.random.default_rng(1).random((height, 7, channel_count), np.float32)
    original = clean.copy()
    result = apply_degradation(spec, clean)
    assert result.shape == (height, 7, parse_degradation(spec).get_channel_count(channel_count))
    assert result.dtype == np.float32
    assert str(parse_degradation(spec)) == spec
    np.testing.assert_array_equal(result, apply_degradation(spec, clean))
    np.testing.assert_array_equal(clean, original)


@pytest.mark.parametrize(
    ("spec", "expected_message"),
    [
        ("salt:3", "unknown degradation 'salt'"),
        ("gaussian:25+", "unknown degradation ''"),
        ("gaussian", "needs a level"),
        ("gaussian:-1", "between"),
        ("blur:nan", "must be a number"),
        ("jpeg:20.5", "an integer"),
        ("poisson:0", "between"),
        ("bayer:2", "takes no level"),
    ],
)
def test_parse_degradation_invalid_spec(spec, expected_message):
    with pytest.raises(SettingError, match=expected_message):
        parse_degradation(spec)


@pytest.mark.parametrize(("spec", "sigma"), [("gaussian:51", 0.2), ("poisson:50", 0.1)])
def test_noise_strips_uniform_and_independent_of_thread_count(spec, sigma, monkeypatch):
    monkeypatch.setattr("lcpde.data.degradations._STRIP_ELEMENT_COUNT", 20_000)
    results = []
    for thread_count in "13":
        monkeypatch.setenv("LCPDE_THREADS", thread_count)
        results.append(parse_degradation(spec)(np.full((301, 200), 0.5), np.random.default_rng(0)))
    np.testing.assert_array_equal(*results)
    rows = results[0][..., 0]
    assert rows.std(axis=1) == pytest.approx(sigma, rel=0.25)
    assert np.abs(np.corrcoef(rows) - np.eye(301)).max() < 0.4
