"""Resolves the axes of an N-D array, and applies a model to each plane of a NumPy array."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import get_available_thread_count, parallel_map, should_run_serially
from lcpde.errors import LcpdeError
from lcpde.image.axes import AXIS_NAMES, PLANE_AXES, get_stack_axes
from lcpde.model.inference import MIN_TILE_PIXELS, TiledInference
from lcpde.model.tile_processor import TileProcessor

_MAX_SAMPLE_COUNT = 4


def resolve_array_axes(shape: tuple[int, ...], axes: str | None, *, infer_stack: bool) -> str:
    """Return one upper-case letter for each dimension of `shape`, or raise `LcpdeError`.

    If `axes` is None, the array ends in YX, or in YXS if its last dimension has at most 4
    entries. Leading dimensions are then accepted, each as I, only if `infer_stack` is true.
    """
    if len(shape) < 2 or not math.prod(shape) > 0:
        raise LcpdeError(
            f"an image of shape {shape} contains no planes: expected the axes Y and X, "
            "and a known length above 0 for all axes"
        )
    if axes is not None:
        return _parse_array_axes(shape, axes)
    plane_axes = "YXS" if len(shape) > 2 and shape[-1] <= _MAX_SAMPLE_COUNT else "YX"
    if len(shape) > len(plane_axes) and not infer_stack:
        example = "PTZC" if len(shape) > len(plane_axes) + 2 else "TZ"
        example = (example + plane_axes)[-len(shape) :]
        raise LcpdeError(
            f"an image of shape {shape} is not (H, W) or (H, W, 3), with or without alpha; "
            f"name its dimensions with axes, such as axes={example!r}"
        )
    return plane_axes.rjust(len(shape), "I")


def _parse_array_axes(shape: tuple[int, ...], axes: str) -> str:
    if not isinstance(axes, str):
        raise LcpdeError(f"axes={axes!r} is not a string; expected letters such as 'ZYX'")
    letters = axes.upper()
    if unknown := set(letters) - {*AXIS_NAMES, *PLANE_AXES}:
        raise LcpdeError(
            f"axes={axes!r} has the unknown letter {min(unknown)!r}; expected Y and X (the plane), "
            "S (colour samples), Z (depth), T (time), C (channel), P (position), I or Q (other)"
        )
    if repeated := [letter for letter in letters if letters.count(letter) > 1]:
        raise LcpdeError(f"axes={axes!r} repeats the letter {repeated[0]!r}")
    if not {"Y", "X"} <= set(letters):
        raise LcpdeError(f"axes={axes!r} must contain both Y and X")
    if len(letters) != len(shape):
        raise LcpdeError(
            f"axes={axes!r} has {len(letters)} letters; expected {len(shape)}, "
            f"one for each dimension of the shape {shape}"
        )
    if "S" in letters and (sample_count := shape[letters.index("S")]) > _MAX_SAMPLE_COUNT:
        raise LcpdeError(
            f"axes={axes!r} gives S {sample_count} colour samples; expected at most "
            f"{_MAX_SAMPLE_COUNT}. Use C for channels"
        )
    return letters


def get_canonical_order(axes: str) -> list[int]:
    """Return the permutation that puts the stack axes first, followed by Y, X and S."""
    return sorted(range(len(axes)), key=lambda index: PLANE_AXES.find(axes[index]))


def get_result_axes(axes: str, plane_ndim: int) -> str:
    """Return the axes of a result: `axes`, with S only if `plane_ndim` is 3. A new S is last."""
    if plane_ndim == 2:
        return axes.replace("S", "")
    return axes if "S" in axes else axes + "S"


def select_channel_models(
    model: TileProcessor, shape: tuple[int, ...], axes: str
) -> list[TileProcessor]:
    """Return the model for each index of the C axis. As in files, one channel counts as none."""
    channel_count = shape[axes.index("C")] if "C" in axes else 1
    if channel_count == 1:
        return [model.for_channel(None)]
    return [model.for_channel(channel) for channel in range(channel_count)]


def check_result_shapes(channel_results: Sequence[np.ndarray]) -> None:
    """Raise `LcpdeError` unless the results of all channels can be stacked."""
    if len({result.shape for result in channel_results}) > 1:
        raise LcpdeError(
            "the models of the channels differ in their number of output samples; "
            "apply model.for_channel(c) to each channel"
        )


def apply_to_array(
    model: TileProcessor,
    image: Any,
    strength: float,
    axes: str | None,
    cancel: CancellationToken | None,
) -> np.ndarray:
    """Implement `Model.apply` for an in-memory `image`."""
    array = np.asarray(image)
    if not array.ndim:
        raise LcpdeError(
            "image must be an array with the axes Y and X, such as read_image(path).pixels, "
            f"not {type(image).__name__}"
        )
    axes = resolve_array_axes(array.shape, axes, infer_stack=False)
    models = select_channel_models(model, array.shape, axes)
    if axes in ("YX", "YXS"):
        return TiledInference(models[0], array).compute_result(None, strength, cancel)

    stack_axes, planes = get_stack_axes(axes), array.transpose(get_canonical_order(axes))
    first_pixel = planes[(0,) * len(stack_axes)][:1, :1]
    examples = [item.output_format.allocate_result(item, first_pixel)[0] for item in models]
    check_result_shapes(examples)
    lengths = dict(zip(axes, array.shape, strict=True)) | {"S": examples[0].size}
    result_axes = get_result_axes(axes, examples[0].ndim)
    result = np.empty([lengths[axis] for axis in result_axes], examples[0].dtype)
    result_planes = result.transpose(get_canonical_order(result_axes))

    def process_plane(index: tuple[int, ...]) -> None:
        check_cancelled(cancel)
        plane_model = models[index[stack_axes.index("C")] if "C" in axes else 0]
        inference = TiledInference(plane_model, np.ascontiguousarray(planes[index]))
        result_planes[index] = inference.compute_result(None, strength, cancel)

    indices = list(np.ndindex(planes.shape[: len(stack_axes)]))
    if _is_parallel_over_planes(len(indices), lengths["Y"] * lengths["X"]):
        parallel_map(process_plane, indices)
    else:
        for index in indices:
            process_plane(index)
    return result


def _is_parallel_over_planes(plane_count: int, plane_pixel_count: int) -> bool:
    """Return whether one thread per plane is faster than all threads on the tiles of each."""
    if should_run_serially(plane_pixel_count, plane_count):
        return True
    return plane_pixel_count < min(plane_count, get_available_thread_count()) * MIN_TILE_PIXELS
