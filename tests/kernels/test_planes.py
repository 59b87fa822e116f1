import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate

from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.image.dtypes import from_float, to_float
from lcpde.kernels.planes import from_planes, to_planes
from lcpde.kernels.stencil import apply_stencil

shapes = st.tuples(st.integers(1, 9), st.integers(1, 70), st.sampled_from([1, 3]))
views = st.sampled_from([np.s_[:], np.s_[::-1], np.s_[:, ::2], np.s_[::2, :, ::-1]])


@given(shapes, st.sampled_from([np.uint8, np.uint16, np.float32]), views)
def test_planes_round_trip_for_any_view(shape, dtype, view):
    pixels = from_float(np.random.default_rng(0).random(shape), dtype)[view]
    basis = get_opponent_basis(shape[2])
    planes = to_planes(pixels, to_affine(basis))
    np.testing.assert_allclose(planes, np.einsum("pc,yxc->pyx", basis, to_float(pixels)), atol=1e-6)
    restored = np.empty(shape, dtype)[view]
    from_planes(planes, restored, to_affine(basis.T))
    np.testing.assert_allclose(restored, pixels, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_from_planes_rounds_and_clips_integers(dtype):
    max_value = np.iinfo(dtype).max
    out = np.empty((1, 4, 1), dtype)
    from_planes(np.float32([[[-3, 0.4 / max_value, 0.6 / max_value, 7]]]), out)
    assert out.ravel().tolist() == [0, 0, 1, max_value]


def test_apply_stencil_matches_scipy_for_each_phase():
    rng = np.random.default_rng(0)
    planes, stencil = rng.random((1, 11, 70), np.float32), rng.normal(size=(2, 2, 3, 1, 5, 5))
    actual = apply_stencil(planes, stencil, np.arange(3.0))
    for y, x, c in np.ndindex(2, 2, 3):
        expected = correlate(planes[0], stencil[y, x, c, 0], mode="mirror") + c
        np.testing.assert_allclose(actual[c, y::2, x::2], expected[y::2, x::2], atol=1e-5)
