import math

import numpy as np
import pytest

from lcpde.kernels.level_set import REACTION_COUNT, compute_loss, count_invariants, evolve

RNG = np.random.default_rng(0)
PLANES = RNG.standard_normal((1, 12, 20), np.float32)
WEIGHTS = RNG.standard_normal((2, 2, count_invariants(1) + 2, REACTION_COUNT), np.float32)


def compute_quadratic_loss(phi):
    """Return ½‖φ‖² and its gradient."""
    return float(np.square(phi).sum()) / 2, phi.copy()


def test_compute_loss_without_gradient_returns_loss_of_evolve():
    expected, _ = compute_quadratic_loss(evolve(PLANES, 1.5, WEIGHTS))
    actual = compute_loss(PLANES, 1.5, WEIGHTS, compute_quadratic_loss, with_gradient=False)
    assert actual == (expected, None)


def test_compute_loss_recovers_after_nan():
    def evaluate(weights):
        return compute_loss(PLANES, 1.5, weights, compute_quadratic_loss, with_gradient=True)

    expected = evaluate(WEIGHTS)
    assert evaluate(WEIGHTS * np.nan) == (math.inf, None)
    np.testing.assert_equal(evaluate(WEIGHTS), expected)


def test_evolve_rejects_weights_of_other_channel_count():
    with pytest.raises(ValueError, match="weights has shape"):
        evolve(PLANES.repeat(3, axis=0), 1.5, WEIGHTS)
