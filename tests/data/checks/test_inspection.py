import gc
import os
import weakref
from contextlib import contextmanager
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde._utils.threads import disable_parallelism
from lcpde.data.checks.inspection import align_pair, inspect_pair, map_readable, prepare_pairs
from lcpde.data.degradations import parse_degradation
from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import ArraySource, FileSource, Pair
from lcpde.diagnostics import get_messages
from lcpde.errors import LcpdeError
from lcpde.io import file_cache
from support.images import (
    add_noise,
    crop_shifted,
    generate_texture,
    load_photograph,
    make_pair,
    save_image,
)


def make_shifted_pair(**fields):
    return make_pair(
        add_noise(crop_shifted(generate_texture(0))),
        crop_shifted(generate_texture(0), 2, -3),
        "moved",
        **fields,
    )


def test_inspect_pair_psnr_after_alignment():
    input_image, target_image = align_pair(make_shifted_pair()).load()
    assert input_image.shape == (62, 61)
    assert inspect_pair(make_shifted_pair()).psnr == pytest.approx(
        peak_signal_noise_ratio(target_image, input_image)
    )


def test_prepare_pairs_corrects_shift_unless_set():
    pairs, diagnostics = prepare_pairs([make_shifted_pair()])
    assert {pair.shift for pair in pairs} == {(2, -3)}
    assert (
        diagnostics[0].message
        == "moved: the target is shifted 2 px down and 3 px left; this is corrected."
    )
    pairs, diagnostics = prepare_pairs([make_shifted_pair(shift=(0, 0))])
    assert {pair.shift for pair in pairs} == {(0, 0)}
    assert (diagnostics[0].code, diagnostics[0].subject) == ("shifted", "moved")
    assert "not corrected" in diagnostics[0].message


def test_inspect_pair_thumbnail_auto_contrast():
    dim = generate_texture(0, (300, 200)).astype(np.uint16)
    inspection = inspect_pair(Pair("dim", ArraySource(dim), None))
    assert inspection.psnr is None
    assert inspection.thumbnail.shape == (75, 50, 3)
    assert np.ptp(inspection.thumbnail) == 255


def test_prepare_pairs_rereads_only_changed_files(tmp_path, monkeypatch):
    paths = (
        save_image(tmp_path / "a.png", add_noise(generate_texture(0))),
        save_image(tmp_path / "b.png", generate_texture(0)),
    )
    pair = Pair("a", *map(FileSource, paths))
    inspect_pair(pair)
    with monkeypatch.context() as patch:
        patch.setattr(
            FileSource,
            "read",
            lambda source: pytest.fail("a source was read despite the cached check"),
        )
        prepare_pairs([replace(pair, validation=False)])
    os.utime(save_image(paths[0], generate_texture(0)), (0, 0))
    assert "identical" in prepare_pairs([pair])[1][0].message


def test_prepare_pairs_releases_images():
    pixels = add_noise(generate_texture(0))
    pixels_ref = weakref.ref(pixels)
    prepare_pairs([make_pair(pixels, generate_texture(0))])
    del pixels
    gc.collect()
    assert pixels_ref() is None


def test_prepare_pairs_cancels_during_read():
    cancel, released, finished = CancellationToken(), Event(), Event()

    class BlockingSource(ArraySource):
        def read(self):
            cancel.cancel()
            released.wait(30)
            finished.set()
            return self.pixels

    with pytest.raises(Cancelled):
        prepare_pairs([Pair("a", BlockingSource(generate_texture(0)), None)], cancel)
    assert not finished.is_set()
    released.set()


@pytest.mark.parametrize("content", [None, b"not an image"])
def test_prepare_pairs_error_names_unreadable_file(tmp_path, content):
    if content:
        (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(LcpdeError, match=r"bad\.png"):
        prepare_pairs([Pair("a", FileSource(tmp_path / "bad.png"), None)], CancellationToken())


def test_prepare_pairs_limits_diagnostics_per_code():
    _, diagnostics = prepare_pairs(
        [
            make_pair(generate_texture(index), generate_texture(index), f"{index}.")
            for index in range(14)
        ]
    )
    assert len(diagnostics) == 11
    assert diagnostics[-1].message == "4 more of type 'identical' not shown."


def test_prepare_pairs_opens_and_closes_stack_once(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", [generate_texture(seed, (20, 20)) for seed in range(20)])
    events, open_image = [], file_cache.open_image

    @contextmanager
    def record_open_image(*arguments):
        events.append("opened")
        with open_image(*arguments) as file:
            yield file
        events.append("closed")

    monkeypatch.setenv("LCPDE_THREADS", "1")
    monkeypatch.setattr(file_cache, "open_image", record_open_image)
    prepare_pairs(pairs_from(tmp_path, "gaussian:5"), CancellationToken())
    assert events == ["opened", "closed"]


@pytest.mark.parametrize(
    ("gains", "should_report"), [((1, 5), True), ((5, 5), False), ((1, 1.5), False)]
)
def test_prepare_pairs_exposure_mismatch(gains, should_report):
    pairs = [
        make_pair(
            (add_noise(generate_texture(index)) / gain).astype(np.uint8),
            generate_texture(index),
            f"field {index}",
        )
        for index, gain in enumerate(gains)
    ]
    text = " ".join(get_messages(prepare_pairs(pairs)[1]))
    assert ("exposure" in text and "in field 1, but" in text) == should_report


@pytest.mark.parametrize(("swapped_count", "expected_names"), [(1, "123"), (2, "23"), (3, "0123")])
def test_prepare_pairs_excludes_swapped_unless_majority(swapped_count, expected_names):
    pairs = [
        make_pair(add_noise(generate_texture(index)), generate_texture(index), str(index))
        for index in range(4)
    ]
    pairs[:swapped_count] = [pair.swap_sources() for pair in pairs[:swapped_count]]
    prepared, diagnostics = prepare_pairs(pairs)
    assert "".join(pair.name for pair in prepared) == expected_names
    assert diagnostics[0].message.endswith(
        "used unchanged." if "0" in expected_names else "The pair is excluded."
    )
    assert prepare_pairs(prepared)[0] == prepared


def load_photograph_crops():
    images = [
        load_photograph(name) for name in ("astronaut", "coffee", "chelsea", "camera", "brick")
    ]
    crops = [image[y : y + 128, y : y + 128] for image in images for y in (0, 128)]
    return [gaussian_filter(crop, 0.5, axes=(0, 1)) for crop in crops]


@pytest.mark.parametrize("spec", ["gaussian:4+jpeg:90", "blur:1", "jpeg:15"])
def test_prepare_pairs_detects_swapped_outlier(spec):
    degrade, rng = parse_degradation(spec), np.random.default_rng(0)
    pairs = [
        make_pair(degrade(clean, rng), clean, chr(ord("a") + index))
        for index, clean in enumerate(load_photograph_crops())
    ]
    assert len(prepare_pairs(pairs)[0]) == len(pairs)
    undetectable_pair = next(
        pair for pair in pairs if not inspect_pair(pair.swap_sources()).diagnostics
    )
    prepared, diagnostics = prepare_pairs(
        [pair.swap_sources() if pair is undetectable_pair else pair for pair in pairs]
    )
    assert [pair.name for pair in prepared] == [
        pair.name for pair in pairs if pair is not undetectable_pair
    ]
    assert diagnostics[0].message.startswith(f"{undetectable_pair.name}: the pair seems swapped")
    assert prepare_pairs(prepared)[0] == prepared


def test_map_readable_releases_images_of_failed_pairs():
    image_refs = []

    def raise_error(pair):
        assert not any(image() is not None for image in image_refs)
        pixels = np.zeros(1)
        image_refs.append(weakref.ref(pixels))
        raise LcpdeError(f"{pair.name} is unreadable")

    pairs = [Pair(name, ArraySource(np.zeros((1, 1))), None) for name in "abc"]
    with disable_parallelism(), pytest.raises(LcpdeError, match="3 pairs cannot be used"):
        map_readable(raise_error, pairs, None)
