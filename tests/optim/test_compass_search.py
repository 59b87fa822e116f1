"""Tests of the compass search."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lcpde.optim.compass_search import CompassSearch


def run_search(function):
    """Return the finished search, after checking that no point was evaluated twice."""
    search, trial_points = CompassSearch(np.eye(2), 1.0, 0.25), []
    while search.trial_point is not None:
        trial_points.append(tuple(search.trial_point))
        search.report_value(function(search.trial_point))
    assert len(set(trial_points)) == len(trial_points)
    return search


@given(st.floats(-6, 6), st.floats(-6, 6))
def test_compass_search_ends_within_half_step_of_minimum(x, y):
    search = run_search(lambda point: np.square(point - (x, y)).sum())
    assert np.abs(search.best_point - (x, y)).max() <= 0.125 + 1e-6
    assert search.fraction == 1


def test_compass_search_terminates_on_unbounded_function():
    assert run_search(np.sum).best_value == -24
