"""The output types of a segmentation. This module has no slow imports."""

from enum import StrEnum
from pathlib import Path

from lcpde.io.registry import get_default_output_suffix, get_output_format

TABLE_SUFFIX = ".csv"


class OutputType(StrEnum):
    """The representation in which the result of a segmentation model is saved."""

    MASK = "mask"
    """A uint8 image: 255 on the objects and 0 on the background."""
    LABELS = "labels"
    """A uint16 image, with the objects of each plane numbered from 1."""
    AREAS = "areas"
    """A CSV file with a row for each object."""

    def get_output_suffix(self, source: Path) -> str | None:
        """Return the suffix of the output file, or None to keep the suffix of `source`."""
        if self is OutputType.AREAS:
            return TABLE_SUFFIX
        suffix = get_default_output_suffix(source)
        return suffix if supports_labels(Path(f"_{suffix}") if suffix else source) else ".png"


def supports_labels(output: Path) -> bool:
    """Return whether the format of `output` stores masks and 16-bit labels losslessly."""
    format = get_output_format(output)
    return format is not None and format.supports_labels


def is_table_path(path: Path) -> bool:
    return path.suffix.lower() == TABLE_SUFFIX
