"""Applies a recipe to one image file, plane by plane, and preserves its metadata."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import (
    disable_parallelism,
    get_available_thread_count,
    should_run_serially,
)
from lcpde.batch.output_types import OutputType
from lcpde.batch.recipe import Recipe
from lcpde.batch.segmentation_output import convert_mask, strip_display_metadata, write_areas
from lcpde.diagnostics import DiagnosticCollector, get_messages
from lcpde.errors import LcpdeError
from lcpde.image.image import Image, ImageInfo
from lcpde.io.reading import ImageFile, open_image
from lcpde.io.writing import check_value_range, get_layout, write_planes

_MAX_CONCURRENT_BYTES = 2**27
"""The maximum total size of the planes of one stack that are processed concurrently."""


def export(
    recipe: Recipe,
    source: str | PathLike[str] | Image,
    output: str | PathLike[str],
    overwrite: bool = False,
    cancel: CancellationToken | None = None,
    progress: Callable[[float], None] | None = None,
) -> str:
    """Apply a recipe to one image or stack, and write the result with the input's metadata.

    A stack is streamed plane by plane. The output is written atomically, and the input is never
    overwritten.

    Parameters
    ----------
    recipe : Recipe
        The model and its options.
    source : str or PathLike or Image
        The input file, or an image in memory.
    output : str or PathLike
        The file to write. Its suffix selects the format. Missing directories are created.
    overwrite : bool
        Whether to replace an existing file at `output`.
    cancel : CancellationToken, optional
        Cancelling it raises `Cancelled`, and no output is written.
    progress : callable, optional
        Called after each plane with the fraction of the planes that are complete, from 0 to 1.

    Returns
    -------
    str
        A warning if the input file contains images that the output omits, such as the levels of
        a pyramid. Otherwise ``""``.

    Raises
    ------
    LcpdeError
        If `source` is unreadable, if `output` is the input or exists without `overwrite`, or if
        its format cannot store the result.

    Examples
    --------
    >>> import numpy as np
    >>> import lcpde
    >>> from lcpde.batch import Recipe, export
    >>> np.save("stack.npy", np.random.default_rng(0).integers(0, 4096, (2, 48, 64), np.uint16))
    >>> recipe = Recipe(lcpde.load("auto"), axes="ZYX")
    >>> export(recipe, "stack.npy", "denoised.tif", progress=print)
    0.5
    1.0
    ''
    >>> image = lcpde.read_image("denoised.tif")
    >>> image.axes, image.pixels.shape, image.pixels.dtype.name
    ('ZYX', (2, 48, 64), 'uint16')
    """
    if isinstance(source, Image):
        write_result(recipe, source, Path(output), overwrite, cancel, progress)
        return ""
    with open_image(source, recipe.axes) as file:
        write_result(
            recipe, file, Path(output), overwrite, cancel, progress, source_name=str(file.path)
        )
        return report_file_diagnostics(file)


def report_file_diagnostics(file: ImageFile) -> str:
    """Log `file.diagnostics` and return their messages as one string, which may be empty."""
    diagnostics = DiagnosticCollector()
    diagnostics.extend(file.diagnostics)
    return " ".join(get_messages(diagnostics))


def write_result(
    recipe: Recipe,
    source: Image | ImageFile,
    output: Path,
    overwrite: bool,
    cancel: CancellationToken | None,
    progress: Callable[[float], None] | None,
    on_complete: Callable[[Path], None] | None = None,
    source_name: str = "",
) -> None:
    """Perform `export` on a `source` that is already open.

    `on_complete` receives the complete temporary file before it is renamed to `output`.
    `source_name` is the value of the "file" column in a table of areas.
    """
    info = source.info
    if isinstance(source, ImageFile) and output.exists() and output.samefile(source.path):
        raise LcpdeError(f"the output {output} is the input, which is never overwritten")
    if isinstance(source, ImageFile) and source.path.resolve() in output.resolve().parents:
        raise LcpdeError(f"the output {output} is inside the input {source.path}")
    recipe.check_output(output)
    info = strip_display_metadata(info) if recipe.outputs_mask else info
    if recipe.output_type is not OutputType.AREAS:
        get_layout(output, info)
    is_channel_skipped = [
        info.channel_count > 1 and index in recipe.skip_channels
        for index in range(info.channel_count)
    ]

    def process_plane(index: int, plane: Image) -> Image:
        check_cancelled(cancel)
        channel = info.get_channel_index(index)
        if is_channel_skipped[channel or 0]:
            pixels = np.zeros(plane.pixels.shape[:2], bool) if recipe.outputs_mask else plane.pixels
        else:
            pixels = recipe.process_plane(plane.pixels, channel, cancel)
        if recipe.outputs_mask:
            return Image(convert_mask(pixels, recipe.output_type, recipe.split))
        return replace(plane, pixels=pixels)

    def validate_planes(planes: Iterator[Image], expected_info: ImageInfo) -> Iterator[Image]:
        for plane_number, plane in enumerate(planes, 1):
            check_cancelled(cancel)
            if (plane.pixels.shape, plane.pixels.dtype) != (
                expected_info.shape,
                expected_info.dtype,
            ):
                raise LcpdeError(
                    "channels cannot be skipped with a model that changes the shape or dtype: "
                    f"plane {plane_number} has {plane.pixels.shape} {plane.pixels.dtype}; "
                    f"expected {expected_info.shape} {expected_info.dtype}"
                )
            if progress is not None:
                progress(plane_number / info.plane_count)
            yield plane

    with closing(_map_planes(source, process_plane)) as planes:
        # The output's channel count and dtype are known only after the first plane is processed.
        first_plane = next(planes)
        output_info = replace(
            first_plane.info,
            shape=info.stack_shape + first_plane.pixels.shape,
            axes=info.stack_axes + first_plane.axes,
            metadata=replace(info.metadata, provenance=recipe.provenance),
        )
        output_planes = validate_planes(chain([first_plane], planes), first_plane.info)
        if recipe.output_type is OutputType.AREAS:
            write_areas(output, source_name, output_info, output_planes, overwrite, on_complete)
            return
        check_value_range(output, output_info, first_plane.pixels)
        write_planes(
            output, output_info, output_planes, overwrite=overwrite, on_complete=on_complete
        )


def get_concurrent_plane_count(info: ImageInfo) -> int:
    """Return how many planes to process concurrently, given the threads and the memory limit."""
    if (thread_count := get_available_thread_count()) == 1:
        return 1
    return max(
        1, min(info.plane_count, thread_count + 1, _MAX_CONCURRENT_BYTES // info.plane_nbytes)
    )


def _map_planes(
    source: Image | ImageFile, process_plane: Callable[[int, Image], Image]
) -> Generator[Image, None, None]:
    """Yield `process_plane(index, plane)` for each plane of `source`, in order.

    Several planes are in progress at once, so that decoding, computing and encoding overlap.
    """
    info = source.info
    concurrent_count = get_concurrent_plane_count(info)
    if concurrent_count == 1:
        yield from (
            process_plane(index, source.get_plane(index)) for index in range(info.plane_count)
        )
        return
    is_serial = concurrent_count >= get_available_thread_count() and should_run_serially(
        info.plane_pixel_count, info.plane_count
    )

    def process_decoded_plane(index: int, decode_future: Future[Image]) -> Image:
        with disable_parallelism() if is_serial else nullcontext():
            return process_plane(index, decode_future.result())

    # There is one reader thread, because sequential access to a file's planes is fastest.
    with (
        ThreadPoolExecutor(1, thread_name_prefix="lcpde-decode") as reader,
        ThreadPoolExecutor(concurrent_count, thread_name_prefix="lcpde-plane") as pool,
    ):
        pending_futures: deque[Future[Image]] = deque()
        for index in range(info.plane_count):
            pending_futures.append(
                pool.submit(process_decoded_plane, index, reader.submit(source.get_plane, index))
            )
            if len(pending_futures) > concurrent_count:
                yield pending_futures.popleft().result()
        while pending_futures:
            yield pending_futures.popleft().result()
