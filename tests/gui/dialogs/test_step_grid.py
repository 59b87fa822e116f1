import pytest

from lcpde_gui.dialogs.step_grid import StepGridDialog

pytestmark = pytest.mark.usefixtures("fast_training_setup")


@pytest.mark.slow
def test_step_grid_reports_invalid_eta_and_runs_when_corrected(
    open_dialog, errors, wait_until_idle
):
    dialog = open_dialog("step_grid", StepGridDialog)
    dialog.etas.setText("2, 0.5")
    dialog.controls.button.click()
    assert "eta" in str(errors.pop())
    dialog.etas.setText("2, 3")
    dialog.l0s.setText("1")
    dialog.iterations.setValue(2)
    dialog.controls.button.click()
    wait_until_idle()
    assert [dialog.table.item(row, 1).text() for row in range(2)] == ["2", "3"]
    assert len(dialog.view.grid[0][0].series) == 2
