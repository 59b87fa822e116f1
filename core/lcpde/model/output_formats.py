"""The results that inference produces: images, level-set functions and masks."""

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.image.dtypes import (
    drop_alpha,
    ensure_channel_axis,
    from_float,
    to_float,
    to_kernel_input,
)
from lcpde.model.tile_processor import OutputFormat, TileContext, TileProcessor


class ImageOutput(OutputFormat):
    """An image in the input's dtype. Alpha and non-finite pixels are copied from the input."""

    def convert_color_input(self, model: TileProcessor, image: np.ndarray) -> list[np.ndarray]:
        if model.channels_out == 1:
            return [image[..., channel : channel + 1] for channel in range(3)]
        if all(np.array_equal(image[..., 0], image[..., channel]) for channel in (1, 2)):
            return [image[..., :1]]
        raise LcpdeError("the image is in colour; this model expects a one-channel input")

    def allocate_result(
        self, model: TileProcessor, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        color_count = drop_alpha(pixels).shape[2]
        alpha = ensure_channel_axis(pixels)[..., color_count:]
        if model.channels_out != model.channels_in:
            color_count = model.channels_out or color_count
        result = np.empty((*pixels.shape[:2], color_count + alpha.shape[2]), pixels.dtype)
        result[..., color_count:] = alpha
        has_sample_axis = result.shape[2] > 1 or pixels.shape[2:] == (1,)
        return result if has_sample_axis else result[..., 0], result[..., :color_count]

    def write_tile(
        self, model: TileProcessor, tile: np.ndarray, context: TileContext, out: np.ndarray
    ) -> None:
        finite_tile = to_kernel_input(tile)
        channel_count = model.channels_out or tile.shape[2]
        if finite_tile.dtype == out.dtype and channel_count == out.shape[2]:
            model.process_tile(finite_tile, context, out)
        else:
            values = np.empty((*out.shape[:2], channel_count), np.float32)
            model.process_tile(finite_tile, context, values)
            if channel_count > out.shape[2]:
                values = values.mean(axis=2, keepdims=True)
            out[:] = from_float(values, out.dtype)
        if tile.dtype.kind == "f" and finite_tile is not tile:
            _copy_non_finite(tile[context.output_region.slices], out)


class LevelSetOutput(OutputFormat):
    """A float32 (H, W) function that is positive on objects, and NaN at non-finite pixels."""

    def convert_color_input(self, model: TileProcessor, image: np.ndarray) -> list[np.ndarray]:
        return [to_float(image).mean(axis=2, keepdims=True)]

    def allocate_result(
        self, model: TileProcessor, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        level_set = np.empty(pixels.shape[:2], np.float32)
        return level_set, level_set[..., None]

    def write_tile(
        self, model: TileProcessor, tile: np.ndarray, context: TileContext, out: np.ndarray
    ) -> None:
        finite_tile = to_kernel_input(tile)
        model.process_tile(finite_tile, context, out)
        if tile.dtype.kind == "f" and finite_tile is not tile:
            _copy_non_finite(tile[context.output_region.slices], out)
            out[np.isinf(out)] = np.nan


class MaskOutput(LevelSetOutput):
    """A boolean (H, W) mask that is true where the level-set function is positive."""

    def allocate_result(
        self, model: TileProcessor, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        mask = np.empty(pixels.shape[:2], bool)
        return mask, mask[..., None]

    def write_tile(
        self, model: TileProcessor, tile: np.ndarray, context: TileContext, out: np.ndarray
    ) -> None:
        level_set = np.empty(out.shape, np.float32)
        super().write_tile(model, tile, context, level_set)
        np.greater(level_set, 0, out=out)


def _copy_non_finite(pixels: np.ndarray, out: np.ndarray) -> None:
    if pixels.shape != out.shape:
        pixels = np.broadcast_to(to_float(pixels).sum(axis=2, keepdims=True), out.shape)
    np.copyto(out, pixels, where=~np.isfinite(pixels), casting="same_kind")
