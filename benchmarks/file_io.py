"""Measure the time and peak memory of `lcpde apply`, including start-up.

python benchmarks/file_io.py MODEL IMAGE_DIRECTORY formats|throughput|sizes|stack
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import numpy as np
from benchmark_utils import build_collage, measure_time_and_memory
from tifffile import COMPRESSION

import lcpde
from lcpde._utils.threads import THREADS_VARIABLE, get_thread_count
from lcpde.image.image import Image, Metadata
from lcpde.io.discovery import list_images
from lcpde.io.writing import write_planes

BATCH_FILE_COUNT = 20
THUMBNAIL_COUNT = 500
DEFAULT_METADATA = Metadata()
LOSSY_METADATA = Metadata("webp", format_specific={"lossless": False})
LZW_METADATA = Metadata("tiff", format_specific={"compression": COMPRESSION.LZW})
DEFLATE_METADATA = Metadata("tiff", format_specific={"compression": COMPRESSION.ADOBE_DEFLATE})


def measure_apply(label: str, model_path: str, input_path: Path) -> float:
    """Print the time and peak memory of `lcpde apply` on `input_path`, and return the seconds."""
    with tempfile.TemporaryDirectory(dir=input_path.parent) as output_directory:
        seconds, peak_mb = measure_time_and_memory(
            "-m", "lcpde", "apply", model_path, input_path, "-o", output_directory
        )
    print(f"{label}: {seconds:.1f} s, {peak_mb:.0f} MB", flush=True)
    return seconds


def report_formats(model_path: str, image_directory: Path, work_directory: Path) -> None:
    """Measure one 12-megapixel file in each format, and directories of thumbnails."""
    pixels = build_collage(image_directory, 12)
    low_bytes = np.random.default_rng(0).integers(256, size=pixels.shape)
    pixels_16_bit = (pixels * np.uint16(256) + low_bytes).astype(np.uint16)
    for name, samples, metadata in (
        ("uncompressed.tif", pixels, DEFAULT_METADATA),
        ("LZW.tif", pixels, LZW_METADATA),
        ("deflate.tif", pixels, DEFLATE_METADATA),
        ("photograph.jpg", pixels, DEFAULT_METADATA),
        ("8-bit.png", pixels, DEFAULT_METADATA),
        ("16-bit.png", pixels_16_bit, DEFAULT_METADATA),
        ("lossy.webp", pixels, LOSSY_METADATA),
        ("lossless.webp", pixels, DEFAULT_METADATA),
    ):
        lcpde.write_image(work_directory / name, Image(samples, metadata=metadata))
        measure_apply(f"12 MP, {name}", model_path, work_directory / name)
    for suffix in "jpg", "png", "tif":
        input_directory = work_directory / suffix
        for index in range(THUMBNAIL_COUNT):
            thumbnail = pixels[5 * index :][:120, :160]
            lcpde.write_image(input_directory / f"{index}.{suffix}", thumbnail)
        measure_apply(f"{THUMBNAIL_COUNT} thumbnails, {suffix}", model_path, input_directory)


def report_throughput(model_path: str, image_directory: Path, work_directory: Path) -> None:
    """Compare the time of a batch with the single-threaded time divided by the thread count."""
    pixels, model = build_collage(image_directory, 12), lcpde.load(model_path)
    input_directory, thread_count = work_directory / "input", get_thread_count()
    for index in range(BATCH_FILE_COUNT):
        lcpde.write_image(input_directory / f"{index}.jpg", np.roll(pixels, 100 * index, axis=0))
    model.apply(pixels[:200, :200])
    seconds = measure_apply(f"{BATCH_FILE_COUNT} JPEGs of 12 MP", model_path, input_directory)
    os.environ[THREADS_VARIABLE] = "1"
    start_time = time.perf_counter()
    for path in list_images(input_directory):
        image = lcpde.read_image(path)
        result = replace(image, pixels=model.apply(image.pixels))
        lcpde.write_image(work_directory / "output.jpg", result)
    ideal_seconds = (time.perf_counter() - start_time) / thread_count
    ratio = seconds / ideal_seconds
    print(f"{ratio:.2f} times the ideal time on {thread_count} cores, {ideal_seconds:.1f} s")


def report_sizes(model_path: str, image_directory: Path, work_directory: Path) -> None:
    input_path = work_directory / "input.jpg"
    for megapixels in 12, 120:
        lcpde.write_image(input_path, build_collage(image_directory, megapixels))
        measure_apply(f"{megapixels} MP", model_path, input_path)


def report_stacks(model_path: str, image_directory: Path, work_directory: Path) -> None:
    plane = Image(build_collage(image_directory, 1)[:512, :512, 1] * np.uint16(257))
    for name, plane_count, metadata in (
        ("uncompressed.tif", 200, DEFAULT_METADATA),
        ("LZW.tif", 200, LZW_METADATA),
        ("deflate.tif", 200, DEFLATE_METADATA),
        ("uncompressed.tif", 1000, DEFAULT_METADATA),
    ):
        info = replace(plane.info, shape=(plane_count, 512, 512), axes="ZYX", metadata=metadata)
        write_planes(work_directory / name, info, repeat(plane, plane_count))
        label = f"{plane_count} planes, {plane_count * info.plane_nbytes / 1e6:.0f} MB, {name}"
        measure_apply(label, model_path, work_directory / name)


CASES = {
    "formats": report_formats,
    "throughput": report_throughput,
    "sizes": report_sizes,
    "stack": report_stacks,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model file, or auto")
    parser.add_argument("image_directory", type=Path, help="a directory of color images to tile")
    parser.add_argument("case", choices=CASES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work_directory:
        os.environ["LCPDE_STATE"] = work_directory
        CASES[arguments.case](arguments.model, arguments.image_directory, Path(work_directory))


if __name__ == "__main__":
    main()
