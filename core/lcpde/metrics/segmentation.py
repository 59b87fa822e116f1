"""IoU and Dice of a predicted mask against its target."""

from dataclasses import dataclass

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.measure.masks import BACKGROUND, OBJECT


@dataclass(frozen=True)
class SegmentationScores:
    """IoU and Dice. Both are 1 if neither mask has an object, and NaN if no pixel is labeled."""

    iou: float
    dice: float

    def as_dict(self) -> dict[str, float]:
        """Return the scores, keyed by `Metric.name` as in model files and `--json` output."""
        return {"iou": self.iou, "dice": self.dice}


def compute_segmentation_scores(result: np.ndarray, target: np.ndarray) -> SegmentationScores:
    """Score the boolean mask `result` on the labeled pixels of `target`, a result of `as_mask`."""
    if result.shape != target.shape:
        raise LcpdeError(
            f"result mask has shape {result.shape}; expected the target's {target.shape}"
        )
    is_object, is_background = target == OBJECT, target == BACKGROUND
    true_positives, false_positives = (
        np.count_nonzero(result & is_object),
        np.count_nonzero(result & is_background),
    )
    if not (union := np.count_nonzero(is_object) + false_positives):
        return (
            SegmentationScores(1.0, 1.0)
            if is_background.any()
            else SegmentationScores(np.nan, np.nan)
        )
    return SegmentationScores(
        float(true_positives / union), float(2 * true_positives / (true_positives + union))
    )
