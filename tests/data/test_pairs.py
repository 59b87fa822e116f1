from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.data.degradations import parse_degradation
from lcpde.data.pairs import ArraySource, FileSource, Pair
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from support.images import crop_shifted, generate_texture, load_photograph, make_pair, save_image

SHIFTS = st.tuples(st.integers(-9, 9), st.integers(-9, 9))


@given(SHIFTS, st.sampled_from([None, Region((11, 13), (40, 50))]))
def test_load_aligns_with_shift_and_region(shift, region):
    pair = make_pair(
        crop_shifted(generate_texture(0)),
        crop_shifted(generate_texture(0), *shift),
        shift=shift,
        region=region,
    )
    input_image, target_image = pair.load()
    assert input_image.shape == (
        region.shape if region else (64 - abs(shift[0]), 64 - abs(shift[1]))
    )
    for image in (target_image, *pair.swap_sources().load()):
        np.testing.assert_array_equal(image, input_image)


@given(SHIFTS)
def test_load_preserves_mosaic_phase(shift):
    mosaic = np.tile(np.uint8([[1, 2], [2, 3]]), (20, 20))
    pair = make_pair(
        mosaic, load_photograph()[:40, :40], shift=shift, region=Region((1, 3), (40, 40))
    )
    assert pair.load()[0][:2, :2].tolist() == [[1, 2], [2, 3]]


def test_load_preserves_dtype_and_drops_alpha(tmp_path):
    uint16_image = load_photograph().astype(np.uint16) * 257
    with_alpha = np.dstack([load_photograph(), load_photograph()[..., 0]])
    pair = Pair(
        "a", ArraySource(with_alpha), FileSource(save_image(tmp_path / "a.png", uint16_image))
    )
    for loaded, expected in zip(pair.load(), (load_photograph(), uint16_image), strict=True):
        np.testing.assert_array_equal(loaded, expected, strict=True)


def test_load_converts_rgb_to_gray_only_if_channels_equal():
    gray = np.dstack([generate_texture(0)] * 3)
    colored = gray.copy()
    colored[5, 7, 2] ^= 1
    assert [image.ndim for image in make_pair(colored, gray).load()] == [3, 2]


def test_load_size_mismatch_names_both_files(tmp_path):
    input_source = FileSource(save_image(tmp_path / "a.png", generate_texture(0, (20, 30))))
    target_source = FileSource(save_image(tmp_path / "b.png", generate_texture(0, (20, 31))))
    with pytest.raises(LcpdeError, match=r"a\.png is 30 × 20 and .*b\.png is 31 × 20"):
        Pair("a", input_source, target_source).load()


def test_load_seeds_degradation_by_name():
    pair = Pair("a", None, ArraySource(np.zeros((30, 30), np.uint8)), degrade="gaussian:25")
    input_image, target_image = pair.load()
    assert (input_image.dtype, input_image.shape, target_image.dtype) == (
        np.float32,
        (30, 30),
        np.uint8,
    )
    assert input_image.min() < 0
    np.testing.assert_array_equal(pair.load()[0], input_image)
    assert not np.array_equal(replace(pair, name="b").load()[0], input_image)


def test_load_starts_mosaic_at_region_origin():
    pair = Pair("a", None, ArraySource(load_photograph()), "bayer", region=Region((1, 1), (9, 9)))
    input_image, target_image = pair.load()
    np.testing.assert_array_equal(
        input_image, parse_degradation("bayer")(target_image, None)[..., 0]
    )


def test_pair_invalid_sources_or_region():
    source = ArraySource(generate_texture(0))
    with pytest.raises(LcpdeError, match="needs either"):
        Pair("a", None, source)
    with pytest.raises(LcpdeError, match="selects no pixels"):
        Pair("a", source, source, region=Region((200, 200), (300, 300))).load()
    with pytest.raises(LcpdeError, match="swapping requires an input and a target"):
        Pair("a", source, None).swap_sources()
