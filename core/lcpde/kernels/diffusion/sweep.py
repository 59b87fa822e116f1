"""Row ranges for the pipelined top-to-bottom sweep over an image, in batches of rows.

Each stage lags its predecessor by its stencil radius. Only a few hundred rows of each plane are
therefore live at a time, which limits both allocation and memory traffic.
"""

from collections.abc import Iterator

from lcpde.kernels.grid import Grid, RowRange
from lcpde.kernels.jit import inline_jit, jitable

DIRECTION_RADIUS = 4
"""The stencil radius of the edge direction: 1 for the jet and 3 for the binomial window."""
STEP_RADIUS = 3
"""The stencil radius of a step on u. On the edge direction it is one pixel less."""

_BATCH_ROWS = 96
"""At this height, the columns that adjacent strips share remain in the L2 cache."""
_UNBOUNDED = 1 << 40
ALL_ROWS = -_UNBOUNDED, _UNBOUNDED
"""A range that extends far beyond a border lets every stage run up to that border."""


def iterate_batches(height: int) -> Iterator[tuple[slice, RowRange]]:
    """Yield each batch of rows as a slice for NumPy and as a `RowRange` for the kernels."""
    for top in range(0, height, _BATCH_ROWS):
        bottom = min(top + _BATCH_ROWS, height)
        yield slice(top, bottom), (top or -_UNBOUNDED, bottom if bottom < height else _UNBOUNDED)


def count_live_rows(step_count: int, level_count: int) -> int:
    """Return the maximum distance in rows from the newest input row to the oldest result row."""
    return _BATCH_ROWS + (DIRECTION_RADIUS + (STEP_RADIUS + 2) * step_count) * 2 ** (
        level_count - 1
    )


def compute_halo(step_count: int, level_count: int) -> int:
    """Return the radius in pixels of the input that determines one output pixel."""
    return step_count * compute_step_halo(level_count) + DIRECTION_RADIUS * 2 ** (level_count - 1)


@jitable
def compute_step_halo(level_count: int) -> int:
    """Return the halo in pixels of one step, including downsampling and upsampling."""
    return (STEP_RADIUS + 2) * 2 ** (level_count - 1) - 2


@inline_jit
def lag_rows(rows: RowRange, radius: int) -> RowRange:
    """Return the rows that a stage of stencil `radius` can compute once `rows` are available."""
    return rows[0] - radius, rows[1] - radius


@inline_jit
def downscale_rows(rows: RowRange, level_count: int) -> RowRange:
    """Return the rows that correspond to `rows` after `level_count` downsamplings."""
    return rows[0] >> level_count, rows[1] >> level_count


@inline_jit
def clip_rows(rows: RowRange, grid: Grid) -> RowRange:
    """Clip `rows` to the height of `grid`."""
    return max(rows[0], 0), min(rows[1], grid.height)
