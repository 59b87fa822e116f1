import numpy as np
from PySide6.QtGui import QGuiApplication

from support.previews import HeatModel


def test_copy_and_paste_round_trip_full_result(harness, actions, noisy_pair):
    harness.add_image(noisy_pair[0])
    harness.add_model(HeatModel())
    harness.camera.set_zoom(16)
    for action_name in "copy_result", "paste_image":
        actions[action_name].trigger()
        harness.wait_until_idle()
    QGuiApplication.clipboard().clear()
    np.testing.assert_array_equal(
        harness.workspace.images.current.pixels, HeatModel().apply(noisy_pair[0])
    )


def test_paste_text_reports_no_image(harness, actions, qtbot):
    QGuiApplication.clipboard().setText("text")
    with qtbot.waitSignal(harness.workspace.messages.status_posted):
        actions["paste_image"].trigger()
    QGuiApplication.clipboard().clear()
    assert harness.workspace.images.current is None
