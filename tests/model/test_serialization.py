import hashlib
import json
import random
from pathlib import Path

import numpy as np
import pytest

import lcpde
from lcpde.errors import LcpdeError
from lcpde.methods import COMPARED_METHODS, METHODS
from lcpde.methods.loading import load_model, model_from_bytes
from lcpde.model.multichannel import ModelSet
from lcpde.model.serialization import MAX_BYTES, model_to_bytes
from support.pair_directories import FAST_SETTINGS, make_array_pairs

RELEASED_MODEL_DIRECTORY = Path(__file__).parents[1] / "model_files"
IMAGE = make_array_pairs(1, (20, 24), seed=9)[0][0]
HEADER_MUTATIONS = [
    None, True, -1, 0, 1, 3, 10**30, 1e300, "", "x", "|O", "<i4", "<f8", [], [2**40] * 2, {},
]  # fmt: skip


@pytest.fixture(scope="module", params=COMPARED_METHODS)
def model(request):
    method = METHODS[request.param]
    if not method.needs_training:
        return method.make_model({}, {})
    settings = {
        setting.name: FAST_SETTINGS[setting.name]
        for setting in method.settings
        if setting.name in FAST_SETTINGS
    }
    return lcpde.train(make_array_pairs(), method.name, **settings)


@pytest.fixture(scope="module")
def model_bytes():
    return model_to_bytes(lcpde.train(make_array_pairs(), "lcpde", **FAST_SETTINGS))


def replace_header(model_bytes, transform):
    """Return the file contents with `transform` applied to the header, and a valid checksum."""
    version, header, arrays = model_bytes[:-32].split(b"\n", 2)
    body = b"\n".join([version, transform(header), arrays])
    return body + hashlib.sha256(body).digest()


@pytest.mark.slow
def test_save_model_round_trip(model, tmp_path):
    path = tmp_path / "模型.lcpde"
    model.save(path)
    loaded = lcpde.load(path)
    assert (loaded.fingerprint, loaded.record) == (model.fingerprint, model.record)
    assert np.array_equal(loaded.apply(IMAGE), model.apply(IMAGE))
    assert model_to_bytes(loaded) == path.read_bytes()


def test_model_set_round_trip(model_bytes):
    member = model_from_bytes(model_bytes)
    model_set = ModelSet({"channel 2": member, "channel 1": member.remove_terms(range(3))})
    model_set.record = {"seed": 4, "psnr": float("inf")}
    loaded = model_from_bytes(model_to_bytes(model_set))
    assert (loaded.fingerprint, loaded.record) == (model_set.fingerprint, {"seed": 4, "psnr": None})
    assert list(loaded.members) == ["channel 2", "channel 1"]
    assert loaded.for_channel(1).record == member.record


def test_model_set_fingerprint_depends_on_members_and_names():
    low, high = (METHODS["chan-vese"].make_model({"mu": mu}, {}) for mu in (0.01, 0.1))
    member_mappings = [{1: low, 2: low}, {1: low, 2: high}, {1: low, 3: high}]
    model_sets = [
        ModelSet({f"channel {channel}": model for channel, model in members.items()})
        for members in member_mappings
    ]
    assert len({model_set.fingerprint for model_set in model_sets}) == 3


def test_model_from_bytes_rejects_every_truncation(model_bytes):
    for length in range(len(model_bytes)):
        with pytest.raises(LcpdeError, match=r"cut\.lcpde is (damaged or truncated|empty|not an)"):
            model_from_bytes(model_bytes[:length], "cut.lcpde")


def test_model_from_bytes_rejects_mutated_bytes(model_bytes):
    rng = random.Random(0)
    for _ in range(3000):
        start = rng.randrange(len(model_bytes))
        mutated = (
            model_bytes[:start]
            + rng.randbytes(rng.randrange(4))
            + model_bytes[start + rng.randrange(4) :]
        )
        if mutated != model_bytes:
            with pytest.raises(LcpdeError, match=r"bad\.lcpde"):
                model_from_bytes(mutated, "bad.lcpde")


@pytest.mark.slow
def test_model_from_bytes_mutated_header_is_rejected_or_usable(model):
    rng = random.Random(0)

    def iterate_entries(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list) and key != "record":
                yield from iterate_entries(node[key])

    def mutate_header(text):
        header = json.loads(text)
        node, key = rng.choice(list(iterate_entries(header)))
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = rng.choice(HEADER_MUTATIONS)
        return json.dumps(header).encode()

    model_bytes, rejected_count = model_to_bytes(model), 0
    for _ in range(150):
        try:
            loaded = model_from_bytes(replace_header(model_bytes, mutate_header))
            assert loaded.equations() and loaded.apply(IMAGE).shape[:2] == IMAGE.shape
        except LcpdeError:
            rejected_count += 1
    assert rejected_count > 50


@pytest.mark.parametrize(
    "header", [b"", b"[]", b"null", b"[" * 100_000, b'{"members": {}}'], ids=len
)
def test_model_from_bytes_rejects_invalid_header(model_bytes, header):
    with pytest.raises(LcpdeError):
        model_from_bytes(replace_header(model_bytes, lambda _: header))


def test_model_from_bytes_reports_newer_version_or_method(model_bytes):
    with pytest.raises(LcpdeError, match="newer version"):
        model_from_bytes(model_bytes.replace(b"LCPDE model 1", b"LCPDE model 2"))
    with pytest.raises(LcpdeError, match="'future' needs a newer version"):
        model_from_bytes(
            replace_header(model_bytes, lambda text: text.replace(b'"lcpde"', b'"future"'))
        )


def test_load_model_rejects_oversized_missing_or_directory_path(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for name, cause in {"huge": "too large", "missing": "not exist", "": "not a model"}.items():
        with pytest.raises(LcpdeError, match=cause):
            load_model(tmp_path / name)


def test_save_model_non_finite_array_preserves_existing_file(model_bytes, tmp_path):
    path = tmp_path / "old.lcpde"
    path.write_bytes(model_bytes)
    model = load_model(path)
    model.coefficients.flat[0] = np.nan
    with pytest.raises(LcpdeError, match="not finite"):
        model.save(path)
    assert path.read_bytes() == model_bytes


@pytest.mark.parametrize(
    "path", sorted(RELEASED_MODEL_DIRECTORY.glob("*.lcpde")), ids=lambda path: path.stem
)
def test_load_released_file_reproduces_stored_result(path):
    if any(method.is_neural and path.stem.endswith(name) for name, method in METHODS.items()):
        pytest.importorskip("torch")
    with np.load(path.with_suffix(".npz")) as stored:
        result = lcpde.load(path).apply(stored["image"])
        if result.dtype == bool:
            assert np.mean(result != stored["result"]) < 0.01 < result.mean() < 0.99
        else:
            assert np.abs(result.astype(int) - stored["result"]).max() <= 1
            assert np.abs(result.astype(int) - stored["image"]).max() > 10


@pytest.mark.parametrize("is_model_set", [False, True])
def test_truncated_model_fingerprint_and_round_trip(model_bytes, is_model_set):
    full_model = model_from_bytes(model_bytes)
    full_model = ModelSet({"channel 1": full_model}) if is_model_set else full_model
    truncated_model = full_model.until(1)
    models = full_model, truncated_model, full_model.until(0)
    assert len({model.fingerprint for model in models}) == 3
    assert truncated_model.until(full_model.time_steps).fingerprint == full_model.fingerprint
    loaded = model_from_bytes(model_to_bytes(truncated_model))
    assert loaded.fingerprint == truncated_model.fingerprint
    np.testing.assert_array_equal(loaded.apply(IMAGE), truncated_model.apply(IMAGE))
    assert (loaded.apply(IMAGE) != full_model.apply(IMAGE)).any()
