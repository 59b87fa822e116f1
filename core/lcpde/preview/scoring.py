"""Scores a region of a preview against the target."""

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.image.dtypes import drop_alpha
from lcpde.image.region import Region
from lcpde.model.task_types import RESTORE, TaskType
from lcpde.preview.sampling import ImageSource
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ImageRole, ViewData


def select_task_type(view_data: ViewData, source: ImageSource) -> TaskType | None:
    """Return the task type whose metrics apply to `source`, or None without a suitable target."""
    if not view_data.target:
        return None
    task_type = source.task_type if isinstance(source, ModelVariant) else RESTORE
    if task_type.has_mask_targets:
        return task_type if view_data.mask else None
    return None if view_data.target_is_mask else task_type


def score_region(
    view_data: ViewData,
    task_type: TaskType,
    region: Region,
    pixels: np.ndarray,
    cancel: CancellationToken | None = None,
) -> tuple[float, ...]:
    """Return the values of `task_type.metrics` for `pixels`, the (H, W, C) result on `region`."""
    if task_type.has_mask_targets and view_data.mask:
        result, target = pixels[..., 0] > 0, view_data.mask.read_region(region)[..., 0]
    else:
        result = drop_alpha(pixels)
        target = view_data.get_pyramid(ImageRole.TARGET).read_region(region)
    scores = task_type.compute_scores(result, target, view_data.psnr_peak, cancel).as_dict()
    return tuple(scores[metric.name] for metric in task_type.metrics)
