"""The interface between tiled inference and a model."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.image.region import Region

Statistics = TypeVar("Statistics", covariant=True)


@dataclass(frozen=True, slots=True)
class TileContext(Generic[Statistics]):
    """The regions, statistics and options with which a model processes one tile."""

    output_region: Region
    """The region of the tile to compute, in tile coordinates. The remainder is the halo."""
    input_region: Region
    """The position of the tile, with its halo, in image coordinates."""
    image_statistics: Statistics
    """The result of `compute_image_statistics` for the full image."""
    strength: float = 1.0
    cancel: CancellationToken | None = None
    """A model with slow tiles polls this token."""


class TileProcessor(Protocol):
    """The members of `Model` that inference uses. `Model` documents them."""

    output_format: "OutputFormat"
    channels_in: int | None
    channels_out: int | None
    halo: int | None
    alignment: int
    tile_pixels: int
    statistics_key: Hashable

    def compute_image_statistics(self, pixels: np.ndarray) -> Any: ...

    def process_tile(self, tile: np.ndarray, context: TileContext, out: np.ndarray) -> None: ...

    def for_channel(self, channel: int | None) -> "TileProcessor": ...


class OutputFormat(Protocol):
    """Determines the dtype and shape of a result, and converts a model's values to it."""

    def convert_color_input(self, model: TileProcessor, image: np.ndarray) -> list[np.ndarray]:
        """Convert an (H, W, 3) `image` to the (H, W, 1) inputs of a single-channel `model`."""

    def allocate_result(
        self, model: TileProcessor, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the result array for the plane `pixels`, and the (H, W, C) view to be written."""

    def write_tile(
        self, model: TileProcessor, tile: np.ndarray, context: TileContext, out: np.ndarray
    ) -> None:
        """Run `model` on `tile`, which may have any dtype and non-finite values, into `out`."""
