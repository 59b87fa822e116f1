"""The geometry of heatmaps in a short, wide dock, with a legible label for every row.

Rows wrap into horizontally adjacent bands. If these do not fit, the heatmaps are transposed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from PySide6.QtCore import QPoint, QRect, QSize

from lcpde.model.description import Heatmap

_GAP = 4
_MIN_CELL_SIZE, _MIN_UPRIGHT_CELL_WIDTH, _MAX_CELL_SIZE = 2, 7, 36


class Cell(NamedTuple):
    """The indices of one value in a sequence of heatmaps."""

    heatmap_index: int
    row: int
    column: int


class Label(NamedTuple):
    """A title, row label or column label, with its anchor in pixels."""

    text: str
    anchor: QPoint
    placement: Literal["left", "above", "below", "rotated"]
    """The position relative to `anchor`; "rotated" is below it and reads from bottom to top."""


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one heatmap, and the rectangle in pixels that they occupy."""

    heatmap_index: int
    rows: range
    rect: QRect
    cell_size: QSize


@dataclass
class HeatmapLayout:
    """The blocks and labels of a sequence of heatmaps, and their total size in pixels."""

    is_transposed: bool = False
    """Whether heatmap rows are drawn as screen columns."""
    blocks: list[Block] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    size: QSize = field(default_factory=lambda: QSize(0, 0))

    def get_cell_at(self, position: QPoint) -> Cell | None:
        """Return the cell that contains `position`, or None."""
        for block in self.blocks:
            if block.rect.contains(position):
                offset = position - block.rect.topLeft()
                grid_y = offset.y() // block.cell_size.height()
                grid_x = offset.x() // block.cell_size.width()
                row, column = (grid_x, grid_y) if self.is_transposed else (grid_y, grid_x)
                return Cell(block.heatmap_index, block.rows[row], column)
        return None

    def get_cell_rect(self, cell: Cell) -> QRect:
        block = next(
            block
            for block in self.blocks
            if block.heatmap_index == cell.heatmap_index and cell.row in block.rows
        )
        row = block.rows.index(cell.row)
        grid_y, grid_x = (cell.column, row) if self.is_transposed else (row, cell.column)
        offset = QPoint(grid_x * block.cell_size.width(), grid_y * block.cell_size.height())
        return QRect(block.rect.topLeft() + offset, block.cell_size)


@dataclass(frozen=True)
class LayoutConstraints:
    """The available size and the font metrics, in pixels."""

    width: int
    height: int
    line_height: int
    """The minimum distance between two lines of text."""
    measure_text: Callable[[str], int]

    def can_fit(self, size: QSize) -> bool:
        return size.width() <= self.width and size.height() <= self.height

    def get_max_text_width(self, names: Sequence[str]) -> int:
        return max(map(self.measure_text, names))


def compute_layout(heatmaps: Sequence[Heatmap], constraints: LayoutConstraints) -> HeatmapLayout:
    """Return the upright layout if it fits `constraints`, otherwise the transposed layout.

    The transposed layout may exceed the available width or height, and then requires scrolling.
    """
    if not heatmaps:
        return HeatmapLayout()
    upright_layout = _compute_upright_layout(heatmaps, constraints)
    return (
        upright_layout
        if constraints.can_fit(upright_layout.size)
        else _compute_transposed_layout(heatmaps, constraints)
    )


def _group_by_rows(heatmaps: Sequence[Heatmap]) -> list[list[int]]:
    """Return the indices of consecutive heatmaps with equal `rows`, which share row labels."""
    return [
        list(heatmap_indices)
        for _, heatmap_indices in groupby(range(len(heatmaps)), lambda i: heatmaps[i].rows)
    ]


def _compute_cell_size(available_size: int, cell_count: int, min_size: int) -> int:
    """Return the size of each of `cell_count` cells in `available_size` pixels, clamped."""
    return min(max(available_size // cell_count, min_size), _MAX_CELL_SIZE)


def _subsample_labels(
    names: Sequence[str], cell_size: int, min_spacing: int
) -> Iterator[tuple[int, str]]:
    """Yield (offset of the cell center, name) for names at least `min_spacing` pixels apart."""
    for index in range(0, len(names), -(-min_spacing // cell_size)):
        yield index * cell_size + cell_size // 2, names[index]


def _compute_upright_layout(
    heatmaps: Sequence[Heatmap], constraints: LayoutConstraints
) -> HeatmapLayout:
    """Return a layout with horizontal rows, wrapped into bands of similar row counts."""
    max_label_width = max(constraints.get_max_text_width(heatmap.columns) for heatmap in heatmaps)
    should_rotate_labels = max_label_width > 2 * constraints.line_height
    top = constraints.line_height + 2 * _GAP
    footer_height = (max_label_width if should_rotate_labels else constraints.line_height) + _GAP
    max_row_count = max((constraints.height - top - footer_height) // constraints.line_height, 1)
    bands = []
    for heatmap_indices in _group_by_rows(heatmaps):
        names = heatmaps[heatmap_indices[0]].rows
        band_row_count = -(-len(names) // -(-len(names) // max_row_count))
        for start in range(0, len(names), band_row_count):
            rows = range(len(names))[start : start + band_row_count]
            bands.append(
                (
                    rows,
                    constraints.get_max_text_width(names[start : start + band_row_count])
                    + 2 * _GAP,
                    heatmap_indices,
                )
            )

    total_margin = sum(margin + _GAP * len(heatmap_indices) for _, margin, heatmap_indices in bands)
    column_count = sum(
        len(heatmaps[index].columns) for *_, heatmap_indices in bands for index in heatmap_indices
    )
    max_band_row_count = max(len(rows) for rows, *_ in bands)
    min_cell_width = constraints.line_height if should_rotate_labels else _MIN_UPRIGHT_CELL_WIDTH
    cell_width = _compute_cell_size(constraints.width - total_margin, column_count, min_cell_width)
    cell_height = min(
        _compute_cell_size(
            constraints.height - top - footer_height, max_band_row_count, constraints.line_height
        ),
        2 * constraints.line_height,
    )
    layout, left = HeatmapLayout(), 0
    for rows, margin, heatmap_indices in bands:
        left += margin
        for row in rows:
            anchor = QPoint(left, top + (row - rows.start) * cell_height + cell_height // 2)
            layout.labels.append(Label(heatmaps[heatmap_indices[0]].rows[row], anchor, "left"))
        for index in heatmap_indices:
            heatmap = heatmaps[index]
            rect = QRect(left, top, cell_width * len(heatmap.columns), cell_height * len(rows))
            layout.blocks.append(Block(index, rows, rect, QSize(cell_width, cell_height)))
            if rows.start == 0 or len(heatmap_indices) > 1:
                layout.labels.append(Label(heatmap.title, QPoint(rect.center().x(), top), "above"))
            for offset, name in _subsample_labels(
                heatmap.columns,
                cell_width,
                constraints.line_height if should_rotate_labels else max_label_width + 6,
            ):
                anchor = QPoint(left + offset, rect.bottom())
                layout.labels.append(
                    Label(name, anchor, "rotated" if should_rotate_labels else "below")
                )
            left += rect.width() + _GAP
    layout.size = QSize(left, top + max_band_row_count * cell_height + footer_height)
    return layout


def _compute_transposed_layout(
    heatmaps: Sequence[Heatmap], constraints: LayoutConstraints
) -> HeatmapLayout:
    """Return a layout with vertical rows.

    Heatmaps with equal `rows` are stacked vertically, with their titles on the left.
    """
    groups = _group_by_rows(heatmaps)
    margins = [
        constraints.get_max_text_width(
            [heatmaps[i].title for i in heatmap_indices]
            if heatmap_indices[1:]
            else heatmaps[heatmap_indices[0]].columns
        )
        + _GAP
        for heatmap_indices in groups
    ]
    row_count = sum(len(heatmaps[heatmap_indices[0]].rows) for heatmap_indices in groups)
    cell_width = _compute_cell_size(
        constraints.width - sum(margins) - _GAP * len(groups), row_count, constraints.line_height
    )
    layout, left, bottom = HeatmapLayout(is_transposed=True), 0, 0
    for heatmap_indices, margin in zip(groups, margins, strict=True):
        left += margin
        names, is_stacked = heatmaps[heatmap_indices[0]].rows, len(heatmap_indices) > 1
        top = 1 if is_stacked else constraints.line_height + _GAP
        footer_height = constraints.get_max_text_width(names) + _GAP
        column_count = sum(len(heatmaps[index].columns) for index in heatmap_indices)
        cell_height = _compute_cell_size(
            constraints.height - top - footer_height - _GAP * (len(heatmap_indices) - 1),
            column_count,
            _MIN_CELL_SIZE,
        )
        for index in heatmap_indices:
            heatmap = heatmaps[index]
            rect = QRect(left, top, cell_width * len(names), cell_height * len(heatmap.columns))
            layout.blocks.append(
                Block(index, range(len(names)), rect, QSize(cell_width, cell_height))
            )
            if is_stacked:
                layout.labels.append(Label(heatmap.title, QPoint(left, rect.center().y()), "left"))
            else:
                layout.labels.append(Label(heatmap.title, QPoint(rect.center().x(), top), "above"))
                for offset, name in _subsample_labels(
                    heatmap.columns, cell_height, constraints.line_height
                ):
                    layout.labels.append(Label(name, QPoint(left, top + offset), "left"))
            top += rect.height() + _GAP
        if is_stacked:
            axis_title = f"{heatmaps[heatmap_indices[0]].column_title} ↓"
            layout.labels.append(
                Label(axis_title, QPoint(left - _GAP, top + constraints.line_height // 2), "left")
            )
        for row, name in enumerate(names):
            anchor = QPoint(left + row * cell_width + cell_width // 2, top - _GAP)
            layout.labels.append(Label(name, anchor, "rotated"))
        left += cell_width * len(names) + _GAP
        bottom = max(bottom, top - _GAP + footer_height)
    layout.size = QSize(left, bottom)
    return layout
