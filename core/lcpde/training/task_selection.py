"""Selects a run's task type from its method, its settings and its targets."""

from collections import Counter
from collections.abc import Sequence

from lcpde.data.checks.inspection import count_target_types
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic, DiagnosticCollector
from lcpde.errors import LcpdeError
from lcpde.measure.masks import TargetType
from lcpde.methods import DEFAULT_METHOD, find_method
from lcpde.methods.base import Method
from lcpde.model.base import Model
from lcpde.model.task_types import TASK_SETTING, TASK_TYPES, TaskType, infer_task_type
from lcpde.settings import Settings


def select_task_type(
    method: Method,
    settings: Settings,
    pairs: Sequence[Pair],
    start: Model | None = None,
    diagnostics: DiagnosticCollector | None = None,
) -> TaskType:
    """Return the task type of a run, and check that the targets of `pairs` are valid for it.

    In order of precedence, it is the only one that `method` supports, the `task` setting, that of
    the `start` model, or the one inferred from the targets.
    """
    target_type_counts = count_target_types(pairs)
    if not method.alternatives:
        task_type = method.task_type
    elif settings.get(TASK_SETTING.name) in TASK_TYPES:
        task_type = TASK_TYPES[settings[TASK_SETTING.name]]
    else:
        task_type = start.task_type if start else infer_task_type(target_type_counts)
    if start and start.task_type is not task_type:
        raise LcpdeError(
            f"a run with task={task_type.name} cannot continue from "
            f"a model with task={start.task_type.name}"
        )
    if task_type.has_mask_targets:
        diagnostic = _check_mask_targets(method, pairs, target_type_counts)
    else:
        diagnostic = _check_image_targets(method, settings, target_type_counts)
    if diagnostic and diagnostics is not None:
        diagnostics.add(diagnostic)
    return task_type


def _check_image_targets(
    method: Method, settings: Settings, counts: Counter[TargetType]
) -> Diagnostic | None:
    if not method.alternatives:
        if infer_task_type(counts).has_mask_targets:
            return Diagnostic(
                "mask-target",
                f"The targets look like masks, but {method.title} restores images. "
                "To segment, choose a segmentation method, such as "
                f"{find_method(DEFAULT_METHOD).title}.",
            )
    elif counts["two-tone"] > counts["image"] and settings[TASK_SETTING.name] == "auto":
        return Diagnostic(
            "two-tone-target",
            "The targets have two intensity levels and are treated as clean images. "
            "If they are masks, set task to segment.",
        )
    return None


def _check_mask_targets(
    method: Method, pairs: Sequence[Pair], counts: Counter[TargetType]
) -> Diagnostic | None:
    if any(pair.degrade for pair in pairs) or (method.needs_training and not counts):
        raise LcpdeError(f"to segment, {method.title} needs images with masks")
    if counts["image"] > counts["mask"] + counts["two-tone"] and not method.alternatives:
        raise LcpdeError(f"{method.title} segments, but the targets do not look like masks")
    if counts["image"]:
        return Diagnostic(
            "thresholded-target",
            f"Targets that do not look like masks ({counts['image']}) "
            "are thresholded at half maximum.",
        )
    return None
