from itertools import combinations, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lcpde.model.description import Heatmap
from lcpde_gui.plots.heatmap_layout import Cell, LayoutConstraints, compute_layout


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 12)), min_size=1, max_size=3),
    st.integers(0, 1500),
    st.integers(0, 800),
)
def test_compute_layout_positions_cells_and_labels_for_any_size(shapes, width, height):
    heatmaps = [
        Heatmap(
            "a",
            "",
            tuple(f"r{i}" for i in range(row_count)),
            "t",
            ("c",) * column_count,
            np.zeros((row_count, column_count)),
        )
        for row_count, column_count in shapes
    ]
    layout = compute_layout(
        heatmaps, LayoutConstraints(width, height, 13, lambda text: 7 * len(text))
    )
    assert not any(a.rect.intersects(b.rect) for a, b in combinations(layout.blocks, 2))
    rotated_label_x = sorted(
        label.anchor.x() for label in layout.labels if label.placement == "rotated"
    )
    assert all(right - left >= 13 for left, right in pairwise(rotated_label_x))
    for index, heatmap in enumerate(heatmaps):
        assert set(heatmap.rows) <= {label.text for label in layout.labels}
        for row in range(len(heatmap.rows)):
            cell = Cell(index, row, row % len(heatmap.columns))
            assert layout.get_cell_at(layout.get_cell_rect(cell).center()) == cell
