import pytest
from PySide6.QtCore import QPointF, Qt

from lcpde.image.region import Region


@pytest.fixture
def drag_mouse(harness, actions, qtbot):
    """Return a function that drags the region tool between two (row, column) image points."""

    def drag_mouse(start, end):
        actions["regions"].setChecked(True)
        camera, pane = harness.camera, harness.panes[0]
        start_point, end_point = (
            camera.map_to_pane(QPointF(x, y)).toPoint() for y, x in (start, end)
        )
        qtbot.mousePress(pane, Qt.MouseButton.LeftButton, pos=start_point)
        qtbot.mouseMove(pane, end_point)
        pane.grab()
        qtbot.mouseRelease(pane, Qt.MouseButton.LeftButton, pos=end_point)

    return drag_mouse


def test_region_editor_create_move_resize_delete_and_undo(harness, noisy_pair, drag_mouse, qtbot):
    item = harness.add_pair(*noisy_pair)
    drag_mouse((40, 50), (10, 20))
    assert item.regions == (Region((10, 20), (40, 50)),)
    drag_mouse((20, 30), (25, 128))
    assert item.regions == (Region((15, 98), (45, 128)),)
    drag_mouse((45, 98), (60, 80))
    drag_mouse((70, 10), (90, 40))
    expected_regions = Region((15, 80), (60, 128)), Region((70, 10), (90, 40))
    assert (
        tuple(pair.region for pair in harness.workspace.images.get_training_pairs()[item])
        == expected_regions
    )
    qtbot.keyClick(harness.panes[0], Qt.Key.Key_Delete)
    assert item.regions == expected_regions[:1]
    harness.workspace.undo_stack.undo()
    assert tuple(harness.viewer.grid.region_editor.regions) == item.regions == expected_regions


def test_region_editor_discards_region_below_minimum_size(harness, noisy_pair, drag_mouse):
    item = harness.add_pair(*noisy_pair)
    drag_mouse((10, 10), (10, 10))
    drag_mouse((10, 10), (13, 60))
    assert item.regions == ()


def test_region_editor_shifted_pair_stores_file_coordinates(harness, noisy_pair, drag_mouse):
    item = harness.add_pair(*noisy_pair, shift=(-4, -6))
    displayed = harness.get_pixels("Input")
    assert displayed.shape[:2] == (92, 122)
    drag_mouse((10, 20), (40, 50))
    assert (noisy_pair[0][item.regions[0].slices] == displayed[10:40, 20:50]).all()


def test_region_editor_return_key_adds_visible_region(harness, actions, noisy_pair, qtbot):
    item = harness.add_pair(*noisy_pair)
    actions["regions"].trigger()
    harness.camera.set_zoom(8)
    qtbot.keyClick(harness.panes[0], Qt.Key.Key_Return)
    assert item.regions == (harness.camera.visible_region,)
