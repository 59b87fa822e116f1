import pytest

from lcpde.data.checks.inspection import inspect_pair, prepare_pairs
from lcpde.samples import SAMPLES

EXPECTED_NDIMS = {
    "segmentation": (2, 2),
    "microscopy": (2, 2),
    "demosaicking": (2, 3),
    "grey": (3, 2),
}


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_sample_pairs_pass_checks(sample):
    pairs, diagnostics = prepare_pairs(sample.pairs())
    assert not diagnostics
    assert {pair.validation for pair in pairs} == {True, False}
    for pair in pairs:
        assert tuple(image.ndim for image in pair.load()) == EXPECTED_NDIMS.get(sample.name, (3, 3))
        inspection = inspect_pair(pair)
        assert (
            0.1 < inspection.coverage < 0.2
            if sample.name == "segmentation"
            else 10 < inspection.psnr < 35
        )
