import imageio.v3 as iio
import numpy as np
import pytest

from lcpde.data.pairing import pair_files
from lcpde.io.reading import read_image
from lcpde.io.writing import write_image
from lcpde.model.multichannel import ModelSet
from lcpde_gui.state.images import PairItem, UnpairedImage
from support.previews import HeatModel


def test_export_stack_writes_all_planes_equal_to_preview(
    harness, actions, stack_file, mock_file_dialogs, tmp_path
):
    path, pixels = stack_file
    harness.add_item(UnpairedImage("cells", path))
    harness.add_model(ModelSet({"channel 1": HeatModel(time_steps=1), "channel 2": HeatModel()}))
    harness.workspace.model_selection.set_strength(0.5)
    harness.select_plane(C=1)
    mock_file_dialogs(output_path := tmp_path / "out.tif")
    actions["export_result"].trigger()
    harness.wait_until_idle()
    exported = read_image(output_path)
    assert exported.metadata.z_step == 0.7
    previewed = harness.viewer.renderer.frame.exact_pyramids[
        harness.get_layer("Run").layer.source
    ].pixels
    np.testing.assert_array_equal(exported.pixels[0, 2, 1], previewed[..., 0])
    np.testing.assert_array_equal(
        exported.pixels[1, 0, 0], HeatModel(time_steps=1).apply(pixels[1, 0, 0], 0.5)
    )


@pytest.mark.parametrize("sample_count", [2, 4])
def test_export_preserves_alpha(harness, actions, mock_file_dialogs, tmp_path, sample_count):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, sample_count), np.uint8)
    iio.imwrite(path := tmp_path / "transparent.png", pixels)
    harness.add_item(UnpairedImage("transparent", path))
    harness.add_model(HeatModel())
    mock_file_dialogs(output_path := tmp_path / "out.png")
    actions["export_result"].trigger()
    harness.wait_until_idle()
    np.testing.assert_array_equal(iio.imread(output_path), HeatModel().apply(pixels))


def test_export_refuses_to_overwrite_project_image(
    harness, actions, noisy_pair, mock_file_dialogs, tmp_path, errors
):
    paths = tmp_path / "noisy.png", tmp_path / "clean.png"
    for path, pixels in zip(paths, noisy_pair, strict=True):
        write_image(path, pixels)
    harness.add_item(PairItem(*pair_files(*paths)))
    harness.add_model(HeatModel())
    for path in (*paths, tmp_path / "result.png"):
        mock_file_dialogs(path)
        actions["export_result"].trigger()
        harness.wait_until_idle()
    for path, pixels in reversed(list(zip(paths, noisy_pair, strict=True))):
        assert path.name in str(errors.pop())
        np.testing.assert_array_equal(read_image(path).pixels, pixels)
    np.testing.assert_array_equal(
        read_image(tmp_path / "result.png").pixels, harness.get_pixels("Run")
    )
