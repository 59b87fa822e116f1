import pytest
from PySide6.QtWidgets import QTableWidgetSelectionRange

from lcpde.methods import METHODS
from lcpde_gui.dialogs.compare import CompareDialog

pytestmark = pytest.mark.usefixtures("fast_training_setup")


@pytest.mark.slow
def test_comparison_produces_table_runs_and_export(
    workspace, open_dialog, wait_until_idle, mock_file_dialogs, tmp_path
):
    dialog = open_dialog("compare_methods", CompareDialog)
    dialog.select_methods(["lcpde", "rof"])
    dialog.controls.button.click()
    wait_until_idle()
    titles = [METHODS[name].title for name in ("lcpde", "rof")]
    assert [dialog.table.item(row, 0).text() for row in range(3)] == ["input", *titles]
    assert [entry.name for entry in workspace.runs.entries] == [f"{title} 1" for title in titles]
    assert workspace.runs.entries[0].settings["time_steps"] == 2
    mock_file_dialogs(tmp_path / "table.tex")
    dialog.export_button.click()
    wait_until_idle()
    assert dialog.table.item(2, 1).text() in (tmp_path / "table.tex").read_text("utf-8")
    dialog.side_by_side_button.click()
    assert {entry.method for entry in workspace.runs.compared} == {"lcpde", "rof"}


@pytest.mark.slow
def test_side_by_side_uses_selected_rows(workspace, open_dialog, wait_until_idle):
    dialog = open_dialog("compare_methods", CompareDialog)
    dialog.select_methods(["lcpde", "rof", "chambolle-lions"])
    dialog.controls.button.click()
    wait_until_idle()
    dialog.table.setRangeSelected(
        QTableWidgetSelectionRange(2, 0, 3, dialog.table.columnCount() - 1), True
    )
    dialog.side_by_side_button.click()
    assert {entry.method for entry in workspace.runs.compared} == {"rof", "chambolle-lions"}
