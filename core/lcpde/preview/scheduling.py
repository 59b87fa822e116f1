"""Selects the downscale factors of a progressive preview from its estimated cost."""

from collections.abc import Collection
from dataclasses import dataclass

from lcpde.image.region import Region
from lcpde.preview.cache import PreviewCache
from lcpde.preview.variants import ModelVariant

_INTERACTIVE_BUDGET_SECONDS = 0.06
"""The inference time that is allowed before the initial preview."""
_TRAINING_BUDGET_SECONDS = 0.15
"""The corresponding limit during training, when an approximate preview is not refined."""
_INTERMEDIATE_THRESHOLD_SECONDS = 2.0
"""An exact result that takes longer than this is preceded by an intermediate preview."""
_MIN_INTERMEDIATE_FACTOR = 4
"""Limits the cost of the intermediate preview to 1/16 of that of the exact result."""
_DISPLAY_FACTOR_MULTIPLIERS = 1, 2, 4
"""The candidate factors relative to the display's. A coarser preview is too blurred to use."""


@dataclass(frozen=True)
class PreviewScheduler:
    """Selects factors for computing `variants` on `region`, from the current state of `cache`."""

    cache: PreviewCache
    variants: Collection[ModelVariant]
    region: Region
    display_factor: int
    """The downscale factor at which the results are displayed."""
    is_training: bool = False
    """Whether the models are checkpoints that will soon be replaced."""

    def select_initial_factor(self) -> int | None:
        """Return the first of the final and the coarser factors within the budget, or None."""
        candidates, budget = [self.select_final_factor()], _TRAINING_BUDGET_SECONDS
        if not self.is_training:
            candidates += [self.display_factor * ratio for ratio in _DISPLAY_FACTOR_MULTIPLIERS]
            budget = _INTERACTIVE_BUDGET_SECONDS
        return next(
            (factor for factor in candidates if self._estimate_seconds(factor) <= budget), None
        )

    def select_intermediate_factor(self) -> int | None:
        """Return the factor of a preview to compute before a slow final result, or None."""
        if self.display_factor <= self.select_final_factor():
            return None
        factor = max(self.display_factor, _MIN_INTERMEDIATE_FACTOR)
        is_slow = self._estimate_seconds(1) > _INTERMEDIATE_THRESHOLD_SECONDS
        return factor if is_slow and self._estimate_seconds(factor) else None

    def select_final_factor(self) -> int:
        """Return 1 (exact), or `display_factor` if an exact result would slow down training."""
        is_expensive = self._estimate_seconds(1) > _TRAINING_BUDGET_SECONDS
        return self.display_factor if self.is_training and is_expensive else 1

    def _estimate_seconds(self, factor: int) -> float:
        return self.cache.estimate_seconds(self.variants, self.region, factor)
