"""The blue-to-orange color scale of coefficient heatmaps, and their tables.

The scale is discontinuous at zero, so that a small coefficient is distinguishable from zero.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lcpde.model.description import Heatmap

# The RGB color of zero, then the negative and the positive ramp in order of increasing magnitude.
_LIGHT_PALETTE = (
    (255, 255, 255),
    ((178, 210, 235), (67, 147, 195), (5, 48, 110)),
    ((253, 208, 150), (232, 125, 20), (127, 45, 4)),
)
_DARK_PALETTE = (
    (18, 18, 18),
    ((36, 76, 122), (66, 146, 214), (190, 228, 255)),
    ((118, 68, 20), (228, 132, 30), (255, 228, 170)),
)


@dataclass(frozen=True)
class ColorScale:
    """Maps the square root of the magnitude to color, because a few coefficients dominate."""

    limit: float
    """The magnitude at the ends of the scale."""
    is_signed: bool

    @classmethod
    def from_heatmaps(cls, heatmaps: Iterable[Heatmap]) -> "ColorScale":
        """Return the scale that spans the finite values of `heatmaps`."""
        values = np.concatenate([[0.0], *(heatmap.values.ravel() for heatmap in heatmaps)])
        values = values[np.isfinite(values)]
        return cls(float(np.abs(values).max()) or 1.0, bool((values < 0).any()))

    def normalize_values(self, values: np.ndarray) -> np.ndarray:
        """Return the positions of `values` on the legend, from −1 to 1."""
        fractions = np.clip(np.nan_to_num(values, nan=np.inf), -self.limit, self.limit) / self.limit
        return np.sign(fractions) * np.sqrt(np.abs(fractions))

    def map_to_rgb(self, values: np.ndarray, is_dark: bool = False) -> np.ndarray:
        """Return the uint8 RGB colors of `values`, with the shape `(*values.shape, 3)`."""
        zero_color, *ramps = _DARK_PALETTE if is_dark else _LIGHT_PALETTE
        magnitudes = np.abs(self.normalize_values(values))
        negative, positive = (
            np.stack(
                [np.interp(magnitudes, (0, 0.5, 1), component) for component in np.transpose(ramp)],
                -1,
            )
            for ramp in ramps
        )
        signs = values[..., None]
        return np.where(signs == 0, zero_color, np.where(signs < 0, negative, positive)).astype(
            np.uint8
        )

    def get_legend_values(self, count: int) -> np.ndarray:
        """Return `count` values that are evenly spaced on the legend, in descending order."""
        positions = np.linspace(1, -1 if self.is_signed else 0, count)
        return self.limit * positions * np.abs(positions)


def iterate_blocks(heatmaps: Sequence[Heatmap]) -> Iterator[Heatmap]:
    """Iterate over the distinct coefficient blocks, replacing each summary by its `details`."""
    blocks_by_title = {
        block.title: block for heatmap in heatmaps for block in heatmap.details or (heatmap,)
    }
    return iter(blocks_by_title.values())


def build_heatmap_table(heatmaps: Sequence[Heatmap]) -> list[list[object]]:
    """Return a header and one row for each cell of `heatmaps` and of their `details`."""
    summaries = [heatmap for heatmap in heatmaps if heatmap.details]
    table: list[list[object]] = [["map", "row", "column", "value"]]
    for heatmap in [*summaries, *iterate_blocks(heatmaps)]:
        for row, values in zip(heatmap.rows, heatmap.values.tolist(), strict=True):
            cells = zip(heatmap.columns, values, strict=True)
            table += [[heatmap.title, row, column, value] for column, value in cells]
    return table


def format_nonzero_summary(coefficients: np.ndarray) -> str:
    """Return text such as "25% nonzero (10 of 40)", or "" if `coefficients` is empty."""
    nonzero_count, total_count = np.count_nonzero(coefficients), coefficients.size
    return (
        f"{nonzero_count / total_count:.0%} nonzero ({nonzero_count:,} of {total_count:,})"
        if total_count
        else ""
    )


def find_term(heatmaps: Sequence[Heatmap], term_index: int) -> tuple[str, str, float] | None:
    """Return the name, location and coefficient of the term `term_index`, or None if absent."""
    for block in iterate_blocks(heatmaps):
        if block.term_indices is not None and term_index in block.term_indices:
            row, column = np.argwhere(block.term_indices == term_index)[0]
            return (
                block.rows[row],
                block.get_column_location(column),
                float(block.values[row, column]),
            )
    return None
