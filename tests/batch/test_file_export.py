import numpy as np
import pytest
import tifffile

from lcpde import LcpdeError, read_image
from lcpde.batch import Recipe, export
from support.batches import IdentityModel
from support.models import InvertModel, generate_noise

GRAY = generate_noise((20, 30))


def test_export_copies_skipped_channel(tmp_path):
    stack = generate_noise((3, 2, 8, 9), np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    export(Recipe(InvertModel(), skip_channels=[1]), tmp_path / "in.tif", tmp_path / "out.tif")
    expected = np.stack([~stack[:, 0], stack[:, 1]], axis=1)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), expected)


@pytest.mark.parametrize(
    "pixels", [GRAY * np.float32(16), GRAY.astype(np.int16) - 100, GRAY.astype(np.int32)]
)
def test_export_rejects_format_that_saturates_values(tmp_path, pixels):
    np.save(tmp_path / "a.npy", pixels)
    with pytest.raises(LcpdeError, match="PNG would lose"):
        export(Recipe(IdentityModel()), tmp_path / "a.npy", tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize("pixels", [GRAY / 200 - 0.1, GRAY.astype(np.int16), 0.0 * GRAY])
def test_export_accepts_format_that_only_rounds_and_clips(tmp_path, pixels):
    np.save(tmp_path / "a.npy", pixels)
    export(Recipe(IdentityModel()), tmp_path / "a.npy", tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").pixels.dtype == np.uint16
