import numpy as np
from PySide6.QtCore import QPoint, Qt

from lcpde_gui.viewer.canvas.pane_grid import select_column_count
from lcpde_gui.viewer.rendering.layers import ViewMode
from support.previews import HeatModel


def test_split_view_drag_moves_split_line(harness, actions, qtbot):
    harness.add_image(np.full((40, 80), 200, np.uint8))
    harness.add_model(HeatModel(gain=0.5))
    actions[ViewMode.SPLIT.value].trigger()
    harness.wait_until_idle()
    (pane,) = harness.panes
    sample_point = QPoint(pane.width() * 3 // 8, pane.height() // 3)
    assert pane.grab().toImage().pixelColor(sample_point).red() == 200
    drag_end = QPoint(pane.width() // 4, 50)
    qtbot.mousePress(pane, Qt.MouseButton.LeftButton, pos=pane.rect().center())
    qtbot.mouseMove(pane, drag_end)
    qtbot.mouseRelease(pane, Qt.MouseButton.LeftButton, pos=drag_end)
    assert pane.grab().toImage().pixelColor(sample_point).red() == 100


def test_panes_share_pan_and_zoom_from_mouse_and_keyboard(harness, actions, noisy_pair, qtbot):
    harness.add_pair(noisy_pair[0], noisy_pair[0])
    camera, (first, second) = harness.camera, harness.panes
    actions["zoom_actual"].trigger()
    for _ in range(6):
        qtbot.keyClick(first, Qt.Key.Key_Plus)
    assert camera.zoom == 8
    start = camera.visible_region
    qtbot.mousePress(first, Qt.MouseButton.LeftButton, pos=QPoint(100, 100))
    qtbot.mouseMove(first, QPoint(20, 100))
    qtbot.mouseRelease(first, Qt.MouseButton.LeftButton, pos=QPoint(20, 100))
    qtbot.keyClick(second, Qt.Key.Key_Down)
    harness.wait_until_idle()
    assert camera.visible_region.left == start.left + 10 and camera.visible_region.top > start.top
    left, right = (
        harness.convert_to_rgb(pane.grab().toImage())[150:250, 60:] for pane in harness.panes
    )
    np.testing.assert_array_equal(left, right)
    actions["zoom_fit"].trigger()
    assert camera.visible_region == camera.image_region


def test_select_column_count_maximizes_image_scale():
    assert select_column_count(3, (350, 760), (512, 512)) == 3
    assert select_column_count(4, (800, 800), (512, 512)) == 2
    assert select_column_count(3, (400, 760), (100, 2000)) == 1
