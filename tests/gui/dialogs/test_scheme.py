import numpy as np
import pytest
from PySide6.QtWidgets import QMainWindow

from lcpde.conservation.simulation import simulate
from lcpde_gui.dialogs.scheme import SchemeWindow
from lcpde_gui.factories import bind_tools


@pytest.fixture
def window(qtbot, workspace, actions, wait_until_idle):
    parent = QMainWindow()
    qtbot.addWidget(parent)
    bind_tools(workspace, actions, parent)
    actions["scheme"].trigger()
    window = parent.findChild(SchemeWindow)
    window.form.editors["cells"].setValue(20)
    wait_until_idle()
    yield window
    window.close()


def get_plotted_solution(window):
    return window.state_view.grid[0][0].series[-1].y


@pytest.mark.slow
def test_playback_reaches_final_frame(qtbot, window, wait_until_idle):
    flux_editor = window.form.editors["flux"]
    flux_editor.setCurrentIndex(flux_editor.findData("traffic"))
    window.form.editors["time"].setValue(0.1)
    wait_until_idle()
    qtbot.waitUntil(lambda: window.play_button.text() == "&Play")
    first_frame, *_, last_frame = simulate({"flux": "traffic", "cells": 20, "time": 0.1})
    np.testing.assert_array_equal(
        get_plotted_solution(window), last_frame.solutions["learned"].u[0]
    )
    assert (
        window.history_view.grid[0][0].series[-1].y[-1]
        == last_frame.solutions["learned"].l1[0] / 1e-3
    )
    assert window.status.text().startswith("t = 0.100")
    window.play_button.click()
    np.testing.assert_array_equal(
        get_plotted_solution(window), first_frame.solutions["learned"].u[0]
    )


@pytest.mark.slow
def test_oversized_problem_shows_inline_warning(window, wait_until_idle):
    window.form.editors["time"].setValue(100)
    window.form.editors["cells"].setValue(4000)
    wait_until_idle()
    assert "lower the cells" in window.warning.text()
    assert not window.play_button.isEnabled() and not window.state_view.grid
    window.form.editors["time"].setValue(0.001)
    wait_until_idle()
    assert window.is_solved and not window.warning.isVisible()


@pytest.mark.slow
def test_close_cancels_simulation_and_reopen_restarts_it(window, actions, wait_until_idle):
    window.form.editors["cells"].setValue(40)
    window.close()
    wait_until_idle()
    assert not window.is_solved
    actions["scheme"].trigger()
    wait_until_idle()
    assert window.is_solved and len(get_plotted_solution(window)) == 40


def test_export_writes_displayed_frame(window, wait_until_idle, mock_file_dialogs, tmp_path):
    window.slider.setValue(10)
    mock_file_dialogs(tmp_path / "frame.csv")
    window.export_button.click()
    wait_until_idle()
    table = np.loadtxt(tmp_path / "frame.csv", delimiter=",", skiprows=1, encoding="utf-8-sig")
    np.testing.assert_allclose(table[:, 2], get_plotted_solution(window))
