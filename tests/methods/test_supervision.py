import numpy as np
import pytest

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.annotations import MaskAnnotation, Stroke
from lcpde.data.pairs import ArraySource, Pair
from lcpde.data.supervision import DegradationSupervision, PairedSupervision, UnpairedSupervision
from lcpde.errors import LcpdeError
from lcpde.measure.masks import BACKGROUND, OBJECT, UNLABELED
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.recorruption import RecorruptionSupervision
from lcpde.methods.supervision import load_mask_dataset, select_supervision

SOURCE = ArraySource(np.zeros((8, 8), np.uint8))


def make_context(pairs, method="diffusion"):
    settings = find_method(method).resolve_settings({})
    return TrainingContext(method, pairs, settings, 0, None, CancellationToken())


def make_annotated_pair(*strokes, shape=(1500, 1500)):
    image = ArraySource(np.zeros(shape, np.uint8))
    return Pair("", image, MaskAnnotation(shape, None, strokes), has_mask_target=True)


@pytest.mark.parametrize(
    ("pair", "method", "expected_type"),
    [
        (Pair("", SOURCE, SOURCE), "diffusion", PairedSupervision),
        (Pair("", SOURCE, SOURCE), "adversarial", PairedSupervision),
        (Pair("", None, SOURCE, "gaussian:25"), "diffusion", DegradationSupervision),
        (Pair("", SOURCE, None), "diffusion", RecorruptionSupervision),
        (Pair("", SOURCE, None), "adversarial", UnpairedSupervision),
    ],
)
def test_select_supervision_by_pair_and_method(pair, method, expected_type):
    assert type(select_supervision(pair, make_context([pair], method))) is expected_type


def test_load_mask_dataset_keeps_small_strokes_in_large_image():
    pair = make_annotated_pair(
        Stroke(OBJECT, 5, ((90, 1400),)), Stroke(BACKGROUND, 5, ((1300, 40),))
    )
    (group,) = load_mask_dataset(make_context([pair]), 1_000_000).groups
    assert sum(patch.target.size for patch in group.patches) <= 1_000_000
    rng = np.random.default_rng(0)
    crops = [p.target[p.sampler.sample_region((64, 64), rng).slices] for p in group.patches]
    assert all((crop != UNLABELED).any() for crop in crops)
    assert set(np.unique(crops)) == {BACKGROUND, OBJECT, UNLABELED}


def test_load_mask_dataset_skips_unlabeled_pair():
    strokes = Stroke(OBJECT, 2, ((5, 5),)), Stroke(BACKGROUND, 2, ((20, 20),))
    pairs = [make_annotated_pair(shape=(30, 30)), make_annotated_pair(*strokes, shape=(30, 30))]
    assert len(load_mask_dataset(make_context(pairs)).groups) == 1


def test_load_mask_dataset_without_background_raises():
    pair = make_annotated_pair(Stroke(OBJECT, 5, ((9, 9),)), shape=(30, 30))
    with pytest.raises(LcpdeError, match="any background"):
        load_mask_dataset(make_context([pair]))
