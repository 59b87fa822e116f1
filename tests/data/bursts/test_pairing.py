import numpy as np
import pytest
import tifffile

from lcpde.data.bursts.pairing import pair_burst_files
from lcpde.data.checks.inspection import prepare_pairs
from lcpde.data.pairing import pairs_from
from lcpde.data.sources import FileSource
from lcpde.diagnostics import DiagnosticCollector, get_messages
from lcpde.errors import LcpdeError
from support.images import add_noise, crop_shifted, generate_texture, save_image

FIELD = generate_texture(0, (160, 160))


def make_frames(field, frame_count, sigma=12):
    return [add_noise(field, sigma, seed=seed + int(field.sum())) for seed in range(frame_count)]


def pair_burst(frames):
    diagnostics = DiagnosticCollector()
    pairs = pairs_from(frames, bursts=True, notify=diagnostics.add)
    return pairs, " ".join(get_messages(diagnostics))


@pytest.mark.parametrize("frame_count", [2, 5])
def test_burst_target_is_mean_of_other_frames(frame_count):
    frames = make_frames(FIELD, frame_count)
    pairs, messages = pair_burst(frames)
    assert not messages
    assert len(pairs) == frame_count
    for index, pair in enumerate(pairs):
        input_image, target_image = pair.load()
        np.testing.assert_array_equal(input_image, frames[index])
        np.testing.assert_allclose(
            target_image * 255, np.delete(frames, index, 0).mean(0), atol=1e-3
        )
    assert get_messages(prepare_pairs(pairs)[1]) == [
        "There are too few scenes, so a strip of each image is used for validation."
    ]


def test_burst_drift_corrected():
    pairs, messages = pair_burst([crop_shifted(FIELD, 2 * index, -index) for index in range(5)])
    assert "drift by up to 9 px" in messages
    assert "movement" not in messages
    for pair in pairs:
        input_image, target_image = pair.load()
        assert input_image.shape == (120, 124)
        np.testing.assert_allclose(target_image * 255, input_image, atol=1e-3)


def test_burst_bleaching_reported_and_compensated():
    clean_frames = [30 + 0.8 * FIELD * 0.9**index for index in range(6)]
    pairs, messages = pair_burst(
        [add_noise(clean, 5, seed) for seed, clean in enumerate(clean_frames)]
    )
    assert "changes by 41%, as in photobleaching" in messages
    for pair, clean in zip(pairs, clean_frames, strict=True):
        assert np.abs(pair.load()[1] * 255 - clean).mean() < 2.5


def test_burst_excludes_frame_with_motion():
    frames = make_frames(FIELD, 5)
    frames[3][40:70, 40:70] = add_noise(np.full((30, 30), 220))
    pairs, messages = pair_burst(frames)
    assert "movement in frame 4" in messages
    assert [pair.name for pair in pairs] == ["frame 1", "frame 2", "frame 3", "frame 5"]


def test_burst_moving_field_pairs_adjacent_frames():
    frames = make_frames(FIELD, 6)
    for index, frame in enumerate(frames):
        frame[40:70, 15 * index : 15 * index + 30] = 250
    pairs, messages = pair_burst(frames)
    assert "the field moves" in messages
    np.testing.assert_allclose(pairs[2].load()[1] * 255, frames[3], atol=1e-3)


@pytest.mark.parametrize("photons", [0.3, 3, 300])
def test_burst_photon_noise_gives_no_diagnostics(photons):
    intensity = (FIELD / 255) ** 3 * photons
    pairs, messages = pair_burst(
        [np.random.default_rng(0).poisson(intensity, (8, 160, 160)).astype("u2")]
    )
    assert (len(pairs), messages) == (8, "")


@pytest.mark.parametrize("is_interleaved", [False, True])
def test_burst_separates_fields_in_one_directory(tmp_path, is_interleaved):
    fields = [make_frames(generate_texture(seed), 3) for seed in range(4)]
    order = [
        (index % 4, index // 4) if is_interleaved else (index // 3, index % 3)
        for index in range(12)
    ]
    for file_index, (field, frame) in enumerate(order):
        save_image(tmp_path / f"IMG_{file_index}.png", fields[field][frame])
    unrelated_path = save_image(tmp_path / "IMG_99.png", generate_texture(9))
    result = pair_burst_files([tmp_path])
    assert result.unpaired == [unrelated_path]
    field_groups = {(order[int(pair.name[4:])][0], pair.group_id) for pair in result.pairs}
    assert len(field_groups) == len({group_id for _, group_id in field_groups}) == 4
    validation_groups = [
        pair.group_id for pair in prepare_pairs(result.pairs)[0] if pair.validation
    ]
    assert validation_groups == [validation_groups[0]] * 3


def test_burst_separates_channels(tmp_path):
    channels = [make_frames(FIELD // divisor, 4, sigma=4) for divisor in (1, 2)]
    tifffile.imwrite(
        tmp_path / "a.tif", np.stack(channels, 1), imagej=True, metadata={"axes": "TCYX"}
    )
    for channel, frames in enumerate(channels):
        for index, frame in enumerate(frames):
            save_image(tmp_path / "files" / f"t{index}_ch{channel}.png", frame)
    stack, files = (pairs_from(tmp_path / name, bursts=True) for name in ("a.tif", "files"))
    assert [(pair.channel, pair.group_id) for pair in stack] == [(0, "a")] * 4 + [(1, "a")] * 4
    for pairs in (stack, files):
        np.testing.assert_allclose(pairs[4].load()[1] * 255, np.mean(channels[1][1:], 0), atol=1e-3)
    assert pairs_from(tmp_path / "a.tif", bursts=True, skip_channels=[0]) == stack[4:]


def test_burst_read_count_linear_in_frame_count(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", make_frames(generate_texture(0, (48, 48)), 70))
    pairs = pairs_from(tmp_path, bursts=True)
    reads, read = [], FileSource.read
    monkeypatch.setattr(FileSource, "read", lambda source: reads.append(source) or read(source))
    for pair in pairs:
        pair.load()
    assert len(pairs) == 70 <= len(reads) <= 2 * 70
    assert {pair.group_id for pair in pairs} == {"a"}


def test_burst_rejects_single_frame():
    with pytest.raises(LcpdeError, match="No other frame shows the field of frame 1"):
        pair_burst([FIELD])


def test_burst_uint16_target_preserves_dtype_and_mean():
    frames = np.random.default_rng(0).poisson(0.2, (9, 160, 160)).astype(np.uint16)
    target = pair_burst([frames])[0][0].load()[1]
    assert target.dtype == np.uint16
    assert target.mean() == pytest.approx(frames[1:].mean(), rel=0.03)
    assert np.abs(target - frames[1:].mean(0)).max() < 1


def test_burst_names_include_channel_and_time(tmp_path):
    frames = [make_frames(generate_texture(channel, (48, 48)), 2) for channel in (0, 1)]
    np.save(tmp_path / "cells.npy", np.swapaxes(frames, 0, 1))
    names = [pair.name for pair in pairs_from(tmp_path, bursts=True, axes="TCYX")]
    assert names == [
        f"cells (Channel {channel} t{time_point})" for channel in (1, 2) for time_point in (1, 2)
    ]


def test_burst_rejects_identical_frames():
    with pytest.raises(LcpdeError, match="no noise to learn from"):
        pairs_from([[generate_texture(0)] * 3], bursts=True)
