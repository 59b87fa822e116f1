import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.strategies import integers, sampled_from

from lcpde.methods.segmentation.contour import ContourEvolution
from reference import segmentation as reference

given_image_sizes = given(sampled_from([1, 3]), integers(2, 20), integers(2, 40))


@settings(max_examples=15, deadline=None)
@given_image_sizes
def test_contour_step_matches_reference(channel_count, height, width):
    rng, weights = np.random.default_rng(0), (0.3, 0.1, 0.5, 1.5)
    image = rng.random((channel_count, height, width), np.float32)
    level_set = rng.standard_normal((height, width))
    level_set[0, :2] = 1, -1
    contour = ContourEvolution(image, level_set, weights)
    for _ in range(2):
        duration = 4 / max(math.dist(*contour.means), 0.02)
        expected = reference.take_chan_vese_step(
            contour.solver.level_set.astype(float), image, weights, duration
        )
        contour.run_iterations()
        assert contour.solver.level_set == pytest.approx(expected, abs=1e-3)
        if len(np.unique(expected > 0)) < 2:
            break
