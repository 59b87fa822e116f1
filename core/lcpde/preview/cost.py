"""Estimates the run time of a preview from the measured durations of earlier ones."""

from collections.abc import Hashable

from lcpde.image.region import Region
from lcpde.model.base import Model
from lcpde.preview.view_data import ViewData

_INITIAL_SECONDS_PER_PIXEL = 1e-7
_INITIAL_SECONDS_PER_PIXEL_SLOW = 5e-6


class CostEstimator:
    """Tracks the seconds per pixel of each combination of method, task type and channel count.

    Regions are in full-resolution coordinates, and are processed at the downscale `factor`.
    """

    def __init__(self) -> None:
        self._seconds_per_pixel: dict[Hashable, float] = {}

    def estimate_seconds(
        self, model: Model, view_data: ViewData, region: Region, factor: int
    ) -> float:
        """Return the expected duration of applying `model` to `region`."""
        pixel_count = _count_processed_pixels(model, view_data, region, factor)
        return self.get_seconds_per_pixel(model, view_data) * pixel_count

    def record_duration(
        self, model: Model, view_data: ViewData, region: Region, factor: int, seconds: float
    ) -> None:
        """Update the estimate with a measurement, by a ratio of at least 1/2 and at most 4.

        The limits damp outliers: a first call loads kernels, and constant regions are cheap.
        """
        previous = self.get_seconds_per_pixel(model, view_data)
        measured = seconds / _count_processed_pixels(model, view_data, region, factor)
        key = _get_cost_key(model, view_data)
        self._seconds_per_pixel[key] = min(max(measured, previous / 2), 4 * previous)

    def get_seconds_per_pixel(self, model: Model, view_data: ViewData) -> float:
        """Return the current estimate, or a default that depends on `model.is_slow`."""
        default = _INITIAL_SECONDS_PER_PIXEL_SLOW if model.is_slow else _INITIAL_SECONDS_PER_PIXEL
        return self._seconds_per_pixel.get(_get_cost_key(model, view_data), default)


def _get_cost_key(model: Model, view_data: ViewData) -> Hashable:
    return model.method, model.task_type.name, model.is_slow, view_data.thumbnail.shape[2]


def _count_processed_pixels(model: Model, view_data: ViewData, region: Region, factor: int) -> int:
    # The halo shrinks with each time step, so on average half of it is processed.
    input_region = region.expand((model.halo or 0) * factor // 2).intersect(view_data.region)
    return input_region.downscale(factor).size
