from threading import Event

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lcpde.data.pairs import FileSource, Pair
from lcpde.training.record import RunEntry
from lcpde_gui.state.images import PairItem, UnpairedImage
from support.previews import HeatModel


def test_viewer_displays_input_result_target_and_scores(harness, noisy_pair):
    noisy, clean = noisy_pair
    harness.add_pair(noisy, clean)
    assert harness.titles == ["Input", "Target"]
    assert not harness.viewer.strength_slider.isVisible()
    harness.add_model(HeatModel())
    assert harness.titles == ["Input", "Run", "Target"]
    for title, image in ("Input", noisy), ("Run", HeatModel().apply(noisy)):
        np.testing.assert_array_equal(harness.get_pixels(title), image)
        psnr = peak_signal_noise_ratio(clean, image)
        ssim = structural_similarity(clean, image, channel_axis=2)
        assert harness.get_layer(title).scores_text == f"PSNR {psnr:.2f} dB · SSIM {ssim:.3f}"
    assert harness.get_layer("Run").scores_text in harness.panes[1].accessibleDescription()


def test_viewer_computes_only_visible_region_and_equals_export(harness, noisy_pair):
    harness.add_pair(*noisy_pair)
    harness.add_model(model := HeatModel())
    camera = harness.camera
    camera.set_zoom(16)
    harness.wait_until_idle()
    model.processed_shapes.clear()
    harness.viewer.strength_slider.slider.setValue(60)
    harness.wait_until_idle()
    assert model.processed_shapes == [camera.visible_region.shape] != [camera.image_region.shape]
    expected = HeatModel().apply(noisy_pair[0], 0.6)[camera.visible_region.slices]
    np.testing.assert_array_equal(harness.get_pixels("Run"), expected)
    assert harness.get_layer("Run").scores_text.endswith("in view")


def test_viewer_marks_region_of_global_model_approximate(harness, noisy_pair):
    model = HeatModel()
    model.halo = None
    harness.add_image(noisy_pair[0])
    harness.add_model(model)
    assert harness.get_layer("Run").status == ""
    harness.camera.set_zoom(16)
    harness.workspace.model_selection.set_strength(0.5)
    harness.wait_until_idle()
    assert harness.get_layer("Run").status == "Approximate"
    assert harness.viewer.strength_slider.value == 50


def test_viewer_reports_divergence_only_in_result_pane(harness, noisy_pair):
    harness.add_pair(*noisy_pair)
    harness.add_model(HeatModel((np.inf, 0)))
    assert harness.get_layer("Run").status.startswith("The model diverged")
    assert harness.get_layer("Run").rendered.image is None
    assert harness.get_layer("Input").scores_text


def test_viewer_displays_input_while_kernels_compile(harness, noisy_pair, qtbot, monkeypatch):
    compiled = Event()
    monkeypatch.setattr(harness.workspace.compiler, "ensure_compiled", lambda *_: compiled.wait(20))
    harness.add_image(noisy_pair[0])
    harness.workspace.runs.add(RunEntry.from_model("Run", HeatModel()))
    qtbot.waitUntil(lambda: harness.titles == ["Input", "Run"])
    assert (harness.get_layer("Input").status, harness.get_layer("Run").status) == (
        "",
        "Preparing…",
    )
    compiled.set()
    harness.wait_until_idle()
    assert harness.get_layer("Run").status == ""


def test_viewer_reports_name_of_unreadable_file(harness, tmp_path, errors):
    (path := tmp_path / "broken.png").write_bytes(b"not an image")
    harness.add_item(PairItem(Pair("broken", FileSource(path), FileSource(path))))
    assert "broken.png" in harness.get_layer("Input").status
    assert "broken.png" in str(errors.pop())


def test_viewer_skipped_channel_has_no_result(harness, stack_file):
    harness.add_item(UnpairedImage("cells", stack_file[0]))
    harness.add_model(HeatModel())
    harness.workspace.images.set_skipped_channels([0])
    harness.wait_until_idle()
    assert harness.titles == ["Input"]
