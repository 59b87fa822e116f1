"""The base class of segmentation models, whose mask is where a level-set function is positive."""

from abc import abstractmethod

import numpy as np

from lcpde.model.base import Model
from lcpde.model.output_formats import MaskOutput
from lcpde.model.task_types import SEGMENT
from lcpde.model.tile_processor import TileContext

_LEVEL_SET_OFFSET_PER_STRENGTH = 4.0


class SegmentationModel(Model):
    """A model that outputs a mask. The input is converted to gray or color for `channels_in`."""

    task_type = SEGMENT
    output_format = MaskOutput()
    channels_out: int | None = 1

    @abstractmethod
    def compute_level_set(self, tile: np.ndarray, context: TileContext) -> np.ndarray:
        """Return φ on the output region as (H, W), scaled like a logit: ±4 is confident."""

    def process_tile(self, tile: np.ndarray, context: TileContext, out: np.ndarray) -> None:
        """Write φ plus an offset, so that a strength above 1 enlarges the objects."""
        offset = _LEVEL_SET_OFFSET_PER_STRENGTH * (context.strength - 1)
        out[..., 0] = self.compute_level_set(tile, context) + offset
