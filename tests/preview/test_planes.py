import numpy as np
import tifffile

from lcpde.data.pairs import ArraySource, Pair
from lcpde.preview.planes import read_file_plane, read_pair_plane
from support.previews import create_noisy_pair


def test_read_file_plane_defaults_to_central_z(tmp_path):
    stack = np.random.default_rng(0).integers(0, 4096, (5, 2, 20, 24), np.uint16)
    tifffile.imwrite(path := tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    for index, (z, channel) in (None, (2, 0)), (9, (4, 1)):
        plane = read_file_plane(path, index=index)
        assert plane.is_in_stack and plane.view_data.channel == channel
        np.testing.assert_array_equal(plane.input_image.pixels, stack[z, channel])


def test_read_pair_plane_crops_shifted_pair():
    noisy, clean = create_noisy_pair()
    plane = read_pair_plane(Pair("pair", ArraySource(noisy), ArraySource(clean), shift=(-4, 6)))
    view_data = plane.view_data
    assert (view_data.region.shape, plane.uncropped_shape) == ((92, 122), (96, 128))
    input_region = view_data.region.translate(view_data.origin)
    target_region = view_data.region.translate(plane.target_origin)
    np.testing.assert_array_equal(view_data.input.pixels, noisy[input_region.slices])
    np.testing.assert_array_equal(view_data.target.pixels, clean[target_region.slices])
