import dask.array as da
import numpy as np
import pytest
import zarr

import lcpde
from lcpde.errors import LcpdeError
from lcpde.measure import noise as noise_module
from lcpde.methods import find_method
from lcpde.model import dask_arrays
from support.models import InvertModel, generate_noise
from support.pair_directories import make_array_pairs


@pytest.fixture
def small_blocks(monkeypatch):
    """Lower the size limits, so that small planes are split and sampled as large ones are."""
    monkeypatch.setattr(dask_arrays, "MAX_UNSPLIT_PLANE_PIXELS", 0)
    monkeypatch.setattr(dask_arrays, "MAX_BLOCK_SIZE", 171)
    monkeypatch.setattr(noise_module, "MAX_SAMPLED_PIXELS", 70_000)
    monkeypatch.setattr("lcpde.methods.segmentation.chan_vese.MAX_COARSE_PIXELS", 120 * 120)


def generate_image(shape, seed=0):
    return make_array_pairs(1, shape, seed)[0][0]


@pytest.mark.slow
def test_apply_zarr_volume_equals_single_planes(tmp_path):
    volume = np.reshape([generate_image((70, 90), seed) for seed in range(6)], (2, 3, 70, 90))
    volume = volume * np.uint16([[[[1]]], [[[200]]]])
    zarr.create_array(tmp_path / "in.zarr", data=volume, chunks=(1, 2, 32, 50))
    model, stored = lcpde.load("auto"), da.from_zarr(tmp_path / "in.zarr")
    result = model.apply(stored, 0.7)
    assert (result.chunks, result.dtype) == (stored.chunks, np.uint16)
    result.to_zarr(tmp_path / "out.zarr")
    expected = [[model.apply(plane, 0.7) for plane in stack] for stack in volume]
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "out.zarr")[:], expected)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(400, 370), (2, 60, 400, 4)])
@pytest.mark.parametrize("method", ["auto", "chan-vese"])
def test_apply_blocks_equal_full_plane(small_blocks, method, shape):
    model = lcpde.load(method) if method == "auto" else find_method(method).make_model({}, {})
    planes = [generate_image(shape[-3:], seed) for seed in range(2 if len(shape) == 4 else 1)]
    if len(shape) == 2:
        planes = [planes[0] / np.float32(255)]
        planes[0][165:175, 100:200] = np.nan
    expected = np.array([model.apply(plane) for plane in planes])
    result = model.apply(da.from_array(np.reshape(planes, shape), 97))
    assert (result.size, result.dtype) == (expected.size, expected.dtype)
    np.testing.assert_array_equal(result.compute().ravel(), expected.ravel())


@pytest.mark.slow
def test_apply_reads_only_requested_chunks(small_blocks):
    read_block_ids = []

    def read_chunk(block_id=None):
        read_block_ids.append(block_id)
        return generate_noise((1, 171, 171))

    chunks = (1,) * 50, (171,) * 40, (171,) * 40
    volume = da.map_blocks(read_chunk, chunks=chunks, meta=np.empty((0, 0, 0), np.uint8))
    result = lcpde.load("auto").apply(volume[7:9])
    assert not read_block_ids
    assert result[1, :10, :10].compute().shape == (10, 10)
    assert {plane for plane, _, _ in read_block_ids} == {8}
    assert len(read_block_ids) < 30


@pytest.mark.parametrize(
    ("array", "strength", "message"),
    [
        (da.zeros(9), 1, "no planes"),
        (da.zeros((0, 9, 9)), 1, "no planes"),
        (da.zeros((9, 9), dtype=complex), 1, "complex"),
        (da.zeros((9, 9)), -1, "(?i)strength"),
    ],
)
def test_apply_rejects_invalid_input_before_compute(array, strength, message):
    with pytest.raises(LcpdeError, match=message):
        InvertModel().apply(array, strength)
