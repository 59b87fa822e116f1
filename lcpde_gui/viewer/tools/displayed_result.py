"""The displayed result of the current run, for commands that need it on the full plane."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.preview.cache import PreviewCache, ProgressCallback
from lcpde.preview.levels import DisplayLevels
from lcpde.preview.variants import ModelVariant
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.viewer.rendering.plane_loader import ItemPlane


@dataclass(frozen=True)
class DisplayedResult:
    """A snapshot of the viewer's state that a worker thread can use."""

    plane: ItemPlane
    variant: ModelVariant
    levels: DisplayLevels
    cache: PreviewCache
    compiler: Compiler

    def compute_full_plane(
        self, cancel: CancellationToken, on_progress: ProgressCallback = lambda fraction: None
    ) -> np.ndarray:
        """Return the exact (H, W, C) result or boolean mask, reusing the preview's cache."""
        self.compiler.ensure_model_compiled(self.variant.model, cancel)
        region = self.plane.view_data.region
        result = self.cache.compute_result(self.variant, region, 1, cancel, on_progress)
        return result.pixels > 0 if self.variant.is_segmentation else result.pixels


ResultGetter = Callable[[], DisplayedResult | None]
"""Returns the currently displayed result, or None if there is none."""
