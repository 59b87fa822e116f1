"""Applies a model to a Dask array, lazily. Importing this module requires the `cluster` extra."""

import math
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from lcpde.image.region import Region
from lcpde.image.tiles import Tile, split_region
from lcpde.model.capabilities import AdaptiveStopping
from lcpde.model.inference import TiledInference, get_input_margin, get_model_inputs
from lcpde.model.stacks import (
    check_result_shapes,
    get_canonical_order,
    get_result_axes,
    resolve_array_axes,
    select_channel_models,
)
from lcpde.model.tile_processor import TileProcessor

MAX_UNSPLIT_PLANE_PIXELS = 2**25
"""A plane up to this size is one task, which reads it once and computes no halos."""
MAX_BLOCK_SIZE = 4096
_PIXELS_PER_TASK = 2**20
"""Smaller planes are grouped into tasks of about this size."""


def apply_to_dask_array(
    model: TileProcessor, array: da.Array, strength: float, axes: str | None
) -> da.Array:
    """Implement `Model.apply` for a Dask `array`. The result has the chunks of `array`."""
    axes = resolve_array_axes(array.shape, axes, infer_stack=True)
    models = select_channel_models(model, array.shape, axes)
    order = get_canonical_order(axes)
    image = array.transpose(order)
    # The examples also reject an invalid dtype or strength before any task runs.
    zeros = np.zeros((8, 8, image.shape[-1]) if "S" in axes else (8, 8), array.dtype)
    examples = [TiledInference(item, zeros).compute_result(strength=strength) for item in models]
    check_result_shapes(examples)
    image, example = image if "S" in axes else image[..., None], np.atleast_3d(examples[0])

    if all(item is models[0] for item in models):
        result = _map_model(models[0], image, strength, example)
    else:
        channel_axis = order.index(axes.index("C"))
        channel_results = [
            _map_model(item, da.take(image, channel, channel_axis), strength, example)
            for channel, item in enumerate(models)
        ]
        result = da.stack(channel_results, channel_axis)

    sample_chunks = image.chunks[-1] if result.shape[-1] == image.shape[-1] else -1
    result = result.rechunk((*image.chunks[:-1], sample_chunks))
    result = result if examples[0].ndim == 3 else result[..., 0]
    result_order = get_canonical_order(get_result_axes(axes, examples[0].ndim))
    return result.transpose(np.argsort(result_order).tolist())


def _map_model(
    model: TileProcessor, image: da.Array, strength: float, example: np.ndarray
) -> da.Array:
    """Map (..., H, W, S) to a result with the dtype and the sample count of `example`."""
    plane_pixel_count = math.prod(image.shape[-3:-1])
    if model.halo is not None and plane_pixel_count > MAX_UNSPLIT_PLANE_PIXELS:
        return _map_plane_blocks(model, image, strength, example)
    planes_per_task = max(1, _PIXELS_PER_TASK // plane_pixel_count)
    group_sizes = [min(planes_per_task, chunks[0]) for chunks in image.chunks[:-3]]
    planes = image.rechunk((*[1] * (len(group_sizes) - 1), *group_sizes[-1:], -1, -1, -1))
    function = partial(_process_planes, model, strength)
    chunks = *planes.chunks[:-1], example.shape[2]
    return _map_blocks("apply", function, [planes], chunks, example.dtype)


def _process_planes(model: TileProcessor, strength: float, planes: np.ndarray) -> np.ndarray:
    results = [
        TiledInference(model, np.ascontiguousarray(plane)).compute_result(strength=strength)
        for plane in planes.reshape(-1, *planes.shape[-3:])
    ]
    return np.reshape(results, (*planes.shape[:-1], -1))


def _map_plane_blocks(
    model: TileProcessor, image: da.Array, strength: float, example: np.ndarray
) -> da.Array:
    """Split each plane into overlapping blocks that share the plane's image statistics."""
    stack_ndim, bounds = image.ndim - 3, Region.from_shape(image.shape[-3:-1])
    margin = get_input_margin(model, image.dtype)
    depths = [min(margin + model.alignment, length) for length in bounds.shape]
    # Dask requires blocks that are at least as long as their overlap.
    tile_counts = [
        min(math.ceil(length / MAX_BLOCK_SIZE), length // depth)
        for length, depth in zip(bounds.shape, depths, strict=True)
    ]
    tile_list = split_region(bounds, tile_counts, halo=margin, alignment=model.alignment)
    tiles = np.array(tile_list, object).reshape(tile_counts)
    heights = tuple(tile.output_region.shape[0] for tile in tiles[:, 0])
    widths = tuple(tile.output_region.shape[1] for tile in tiles[0])
    blocks = image.rechunk((*[1] * stack_ndim, heights, widths, -1))
    padded_blocks = da.overlap.overlap(blocks, dict(enumerate(depths, stack_ndim)), boundary="none")
    statistics = _map_blocks(
        "statistics",
        partial(_compute_plane_statistics, model, image),
        [],
        (*blocks.chunks[:-3], 1, 1, 1),
        object,
    )
    arrays = [padded_blocks, statistics, da.from_array(tiles[..., None], chunks=1, name=False)]
    function = partial(_process_block, model, strength, bounds, depths)
    chunks = *blocks.chunks[:-1], example.shape[2]
    return _map_blocks("apply", function, arrays, chunks, example.dtype)


def _compute_plane_statistics(
    model: TileProcessor, image: da.Array, block_id: tuple[int, ...] = ()
) -> np.ndarray:
    plane = image[block_id[:-3]]
    examples = get_model_inputs(model, np.zeros((1, 1, plane.shape[2]), plane.dtype))
    inputs: list[Any] = [_LazyModelInput(model, plane, *item) for item in enumerate(examples)]
    statistics = [*map(model.compute_image_statistics, inputs)]
    if isinstance(model, AdaptiveStopping):
        for item in statistics:
            model.select_stop_step(item, None)
    block = np.empty((1,) * image.ndim, object)
    block[(0,) * image.ndim] = statistics
    return block


class _LazyModelInput:
    """`get_model_inputs(model, plane)[index]`, which reads only the pixels that are indexed."""

    ndim = 3

    def __init__(
        self, model: TileProcessor, plane: da.Array, index: int, example: np.ndarray
    ) -> None:
        self._model, self._plane, self._index = model, plane, index
        self.shape, self.dtype = (*plane.shape[:2], example.shape[2]), example.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        """Index rows and columns with slices, or with the index arrays of `np.ix_`."""
        indices = key if isinstance(key, tuple) else (key, slice(None))
        rows, columns = (index if isinstance(index, slice) else index.ravel() for index in indices)
        return get_model_inputs(self._model, self._plane[rows][:, columns].compute())[self._index]


def _process_block(
    model: TileProcessor,
    strength: float,
    bounds: Region,
    depths: list[int],
    padded_block: np.ndarray,
    statistics_block: np.ndarray,
    tile_block: np.ndarray,
) -> np.ndarray:
    tile: Tile = tile_block.item()
    padded_region = tile.output_region.expand(depths).intersect(bounds)
    pixels = padded_block.reshape(padded_block.shape[-3:])
    pixels = pixels[tile.input_region.relative_to(padded_region).slices]
    inference = TiledInference(model, pixels, statistics_block.item(), tile.input_region.start)
    result = inference.compute_result(tile.local_output_region, strength)
    return result.reshape(*padded_block.shape[:-3], *tile.output_region.shape, -1)


def _map_blocks(
    name: str,
    function: Callable[..., np.ndarray],
    arrays: list[da.Array],
    chunks: tuple,
    dtype: Any,
) -> da.Array:
    """Call `da.map_blocks` so that it neither hashes `function` nor calls it to infer `meta`."""
    meta = np.empty((0,) * len(chunks), dtype)
    token = f"lcpde-{name}-{uuid.uuid4().hex}"
    return da.map_blocks(function, *arrays, chunks=chunks, dtype=dtype, meta=meta, name=token)
