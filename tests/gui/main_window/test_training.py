import threading

import numpy as np
import pytest

import lcpde
from lcpde._utils.cancellation import Cancelled
from lcpde.methods import METHODS
from lcpde.model.notation import to_plain
from lcpde.training.run import USER_STOP_REASON
from lcpde_gui.widgets.setting_row import SLIDER_STEPS, from_slider_position, to_slider_position
from support.pair_directories import FAST_SETTINGS

pytestmark = pytest.mark.slow


@pytest.fixture
def active_run(driver, pair_directory, qtbot):
    driver.drop_paths(pair_directory)
    driver.apply_fast_settings(minibatch_steps=1_000_000)
    driver.trigger_command("train", wait=False)
    qtbot.waitUntil(lambda: bool(driver.workspace.model_selection.model), timeout=300_000)
    return driver.runs.current


def test_train_matches_api_and_saved_model_continues(
    driver, pair_directory, tmp_path, mock_file_dialogs
):
    driver.drop_paths(pair_directory)
    driver.train_model()
    mock_file_dialogs(tmp_path / "saved.lcpde")
    driver.trigger_command("save_model")
    saved_model = lcpde.load(tmp_path / "saved.lcpde")
    assert saved_model.fingerprint == lcpde.train(pair_directory, **FAST_SETTINGS).fingerprint
    driver.trigger_command("open_model")
    assert driver.runs.current.name == "saved"
    assert driver.workspace.model_selection.model.fingerprint == saved_model.fingerprint
    driver.setting_rows["time_steps"].reset_button.click()
    driver.trigger_command("continue_run")
    assert driver.runs.current.name == "saved, continued"
    assert driver.runs.current.model.record["start"] == saved_model.fingerprint
    driver.trigger_command("use_pretrained_model")
    assert not driver.window.commands["continue_run"].isEnabled()


def test_run_pauses_resumes_and_stops(driver, active_run, qtbot):
    driver.trigger_command("pause", wait=False)
    qtbot.wait(300)
    paused_step_count = len(active_run.run.history)
    qtbot.wait(200)
    assert len(active_run.run.history) == paused_step_count and active_run.status == "paused"
    driver.trigger_command("pause", wait=False)
    qtbot.waitUntil(lambda: len(active_run.history) > paused_step_count)
    driver.trigger_command("pause", wait=False)
    driver.trigger_command("stop")
    assert active_run.status == "finished"
    assert active_run.model.record["stop_reason"] == USER_STOP_REASON
    assert driver.window.settings_panel.controls.status.text().endswith(
        f"Ended: {USER_STOP_REASON}"
    )
    assert not driver.window.commands["pause"].isChecked()


def test_sliders_change_active_run_and_show_pending_state(driver, active_run, qtbot):
    notes = {name: driver.setting_rows[name].note.text() for name in ("lambda", "l0", "eta")}
    assert notes == {"lambda": "", "l0": "pending", "eta": "pending"}
    driver.setting_rows["lambda"].slider.setValue(SLIDER_STEPS // 3)
    qtbot.waitUntil(lambda: bool(active_run.changes))
    assert active_run.changes[0].value == float(driver.setting_rows["lambda"].editor.text())
    driver.trigger_command("stop")
    assert driver.setting_rows["eta"].note.text() == ""


def test_lambda_edit_resumes_finished_run(driver, pair_directory):
    driver.drop_paths(pair_directory)
    run = driver.train_model()
    step_count, term_count = len(run.history), np.count_nonzero(run.model.coefficients)
    driver.type_setting("lambda", 1)
    driver.wait_until_idle()
    assert driver.runs.entries == [run] and len(run.history) > step_count
    assert np.count_nonzero(driver.workspace.model_selection.model.coefficients) < term_count


def test_close_during_run_joins_threads(driver, active_run):
    driver.window.force_close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("window-")]


def test_select_run_loads_settings_without_training(driver, pair_directory):
    driver.drop_paths(pair_directory)
    first_run = driver.train_model()
    driver.type_setting("time_steps", 1)
    driver.trigger_command("train")
    driver.runs.select(first_run)
    assert driver.setting_rows["time_steps"].editor.text() == str(FAST_SETTINGS["time_steps"])
    assert not driver.workspace.training.is_busy


@pytest.mark.parametrize("text", ["1", "0.5", "much"])
def test_invalid_setting_is_rejected_with_its_name(driver, text):
    driver.type_setting("eta", 3)
    driver.type_setting("eta", text)
    assert "eta (η)" in driver.window.settings_panel.error_label.text()
    assert (
        driver.setting_rows["eta"].editor.text() == "3"
        and driver.workspace.run_config.values["eta"] == 3
    )


def test_preset_keeps_user_overrides(driver):
    draft_values = driver.workspace.run_config.method.resolve_settings({"effort": "draft"})
    driver.type_setting("time_steps", 7)
    driver.setting_rows["effort"].editor.textActivated.emit("draft")
    assert driver.setting_rows["minibatch_steps"].editor.text() == str(
        draft_values["minibatch_steps"]
    )
    assert driver.setting_rows["time_steps"].editor.text() == "7"
    driver.setting_rows["time_steps"].reset_button.click()
    assert driver.workspace.run_config.values == draft_values


def test_slider_drag_is_one_undo_step(driver):
    run_config = driver.workspace.run_config
    defaults = run_config.values
    for position in range(100, 200, 10):
        driver.setting_rows["lambda"].slider.setValue(position)
    dragged_values = run_config.values
    driver.trigger_command("undo")
    assert run_config.values == defaults != dragged_values
    driver.trigger_command("redo")
    assert run_config.values == dragged_values


def test_stop_after_finish_does_not_affect_continuation(driver, pair_directory):
    driver.drop_paths(pair_directory)
    run = driver.train_model()
    step_count = len(run.history)
    run.run.stop()
    driver.trigger_command("continue_run")
    assert len(run.history) > step_count and run.model.record["stop_reason"] != USER_STOP_REASON


def test_settings_panel_has_rows_for_every_method(driver):
    for name, method in METHODS.items():
        driver.select_method(name)
        assert driver.setting_rows.keys() == {setting.name for setting in method.settings} | {
            "seed"
        }
        for setting in (setting for setting in method.settings if setting.slider):
            for position in 0, SLIDER_STEPS // 2, SLIDER_STEPS:
                value = setting.parse(from_slider_position(setting, position))
                assert from_slider_position(
                    setting, to_slider_position(setting, value)
                ) == pytest.approx(value, rel=0.03)


def test_classical_preview_updates_with_sliders_without_pairs(driver, pair_directory):
    driver.select_method("rof")
    driver.drop_paths(pair_directory / "input" / "scene0.png")
    noisy = lcpde.read_image(pair_directory / "input" / "scene0.png").pixels
    row = next(row for row in driver.setting_rows.values() if row.slider)
    mean_residuals = []
    for position in SLIDER_STEPS // 4, 3 * SLIDER_STEPS // 4:
        row.slider.setValue(position)
        driver.wait_until_idle()
        model = driver.workspace.model_selection.model
        assert model.settings[row.setting.name] == float(row.editor.text())
        mean_residuals.append(np.abs(model.apply(noisy) - noisy.astype(float)).mean())
    assert max(mean_residuals) > 1.5 * min(mean_residuals)
    assert [entry.origin for entry in driver.runs.entries] == ["preview"]
    row.reset_button.click()
    assert row.editor.text() == "" and row.editor.placeholderText() == "auto"


def test_train_classical_method_displays_tuned_value(driver, pair_directory):
    driver.drop_paths(pair_directory)
    driver.select_method("rof")
    driver.trigger_command("train")
    tuned_lambda, row = driver.runs.current.model.settings["lambda"], driver.setting_rows["lambda"]
    assert row.editor.text() == ""
    assert float(row.editor.placeholderText().lstrip("≈")) == pytest.approx(tuned_lambda, rel=0.06)
    driver.type_setting("lambda", 2 * tuned_lambda)
    driver.wait_until_idle()
    assert driver.runs.current.origin == "preview" and len(driver.runs.entries) == 2
    assert driver.workspace.model_selection.model.settings["lambda"] == 2 * tuned_lambda


def test_first_compilation_shows_banner_and_is_cancellable(
    driver, pair_directory, monkeypatch, qtbot
):
    def compile_until_cancelled(method, cancel):
        cancel.wait()
        raise Cancelled

    monkeypatch.setattr("lcpde.training.precompilation.is_compiled", lambda method: False)
    monkeypatch.setattr(
        "lcpde.training.precompilation.compile_in_subprocess", compile_until_cancelled
    )
    driver.drop_paths(pair_directory)
    driver.trigger_command("train", wait=False)
    qtbot.waitUntil(driver.window.central_panel.compilation_banner.isVisible)
    driver.trigger_command("stop")
    assert (
        not driver.window.central_panel.compilation_banner.isVisible() and not driver.runs.entries
    )
    assert driver.window.commands["train"].isEnabled()


def test_selected_term_appears_in_pane_title(driver, pair_directory):
    driver.drop_paths(pair_directory)
    block = driver.train_model().model.heatmaps()[0].details[1]
    for row, column in (0, 0), *np.argwhere(block.values == 0)[:1]:
        driver.workspace.model_selection.select_term(int(block.term_indices[row, column]))
        driver.wait_until_idle()
        title = driver.window.central_panel.viewer.renderer.frame.request.layers[1].title
        assert to_plain(block.rows[row]) in title and block.title in title
        assert ("is zero" in title) == (block.values[row, column] == 0)
