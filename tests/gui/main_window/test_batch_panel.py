import threading

import numpy as np
import pytest
from PySide6.QtWidgets import QInputDialog

from lcpde.batch import tasks

pytestmark = pytest.mark.slow


@pytest.fixture
def panel(driver, pair_directory):
    driver.trigger_command("use_pretrained_model")
    driver.trigger_command("batch")
    driver.drop_paths(pair_directory / "input", target_widget=driver.window.batch_panel)
    return driver.window.batch_panel


def test_batch_resumes_after_cancellation(driver, panel, pair_directory, monkeypatch, qtbot):
    write_result, write_all_event = tasks.write_result, threading.Event()

    def write_first_file_only(recipe, file, output, overwrite, cancel, *arguments):
        if output.name != "scene0.png" and not write_all_event.is_set():
            cancel.wait()
        write_result(recipe, file, output, overwrite, cancel, *arguments)

    monkeypatch.setattr(tasks, "write_result", write_first_file_only)
    panel.start_button.click()
    qtbot.waitUntil(lambda: panel.queue.status_counts["done"] == 1, timeout=300_000)
    panel.cancel_button.click()
    driver.wait_until_idle()
    assert panel.status.text() == "3 cancelled, 1 done"
    assert [file.name for file in (pair_directory / "input results").glob("*.png")] == [
        "scene0.png"
    ]
    write_all_event.set()
    panel.start_button.click()
    driver.wait_until_idle()
    assert panel.status.text() == "3 done, 1 skipped"


def test_batch_refuses_to_overwrite_inputs(driver, panel, pair_directory, errors):
    original_bytes = (pair_directory / "input" / "scene0.png").read_bytes()
    panel.output.set_paths([pair_directory / "input"])
    panel.overwrite.setChecked(True)
    panel.start_button.click()
    driver.wait_until_idle()
    assert "overwrite the input" in driver.click_message_button("OK") and errors.pop()
    assert (pair_directory / "input" / "scene0.png").read_bytes() == original_bytes


def test_batch_single_file_to_directory_with_dot_in_name(driver, panel, pair_directory, tmp_path):
    driver.drop_paths(pair_directory / "input" / "scene0.png", target_widget=panel)
    panel.output.set_paths([tmp_path / "take 1.5"])
    panel.format.setCurrentText("TIFF")
    panel.start_button.click()
    driver.wait_until_idle()
    assert [file.stem for file in (tmp_path / "take 1.5").glob("*.tif*")] == ["scene0"]


def test_batch_prompts_for_ambiguous_axes_before_processing(driver, panel, pair_directory):
    np.save(pair_directory / "input" / "stack.npy", np.zeros((3, 20, 24), np.uint8))
    (pair_directory / "input" / "bad.tif").write_bytes(b"II*\0 broken")
    for expected_status in "5 done, 1 failed", "1 failed, 5 skipped":
        panel.start_button.click()
        driver.wait_until_idle()
        (dialog,) = [
            dialog for dialog in driver.window.findChildren(QInputDialog) if dialog.isVisible()
        ]
        assert "stack.npy" in dialog.labelText()
        dialog.accept()
        driver.wait_until_idle()
        assert panel.status.text() == expected_status
    assert panel.table.model().index(0, 2).data().startswith("Cannot read bad.tif: ")
    assert np.load(pair_directory / "input results" / "stack.npy").shape == (3, 20, 24)


def test_batch_prompts_once_per_axes_ambiguity(driver, tmp_path):
    rng, input_directory = np.random.default_rng(0), tmp_path / "mixed"
    input_directory.mkdir()
    shapes = {"a": (3, 20, 24), "b": (2, 30, 24), "c": (20, 24, 2), "color": (20, 24, 3)}
    arrays = {name: rng.integers(100, 140, shape, np.uint8) for name, shape in shapes.items()}
    for name, array in arrays.items():
        np.save(input_directory / f"{name}.npy", array)
    driver.trigger_command("use_pretrained_model")
    driver.window.batch_panel.queue.add_batch([input_directory], tmp_path / "out", None, False)
    for name in "a.npy", "c.npy":
        driver.wait_until_idle()
        (dialog,) = [
            dialog for dialog in driver.window.findChildren(QInputDialog) if dialog.isVisible()
        ]
        assert name in dialog.labelText()
        dialog.accept()
    driver.wait_until_idle()
    model = driver.workspace.model_selection.model
    for name, axis in ("a", 0), ("b", 0), ("c", 2):
        planes = [model.apply(plane) for plane in np.moveaxis(arrays[name], axis, 0)]
        assert np.array_equal(np.load(tmp_path / "out" / f"{name}.npy"), np.stack(planes, axis))
    assert np.array_equal(np.load(tmp_path / "out" / "color.npy"), model.apply(arrays["color"]))
