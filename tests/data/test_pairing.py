import numpy as np
import pytest
import tifffile

from lcpde.data.pairing import create_single_image_pairs, find_pairs, pair_files, pairs_from
from lcpde.diagnostics import DiagnosticCollector, get_messages
from lcpde.errors import LcpdeError, SettingError
from lcpde.image.axes import AmbiguousAxesError
from support.images import generate_texture, save_image

SMALL_IMAGE = generate_texture(0, (12, 14))


def write_images(directory, *names):
    for name in names:
        save_image(directory / name, SMALL_IMAGE)
    return directory


def write_stack(path, pixels, axes):
    tifffile.imwrite(path, pixels, ome=True, photometric="minisblack", metadata={"axes": axes})


def test_find_pairs_non_image_and_unpaired_files(tmp_path):
    write_images(tmp_path, "input/é 2.PNG", "target/é 2.tif", "input/é 10.png", "target/é 10.png")
    write_images(tmp_path, "input/orphan.png")
    for filename in ("Thumbs.db", "._é 2.png", "notes.txt"):
        (tmp_path / "input" / filename).write_text("stray")
    for paths in ([tmp_path], [*tmp_path.iterdir(), tmp_path], list(tmp_path.glob("*/*"))):
        result = find_pairs(paths)
        assert [pair.name for pair in result.pairs] == ["é 2", "é 10"]
        assert result.unpaired == [tmp_path / "input/orphan.png"]
    diagnostics = DiagnosticCollector()
    assert pairs_from(str(tmp_path), notify=diagnostics.add) == result.pairs
    assert "orphan.png" in get_messages(diagnostics)[0]


def test_pairs_from_stacks_with_different_axis_order(tmp_path):
    planes = np.arange(3 * 2, dtype=np.uint8).reshape(3, 2, 1, 1) + np.zeros((12, 14), np.uint8)
    write_stack(tmp_path / "a_noisy.tif", planes, "ZCYX")
    write_stack(tmp_path / "a_gt.tif", planes.swapaxes(0, 1), "CZYX")
    pairs = pairs_from(tmp_path)
    assert [pair.channel for pair in pairs] == [0, 1] * 3
    assert {pair.group_id for pair in pairs} == {"a"}
    assert len({pair.name for pair in pairs}) == 6
    assert [[image[0, 0] for image in pair.load()] for pair in pairs] == [
        [index, index] for index in range(6)
    ]
    assert pairs_from(tmp_path, skip_channels=[0]) == pairs[1::2]


def test_pairs_from_stack_size_mismatch(tmp_path):
    write_stack(tmp_path / "a_noisy.tif", np.stack([SMALL_IMAGE] * 5), "ZYX")
    write_stack(tmp_path / "a_gt.tif", np.stack([SMALL_IMAGE] * 6), "ZYX")
    with pytest.raises(LcpdeError, match=r"a_noisy.tif \(Z=5\) and .*a_gt.tif \(Z=6\)"):
        pairs_from(tmp_path)


def test_find_pairs_ambiguous_axes(tmp_path):
    for name in ("a_noisy.npy", "a_gt.npy"):
        np.save(tmp_path / name, np.stack([SMALL_IMAGE] * 2))
    with pytest.raises(AmbiguousAxesError):
        find_pairs([tmp_path])
    assert [pair.channel for pair in pairs_from(tmp_path, axes="CYX")] == [0, 1]


def test_pairs_from_predefined_split(tmp_path):
    for split in ("train", "val", "test"):
        write_images(tmp_path / split, f"input/{split}.png", f"target/{split}.png")
    diagnostics = DiagnosticCollector()
    pairs = pairs_from(tmp_path, notify=diagnostics.add)
    assert [(pair.name, pair.validation) for pair in pairs] == [
        ("train/train", False),
        ("val/val", True),
    ]
    assert "2 others" in get_messages(diagnostics)[0]
    assert [pair.name for pair in pairs_from(tmp_path, split="test")] == ["test"]


def test_pair_files_explicit_files_and_directories(tmp_path):
    write_images(tmp_path, "monday/a.png", "monday/b.png", "tuesday/A.tif")
    expected = (tmp_path / "monday/a.png", tmp_path / "tuesday/A.tif")
    for paths in (expected, (tmp_path / "monday", tmp_path / "tuesday")):
        assert [pair.paths for pair in pair_files(*paths)] == [expected]


def test_pairs_from_single_images(tmp_path):
    write_images(tmp_path, "a.png", "a.tif", "deep/b.png")
    pairs = pairs_from(tmp_path, "gaussian:5")
    assert [pair.name for pair in pairs] == ["a.png", "a.tif", "deep/b"]
    assert all(pair.input is None and pair.degrade == "gaussian:5" for pair in pairs)
    assert [pair.load()[1] for pair in create_single_image_pairs([tmp_path])] == [None] * 3


def test_pairs_from_single_images_selects_role(tmp_path):
    write_images(tmp_path, "input/a.png", "target/a.png")
    assert [pair.paths for pair in pairs_from(tmp_path, "bayer")] == [(tmp_path / "target/a.png",)]
    assert [pair.paths for pair in pairs_from(tmp_path, targets=False)] == [
        (tmp_path / "input/a.png",)
    ]


def test_pairs_from_arrays_and_paths(tmp_path):
    path = save_image(tmp_path / "a.png", SMALL_IMAGE)
    pairs = pairs_from(
        [(SMALL_IMAGE[..., None], SMALL_IMAGE / 255), (path, SMALL_IMAGE)], align=False
    )
    assert [image.shape for pair in pairs for image in pair.load()] == [SMALL_IMAGE.shape] * 4
    assert [pair.shift for pair in pairs] == [(0, 0)] * 2
    assert pairs_from([SMALL_IMAGE], "blur:1")[0].load()[0].dtype == np.float32


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        ([], "no pairs"),
        ("no such folder", "no such folder: there is no such"),
        (SMALL_IMAGE, "a folder or a list"),
        ([SMALL_IMAGE], "must be .input, target."),
        ([(SMALL_IMAGE, SMALL_IMAGE[0])], "the target of pair 1 .* must have the shape"),
        (
            [(SMALL_IMAGE, SMALL_IMAGE), (SMALL_IMAGE + 0j, SMALL_IMAGE)],
            "the input of pair 2 .* real numbers",
        ),
        ([(None, SMALL_IMAGE)], "must be an array"),
    ],
)
def test_pairs_from_invalid_data(data, expected_message):
    with pytest.raises(LcpdeError, match=expected_message):
        pairs_from(data)


def test_pairs_from_no_pairs_or_conflicting_options(tmp_path):
    with pytest.raises(LcpdeError, match=r"a\.png.*pair by name"):
        pairs_from(write_images(tmp_path, "a.png"))
    with pytest.raises(SettingError, match="choose one"):
        pairs_from(tmp_path, "bayer", bursts=True)


def test_pairs_from_rgb_as_channels(tmp_path):
    pixels = np.dstack([generate_texture(index) for index in range(3)])
    save_image(tmp_path / "a.png", pixels)
    pairs = pairs_from(tmp_path, "gaussian:5", axes="YXC", skip_channels=[1])
    assert [pair.channel for pair in pairs] == [0, 2]
    np.testing.assert_array_equal(pairs[1].load()[1], pixels[..., 2])


@pytest.mark.parametrize(
    ("skip_channels", "expected_message"),
    [([2], "more than 2"), ([-1], "from 0"), ([0, 1], "Every channel")],
)
def test_pairs_from_invalid_skip_channels(tmp_path, skip_channels, expected_message):
    np.save(tmp_path / "a.npy", [generate_texture(0), generate_texture(1)])
    with pytest.raises(LcpdeError, match=expected_message):
        pairs_from(tmp_path, "gaussian:5", axes="CYX", skip_channels=skip_channels)
