import numpy as np
import pytest

from lcpde.preview.cost import CostEstimator
from lcpde.preview.view_data import ViewData
from support.previews import HeatModel


@pytest.mark.parametrize(("measured_ratio", "expected_ratio"), [(0, 0.5), (3, 3), (1000, 4)])
def test_record_duration_limits_change(measured_ratio, expected_ratio):
    estimator, view_data = CostEstimator(), ViewData(np.zeros((64, 64), np.uint8))
    arguments = HeatModel(), view_data, view_data.region
    initial_seconds = estimator.estimate_seconds(*arguments, 1)
    estimator.record_duration(*arguments, 1, measured_ratio * initial_seconds)
    expected_seconds = expected_ratio * initial_seconds
    assert estimator.estimate_seconds(*arguments, 1) == pytest.approx(expected_seconds)
    assert estimator.estimate_seconds(*arguments, 2) == pytest.approx(expected_seconds / 4)
