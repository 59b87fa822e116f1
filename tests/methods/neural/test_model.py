"""Tests that apply to the model of every neural method."""

import pickle
import subprocess
import sys
from copy import copy

import numpy as np
import pytest

from lcpde._utils import optional_dependencies
from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde._utils.threads import THREADS_VARIABLE
from lcpde.errors import DivergedError, LcpdeError
from lcpde.image.region import Region
from lcpde.methods import METHODS
from lcpde.methods.loading import model_from_bytes
from lcpde.model.inference import TiledInference
from lcpde.model.serialization import model_to_bytes
from lcpde.model.tile_processor import TileContext
from lcpde.model.typesetting import format_model_latex, format_model_text
from support.pair_directories import make_array_pairs, run_command

pytestmark = pytest.mark.slow


def compute_float_output(model, image, region=None):
    """Return the unrounded output, on a scale where a difference of 0.004 is invisible."""
    inference = TiledInference(model, image / np.float32(255))
    if model.task_type.outputs_mask:
        return inference.compute_level_set(region)
    return inference.compute_result(region)


def test_serialization_round_trip(method, get_trained_model, make_method_pairs):
    model, [(image, _)] = get_trained_model(method), make_method_pairs(method, 1)
    loaded = model_from_bytes(model_to_bytes(model))
    assert np.array_equal(compute_float_output(loaded, image), compute_float_output(model, image))
    assert "weights" in format_model_text(loaded) and "weights" in format_model_latex(loaded)


def test_make_model_rejects_invalid_arrays(method, get_trained_model):
    model = get_trained_model(method)
    name = min(name for name in model.arrays if name.startswith("network."))
    weights = model.arrays[name]
    invalid_array_sets = [
        model.arrays | {name: invalid_weights}
        for invalid_weights in (weights[None], weights.astype(np.int32), weights * np.nan)
    ]
    invalid_array_sets.append(model.arrays | {"network.extra": weights})
    invalid_array_sets.append({key: array for key, array in model.arrays.items() if key != name})
    invalid_array_sets.append(
        model.arrays | dict.fromkeys(("unit", "channels"), np.zeros(1, np.float32))
    )
    for arrays in invalid_array_sets:
        with pytest.raises(LcpdeError):
            METHODS[method].make_model(model.settings, arrays)


@pytest.mark.parametrize("method", ["durr", "learned-chan-vese"])
def test_result_cached_in_statistics_matches_tile_result(
    method, get_trained_model, make_method_pairs
):
    model, [(image, _)] = get_trained_model(method), make_method_pairs(method, 1, (61, 351))
    if method == "learned-chan-vese":
        model = METHODS[method].make_model(model.settings | {"shrink": 3}, model.arrays)
    pixels, region = np.atleast_3d(image / np.float32(255)), Region((7, 201), (40, 234))
    statistics = model.compute_image_statistics(pixels)
    cached_inference = TiledInference(model, pixels, [statistics])
    expected = (
        cached_inference.compute_level_set(region)
        if model.task_type.outputs_mask
        else cached_inference.compute_result(region)
    )
    uncached_statistics = (
        pickle.loads(pickle.dumps(statistics))
        if method == "durr"
        else statistics._replace(phi=None)
    )
    uncached_inference = TiledInference(model, pixels, [uncached_statistics])
    actual = (
        uncached_inference.compute_level_set(region)
        if model.task_type.outputs_mask
        else uncached_inference.compute_result(region)
    )
    assert np.abs(actual - expected).max() < 1e-4


def test_tiles_and_regions_match_full_image(
    method, get_trained_model, make_method_pairs, monkeypatch
):
    monkeypatch.setenv(THREADS_VARIABLE, "1")
    model, [(image, _)] = get_trained_model(method), make_method_pairs(method, 1, (61, 651))
    expected, region = compute_float_output(model, image), Region((7, 301), (40, 334))
    assert model.halo < region.left
    tiled = copy(model)
    tiled.tile_pixels = 1
    assert np.abs(compute_float_output(tiled, image) - expected).max() < 1e-3
    assert np.abs(compute_float_output(model, image, region) - expected[region.slices]).max() < 1e-3


@pytest.mark.parametrize("shape", [(1, 1), (2, 37), (19, 5, 3)])
def test_apply_any_shape_and_bit_depth(method, get_trained_model, shape):
    model = get_trained_model(method)
    image = np.random.default_rng(0).integers(60, 200, shape, np.uint8)
    result_8_bit, result_16_bit = model.apply(image), model.apply(image.astype(np.uint16) * 257)
    if model.task_type.outputs_mask:
        assert result_8_bit.shape == shape[:2] and (result_8_bit == result_16_bit).mean() > 0.97
    else:
        assert (result_8_bit.shape, result_8_bit.dtype) == (shape, np.uint8)
        assert np.abs(result_16_bit / 257 - result_8_bit).max() <= 0.51


@pytest.mark.parametrize("method", ["adversarial", "durr"])
def test_apply_zero_strength_or_steps_returns_input(method, get_trained_model):
    model, [(image, _)] = get_trained_model(method), make_array_pairs(1)
    assert np.array_equal(model.apply(image, 0), image)
    assert np.array_equal(model.until(0).apply(image), image)
    mean_changes = [
        np.abs(model.apply(image, strength) - image.astype(int)).mean() for strength in (0.4, 1)
    ]
    assert 0 < mean_changes[0] < mean_changes[1]


@pytest.mark.parametrize("method", ["adversarial", "durr", "learned-chan-vese", "neural-ode"])
def test_process_tile_cancelled(method, get_trained_model, make_method_pairs):
    model = get_trained_model(method)
    cancel = CancellationToken()
    [(image, _)] = make_method_pairs(method, 1)
    tile = np.atleast_3d(image)
    region, out = Region.from_shape(tile.shape[:2]), np.empty((*tile.shape[:2], 1), np.float32)
    statistics = model.compute_image_statistics(np.tile(tile, (11, 11, 1)))
    cancel.cancel()
    with pytest.raises(Cancelled):
        model.process_tile(tile, TileContext(region, region, statistics, cancel=cancel), out)


def test_apply_overflow_raises_diverged_error(get_trained_model):
    model = get_trained_model("durr")
    huge_weights = {
        name: array * np.float32(1e20) for name, array in model.arrays.items() if "network" in name
    }
    with pytest.raises(DivergedError):
        METHODS["durr"].make_model(model.settings, model.arrays | huge_weights).until(2).apply(
            np.eye(9)
        )


def test_cli_without_neural_extra_shows_install_command(
    get_trained_model, tmp_path, monkeypatch, capsys
):
    get_trained_model("durr").save(tmp_path / "durr.lcpde")
    monkeypatch.setattr(optional_dependencies, "find_spec", lambda name: None)
    for arguments, exit_code in (
        (["train", tmp_path, "-o", tmp_path / "new.lcpde", "--method", "neural-ode"], 1),
        (["show", tmp_path / "durr.lcpde"], 1),
        (["methods", "adversarial"], 0),
    ):
        assert run_command(*arguments) == exit_code
        assert 'pip install ".[neural]"' in "".join(capsys.readouterr())


def test_durr_model_does_not_import_gymnasium():
    code = "import sys, lcpde.methods.neural.durr.model; sys.exit('gymnasium' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
