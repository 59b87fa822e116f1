import numpy as np

from support.previews import HeatModel


def test_tracker_throttles_checkpoints_but_not_final_model(harness, noisy_pair, monkeypatch):
    monkeypatch.setattr("lcpde_gui.viewer.rendering.result_tracker.TRAINING_DUTY_CYCLE", 1e-9)
    harness.add_pair(*noisy_pair)
    entry = harness.add_model(HeatModel())
    entry.status = "running"
    checkpoints = [HeatModel((rate, rate)) for rate in np.linspace(0.01, 0.1, 5)]
    for entry.model in checkpoints:
        harness.workspace.runs.updated.emit(entry)
        harness.wait_until_idle()
    assert [bool(model.processed_shapes) for model in checkpoints] == [True] + [False] * 4
    entry.status = "finished"
    harness.workspace.runs.updated.emit(entry)
    harness.wait_until_idle()
    np.testing.assert_array_equal(harness.get_pixels("Run"), checkpoints[-1].apply(noisy_pair[0]))


def test_tracker_cooldown_ignores_single_slow_frame(harness, noisy_pair, qtbot):
    harness.add_pair(*noisy_pair)
    entry, renderer = harness.add_model(HeatModel()), harness.viewer.renderer
    entry.status, renderer.render_seconds, entry.model = "running", 1e-3, HeatModel((0.01, 0.01))
    harness.workspace.runs.updated.emit(entry)
    harness.wait_until_idle()
    renderer.render_seconds = 60
    renderer.updated.emit()
    entry.model = HeatModel((0.02, 0.02))
    harness.workspace.runs.updated.emit(entry)
    qtbot.waitUntil(lambda: bool(entry.model.processed_shapes), timeout=10_000)
