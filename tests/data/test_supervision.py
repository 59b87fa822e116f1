import numpy as np

from lcpde.data.degradations import parse_degradation
from lcpde.data.pairs import ArraySource, Pair
from lcpde.data.patch_dataset import PatchDataset
from lcpde.data.supervision import DegradationSupervision


def load_degraded_group(image, spec):
    pair = Pair("clean", None, ArraySource(image), spec)
    supervision = DegradationSupervision(parse_degradation(spec))
    return PatchDataset.load([pair], lambda _: supervision).groups[0]


def test_degradation_supervision_resamples_noise():
    group = load_degraded_group(np.zeros((8, 8), np.uint8), "gaussian:25")
    rng = np.random.default_rng(0)
    first, second = (group.sample_crop((8, 8), rng)[0] for _ in range(2))
    np.testing.assert_array_equal(first.target, second.target)
    assert not np.array_equal(first.input, second.input)


def test_degradation_supervision_blurs_with_context():
    image = np.random.default_rng(0).random((60, 60), np.float32)
    group = load_degraded_group(image, "blur:1.5")
    crop, inner_region = group.sample_crop((8, 8), np.random.default_rng(1))
    top, left = np.argwhere(image == crop.target[inner_region.start])[0]
    expected = group.patches[0].input[top : top + 8, left : left + 8]
    np.testing.assert_array_equal(crop.input[inner_region.slices], expected)
