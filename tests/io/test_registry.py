"""Formats that are added with one module and one registry entry."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lcpde import LcpdeError, read_image, write_image
from lcpde.batch import JobStatus, Recipe, export, plan_batch, run_batch
from lcpde.data.pairing import find_pairs, pair_files
from lcpde.data.sources import FileSource
from lcpde.image.image import Metadata
from lcpde.io import registry
from lcpde.io.discovery import list_directory
from lcpde.io.formats.base import StoredArray, read_raw_array, stream_reader
from lcpde.io.reading import open_image
from lcpde.io.registry import Format, detect_format, match_signature
from lcpde.project.importing import import_paths
from lcpde.project.links import FileLink, locate_files
from support.models import InvertModel, generate_noise

PLANE, STACK = generate_noise((20, 30)), generate_noise((3, 20, 30), seed=1)
SIGNATURE_OFFSET, SIGNATURE = 208, b"MAP "


def write_offset_file(path, pixels):
    """Write a 2-D uint8 image whose header is its shape and, at an offset, its signature."""
    path.parent.mkdir(parents=True, exist_ok=True)
    header = bytes(pixels.shape).ljust(SIGNATURE_OFFSET, b"\0") + SIGNATURE
    path.write_bytes(header + pixels.tobytes())
    return path


@stream_reader
def open_offset_file(file):
    shape, dtype = tuple(file.read(2)), np.dtype(np.uint8)
    offset = SIGNATURE_OFFSET + len(SIGNATURE)

    def read(key):
        return read_raw_array(file, offset, shape, dtype)[key]

    return StoredArray(shape, "YX", dtype, Metadata("offset_format"), read)


def write_store(path, stack):
    """Write a directory with a marker file and one .npy file for each plane."""
    (path / "planes").mkdir(parents=True, exist_ok=True)
    (path / "shape.txt").write_text(" ".join(map(str, stack.shape)))
    for index, plane in enumerate(stack):
        np.save(path / "planes" / f"{index}.npy", plane)
    return path


@pytest.fixture(autouse=True)
def open_stores(monkeypatch):
    """Register both formats, and return the paths of the stores that are currently open."""
    paths = []

    @contextmanager
    def open_store(path):
        shape = tuple(map(int, (path / "shape.txt").read_text().split()))

        def read(key):
            return np.load(path / "planes" / f"{key[0]}.npy")

        paths.append(path)
        try:
            yield StoredArray(shape, "ZYX", np.dtype(np.uint8), Metadata("store_format"), read)
        finally:
            paths.remove(path)

    monkeypatch.setitem(sys.modules, "offset_format", SimpleNamespace(open_array=open_offset_file))
    monkeypatch.setitem(sys.modules, "store_format", SimpleNamespace(open_array=open_store))
    offset_format = Format(
        "offset_format",
        "Offset",
        (".mrc",),
        match_signature(SIGNATURE, SIGNATURE_OFFSET),
        default_output_suffix=".png",
    )
    store_format = Format(
        "store_format",
        "Store",
        (".store",),
        lambda source: (source.path / "shape.txt").is_file(),
        is_directory=True,
        default_output_suffix=".ome.tif",
        supports_stacks=True,
    )
    monkeypatch.setattr(registry, "FORMATS", [offset_format, store_format, *registry.FORMATS])
    return paths


def apply_batch(inputs, output, **options):
    """Invert `inputs`, and return the status of each output by its name."""
    plan = plan_batch(Recipe(InvertModel()), inputs, output, **options)
    outcomes = [progress.outcome for progress in run_batch(plan) if progress.outcome]
    return {outcome.job.output.name: outcome.status for outcome in outcomes}


@pytest.mark.parametrize("name", ["a.mrc", "wrong_suffix.png"])
def test_read_image_signature_at_offset(tmp_path, name):
    path = write_offset_file(tmp_path / name, PLANE)
    np.testing.assert_array_equal(read_image(path).pixels, PLANE, strict=True)


@pytest.mark.parametrize("name", ["a.store", "no_suffix"])
def test_read_image_directory_format(tmp_path, name):
    image = read_image(write_store(tmp_path / name, STACK))
    assert image.axes == "ZYX"
    np.testing.assert_array_equal(image.pixels, STACK, strict=True)


def test_open_image_closes_reader(tmp_path, open_stores):
    path = write_store(tmp_path / "a.store", STACK)
    with open_image(path):
        assert open_stores == [path]
    assert open_stores == []
    (path / "shape.txt").write_text("1 90000 90000")
    with pytest.raises(LcpdeError, match="limit is 1,000 megapixels"):
        read_image(path)
    assert open_stores == []


def test_read_image_rejects_unrecognized_input(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("text")
    for name, message in [
        ("", "is a directory"),
        ("empty.png", "is empty"),
        ("text.png", "expected one of Offset, Store, PNG"),
        ("missing.png", "No such file"),
    ]:
        with pytest.raises(LcpdeError, match=message):
            read_image(tmp_path / name)


def test_detect_format_uses_path_and_registry_order(tmp_path):
    has_tiff_signature = match_signature(rb"II\*\0")
    registry.FORMATS.insert(
        0,
        Format(
            "raw_format",
            "Raw",
            (".nef",),
            lambda source: source.path.suffix == ".nef" and has_tiff_signature(source),
            default_output_suffix=".tif",
        ),
    )
    write_image(tmp_path / "a.tif", PLANE)
    assert detect_format(tmp_path / "a.tif").title == "TIFF"
    assert detect_format((tmp_path / "a.tif").rename(tmp_path / "a.nef")).title == "Raw"


def test_write_image_rejects_read_only_format(tmp_path):
    with pytest.raises(LcpdeError, match=r"'\.mrc'; expected one of \.png, \.jpg"):
        write_image(tmp_path / "a.mrc", PLANE)


@pytest.mark.parametrize("recursive", [True, False])
def test_list_directory_registered_formats(tmp_path, recursive):
    expected = [
        write_offset_file(tmp_path / "a.mrc", PLANE),
        write_store(tmp_path / "b.store", STACK),
    ]
    (tmp_path / "c.czi").touch()
    (tmp_path / "no_marker.store").mkdir()
    listing = list_directory(tmp_path, recursive)
    assert (listing.images, listing.unsupported) == (expected, [tmp_path / "c.czi"])


def test_find_pairs_registered_formats(tmp_path):
    for directory, divisor in ("input", 1), ("target", 2):
        write_offset_file(tmp_path / directory / "a.mrc", PLANE // divisor)
        write_store(tmp_path / directory / "b.store", STACK // divisor)
    pairs = find_pairs([tmp_path]).pairs
    for pair, expected in zip(pairs, [PLANE, *STACK], strict=True):
        np.testing.assert_array_equal(pair.input.read(), expected)
        np.testing.assert_array_equal(pair.target.read(), expected // 2)


def test_pair_files_directory_format(tmp_path):
    paths = write_store(tmp_path / "a.store", STACK), write_store(tmp_path / "b.store", STACK)
    assert [pair.paths for pair in pair_files(*paths)] == [paths] * len(STACK)


def test_sort_drop_pairs_directory_format_across_drops(tmp_path):
    input_path = write_store(tmp_path / "a_noisy.store", STACK)
    target_path = write_store(tmp_path / "a_clean.store", STACK)
    assert [image.path for image in import_paths([input_path]).unpaired_images] == [input_path]
    assert len(import_paths([target_path], [input_path]).pairs) == len(STACK)


def test_file_source_version_tracks_directory_contents(tmp_path):
    source = FileSource(write_store(tmp_path / "a.store", STACK))
    initial_version = source.get_version()
    assert source.get_version() == initial_version
    np.save(source.path / "planes" / "0.npy", STACK[0].astype(np.uint16))
    assert source.get_version() != initial_version


def test_locate_moved_directory_format(tmp_path):
    path = write_store(tmp_path / "old" / "a.store", STACK)
    link = FileLink.from_path(path, tmp_path)
    directory = path.parent.rename(tmp_path / "new")
    assert locate_files([link], tmp_path, [tmp_path]) == [directory / "a.store"]


def test_run_batch_default_output_format_and_resume(tmp_path):
    inputs, output = tmp_path / "in", tmp_path / "out"
    write_offset_file(inputs / "a.mrc", PLANE)
    write_store(inputs / "b.store", STACK)
    assert apply_batch([inputs], output) == {"a.png": JobStatus.DONE, "b.ome.tif": JobStatus.DONE}
    np.testing.assert_array_equal(read_image(output / "a.png").pixels, 255 - PLANE)
    np.testing.assert_array_equal(read_image(output / "b.ome.tif").pixels, 255 - STACK)
    assert set(apply_batch([inputs], output).values()) == {JobStatus.SKIPPED}
    np.save(inputs / "b.store" / "planes" / "1.npy", PLANE)
    statuses = apply_batch([inputs], output, overwrite=True)
    assert statuses == {"a.png": JobStatus.SKIPPED, "b.ome.tif": JobStatus.DONE}


def test_plan_batch_directory_format_is_one_job(tmp_path):
    path = write_store(tmp_path / "a.store", STACK)
    (job,) = plan_batch(Recipe(InvertModel()), [path], tmp_path / "b.npy").jobs
    assert (job.source, job.output) == (path, tmp_path / "b.npy")
    assert job.size == sum(file.stat().st_size for file in path.rglob("*.*"))
    assert apply_batch([path], tmp_path / "out", format="npy") == {"a.npy": JobStatus.DONE}


def test_plan_batch_rejects_read_only_output_format(tmp_path):
    path = write_offset_file(tmp_path / "a.mrc", PLANE)
    with pytest.raises(LcpdeError, match="choose from png, jpg"):
        plan_batch(Recipe(InvertModel()), [path], tmp_path / "out", format="mrc")
    with pytest.raises(LcpdeError, match="expected a folder"):
        plan_batch(Recipe(InvertModel()), [tmp_path], tmp_path / "out.mrc")


@pytest.mark.parametrize("output_name", ["", "planes/0.npy"])
def test_plan_batch_rejects_output_inside_directory_format(tmp_path, output_name):
    path = write_store(tmp_path / "a.store", STACK)
    with pytest.raises(LcpdeError, match="inside the input"):
        plan_batch(Recipe(InvertModel()), [path], path / output_name, overwrite=True)


def test_export_rejects_output_inside_directory_format(tmp_path):
    path = write_store(tmp_path / "a.store", STACK)
    with pytest.raises(LcpdeError, match="inside the input"):
        export(Recipe(InvertModel()), path, path / "planes" / "0.npy", overwrite=True)


def test_writable_format_name_is_a_suffix():
    for format in registry.get_writable_formats():
        assert registry.get_output_format(Path(f"a.{format.name}")) is format
        assert callable(format.load_writer().write_array)


def test_discovery_imports_no_format_module():
    code = (
        "import sys, lcpde.io.discovery\n"
        "print([name for name in sys.modules if name.startswith(('numpy', 'lcpde.io.formats'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
