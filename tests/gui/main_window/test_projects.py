import shlex
import shutil
import threading

import pytest
from PySide6.QtWidgets import QApplication

import lcpde
from lcpde.cli import main
from lcpde.progress import Change
from lcpde.project.contents import Project
from lcpde.project.file import load_project
from lcpde_gui.controllers.autosave import get_recovery_directory

pytestmark = pytest.mark.slow


@pytest.fixture
def project_path(driver, pair_directory, mock_file_dialogs):
    driver.drop_paths(pair_directory)
    driver.trigger_command("toggle_validation")
    driver.train_model()
    mock_file_dialogs(pair_directory.parent / "study.lcpdeproj")
    driver.trigger_command("save_project")
    assert not driver.window.isWindowModified()
    return pair_directory.parent / "study.lcpdeproj"


def test_open_project_after_directory_moved(driver, project_path, tmp_path, open_new_window):
    moved_path = shutil.move(project_path.parent, tmp_path / "élsewhere") / project_path.name
    second_driver = open_new_window()
    second_driver.drop_paths(moved_path)
    saved_run, loaded_run = driver.runs.current, second_driver.runs.current
    assert (
        loaded_run.history == saved_run.history
        and loaded_run.model.fingerprint == saved_run.model.fingerprint
    )
    validation_flags = [
        [item.pair.validation for item in window_driver.images.pairs]
        for window_driver in (driver, second_driver)
    ]
    assert validation_flags[0] == validation_flags[1] and validation_flags[0][0] is not None
    assert (
        not second_driver.window.isWindowModified()
        and "study" in second_driver.window.windowTitle()
    )


def test_reopened_run_continues_and_command_reproduces_model(
    driver, project_path, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    saved_run = driver.runs.current
    driver.drop_paths(project_path)
    driver.type_setting("lambda", 0.05)
    driver.wait_until_idle()
    (run,) = driver.runs.entries
    step_count = len(saved_run.history)
    assert run.name == saved_run.name and run.history[:step_count] == saved_run.history
    assert [progress.iteration for progress in run.history] == list(range(1, len(run.history) + 1))
    assert run.history[step_count].seconds > saved_run.history[-1].seconds
    assert run.changes == [Change(step_count, "lambda", 0.05)]
    driver.trigger_command("save_project")
    driver.drop_paths(project_path)
    driver.trigger_command("copy_command")
    arguments = shlex.split(QApplication.clipboard().text())
    assert main(arguments[1:]) == 0
    assert lcpde.load(arguments[arguments.index("-o") + 1]).fingerprint == run.model.fingerprint


@pytest.mark.parametrize("name", ["seed", "time_steps"])
def test_setting_edit_marks_modified_and_is_undoable(driver, pair_directory, tmp_path, name):
    driver.drop_paths(pair_directory)
    driver.workspace.document.mark_saved(
        tmp_path / "study.lcpdeproj", driver.workspace.document.revision
    )
    original_text = driver.setting_rows[name].editor.text()
    driver.type_setting(name, 7)
    assert driver.window.isWindowModified()
    driver.trigger_command("undo")
    assert driver.setting_rows[name].editor.text() == original_text


def test_delayed_save_does_not_set_path_of_next_project(
    driver, pair_directory, tmp_path, mock_file_dialogs
):
    driver.drop_paths(pair_directory)
    release_event = threading.Event()
    driver.workspace.file_writer.write(
        tmp_path / "report.html", lambda cancel: release_event.wait()
    )
    mock_file_dialogs(tmp_path / "first.lcpdeproj")
    driver.trigger_command("save_project", wait=False)
    driver.workspace.document.restore(Project(), None)
    release_event.set()
    driver.wait_until_idle()
    assert len(load_project(tmp_path / "first.lcpdeproj")[0].images) == 4
    assert driver.workspace.document.path is None


def test_open_project_locates_missing_images(
    driver, project_path, pair_directory, tmp_path, mock_file_dialogs
):
    driver.trigger_command("new_project")
    assert not driver.images.pairs and not driver.runs.entries
    archive = shutil.move(pair_directory, tmp_path / "archive")
    driver.drop_paths(project_path)
    mock_file_dialogs(archive)
    assert "8 images" in driver.click_message_button("Find Them…")
    assert driver.images.pairs[0].pair.paths == tuple(
        archive / directory_name / "scene0.png" for directory_name in ("input", "target")
    )
    assert driver.window.isWindowModified()


def test_close_prompts_for_unsaved_work(
    driver, pair_directory, tmp_path, mock_file_dialogs, errors
):
    driver.drop_paths(pair_directory)
    driver.window.close()
    driver.click_message_button("Cancel")
    mock_file_dialogs()
    driver.window.close()
    driver.click_message_button("Save")
    mock_file_dialogs(pair_directory / "input" / "scene0.png" / "impossible.lcpdeproj")
    driver.window.close()
    driver.click_message_button("Save")
    assert "impossible" in driver.click_message_button("OK") and errors.pop()
    assert driver.window.isVisible() and driver.images.pairs
    mock_file_dialogs(tmp_path / "kept.lcpdeproj")
    driver.window.close()
    driver.click_message_button("Save")
    assert not driver.window.isVisible() and (tmp_path / "kept.lcpdeproj").exists()


def test_close_prompts_during_file_write(driver):
    driver.workspace.jobs.get_worker("export").submit(lambda cancel: cancel.wait())
    driver.window.close()
    assert driver.window.isVisible()
    assert "being written" in driver.click_message_button("Stop and Quit")
    assert not driver.window.isVisible()


def test_autosave_recovers_work_after_crash(driver, pair_directory, open_new_window, qtbot):
    driver.drop_paths(pair_directory)
    run, autosave = driver.train_model(), driver.window.projects.autosave
    qtbot.waitUntil(autosave.file.exists, timeout=30_000)
    autosave.save_now()
    driver.wait_until_idle()
    assert not open_new_window().window.projects.recovery_banner.isVisible()

    # Simulate a crash: a recovery file whose lock no running process holds.
    orphaned_file = shutil.copy(autosave.file, get_recovery_directory() / "killed.lcpdeproj")
    second_driver = open_new_window()
    second_driver.window.projects.recovery_banner.buttons[0].click()
    second_driver.wait_until_idle()
    assert second_driver.runs.current.model.fingerprint == run.model.fingerprint
    assert (
        len(second_driver.images.pairs) == 4
        and second_driver.window.isWindowModified()
        and orphaned_file.exists()
    )
    for window_driver in driver, second_driver:
        window_driver.window.close()
        window_driver.click_message_button("Don’t Save")
    assert not list(get_recovery_directory().iterdir())


def test_unexpected_error_dialog_copies_details_and_keeps_project(driver, pair_directory, errors):
    driver.drop_paths(pair_directory)
    driver.workspace.jobs.get_worker("test").submit(lambda cancel: 1 / 0)
    driver.wait_until_idle()
    driver.window.errors.dialog.copy_button.click()
    assert "ZeroDivisionError" in QApplication.clipboard().text() and errors.pop()
    driver.window.errors.dialog.close()
    assert driver.train_model().model
