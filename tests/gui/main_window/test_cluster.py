import pytest
from PySide6.QtWidgets import QInputDialog

from lcpde_gui.dialogs.cluster import ClusterStatusLabel
from lcpde_gui.dialogs.compare import CompareDialog
from support.cluster import start_local_cluster


def enter_scheduler_address(driver, address):
    driver.trigger_command("cluster")
    (dialog,) = [
        dialog for dialog in driver.window.findChildren(QInputDialog) if dialog.isVisible()
    ]
    dialog.setTextValue(address)
    dialog.accept()


@pytest.mark.slow
def test_cluster_runs_batch_and_comparison(driver, pair_directory):
    status_label = driver.window.findChild(ClusterStatusLabel)
    with start_local_cluster(worker_count=1) as cluster:
        enter_scheduler_address(driver, f" {cluster.scheduler_address} ")
        assert status_label.isVisible()
        assert status_label.text().endswith(cluster.scheduler_address)
        driver.drop_paths(pair_directory)
        driver.trigger_command("compare_methods")
        dialog = driver.window.findChild(CompareDialog)
        dialog.select_methods(["rof"])
        dialog.controls.toggle()
        driver.wait_until_idle()
        dialog.close()
        assert driver.runs.current.method == "rof"
        assert driver.runs.current.run is None
        comparison_task_count = cluster.scheduler.n_tasks
        driver.trigger_command("batch")
        panel = driver.window.batch_panel
        driver.drop_paths(pair_directory / "input", target_widget=panel)
        panel.start_button.click()
        driver.wait_until_idle()
        assert panel.status.text() == "4 done"
        assert cluster.scheduler.n_tasks - 4 >= comparison_task_count > 0
    enter_scheduler_address(driver, "")
    assert not (driver.workspace.cluster.scheduler or status_label.isVisible())


def test_cluster_address_rejected_without_extra(driver, errors, monkeypatch):
    monkeypatch.setattr("lcpde._utils.optional_dependencies.find_spec", lambda name: None)
    enter_scheduler_address(driver, "tcp://127.0.0.1:8786")
    assert ".[cluster]" in str(errors.pop())
    assert driver.workspace.cluster.scheduler is None
