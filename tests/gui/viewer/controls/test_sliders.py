import numpy as np
import pytest

from lcpde.data.pairing import pair_files
from lcpde_gui.state.images import PairItem, UnpairedImage
from support.previews import HeatModel


class AdaptiveModel(HeatModel):
    """Stops after 2 of its 6 time steps on a wide image, and after 4 on a tall one."""

    def __init__(self, last_step=None):
        super().__init__(time_steps=6)
        self.last_step = last_step

    def compute_image_statistics(self, pixels):
        return 2 if pixels.shape[1] > len(pixels) else 4

    def select_stop_step(self, image_statistics, cancel):
        return image_statistics

    def process_tile(self, tile, context, out):
        step_count = self.last_step or context.image_statistics
        HeatModel(time_steps=step_count).process_tile(tile, context, out)

    def until(self, step):
        return AdaptiveModel(step)


@pytest.mark.slow
def test_disabled_terms_and_time_step_playback(harness, noisy_pair, qtbot):
    noisy = noisy_pair[0]
    harness.add_image(noisy)
    harness.add_model(HeatModel())
    harness.workspace.model_selection.set_disabled_terms([1])
    harness.wait_until_idle()
    np.testing.assert_array_equal(
        harness.get_pixels("Run (1 term off)"), HeatModel((0.2, 0)).apply(noisy)
    )
    harness.workspace.model_selection.set_disabled_terms([])
    harness.wait_until_idle()
    images_by_title = {}
    harness.viewer.renderer.updated.connect(
        lambda: images_by_title.update({harness.titles[1]: harness.get_pixels(harness.titles[1])})
    )
    harness.viewer.time_slider.play_button.click()
    qtbot.waitUntil(lambda: "Run" in images_by_title, timeout=20_000)
    assert list(images_by_title) == ["Run (step 0)", "Run (step 1)", "Run (step 2)", "Run"]
    for step_count, image in enumerate(images_by_title.values()):
        np.testing.assert_array_equal(image, HeatModel(time_steps=step_count).apply(noisy))
    assert not harness.viewer.time_slider.play_button.isChecked()


def test_time_slider_marks_adaptive_stop_and_allows_later_steps(harness, noisy_pair):
    image, slider = noisy_pair[0], harness.viewer.time_slider
    harness.add_image(image)
    harness.add_model(AdaptiveModel())
    assert (slider.slider.marker_value, slider.value, slider.spin_box.maximum()) == (2, 2, 6)
    assert np.array_equal(harness.get_pixels("Run"), HeatModel(time_steps=2).apply(image))
    slider.spin_box.setValue(6)
    harness.wait_until_idle()
    assert np.array_equal(harness.get_pixels("Run (step 6)"), HeatModel(time_steps=6).apply(image))


def test_time_slider_marker_updates_with_image_and_model(harness, noisy_pair):
    slider = harness.viewer.time_slider
    harness.add_image(noisy_pair[0])
    harness.add_model(AdaptiveModel())
    harness.add_item(UnpairedImage("tall", pixels=noisy_pair[0][:, :40]))
    assert (slider.slider.marker_value, slider.value, harness.titles[-1]) == (4, 4, "Run")
    harness.add_model(HeatModel(time_steps=6), "Plain")
    assert (slider.slider.marker_value, slider.value, harness.titles[-1]) == (None, 6, "Plain")


def test_stack_sliders_select_plane_and_preserve_channel_levels(harness, stack_file):
    path, pixels = stack_file
    harness.add_item(UnpairedImage("cells", path))
    assert [
        axis for axis, slider in harness.viewer.stack_bar.sliders.items() if slider.isVisible()
    ] == [*"ZTC"]
    np.testing.assert_array_equal(harness.select_plane(), pixels[0, 2, 0])
    assert harness.get_pixels("Input").max() == 255
    harness.viewer.contrast_bar.white_slider.setValue(1000)
    custom_levels = harness.viewer.contrast_bar.levels
    np.testing.assert_array_equal(harness.select_plane(Z=4, C=1), pixels[0, 4, 1])
    assert harness.get_pixels("Input").max() == 255
    harness.select_plane(T=1)
    assert harness.get_pixels("Input").max() == pytest.approx(128, abs=2)
    harness.select_plane(C=0)
    assert harness.viewer.contrast_bar.levels == custom_levels


def test_stack_sliders_select_pair_of_plane(harness, stack_file, tmp_path):
    path, pixels = stack_file
    (target := tmp_path / "target.tif").write_bytes(path.read_bytes())
    images = harness.workspace.images
    images.add([PairItem(pair) for pair in pair_files(path, target)])
    harness.wait_until_idle()
    np.testing.assert_array_equal(harness.select_plane(Z=3, C=1), pixels[0, 3, 1])
    assert images.current.pair.channel == 1
