import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog

from lcpde.data.pairing import find_pairs
from lcpde.image.axes import join_axes_hints
from lcpde.project.contents import PairItem
from lcpde.samples import SAMPLES
from lcpde_gui.dialogs.degradation import DegradationDialog
from lcpde_gui.state.recent_files import get_recent_paths
from support.pair_directories import make_array_pairs

pytestmark = pytest.mark.slow


def get_names(items):
    return [item.name for item in items]


def test_sample_button_loads_first_sample(driver):
    central_panel = driver.window.central_panel
    assert central_panel.welcome.isVisible() and not driver.window.commands["train"].isEnabled()
    central_panel.welcome.sample_button.click()
    driver.wait_until_idle()
    assert central_panel.viewer.isVisible() and driver.window.commands["train"].isEnabled()
    assert get_names(driver.images.pairs) == get_names(SAMPLES[0].pairs())
    driver.window.commands["samples"].menu().actions()[1].trigger()
    driver.wait_until_idle()
    assert get_names(driver.images.pairs) == get_names(SAMPLES[1].pairs())


def test_drop_pairs_replaces_samples(driver, pair_directory):
    driver.window.central_panel.welcome.sample_button.click()
    driver.drop_paths(pair_directory)
    assert get_names(driver.images.pairs) == [f"scene{index}" for index in range(4)]


def test_drop_directory_pairs_scores_and_splits(driver, pair_directory):
    driver.drop_paths(pair_directory)
    checker = driver.window.pairs_panel.checker
    assert get_names(driver.images.pairs) == [f"scene{index}" for index in range(4)]
    for item, (noisy, clean) in zip(driver.images.pairs, make_array_pairs(), strict=True):
        expected = 10 * np.log10(255**2 / np.mean((noisy - clean.astype(float)) ** 2))
        assert checker.inspections[item].psnr == pytest.approx(expected, abs=1e-3)
    assert sorted(map(checker.get_split, driver.images.pairs)) == ["training"] * 3 + ["validation"]
    assert get_recent_paths() == [pair_directory]


def test_drop_same_directory_twice_adds_no_duplicates(driver, pair_directory):
    driver.drop_paths(pair_directory)
    driver.drop_paths(pair_directory, target_widget=driver.window.pairs_panel.pairs.viewport())
    assert len(driver.images.pairs) == 4


def test_drop_targets_after_inputs_creates_pairs(driver, pair_directory):
    driver.drop_paths(pair_directory / "input")
    assert len(driver.images.unpaired_images) == 4 and not driver.images.pairs
    driver.drop_paths(pair_directory / "target")
    assert not driver.images.unpaired_images
    directory_names = {
        tuple(path.parent.name for path in item.pair.paths) for item in driver.images.pairs
    }
    assert len(driver.images.pairs) == 4 and directory_names == {("input", "target")}


def test_drop_reports_invalid_files_and_keeps_valid_pairs(driver, pair_directory, errors):
    (pair_directory / "input" / "scene1.png").write_bytes(b"not an image")
    iio.imwrite(pair_directory / "target" / "scene2.png", np.zeros((20, 30), np.uint8))
    driver.drop_paths(pair_directory)
    message = driver.click_message_button("OK")
    assert "scene1.png" in message and "scene2.png is 30 × 20" in message
    assert len(errors) == 2
    for name in "scene1", "scene2", "scene1":
        driver.window.pairs_panel.next_warning_button.click()
        assert (
            driver.images.current.name == name and name in driver.window.pairs_panel.warning.text()
        )
    errors.clear()
    driver.images.set_current(driver.images.pairs[0])
    assert len(driver.images.pairs) == 4
    assert {pair.name for pair in driver.train_model().pairs} == {"scene0", "scene3"}


@pytest.mark.parametrize("command", ["train", "lambda_path"])
def test_training_before_checks_finish_excludes_invalid_pair(
    driver, pair_directory, errors, command
):
    (pair_directory / "input" / "scene1.png").write_bytes(b"not an image")
    driver.apply_fast_settings()
    driver.images.add([PairItem(pair) for pair in find_pairs([pair_directory]).pairs])
    path_panel = driver.window.docks["lambda_path"].widget()
    path_panel.count_editor.setValue(2)
    driver.trigger_command(command)
    assert "scene1.png" in driver.click_message_button("OK") and errors.pop()
    run_or_point = driver.runs.current or path_panel.points[0]
    assert run_or_point.model and len(run_or_point.pairs) == 3


@pytest.mark.parametrize("name", ["<b>notes.txt", "cut.lcpde", "cut.lcpdeproj", "cut.png"])
def test_drop_unreadable_file_reports_name_and_keeps_project(
    driver, pair_directory, tmp_path, errors, name
):
    driver.drop_paths(pair_directory)
    driver.workspace.document.mark_saved(None, driver.workspace.document.revision)
    (tmp_path / name).write_bytes(b"PK nonsense")
    driver.drop_paths(tmp_path / name)
    assert name in driver.click_message_button("OK") and errors.pop()
    assert len(driver.images.pairs) == 4 and not driver.images.unpaired_images


def test_drop_prompts_for_ambiguous_axes(driver, tmp_path):
    np.save(tmp_path / "stack.npy", np.stack([noisy for noisy, _ in make_array_pairs(3)]))
    driver.drop_paths(tmp_path / "stack.npy")
    dialog = driver.window.findChild(QInputDialog)
    assert dialog.textValue() in dialog.comboBoxItems()
    dialog.setTextValue(next(text for text in dialog.comboBoxItems() if "3 channels" in text))
    dialog.accept()
    driver.wait_until_idle()
    assert driver.images.current.axes == join_axes_hints("CYX")
    assert len(driver.window.pairs_panel.checker.channel_names) == 3


def test_swap_pairs_increments_revision_once(driver, pair_directory):
    driver.drop_paths(pair_directory)
    driver.window.pairs_panel.pairs.selectAll()
    revision = driver.workspace.document.revision
    driver.trigger_command("swap_pairs")
    assert driver.workspace.document.revision == revision + 1
    for item in driver.images.pairs:
        assert "swapped" in driver.workspace.checker.get_warnings(item)[0]


def test_undo_reverts_split_toggle_swap_and_removal(driver, pair_directory, qtbot):
    driver.drop_paths(pair_directory)
    panel, item = driver.window.pairs_panel, driver.images.pairs[0]
    original_pair, split = item.pair, panel.checker.get_split(item)
    row_rect = panel.pairs.visualRect(panel.pairs.rows.index(0, 0))
    badge_position = panel.pairs.delegate.get_split_badge_rect(row_rect).center()
    qtbot.mouseClick(panel.pairs.viewport(), Qt.MouseButton.LeftButton, pos=badge_position)
    assert item.pair.validation is (split == "training")
    driver.trigger_command("swap_pairs")
    assert item.pair.input == original_pair.target
    assert "swapped" in panel.warning.text()
    panel.pairs.setFocus()
    qtbot.keyClick(panel.pairs, Qt.Key.Key_Delete)
    assert item not in driver.images.pairs
    for _ in range(3):
        driver.trigger_command("undo")
    assert driver.images.pairs[0] is item and item.pair == original_pair
    assert not panel.warning.isVisible()
    driver.trigger_command("redo")
    assert item.pair.validation is not None


def test_manual_pairing_uses_first_selection_as_input(driver, tmp_path, qtbot):
    noisy, clean = make_array_pairs(1)[0]
    files = tmp_path / "apple.png", tmp_path / "pear.png", tmp_path / "quince.png"
    for file, image in zip(files, (clean, noisy, noisy[:50]), strict=True):
        iio.imwrite(file, image)
    driver.drop_paths(files[0])
    driver.drop_paths(files[1])
    driver.drop_paths(files[2])
    view = driver.window.pairs_panel.unpaired
    for row, modifiers in (
        (1, Qt.KeyboardModifier.NoModifier),
        (0, Qt.KeyboardModifier.ControlModifier),
    ):
        position = view.visualRect(view.rows.index(row, 0)).center()
        qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifiers, position)
    driver.trigger_command("pair_by_hand")
    assert driver.images.pairs[0].pair.paths == (files[1], files[0])
    assert get_names(driver.images.unpaired_images) == ["quince.png"]


def test_degradation_dialog_creates_pairs(driver, pair_directory):
    driver.drop_paths(pair_directory / "target")
    driver.trigger_command("degrade")
    dialog = driver.window.findChild(DegradationDialog)
    noise_only_preview = dialog.degraded_preview.pixmap().toImage()
    assert noise_only_preview != dialog.original_preview.pixmap().toImage()
    dialog.checkboxes["blur"].setChecked(True)
    dialog.rows["gaussian"].value_entered.emit("5")
    driver.wait_until_idle()
    assert dialog.degraded_preview.pixmap().toImage() != noise_only_preview
    dialog.use_button.click()
    driver.wait_until_idle()
    assert [item.pair.degrade for item in driver.images.pairs] == ["blur:1.6+gaussian:5"] * 4
    assert not driver.images.unpaired_images


def test_training_pairs_exclude_skipped_channel(driver, tmp_path):
    for pair_index, name in enumerate(("a_noisy.tif", "a_clean.tif")):
        stack = np.stack([pair[pair_index] for pair in make_array_pairs(2)])
        metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
        tifffile.imwrite(tmp_path / name, stack, ome=True, metadata=metadata)
    driver.drop_paths(tmp_path)
    channel_actions = driver.window.pairs_panel.channels_button.menu().actions()
    assert [action.text() for action in channel_actions] == ["DAPI", "GFP"]
    channel_actions[0].trigger()
    assert [item.pair.channel for item in driver.images.get_training_pairs()] == [1]
