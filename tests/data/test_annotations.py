from dataclasses import replace

import numpy as np

from lcpde.data.annotations import MaskAnnotation, Stroke
from lcpde.data.pairs import ArraySource
from lcpde.measure.masks import OBJECT, UNLABELED
from support.masks import generate_disc_mask


def test_stroke_covers_half_width_radius():
    labels = MaskAnnotation((40, 60), strokes=(Stroke(OBJECT, 9, ((10, 20), (50, 20))),)).read()
    y, x = np.indices(labels.shape)
    distance = np.hypot(y - 20, x - x.clip(10, 50))
    assert (labels[distance < 4] == 1).all()
    assert (labels[distance > 5] == -1).all()


def test_annotation_applies_strokes_to_base_in_order():
    base = generate_disc_mask()
    strokes = Stroke(OBJECT, 1, ((0, 0), (3, 0))), Stroke(UNLABELED, 1, ((3, 0),))
    annotation = MaskAnnotation(base.shape, ArraySource(base), strokes)
    assert annotation.read()[0, :5].tolist() == [1, 1, 1, -1, 0]
    assert np.array_equal(annotation.read()[1:], base[1:])
    assert replace(annotation, is_sparse=False).read()[0, 3] == 0
