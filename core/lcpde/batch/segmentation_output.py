"""The outputs of a segmentation model: masks, label images and tables of objects."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lcpde._utils.atomic_write import atomic_write
from lcpde._utils.tables import format_csv
from lcpde.batch.output_types import OutputType
from lcpde.errors import LcpdeError
from lcpde.image.image import Image, ImageInfo
from lcpde.measure.labels import OBJECT_COLUMNS, label_objects, measure_objects

_ENCODING = "utf-8-sig"
_HEADER = "file", "plane", *OBJECT_COLUMNS


def convert_mask(mask: np.ndarray, output_type: OutputType, split: bool) -> np.ndarray:
    """Convert the boolean (H, W) `mask` to the pixels of `output_type`.

    `AREAS` gives the label image from which the table is computed. With `split`, a `MASK` has a
    line of background between touching objects.
    """
    if output_type is OutputType.MASK and not split:
        return mask * np.uint8(255)
    labels = label_objects(mask, split)
    if output_type is OutputType.MASK:
        return _separate_objects(labels) * np.uint8(255)
    if output_type is OutputType.AREAS:
        return labels
    if (object_count := int(labels.max())) > np.iinfo(np.uint16).max:
        raise LcpdeError(
            f"a plane has {object_count:,} objects; a label image allows at most 65,535"
        )
    return labels.astype(np.uint16)


def _separate_objects(labels: np.ndarray) -> np.ndarray:
    """Return the mask of `labels` without the pixels that are adjacent to a higher label."""
    from scipy.ndimage import maximum_filter

    return (labels > 0) & (labels == maximum_filter(labels, 3))


def strip_display_metadata(info: ImageInfo) -> ImageInfo:
    """Return `info` with its calibration, but without what would alter a mask's display."""
    metadata = replace(info.metadata, icc_profile=None, stored_max_value=None, format_specific={})
    return replace(info, has_alpha=False, metadata=metadata)


def write_areas(
    output: Path,
    source_name: str,
    info: ImageInfo,
    planes: Iterable[Image],
    overwrite: bool,
    on_complete: Callable[[Path], None] | None,
) -> None:
    """Write a CSV row for each object in `planes`, the label images of the file `source_name`."""
    rows = (
        [source_name, info.get_plane_label(index), *row]
        for index, plane in enumerate(planes)
        for row in measure_objects(plane.pixels, info.metadata)
    )
    with atomic_write(output, overwrite=overwrite, on_complete=on_complete) as file:
        file.write(format_csv(_HEADER, rows).encode(_ENCODING, "backslashreplace"))


def concatenate_area_tables(output: Path, table_paths: Iterable[Path], overwrite: bool) -> None:
    """Write the rows of all `table_paths` to `output`, under one header."""
    with atomic_write(output, overwrite=overwrite) as file:
        file.write(format_csv(_HEADER, ()).encode(_ENCODING))
        for table_path in table_paths:
            file.write(table_path.read_bytes().partition(b"\n")[2])
