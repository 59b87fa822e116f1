from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.data.checks.inspection import prepare_pairs
from lcpde.errors import LcpdeError
from support.images import add_noise, crop_shifted, generate_texture, make_pair


@cache
def make_scene_pair(seed):
    return make_pair(add_noise(generate_texture(seed)), generate_texture(seed), f"img_{seed}")


def get_prepared_pairs(pairs):
    return prepare_pairs(pairs)[0]


def get_validation_names(pairs):
    return {pair.name for pair in get_prepared_pairs(pairs) if pair.validation}


@pytest.mark.parametrize(("pair_count", "expected"), [(2, 1), (5, 1), (20, 3), (40, 6)])
def test_split_fraction_independent_of_order(pair_count, expected):
    pairs = [make_scene_pair(seed) for seed in range(pair_count)]
    assert len(get_validation_names(pairs)) == expected
    assert get_validation_names(pairs[::-1]) == get_validation_names(pairs)
    assert get_prepared_pairs(get_prepared_pairs(pairs)) == get_prepared_pairs(pairs)


def test_split_groups_similar_images():
    views = [
        (seed, crop_shifted(generate_texture(seed, (160, 160)), index, -index))
        for index in range(3)
        for seed in range(7)
    ]
    pairs = [
        make_pair(add_noise(view, seed=index), view // 2, str(index))
        for index, (_, view) in enumerate(views)
    ]
    validation_groups = [views[int(name)][0] for name in get_validation_names(pairs)]
    assert len(validation_groups) == 3
    assert len(set(validation_groups)) == 1


@pytest.mark.parametrize("field", ["name", "group_id"])
def test_split_groups_by_name_or_group_id(field):
    template = {"name": "{}_{}", "group_id": "{}"}[field]
    pairs = [
        replace(make_scene_pair(index), **{field: template.format("abcdefg"[index % 7], index)})
        for index in range(21)
    ]
    validation_groups = [
        getattr(pair, field)[0] for pair in get_prepared_pairs(pairs) if pair.validation
    ]
    assert validation_groups == [validation_groups[0]] * 3


def test_split_propagates_explicit_assignments():
    pairs = [replace(make_scene_pair(index), group_id=str(index // 2)) for index in range(14)]
    pairs[4] = replace(pairs[4], validation=True)
    assert get_validation_names(pairs) == {"img_4", "img_5"}
    pairs[5] = replace(pairs[5], validation=False)
    assert "img_5" not in get_validation_names(pairs)
    assert "same scene" in prepare_pairs(pairs)[1][0].message
    assert not get_validation_names([replace(pair, validation=False) for pair in pairs])
    with pytest.raises(LcpdeError, match="every pair is used for validation"):
        get_prepared_pairs([replace(pair, validation=True) for pair in pairs])


def test_split_avoids_suspect_pair_for_validation():
    pairs = [make_scene_pair(index) for index in range(4)]
    (name,) = get_validation_names(pairs)
    pairs = [replace(pair, input=pair.target) if pair.name == name else pair for pair in pairs]
    assert get_validation_names(pairs).isdisjoint({name})


@pytest.mark.parametrize("shape", [(96, 60), (60, 96)])
def test_split_single_scene_uses_strips(shape):
    clean = generate_texture(0, shape)
    pairs = get_prepared_pairs(
        [make_pair(add_noise(clean, seed=seed), clean, str(seed)) for seed in range(2)]
    )
    assert [pair.validation for pair in pairs] == [False, True] * 2
    assert pairs[1].region == pairs[3].region
    targets = [pair.load()[1] for pair in pairs[:2]]
    np.testing.assert_array_equal(np.concatenate(targets, np.argmax(shape)), clean)
    assert targets[1].size / clean.size == pytest.approx(0.15, abs=0.03)


def test_split_tiny_or_unpaired_image_not_validated():
    tiny_pair = make_pair(np.zeros((1, 1), np.uint8), np.ones((1, 1), np.uint8))
    for pair in (tiny_pair, replace(make_scene_pair(0), target=None)):
        assert get_prepared_pairs([pair]) == [replace(pair, validation=False, shift=(0, 0))]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), min_size=1, max_size=12))
def test_split_has_every_channel_in_both_sets(keys):
    pairs = [
        replace(make_scene_pair(index), group_id=str(group_index), channel=channel)
        for index, (group_index, channel) in enumerate(keys)
    ]
    prepared = get_prepared_pairs(pairs)
    for channel in {pair.channel for pair in pairs}:
        assert {pair.validation for pair in prepared if pair.channel == channel} == {True, False}
    unsplit_assignments = {
        (pair.group_id, pair.validation) for pair in prepared if pair.region is None
    }
    assert len(unsplit_assignments) == len({name for name, _ in unsplit_assignments})
