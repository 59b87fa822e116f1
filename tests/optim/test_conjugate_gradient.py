"""Tests of the conjugate gradient line search."""

import numpy as np
import pytest

from lcpde.optim.conjugate_gradient import run_line_search


@pytest.mark.parametrize("invalid_value", [np.inf, np.nan])
def test_run_line_search_recovers_from_non_finite_values(invalid_value):
    step_size, value, _ = run_line_search(
        lambda t: (t - 1) ** 2 if t < 3 else invalid_value, 1.0, -2.0, 1e6
    )
    assert step_size == pytest.approx(1, abs=0.3)
    assert value < 0.1


def test_run_line_search_returns_zero_step_without_decrease():
    assert run_line_search(lambda t: 1 + t, 1.0, -1.0, 1.0)[:2] == (0, 1)
