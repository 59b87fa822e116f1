from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.data.name_matching import FileEntry, get_pair_name, match_names

ROOT = Path("low light", "raw images").absolute()


def match_paths(names):
    return match_names([FileEntry(ROOT / name, (ROOT.name, *Path(name).parts)) for name in names])


def get_matched_pairs(names):
    return [
        tuple(path.relative_to(ROOT).as_posix() for path in pair)
        for pair in match_paths(names).pairs
    ]


@pytest.mark.parametrize(
    ("input_path", "target_path", "expected_name"),
    [
        ("input/a.png", "target/a.png", "a"),
        ("Noisy/A.JPG", "GT/a.tif", "A"),
        ("noisy/MyPic.png", "clean/mypic.png", "MyPic"),
        ("low/1.png", "high/1.png", "1"),
        ("Low/low00001.png", "Normal/normal00001.png", "00001"),
        ("raw/a.ome.tif", "Ground Truth/a.tif", "a"),
        ("images/a.jpg", "masks/a_mask.png", "a"),
        ("train_blur/day 2/a.png", "train_sharp/day 2/a.png", "day 2/a"),
        ("scene/input/a.png", "scene/target/a.png", "scene/a"),
        ("x/a.png", "y/a.png", "a"),
        ("Canon_3200_chair_11_real.JPG", "Canon_3200_chair_11_mean.JPG", "Canon_3200_chair_11"),
        ("noisy_01.png", "clean_01.png", "01"),
        ("cellNoisy.png", "cellGroundTruth.png", "cell"),
        ("a.png", "a-gt.png", "a"),
        ("a_noisy.png", "a.png", "a"),
        ("0001_NOISY_SRGB_010.PNG", "0001_GT_SRGB_010.PNG", "0001_SRGB_010"),
        ("S6/NOISY_SRGB_010.PNG", "S6/GT_SRGB_010.PNG", "S6/SRGB_010"),
        ("desk/noisy.png", "desk/clean.png", "desk"),
        ("noisy.png", "clean.png", "noisy"),
        ("input/clean_room.png", "target/clean_room.png", "clean_room"),
        ("input/img_1.png", "target/img_001.png", "img_1"),
        ("input/cafe\u0301 細胞.png", "target/CAFÉ 細胞.png", "café 細胞"),
        ("noisy_iso6400/a.png", "clean/a.png", "a"),
    ],
)
def test_match_names_supported_layout(input_path, target_path, expected_name):
    assert (
        get_matched_pairs([input_path, target_path])
        == get_matched_pairs([target_path, input_path])
        == [(input_path, target_path)]
    )
    assert get_pair_name(ROOT / input_path, ROOT / target_path, ROOT) == expected_name


@pytest.mark.parametrize(
    "stems",
    [
        ["high_1", "low_1"],
        ["1_11", "11_1"],
        ["a-1", "a_1"],
        ["1", "01"],
        ["कि", "की"],
        ["(1)", "1"],
    ],
)
def test_match_names_distinguishes_similar_names(stems):
    expected = {(f"input/{stem}.png", f"target/{stem}.png") for stem in stems}
    assert set(get_matched_pairs([name for pair in expected for name in pair])) == expected


@pytest.mark.parametrize(
    "names",
    [
        ["input/a.png", "input/a.jpg", "target/a.png"],
        ["noisy/a.png", "blur/a.png", "clean/a.png"],
        ["input/a.png", "gt/a.png", "clean/a.png"],
        ["monday/a.png", "tuesday/a.png"],
    ],
)
def test_match_names_reports_ambiguity(names):
    matches = match_paths(names)
    assert not matches.pairs
    assert [len(group) for group in matches.ambiguous] == [len(names)]


def test_match_names_two_formats_give_two_pairs():
    expected = [("input/a.png", "target/a.png"), ("input/a.tif", "target/a.tif")]
    assert get_matched_pairs([name for pair in expected for name in pair]) == expected


def test_match_names_previous_output_unpaired():
    matches = match_paths(["input/a.png", "output/a.png", "target/a.png"])
    assert matches.pairs == [(ROOT / "input/a.png", ROOT / "target/a.png")]
    assert matches.unpaired == [ROOT / "output/a.png"]


def test_match_names_different_parent_directories():
    input_path, target_path = Path("disk/a/noisy/1.png"), Path("other/clean/1.png")
    files = [FileEntry(path, path.parts[-2:]) for path in (input_path, target_path)]
    assert match_names(files).pairs == [(input_path, target_path)]


@given(st.sets(st.integers(0, 30)), st.sets(st.integers(0, 30)), st.randoms())
def test_match_names_missing_files_in_any_order(inputs, targets, random):
    names = [f"input/f{index}.png" for index in inputs] + [
        f"target/f{index}.tif" for index in targets
    ]
    random.shuffle(names)
    common_indices = sorted(inputs & targets)
    assert get_matched_pairs(names) == [
        (f"input/f{index}.png", f"target/f{index}.tif") for index in common_indices
    ]
    assert len(match_paths(names).unpaired) == len(inputs ^ targets)
