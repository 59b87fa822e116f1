import pytest
from PySide6.QtCore import QPointF, QSignalBlocker, Qt

from lcpde_gui.factories import create_lambda_path_panel

pytestmark = pytest.mark.usefixtures("fast_training_setup")


@pytest.mark.slow
def test_point_click_loads_model_once(qtbot, workspace, actions, show_panel, wait_until_idle):
    panel = show_panel(create_lambda_path_panel)
    panel.count_editor.setValue(3)
    panel.min_editor.setText("0.0001")
    panel.max_editor.setText("0.04")
    actions["lambda_path"].trigger()
    wait_until_idle()
    assert [point.values["lambda"] for point in panel.points] == [0.0001, 0.002, 0.04]
    qtbot.wait(5)
    last_point = panel.points[2]
    scene_position = panel.view.plots[0][0].view_box.mapViewToScene(
        QPointF(last_point.terms, last_point.score)
    )
    viewport = panel.view.viewport()
    qtbot.mouseClick(
        viewport, Qt.MouseButton.LeftButton, pos=panel.view.mapFromScene(scene_position)
    )
    assert workspace.model_selection.model is last_point.model
    panel.point_list.setCurrentRow(0)
    panel.point_list.setCurrentRow(2)
    assert workspace.model_selection.model is last_point.model
    assert [entry.name for entry in workspace.runs.entries] == ["λ = 0.04", "λ = 0.0001"]


@pytest.mark.slow
def test_sweep_trains_from_scratch_with_cluster(workspace, show_panel, wait_until_idle):
    panel = show_panel(create_lambda_path_panel)
    workspace.cluster.set_scheduler("tcp://127.0.0.1:8786")
    # Clear the scheduler without a signal: the sweep runs locally, and the checkbox stays checked.
    with QSignalBlocker(workspace.cluster):
        workspace.cluster.set_scheduler("")
    panel.count_editor.setValue(2)
    panel.controls.button.click()
    wait_until_idle()
    assert [point.history[0].iteration for point in panel.points] == [1, 1]


@pytest.mark.slow
def test_sweep_preserves_panel_width(show_panel, wait_until_idle):
    panel = show_panel(create_lambda_path_panel)
    panel.count_editor.setValue(2)
    panel.resize(panel.minimumSizeHint())
    width = panel.width()
    panel.controls.button.click()
    wait_until_idle()
    assert panel.points and panel.width() < width + 10


@pytest.mark.slow
def test_stop_preserves_finished_points(qtbot, show_panel, wait_until_idle):
    panel = show_panel(create_lambda_path_panel)
    panel.count_editor.setValue(100)
    panel.controls.button.click()
    qtbot.waitUntil(lambda: bool(panel.points), timeout=300_000)
    panel.controls.button.click()
    wait_until_idle()
    assert 0 < len(panel.points) < 100
    assert panel.controls.button.text() == "Sweep"
