import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit

from lcpde.data.pairing import pairs_from
from lcpde.training import Run
from lcpde.training.record import RunEntry
from lcpde_gui.factories import create_runs_panel
from lcpde_gui.panels.runs import COLUMNS
from support.pair_directories import FAST_SETTINGS, write_pairs


def get_run_names(panel):
    table = panel.view.model()
    return [table.index(row, 0).data() for row in range(table.rowCount())]


def test_table_sorts_numerically_and_row_selects_run(workspace, show_panel):
    panel = show_panel(create_runs_panel)
    for name, l0 in (("ten", 10.0), ("none", None), ("nine", 9.0)):
        workspace.runs.add(RunEntry(name, "lcpde", {"l0": l0}))
    column = [column.title for column in COLUMNS].index("L₀")
    panel.view.sortByColumn(column, Qt.SortOrder.DescendingOrder)
    assert get_run_names(panel) == ["ten", "nine", "none"]
    panel.view.selectRow(2)
    assert workspace.runs.current.name == "none"


def test_score_columns_display_validation_scores(show_panel, add_run):
    table = show_panel(create_runs_panel).view.model()
    entry = add_run()
    column_index = [column.title for column in COLUMNS].index("PSNR")
    assert table.index(0, column_index).data() == f"{entry.get_score('psnr'):.2f}"


def test_name_editor_preserves_text_during_update(qtbot, workspace, show_panel, add_run):
    panel = show_panel(create_runs_panel)
    entry = add_run()
    panel.rename_action.trigger()
    editor = panel.view.findChild(QLineEdit)
    qtbot.keyClicks(editor, "<b>renamed")
    workspace.runs.updated.emit(entry)
    qtbot.wait(5)
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: entry.name == "<b>renamed")


def test_checkbox_hides_run(qtbot, show_panel, add_run):
    panel = show_panel(create_runs_panel)
    entry = add_run()
    qtbot.keyClick(panel.view, Qt.Key.Key_Space)
    assert not entry.is_visible


def test_side_by_side_toggles_for_two_to_four_runs(workspace, show_panel, add_run):
    panel = show_panel(create_runs_panel)
    entries = [add_run("a")]
    assert not panel.side_by_side_action.isEnabled()
    entries += [add_run("b"), add_run("c")]
    panel.view.selectAll()
    panel.side_by_side_action.trigger()
    assert workspace.runs.compared == entries
    panel.side_by_side_action.trigger()
    assert not workspace.runs.compared
    panel.side_by_side_action.trigger()
    add_run("d"), add_run("e")
    assert not workspace.runs.compared, "adding a run must end the comparison"
    panel.view.selectAll()
    assert not panel.side_by_side_action.isEnabled()


def test_delete_removes_selected_run(workspace, show_panel, add_run):
    panel = show_panel(create_runs_panel)
    remaining_entry, _ = add_run("remaining"), add_run("deleted")
    panel.delete_action.trigger()
    assert get_run_names(panel) == ["remaining"]
    assert panel.get_selected_entries() == [workspace.runs.current] == [remaining_entry]


@pytest.mark.slow
def test_export_report_uses_current_run(
    show_panel, add_run, actions, mock_file_dialogs, wait_until_idle, tmp_path
):
    show_panel(create_runs_panel)
    add_run("a/b")
    mock_file_dialogs(tmp_path / "report.html")
    actions["export_report"].trigger()
    wait_until_idle()
    assert "<h1>a/b</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_copy_command_includes_directory_and_settings(
    workspace, actions, show_panel, wait_until_idle, tmp_path
):
    show_panel(create_runs_panel)
    run = Run(pairs_from(write_pairs(tmp_path)), "lcpde", FAST_SETTINGS | {"lambda": 0.0123})
    list(run.steps())
    workspace.runs.add(RunEntry.from_run("Run 1", run))
    actions["copy_command"].trigger()
    wait_until_idle()
    command = QApplication.clipboard().text()
    assert command.startswith("lcpde train ")
    assert str(tmp_path) in command
    assert "--lambda 0.0123" in command
