"""Computes and formats the scores of a frame's layers."""

from lcpde._utils.cancellation import CancellationToken
from lcpde.model.task_types import TaskType
from lcpde.preview.sampling import ImageSource
from lcpde.preview.scoring import score_region, select_task_type
from lcpde_gui.viewer.rendering.frames import Frame
from lcpde_gui.viewer.rendering.layers import Layer

Scores = dict[ImageSource, tuple[float, ...]]
"""For each source, the values of its task type's `metrics`."""


def score_frame(frame: Frame, cached_scores: Scores, cancel: CancellationToken) -> Scores:
    """Return `cached_scores`, plus those of the other scored layers that have exact values."""
    region, scores = frame.region, dict(cached_scores)
    for layer in frame.rendered_layers:
        task_type = _select_layer_task_type(layer, frame)
        if not task_type or layer.source in scores:
            continue
        if (pixels := frame.get_exact_values(layer.source, region)) is not None:
            scores[layer.source] = score_region(frame.view_data, task_type, region, pixels, cancel)
    return scores


def format_scores(layer: Layer, frame: Frame, scores: Scores) -> str:
    """Return the score caption of `layer`: empty if it is not scored, ellipses while pending."""
    if not (task_type := _select_layer_task_type(layer, frame)):
        return ""
    if (values := scores.get(layer.source)) is None:
        return " · ".join(f"{metric.label} …" for metric in task_type.metrics)
    text = " · ".join(
        f"{metric.label} {metric.format_value(value) if metric.unit else f'{value:.3f}'}"
        for metric, value in zip(task_type.metrics, values, strict=True)
    )
    text = text.replace("inf", "∞").replace("nan", "–").replace("-", "−")
    return text if frame.region == frame.view_data.region else f"{text} in view"


def _select_layer_task_type(layer: Layer, frame: Frame) -> TaskType | None:
    return select_task_type(frame.view_data, layer.source) if layer.is_scored else None
