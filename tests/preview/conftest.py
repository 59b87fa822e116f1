import pytest

from lcpde._utils.cancellation import CancellationToken
from lcpde.preview.cache import PreviewCache
from lcpde.preview.cost import CostEstimator
from lcpde.preview.view_data import ViewData


@pytest.fixture
def token():
    return CancellationToken()


@pytest.fixture
def create_cache(monkeypatch):
    """Return a factory for a cache whose cost estimate is fixed at `seconds_per_pixel`."""
    monkeypatch.setenv("LCPDE_THREADS", "2")

    def create(pixels, target=None, seconds_per_pixel=1e-7):
        estimator = CostEstimator()
        estimator.get_seconds_per_pixel = lambda *_: seconds_per_pixel
        return PreviewCache(ViewData(pixels, target), estimator)

    return create
