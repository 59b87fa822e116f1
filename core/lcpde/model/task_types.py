"""Task types: how each one loads its targets, scores its results and is validated.

The method declarations import this module, so it imports the metrics only when they are used.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from lcpde.progress import VALIDATION_KEY_PREFIX
from lcpde.settings import Setting

if TYPE_CHECKING:
    import numpy as np

    from lcpde._utils.cancellation import CancellationToken
    from lcpde.data.pairs import Pair

_PSNR_TOLERANCE_DB = 0.1
_SLOW_MODEL_MAX_PAIR_COUNT = 3
_SLOW_MODEL_MAX_PIXEL_COUNT = 144 * 144


@dataclass(frozen=True)
class Metric:
    """The name and the display format of a quality metric."""

    name: str
    """The key in `Scores.as_dict`, model records and `--json` output."""
    label: str
    format_spec: str
    unit: str = ""

    @property
    def heading(self) -> str:
        """The column heading, such as "PSNR (dB)"."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def format_value(self, value: float) -> str:
        """Return `value` with its unit, such as "31.50 dB" or "0.812"."""
        return f"{value:{self.format_spec}} {self.unit}".rstrip()

    def format_labeled_value(self, value: float) -> str:
        """Return `value` with its unit, or with its label if it has none, such as "IoU 0.812"."""
        text = self.format_value(value)
        return text if self.unit else f"{self.label} {text}"


class Scores(Protocol):
    """A dataclass with one float field for each metric of a task type."""

    def as_dict(self) -> dict[str, float]:
        """Return the scores, keyed by `Metric.name`."""


class TaskType(ABC):
    """The behavior that depends on what a model predicts. Its instances are in `TASK_TYPES`."""

    name: str
    """The value of the `task` setting."""
    metrics: tuple[Metric, ...]
    """Higher is better. The first is the primary metric."""
    detail_metrics: tuple[Metric, ...] = ()
    """Metrics that only the per-image table shows."""
    baseline_label: str
    """The display name of `compute_baseline`."""
    has_mask_targets: bool = False
    """Whether targets are loaded as masks rather than as images."""
    outputs_mask: bool = False
    """Whether results are masks, which can also be exported as label images or object tables."""
    compared_methods: tuple[str, ...]
    """The default methods of a comparison. None of them needs an optional dependency."""
    checkpoint_pixel_count: int
    """The number of pixels to validate at each checkpoint, over all pairs."""

    def __repr__(self) -> str:
        return f"<TaskType {self.name}>"

    def __reduce__(self) -> tuple[Callable[[str], TaskType], tuple[str]]:
        """Pickle by `name`, so that identity is preserved in another process."""
        return _get_task_type, (self.name,)

    @property
    def primary_metric(self) -> Metric:
        """The metric by which checkpoints and models are ranked."""
        return self.metrics[0]

    @property
    def progress_key(self) -> str:
        """The key of the primary metric in `Progress.as_dict`."""
        return VALIDATION_KEY_PREFIX + self.primary_metric.name

    def get_baseline_key(self, metric_name: str) -> str:
        """Return the key of the baseline's score, such as "input_psnr"."""
        return f"{self.baseline_label.lower()}_{metric_name}"

    def configure_pairs(self, pairs: Iterable[Pair]) -> list[Pair]:
        """Return copies of `pairs` that load their targets in this task type's representation."""
        return [replace(pair, has_mask_target=self.has_mask_targets) for pair in pairs]

    @abstractmethod
    def compute_baseline(self, image: np.ndarray) -> np.ndarray:
        """Return the result for `image` without a model, against which a model is compared."""

    @abstractmethod
    def compute_scores(
        self,
        result: np.ndarray,
        target: np.ndarray,
        peak: float | None = None,
        cancel: CancellationToken | None = None,
    ) -> Scores:
        """Return every metric of `result`. `peak` is the white level of `target`, in 0..1."""

    def compute_primary_score(self, result: np.ndarray, target: np.ndarray, peak: float) -> float:
        """Return the primary metric of `result`. Override this if the others are expensive."""
        return self.compute_scores(result, target, peak).as_dict()[self.primary_metric.name]

    def get_checkpoint_budget(self, pair_count: int, is_slow_model: bool) -> tuple[int, int]:
        """Return the number of pairs to validate at a checkpoint, and the pixel count of each."""
        return pair_count, self.checkpoint_pixel_count // max(pair_count, 1)

    def is_worse_than_input(self, scores: Mapping[str, float]) -> bool:
        """Return whether `scores`, keyed as in `Evaluation.as_dict`, show a degraded input."""
        return False

    def format_improvement(self, scores: Mapping[str, float]) -> str:
        """Return the baseline and result of each metric, such as "PSNR 20.00 -> 30.00 dB"."""
        return ", ".join(
            f"{metric.label} {scores[self.get_baseline_key(metric.name)]:{metric.format_spec}}"
            f" -> {metric.format_value(scores[metric.name])}"
            for metric in self.metrics
        )


class Restoration(TaskType):
    """Predicts a clean image. The baseline is the input."""

    name = "restore"
    metrics = Metric("psnr", "PSNR", ".2f", "dB"), Metric("ssim", "SSIM", ".4f")
    detail_metrics = (Metric("bias", "Bias", "+.3%"),)
    baseline_label = "input"
    compared_methods = "diffusion", "lcpde", "lpde", "ctv", "pl", "rof", "chambolle-lions"
    checkpoint_pixel_count = 400_000

    def compute_baseline(self, image: np.ndarray) -> np.ndarray:
        return image

    def compute_scores(
        self,
        result: np.ndarray,
        target: np.ndarray,
        peak: float | None = None,
        cancel: CancellationToken | None = None,
    ) -> Scores:
        from lcpde.metrics.restoration import compute_restoration_scores

        return compute_restoration_scores(result, target, peak, cancel)

    def compute_primary_score(self, result: np.ndarray, target: np.ndarray, peak: float) -> float:
        from lcpde.metrics.restoration import psnr

        return psnr(result, target, peak)

    def get_checkpoint_budget(self, pair_count: int, is_slow_model: bool) -> tuple[int, int]:
        pair_count, pixel_count = super().get_checkpoint_budget(pair_count, is_slow_model)
        if is_slow_model:
            pair_count = min(pair_count, _SLOW_MODEL_MAX_PAIR_COUNT)
            pixel_count = min(pixel_count, _SLOW_MODEL_MAX_PIXEL_COUNT)
        return pair_count, pixel_count

    def is_worse_than_input(self, scores: Mapping[str, float]) -> bool:
        return scores["psnr"] < scores[self.get_baseline_key("psnr")] - _PSNR_TOLERANCE_DB


class Segmentation(TaskType):
    """Predicts a binary mask. The baseline is Otsu's threshold."""

    name = "segment"
    metrics = Metric("iou", "IoU", ".3f"), Metric("dice", "Dice", ".3f")
    baseline_label = "Otsu"
    has_mask_targets = True
    outputs_mask = True
    compared_methods = "diffusion", "chan-vese", "mumford-shah"
    # IoU varies with the few objects in a crop, so it needs more pixels than PSNR does.
    checkpoint_pixel_count = 1_200_000

    def compute_baseline(self, image: np.ndarray) -> np.ndarray:
        from lcpde.measure.thresholds import compute_otsu_mask

        return compute_otsu_mask(image)

    def compute_scores(
        self,
        result: np.ndarray,
        target: np.ndarray,
        peak: float | None = None,
        cancel: CancellationToken | None = None,
    ) -> Scores:
        from lcpde.metrics.segmentation import compute_segmentation_scores

        return compute_segmentation_scores(result, target)


RESTORE: TaskType = Restoration()
SEGMENT: TaskType = Segmentation()
TASK_TYPES = {task_type.name: task_type for task_type in (RESTORE, SEGMENT)}

TASK_SETTING = Setting(
    "task", "Task", str, "auto",
    "auto segments if the targets are masks, and restores otherwise.",
    choices=("auto", *TASK_TYPES), is_advanced=True,
)  # fmt: skip


def _get_task_type(name: str) -> TaskType:
    return TASK_TYPES[name]


def infer_task_type(target_type_counts: Counter[Any]) -> TaskType:
    """Return `SEGMENT` if most non-empty targets are masks, and `RESTORE` otherwise."""
    image_count = target_type_counts["image"] + target_type_counts["two-tone"]
    return SEGMENT if target_type_counts["mask"] > image_count else RESTORE
