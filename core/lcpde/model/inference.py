"""Applies a model to one plane: tile by tile, on all cores, without seams."""

import math
from typing import Any

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import get_available_thread_count, parallel_map
from lcpde.errors import LcpdeError
from lcpde.image.dtypes import NAN_FILL_RADIUS, drop_alpha
from lcpde.image.region import Region
from lcpde.image.tiles import Tile, split_region
from lcpde.model.capabilities import AdaptiveStopping
from lcpde.model.output_formats import LevelSetOutput
from lcpde.model.tile_processor import OutputFormat, TileContext, TileProcessor
from lcpde.settings import STRENGTH_SETTING

MIN_TILE_PIXELS = 128 * 128
_GLOBAL_MODEL_MARGIN = 32
"""The margin in pixels around a partial result of a model whose `halo` is None."""


class TiledInference:
    """Computes any region of a model's result for one plane. Instances are thread-safe.

    `pixels` has the shape (H, W) or (H, W, S), with 1 to 4 samples. If it is a block of a larger
    image, `image_statistics` are those of that image, one for each of `get_model_inputs`, and
    `origin` is the position of the block in it.
    """

    def __init__(
        self,
        model: TileProcessor,
        pixels: np.ndarray,
        image_statistics: list[Any] | None = None,
        origin: tuple[int, ...] = (0, 0),
    ) -> None:
        if pixels.dtype.kind not in "buif":
            raise LcpdeError(f"an image of dtype {pixels.dtype} is invalid; expected real numbers")
        self.model, self._pixels, self._origin = model, pixels, origin
        self._inputs = get_model_inputs(model, pixels)
        self._statistics = image_statistics or [*map(model.compute_image_statistics, self._inputs)]

    def with_model(self, model: TileProcessor) -> "TiledInference":
        """Return the inference of `model` on the same plane, reusing compatible statistics."""
        key = model.statistics_key
        is_compatible = key is not None and key == self.model.statistics_key
        statistics = self._statistics if is_compatible else None
        return TiledInference(model, self._pixels, statistics, self._origin)

    def select_stop_step(self, cancel: CancellationToken | None = None) -> int | None:
        """Return the step at which an `AdaptiveStopping` model stops, and otherwise None."""
        if not isinstance(self.model, AdaptiveStopping):
            return None
        return max(self.model.select_stop_step(item, cancel) for item in self._statistics)

    def compute_result(
        self,
        region: Region | None = None,
        strength: float = 1.0,
        cancel: CancellationToken | None = None,
    ) -> np.ndarray:
        """Return the result on `region`, by default the plane, in the model's `output_format`."""
        return self._process_region(self.model.output_format, region, strength, cancel)

    def compute_level_set(
        self,
        region: Region | None = None,
        strength: float = 1.0,
        cancel: CancellationToken | None = None,
    ) -> np.ndarray:
        """Return a segmentation model's result on `region` as a `LevelSetOutput`."""
        return self._process_region(LevelSetOutput(), region, strength, cancel)

    def _process_region(
        self,
        output_format: OutputFormat,
        requested_region: Region | None,
        strength: float,
        cancel: CancellationToken | None,
    ) -> np.ndarray:
        model, strength = self.model, STRENGTH_SETTING.parse(strength)
        bounds = Region.from_shape(self._pixels.shape[:2])
        region = (requested_region or bounds).intersect(bounds)
        result, values = output_format.allocate_result(model, self._pixels[region.slices])
        if not region.size:
            return result
        if isinstance(model, AdaptiveStopping) and model.last_step is None:
            # The selection uses all cores here. Inside a tile it would block the other tiles.
            self.select_stop_step(cancel)

        def write_tile(tile: Tile) -> None:
            tile_values = values[tile.output_region.relative_to(region).slices]
            regions = tile.local_output_region, tile.input_region.translate(self._origin)
            for index, image in enumerate(self._inputs):
                check_cancelled(cancel)
                context = TileContext(*regions, self._statistics[index], strength, cancel)
                out = tile_values if len(self._inputs) == 1 else tile_values[..., index : index + 1]
                output_format.write_tile(model, image[tile.input_region.slices], context, out)

        tile_counts = _select_tile_counts(model, *region.shape)
        margin = get_input_margin(model, self._inputs[0].dtype)
        parallel_map(write_tile, split_region(region, tile_counts, bounds, margin, model.alignment))
        return result


def get_model_inputs(model: TileProcessor, pixels: np.ndarray) -> list[np.ndarray]:
    """Return the plane `pixels` without alpha, as arrays of `model.channels_in` channels."""
    image = drop_alpha(pixels)
    if model.channels_in in (None, image.shape[2]):
        return [image]
    if model.channels_in == 3:
        return [np.broadcast_to(image, (*image.shape[:2], 3))]
    return model.output_format.convert_color_input(model, image)


def get_input_margin(model: TileProcessor, dtype: np.dtype) -> int:
    """Return the margin in pixels: `model.halo`, plus `NAN_FILL_RADIUS` for a float `dtype`."""
    halo = _GLOBAL_MODEL_MARGIN if model.halo is None else model.halo
    return halo + (NAN_FILL_RADIUS if dtype.kind == "f" else 0)


def _select_tile_counts(model: TileProcessor, height: int, width: int) -> tuple[int, int]:
    """Return the grid with the shortest estimated run time that respects `model.tile_pixels`."""
    if model.halo is None:
        return 1, 1
    thread_count, halo = get_available_thread_count(), model.halo
    min_count = math.ceil(height * width / max(model.tile_pixels, MIN_TILE_PIXELS))
    max_count = max(min_count, min(2 * min_count + thread_count, height * width // MIN_TILE_PIXELS))

    def estimate_duration(tile_counts: tuple[int, int]) -> float:
        row_count, column_count = tile_counts
        tile_height = height / row_count + halo * min(row_count - 1, 2) / 2
        tile_width = width / column_count + halo * min(column_count - 1, 2) / 2
        return math.ceil(row_count * column_count / thread_count) * tile_height * tile_width

    candidates = [
        (row_count, column_count)
        for row_count in range(1, min(max_count, height) + 1)
        for column_count in range(
            math.ceil(min_count / row_count), min(max_count // row_count, width) + 1
        )
    ]
    return min(candidates, key=estimate_duration)
