"""Round trips of pixels and metadata, and rejection of invalid files."""

import errno
import re
import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageCms
import PIL.ImageOps
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from lcpde import LcpdeError, read_image, write_image
from lcpde._utils.atomic_write import atomic_write
from lcpde.image.image import Image, ImageInfo, Metadata
from lcpde.io.reading import open_image, read_image_info, read_plane
from lcpde.io.registry import get_output_format
from lcpde.io.writing import write_planes
from support.models import generate_noise

SUFFIXES = [".png", ".tif", ".ome.tif", ".webp", ".bmp", ".pnm", ".npy"]


@pytest.mark.slow
@settings(max_examples=250)
@given(st.sampled_from(SUFFIXES), st.data())
def test_write_image_round_trip_any_dtype_shape_and_axes(tmp_path_factory, suffix, data):
    path = tmp_path_factory.mktemp("round_trip") / f"é{suffix}"
    format = get_output_format(path)
    dtype = data.draw(st.sampled_from(format.dtypes or ["u1", "u2", "i2", "i4", "f4", "f8"]))
    stack_axes = data.draw(
        st.sampled_from(["", "Z", "C", "TC", "CZ", "TZC"] if format.supports_stacks else [""])
    )
    shape = [data.draw(st.integers(2, 4)) for _ in stack_axes]
    shape += [data.draw(st.integers(1, 7)) for _ in "YX"]
    alpha = (
        generate_noise(shape, dtype, 1)
        if format.supports_alpha and data.draw(st.booleans())
        else None
    )
    requires_color = suffix == ".webp" or (suffix == ".bmp" and alpha is not None)
    is_color = requires_color or data.draw(st.booleans())
    image = Image(generate_noise(shape + [3] * is_color, dtype), alpha, stack_axes)
    write_image(path, image)
    axes = stack_axes + "YX" + "S" * (is_color or alpha is not None) if suffix == ".npy" else None
    actual = read_image(path, axes)
    assert actual.axes == image.axes
    np.testing.assert_array_equal(actual.pixels, image.pixels, strict=True)
    np.testing.assert_array_equal(actual.alpha, alpha)
    last_index = image.info.plane_count - 1
    np.testing.assert_array_equal(
        read_plane(path, last_index, axes).pixels, image.get_plane(last_index).pixels
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_write_image_resets_orientation_and_preserves_exif_and_icc(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif.update({274: orientation, 271: "Maker", 0x8769: {0x8827: 6400}})
    profile = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
    source, output = tmp_path / "in.png", tmp_path / f"out{suffix}"
    PIL.Image.fromarray(generate_noise((8, 12, 3))).save(source, exif=exif, icc_profile=profile)
    write_image(output, read_image(source))
    with PIL.Image.open(source) as input_image, PIL.Image.open(output) as output_image:
        assert output_image.getexif().get(274, 1) == 1
        assert (output_image.getexif()[271], output_image.getexif().get_ifd(0x8769)[0x8827]) == (
            "Maker",
            6400,
        )
        assert output_image.info["icc_profile"] == profile
        expected = np.asarray(PIL.ImageOps.exif_transpose(input_image))
        np.testing.assert_allclose(output_image, expected, atol=20 * (suffix == ".jpg"))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("axes", ["TZC", "TCZ"])
def test_write_image_preserves_stack_calibration(tmp_path, name, axes):
    expected_fields = {"z_step": 2.0, "frame_interval": 0.5, "channel_names": ("DAPI", "α")}
    metadata = Metadata(pixel_size=(0.25, 0.5), unit="µm", **expected_fields)
    write_image(tmp_path / name, Image(generate_noise((2, 2, 2, 5, 6), "u2"), None, axes, metadata))
    write_image(tmp_path / f"copy {name}", read_image(tmp_path / name))
    actual = read_image_info(tmp_path / f"copy {name}").metadata
    assert (actual.pixel_size, actual.unit) == (pytest.approx((0.25, 0.5)), "µm")
    assert {field: getattr(actual, field) for field in expected_fields} == expected_fields


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {"compression": "lzw"}])
def test_read_image_rejects_truncated_stack(tmp_path, options):
    path = tmp_path / "truncated.tif"
    tifffile.imwrite(path, generate_noise((6, 40, 50)), metadata={"axes": "ZYX"}, **options)
    path.write_bytes(path.read_bytes()[:7000])
    with pytest.raises(LcpdeError, match=r"truncated\.tif"):
        read_image(path)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".jpg"])
def test_read_image_rejects_truncated_image(tmp_path, suffix):
    path = tmp_path / f"truncated{suffix}"
    write_image(path, generate_noise((64, 64, 3)))
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(LcpdeError, match="Cannot read"):
        read_image(path)


def test_read_image_info_rejects_oversized_plane(tmp_path):
    path = tmp_path / "huge.png"
    write_image(path, generate_noise((4, 4)))
    data = path.read_bytes()
    path.write_bytes(data[:16] + struct.pack(">II", 90_000, 90_000) + data[24:])
    with pytest.raises(LcpdeError, match="limit is 1,000 megapixels"):
        read_image_info(path)


def test_atomic_write_preserves_existing_file_on_full_disk(tmp_path):
    path = tmp_path / "old"
    path.write_bytes(b"old")
    with pytest.raises(LcpdeError, match="No space"), atomic_write(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("scale", [1, 256, 257, 250])
def test_read_image_detects_tiff_palette_bit_depth(tmp_path, scale):
    indices, colors = generate_noise((8, 9)), generate_noise((256, 3), seed=1)
    palette = colors * np.uint16(scale)
    tifffile.imwrite(tmp_path / "a.tif", indices, photometric="palette", colormap=palette.T)
    expected = (palette if scale == 250 else colors)[indices]
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, expected, strict=True)


def test_write_image_swaps_exif_dimensions_of_rotated_tiff(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    exif[0x8769] = {0xA002: 9, 0xA003: 8}
    PIL.Image.fromarray(generate_noise((8, 9))).save(tmp_path / "a.tif", exif=exif.tobytes())
    write_image(tmp_path / "b.tif", read_image(tmp_path / "a.tif"))
    with PIL.Image.open(tmp_path / "b.tif") as output_image:
        exif_ifd = output_image.getexif().get_ifd(0x8769)
        assert (exif_ifd[0xA002], exif_ifd[0xA003]) == output_image.size == (8, 9)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("sample_count", [1, 2, 3, 4])
def test_png_writer_zlib_stream_valid_for_any_thread_count(
    tmp_path, monkeypatch, dtype, sample_count
):
    monkeypatch.setattr("lcpde.io.formats.png_rows._STRIP_BYTES", 700)
    # Few distinct values produce ties in the Paeth predictor.
    pixels = np.vstack(
        [
            generate_noise((30, 41, sample_count), dtype),
            generate_noise((31, 41, sample_count), dtype) % 3,
        ]
    )
    for thread_count in "13":
        monkeypatch.setenv("LCPDE_THREADS", thread_count)
        write_image(tmp_path / f"{thread_count}.png", pixels)
    data = (tmp_path / "1.png").read_bytes()
    assert data == (tmp_path / "3.png").read_bytes()
    np.testing.assert_array_equal(imagecodecs.png_decode(data), pixels.squeeze(), strict=True)
    segments = [
        data[match.end() :][: int.from_bytes(match[1])]
        for match in re.finditer(b"(?s)(....)IDAT", data)
    ]
    assert len(segments) > 3
    assert len(zlib.decompress(b"".join(segments))) == pixels.nbytes + len(pixels)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axes", ["YXZ", "TYXC", "YXZC", "YXZS", "YXSZ", "SYXZ", "SZYX", "ZYX"])
@pytest.mark.parametrize("buffer_bytes", [500, 2**26])
def test_npy_round_trip_interleaved_planes(tmp_path, monkeypatch, axes, order, buffer_bytes):
    monkeypatch.setattr("lcpde.io.formats.npy._BUFFER_BYTES", buffer_bytes)
    monkeypatch.setattr("lcpde.io.formats.npy._STRIP_BYTES", 300)
    sizes = {"T": 2, "Z": 7, "C": 4, "Y": 11, "X": 5, "S": 3}
    array = generate_noise([sizes[axis] for axis in axes], np.uint16)
    np.save(tmp_path / "a.npy", np.asarray(array, order=order))
    image = read_image(tmp_path / "a.npy", axes)
    np.testing.assert_array_equal(image.pixels, np.einsum(f"{axes}->{image.axes}", array))
    write_image(tmp_path / "b.npy", image)
    np.save(tmp_path / "a.npy", array)
    assert (tmp_path / "b.npy").read_bytes() == (tmp_path / "a.npy").read_bytes()


def test_write_planes_streams_compressed_tiff(tmp_path, monkeypatch):
    monkeypatch.setenv("LCPDE_THREADS", "2")
    plane, sizes = Image(generate_noise((1024, 1024))), []

    def generate_planes():
        for _ in range(24):
            sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
            yield plane

    metadata = Metadata("tiff", format_specific={"compression": tifffile.COMPRESSION.ADOBE_DEFLATE})
    info = ImageInfo((24, 1024, 1024), "ZYX", plane.pixels.dtype, metadata=metadata)
    write_planes(tmp_path / "a.tif", info, generate_planes())
    assert sizes[-1] > 10 * plane.pixels.nbytes


@pytest.mark.slow
def test_write_planes_streams_npy_with_trailing_stack_axis(tmp_path, monkeypatch):
    monkeypatch.setattr("lcpde.io.formats.npy._BUFFER_BYTES", 2**18)
    array = generate_noise((200, 200, 200))
    np.save(tmp_path / "a.npy", array)
    with open_image(tmp_path / "a.npy", "YXZ") as file:
        tracemalloc.start()
        write_planes(tmp_path / "b.npy", file.info, map(file.get_plane, range(200)))
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak_bytes < array.nbytes / 2
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), array)
