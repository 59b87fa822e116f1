import numpy as np
from PySide6.QtCore import Qt

from lcpde.methods import find_method
from lcpde.training.record import RunEntry
from lcpde_gui.factories import create_convergence_panel
from support.runs import make_hybrid_history, make_noisy_pairs


def get_plotted_names(panel):
    return [series.name for series in panel.view.grid[0][-1].series] if panel.view.grid else []


def test_legend_hides_overlaid_run(qtbot, show_panel, add_run):
    panel = show_panel(create_convergence_panel)
    entries = add_run("early"), add_run("a & b")
    assert [series.color for series in panel.view.grid[0][0].series] == [
        entry.color for entry in entries
    ]
    panel.legend.aboutToShow.emit()
    assert [action.iconText() for action in panel.legend.actions()] == ["early", "a & b"]
    panel.legend.actions()[0].trigger()
    qtbot.waitUntil(lambda: get_plotted_names(panel) == ["a & b"])


def test_status_names_current_run(show_panel, add_run):
    panel = show_panel(create_convergence_panel)
    add_run("early")
    entry = add_run("late")
    assert panel.status.text() == f"late · {len(entry.history)} iterations"


def test_metric_toggle_shows_latest_value_and_adds_plot(qtbot, show_panel, add_run):
    panel = show_panel(create_convergence_panel)
    entry, toggle = add_run(), panel.metric_toggles["lipschitz"]
    assert np.isclose(float(toggle.value), entry.history[-1].lipschitz, rtol=1e-3)
    qtbot.keyClick(toggle, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: panel.view.grid[-1][-1].y_title == "L")


def test_redraw_deferred_while_hidden(qtbot, show_panel, add_run):
    panel = show_panel(create_convergence_panel)
    panel.hide()
    add_run()
    assert not get_plotted_names(panel)
    panel.show()
    qtbot.waitUntil(lambda: get_plotted_names(panel) == ["Run 1"])


def test_redraw_throttled_only_while_running(qtbot, workspace, show_panel):
    panel, history = show_panel(create_convergence_panel), make_hybrid_history(20, 30)
    panel.interval_ms = 600_000
    entry = workspace.runs.add(
        RunEntry("live", "lcpde", {}, history=history[:25], status="running")
    )
    qtbot.waitUntil(lambda: get_plotted_names(panel) == ["live"])
    entry.history = history
    workspace.runs.updated.emit(entry)
    qtbot.wait(20)
    assert len(panel.view.grid[0][-1].series[0].x) == 5
    entry.status = "finished"
    workspace.runs.updated.emit(entry)
    qtbot.waitUntil(lambda: len(panel.view.grid[0][-1].series[0].x) == 30)


def test_chart_shows_energy_for_classical_preview(qtbot, workspace, show_panel):
    panel = show_panel(create_convergence_panel)
    model = find_method("rof").make_model({}, {})
    workspace.runs.add(RunEntry.from_model("live", model, "preview"))
    workspace.model_selection.plane_displayed.emit(make_noisy_pairs()[0].load()[0])
    qtbot.waitUntil(lambda: get_plotted_names(panel) == ["live"], timeout=300_000)
    chart = panel.view.grid[0][0]
    assert chart.y_title == "Energy"
    assert chart.series[0].y[-1] < chart.series[0].y[0]


def test_export_plots_writes_visible_runs(
    show_panel, add_run, actions, mock_file_dialogs, wait_until_idle, tmp_path
):
    show_panel(create_convergence_panel)
    assert not actions["export_plots"].isEnabled()
    entry = add_run()
    mock_file_dialogs(tmp_path / "curves.csv")
    actions["export_plots"].trigger()
    wait_until_idle()
    assert len((tmp_path / "curves.csv").read_text("utf-8").splitlines()) == len(entry.history) + 1
