import numpy as np
import pytest

from lcpde.data.pairs import ArraySource, Pair
from lcpde.data.patch_dataset import Patch, PatchDataset, PatchGroup
from lcpde.data.supervision import PairedSupervision


def test_load_many_large_pairs_within_budget():
    source = ArraySource(np.zeros((1000, 1500), np.uint8))
    pairs = [Pair(str(index), source, source) for index in range(200)]
    dataset = PatchDataset.load(pairs, lambda _: PairedSupervision(), pixel_budget=10**6)
    inputs = [patch.input for patch in dataset.patches]
    assert 10**6 / 2 < sum(array.size for array in inputs) <= 10**6
    assert all(array.base.size == array.size for array in inputs)


def test_load_without_pairs():
    assert PatchDataset.load([], lambda _: PairedSupervision()).patches == []


def test_load_with_custom_supervision():
    class InvertedSupervision(PairedSupervision):
        def prepare_patches(self, patches):
            return [Patch(patch.input, 255 - patch.input) for patch in patches]

    pair = Pair("input", ArraySource(np.full((20, 20), 5, np.uint8)), None)
    (group,) = PatchDataset.load([pair], lambda _: InvertedSupervision()).groups
    crop, _ = group.sample_crop((4, 4), np.random.default_rng(0))
    assert (crop.target == 250).all()


@pytest.mark.parametrize("patch_shape", [(20, 30), (12, 20, 30)])
def test_sample_crop_with_halo_and_alignment(patch_shape):
    coordinates = np.stack(np.indices(patch_shape), axis=-1)
    group = PatchGroup("grid", [Patch(coordinates, -coordinates)], PairedSupervision())
    crop_shape, rng = (4,) * len(patch_shape), np.random.default_rng(0)
    for _ in range(20):
        crop, inner_region = group.sample_crop(crop_shape, rng, halo=3, alignment=2)
        np.testing.assert_array_equal(crop.target, -crop.input)
        outer, inner = (
            array.reshape(-1, len(patch_shape))
            for array in (crop.input, crop.input[inner_region.slices])
        )
        assert inner_region.shape == crop_shape
        np.testing.assert_array_equal(outer[0], (inner[0] - 3).clip(0) // 2 * 2)
        np.testing.assert_array_equal(outer[-1] + 1, np.minimum(inner[-1] + 4, patch_shape))
