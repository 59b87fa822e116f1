import numpy as np
import pytest

import lcpde
from lcpde.data import patch_cache
from lcpde.data.checks.inspection import prepare_pairs
from lcpde.data.pairing import pairs_from
from lcpde.data.patch_dataset import DEFAULT_PIXEL_BUDGET, PatchDataset
from lcpde.data.sources import FileSource
from lcpde.data.supervision import PairedSupervision
from support.pair_directories import make_array_pairs, write_pairs


@pytest.fixture
def read_calls(monkeypatch):
    sources, read = [], FileSource.read
    monkeypatch.setattr(FileSource, "read", lambda source: sources.append(source) or read(source))
    return sources


def load_arrays(pairs, pixel_budget=DEFAULT_PIXEL_BUDGET):
    dataset = PatchDataset.load(pairs, lambda _: PairedSupervision(), pixel_budget=pixel_budget)
    return [array for patch in dataset.patches for array in (patch.input, patch.target)]


@pytest.mark.parametrize(("size", "pixel_budget"), [(80, 10**6), (400, 300_000), (1300, 10**6)])
def test_cached_patches_equal_decoded_patches(tmp_path, read_calls, size, pixel_budget):
    images = np.random.default_rng(0).integers(0, 200, (2, size, size))
    for name, clean in zip("ab", images, strict=True):
        np.save(tmp_path / f"{name}_noisy.npy", np.roll(clean + 9, 2, 0).astype(np.uint8))
        np.save(tmp_path / f"{name}_clean.npy", clean.astype(np.uint8))
    pairs, _ = prepare_pairs(pairs_from(tmp_path))
    cached = load_arrays(pairs, pixel_budget)
    assert len(read_calls) == 4
    np.testing.assert_array_equal(cached[0], cached[1] + 9)
    patch_cache._cache.clear()
    np.testing.assert_array_equal(cached, load_arrays(pairs, pixel_budget))
    assert len(read_calls) == 8


def test_cache_misses_after_file_change(tmp_path):
    pairs = pairs_from(write_pairs(tmp_path), align=False)
    load_arrays(pairs)
    write_pairs(tmp_path, new_pairs := make_array_pairs(seed=1))
    np.testing.assert_array_equal(load_arrays(pairs)[1][..., 0], new_pairs[0][1])


def test_evaluate_reads_each_file_once(tmp_path, read_calls):
    evaluation = lcpde.evaluate("auto", write_pairs(tmp_path, make_array_pairs(6)))
    assert [image.name for image in evaluation.images] == [f"scene{index}" for index in range(6)]
    assert len(read_calls) == 12
