import math

import numpy as np
import pytest
from scipy.spatial.distance import dice, jaccard

from lcpde.measure.masks import UNLABELED
from lcpde.metrics.segmentation import SegmentationScores, compute_segmentation_scores
from support.masks import generate_disc_mask


def test_compute_segmentation_scores_matches_scipy_on_labeled_pixels():
    result, target = generate_disc_mask(1, count=15), generate_disc_mask(2, count=15)
    mask = target * np.uint8(255)
    mask[:30] = UNLABELED
    labeled_pixels = result[30:].ravel(), target[30:].ravel()
    scores = compute_segmentation_scores(result, mask)
    assert (scores.iou, scores.dice) == pytest.approx(
        (1 - jaccard(*labeled_pixels), 1 - dice(*labeled_pixels))
    )


def test_compute_segmentation_scores_without_objects():
    empty_mask = np.zeros((4, 4), bool)
    assert compute_segmentation_scores(
        empty_mask, np.zeros((4, 4), np.uint8)
    ) == SegmentationScores(1, 1)
    assert math.isnan(compute_segmentation_scores(empty_mask, np.full((4, 4), UNLABELED)).iou)
