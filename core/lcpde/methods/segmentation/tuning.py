"""The tuning objective of the classical segmentation methods: 1 − mean IoU."""

from statistics import fmean

import numpy as np

from lcpde._utils.threads import parallel_map
from lcpde.data.patch_dataset import Patch
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.segmentation.model import RegionModel
from lcpde.methods.supervision import load_mask_dataset
from lcpde.methods.tuning import SearchSpace, Tuner, TuningObjective
from lcpde.metrics.segmentation import compute_segmentation_scores
from lcpde.optim.compass_search import CompassSearch
from lcpde.settings import find_setting

_PIXEL_BUDGET = 1_600_000
_LINEAR_STEP = 0.06
"""The change for each octave of the search in a setting that has a linear scale."""


def create_tuner(context: TrainingContext) -> Tuner[RegionModel]:
    """Return the trainer of a classical segmentation method."""
    return Tuner(context, SegmentationObjective)


class SegmentationObjective(TuningObjective[RegionModel]):
    """Selects among the discrete settings, such as `foreground`, then tunes the weights."""

    # Smaller improvements of the IoU would overfit the training pairs.
    min_step_improvement = 2e-4
    min_choice_improvement = 0.01
    checkpoint_improvements = True

    def __init__(self, context: TrainingContext, model: RegionModel) -> None:
        self._cancel, self._settings = context.cancel, find_method(context.method).settings
        has_masks = any(pair.target is not None for pair in context.pairs)
        self.patches = load_mask_dataset(context, _PIXEL_BUDGET).patches if has_masks else []

    def create_search_space(self, model: RegionModel) -> SearchSpace:
        initial_values = {name: model.auto_defaults[name] for name in model.get_tunable_settings()}
        search = CompassSearch(np.eye(len(initial_values)), 2.0, 0.5) if initial_values else None
        return SearchSpace(
            model.parameter_values, initial_values, search, model.get_discrete_choices()
        )

    def offset_setting(self, name: str, value: float, octaves: float) -> float:
        setting = find_setting(self._settings, name)
        value = value * 2**octaves if setting.is_logarithmic else value + _LINEAR_STEP * octaves
        return float(f"{np.clip(value, *(setting.slider or (None, None))):.3g}")

    def compute_loss(self, model: RegionModel) -> float:
        def compute_iou(patch: Patch) -> float:
            return compute_segmentation_scores(
                model.apply(patch.input, cancel=self._cancel), patch.target
            ).iou

        return 1 - fmean(parallel_map(compute_iou, self.patches))
