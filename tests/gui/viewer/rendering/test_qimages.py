import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PySide6.QtGui import QColorSpace, QImage

from lcpde.preview.levels import apply_levels
from lcpde.preview.view_data import ViewData
from lcpde_gui.viewer.rendering.qimages import DIVERGING_COLORS, array_to_qimage, qimage_to_array

IMAGES = arrays(
    st.sampled_from([np.uint8, np.uint16, np.int16, np.int32, np.float16, np.float32, np.float64]),
    st.builds(
        lambda shape, channel_count: (*shape, channel_count),
        array_shapes(min_dims=2, max_dims=2),
        st.integers(1, 4),
    ),
)


@pytest.mark.filterwarnings("ignore:overflow")
@given(IMAGES)
def test_array_to_qimage_accepts_any_dtype_without_modifying_input(pixels):
    original_bytes = pixels.tobytes()
    view_data = ViewData(pixels, pixels[..., :1])
    assert np.isfinite(view_data.default_levels).all() and view_data.default_levels.span > 0
    image = array_to_qimage(apply_levels(view_data.input.pixels, view_data.default_levels))
    assert (image.height(), image.width()) == pixels.shape[:2]
    assert pixels.tobytes() == original_bytes


def test_array_to_qimage_applies_icc_profile(harness):
    profile = QColorSpace(QColorSpace.NamedColorSpace.SRgbLinear).iccProfile().data()
    displayed = harness.convert_to_rgb(array_to_qimage(np.full((1, 1, 3), 55, np.uint8), profile))
    assert displayed.ravel() == pytest.approx([128] * 3, abs=1)


def test_diverging_colors_encode_sign_on_blue_axis():
    negative, positive = np.array(DIVERGING_COLORS[:2]), np.array(DIVERGING_COLORS[:2:-1])
    blueness = [-0.5, -0.5, 1]
    assert (negative @ blueness > 30).all() and (positive @ blueness < -30).all()


@pytest.mark.parametrize(
    ("shape", "dtype", "image_format"),
    [
        ((5, 7), np.uint16, QImage.Format.Format_Grayscale16),
        ((5, 7, 4), np.uint8, QImage.Format.Format_RGBA8888),
    ],
)
def test_qimage_to_array_preserves_bit_depth_and_alpha(shape, dtype, image_format):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    pasted = qimage_to_array(QImage(pixels.data, 7, 5, pixels.strides[0], image_format))
    np.testing.assert_array_equal(pasted, pixels, strict=True)
