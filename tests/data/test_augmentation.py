import numpy as np
import pytest

from lcpde.data.augmentation import Orientation, pad_to_shape

ORIENTATIONS = [Orientation.from_index(index) for index in range(8)]


def test_orientation_indices_give_all_symmetries():
    planes = np.arange(4).reshape(1, 2, 2)
    assert len({orientation.apply(planes).tobytes() for orientation in ORIENTATIONS}) == 8


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize("shape", [(3, 5), (4, 3, 5)])
def test_orientation_maps_source_shape_without_copy(orientation, shape):
    planes = np.zeros((2, *orientation.get_source_shape(shape)))
    result = orientation.apply(planes, shape)
    assert result.shape == (2, *shape)
    assert np.shares_memory(result, planes)


@pytest.mark.parametrize(("mode", "expected"), [("reflect", [1, 2, 1]), ("symmetric", [1, 2, 2])])
def test_pad_to_shape_mode(mode, expected):
    assert pad_to_shape(np.array([[[1, 2]]]), (1, 3), mode).tolist() == [[expected]]
