import numpy as np
import pytest
from PySide6.QtCore import Qt

from lcpde_gui.factories import create_heatmap_panel
from lcpde_gui.plots.heatmap_layout import Cell


def click_cell(qtbot, panel, cell, button=Qt.MouseButton.LeftButton):
    qtbot.mouseClick(panel.view.viewport(), button, pos=panel.view.get_cell_center(cell))


def test_overview_has_fewer_heatmaps_when_narrow(qtbot, show_panel, add_run):
    panel = show_panel(create_heatmap_panel)
    overview = add_run(method="diffusion").model.heatmaps()
    for width, expected_count in (900, 2), (380, 1), (900, 2):
        panel.resize(width, 210)
        qtbot.waitUntil(lambda count=expected_count: len(panel.view.heatmaps) == count)
        assert panel.view.horizontalScrollBar().maximum() == 0
        assert panel.view.heatmaps[0].title == overview[0].title
        assert (panel.page_selector.findText(overview[1].title) >= 0) == (expected_count == 1)


def test_cell_colors_match_color_scale(show_panel, add_run):
    view = show_panel(create_heatmap_panel).view
    add_run()
    image = view.viewport().grab().toImage()
    values = view.heatmaps[0].values
    for row, column in np.ndindex(12, values.shape[1]):
        actual_color = image.pixelColor(view.get_cell_center(Cell(0, row, column))).getRgb()[:3]
        assert actual_color == tuple(view.scale.map_to_rgb(values)[row, column])


def test_status_shows_nonzero_count_or_hovered_value(qtbot, show_panel, add_run):
    panel = show_panel(create_heatmap_panel)
    model = add_run().model
    assert f"({np.count_nonzero(model.coefficients)} of 222)" in panel.status.text()
    values = panel.view.heatmaps[1].values
    row, column = np.unravel_index(values.argmax(), values.shape)
    qtbot.mouseMove(panel.view.viewport(), panel.view.get_cell_center(Cell(1, row, column)))
    qtbot.waitUntil(lambda: f"{values.max():.4g}" in panel.status.text())


def test_mouse_selects_and_disables_terms(qtbot, workspace, actions, show_panel, add_run):
    panel = show_panel(create_heatmap_panel)
    add_run()
    term_indices = panel.view.heatmaps[2].term_indices
    click_cell(qtbot, panel, Cell(2, 11, 1))
    assert workspace.model_selection.selected_term == term_indices[11, 1]
    qtbot.mouseClick(panel.toggle_term_button, Qt.MouseButton.LeftButton)
    click_cell(qtbot, panel, Cell(2, 4, 0), Qt.MouseButton.RightButton)
    assert workspace.model_selection.disabled_terms == {term_indices[11, 1], term_indices[4, 0]}
    actions["restore_terms"].trigger()
    assert not workspace.model_selection.disabled_terms


def test_keyboard_selects_and_disables_terms(qtbot, workspace, show_panel, add_run):
    panel = show_panel(create_heatmap_panel)
    add_run()
    for key in ("Down", "Down", "Right", "Return", "Space"):
        qtbot.keyClick(panel.view, getattr(Qt.Key, f"Key_{key}"))
    term = panel.view.heatmaps[0].term_indices[1, 1]
    assert (workspace.model_selection.selected_term, workspace.model_selection.disabled_terms) == (
        term,
        {term},
    )
    assert panel.view.accessibleDescription().startswith("u sup")


@pytest.mark.parametrize("summary_index", [0, 1])
def test_summary_click_opens_block_and_escape_returns(qtbot, show_panel, add_run, summary_index):
    panel = show_panel(create_heatmap_panel)
    panel.resize(900, 210)
    overview = add_run(method="diffusion").model.heatmaps()
    click_cell(qtbot, panel, Cell(summary_index, 0, 3))
    assert [heatmap.title for heatmap in panel.view.heatmaps] == [
        overview[summary_index].details[3].title
    ]
    qtbot.keyClick(panel.view, Qt.Key.Key_Escape)
    assert [heatmap.title for heatmap in panel.view.heatmaps] == [
        heatmap.title for heatmap in overview
    ]


def test_select_term_opens_its_block(workspace, show_panel, add_run):
    panel = show_panel(create_heatmap_panel)
    last_term_index = add_run(method="diffusion").model.coefficients.size - 1
    workspace.model_selection.select_term(last_term_index)
    assert last_term_index in panel.view.heatmaps[0].term_indices
