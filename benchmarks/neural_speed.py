"""Measure the start-up time, speed and memory of one neural method on color images.

    python benchmarks/neural_speed.py IMAGE_DIRECTORY METHOD

The model is the same as in speed.py. The memory excludes PyTorch itself and the input.
"""

import argparse
import os
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

from benchmark_utils import add_noise, build_collage, run_cli, track_peak_memory
from speed import create_model

import lcpde
from lcpde._utils.threads import THREADS_VARIABLE, get_thread_count
from lcpde.methods.neural import METHODS

THUMBNAIL_MEGAPIXELS, MEDIUM_MEGAPIXELS, LARGE_MEGAPIXELS = 0.02, 3, 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("method", choices=[method.name for method in METHODS])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    model = create_model(arguments.method, build_collage(arguments.image_directory, 0.2))
    thumbnail, medium_image, large_image = (
        add_noise(build_collage(arguments.image_directory, megapixels))
        for megapixels in (THUMBNAIL_MEGAPIXELS, MEDIUM_MEGAPIXELS, LARGE_MEGAPIXELS)
    )

    with tempfile.TemporaryDirectory() as directory:
        model_path, input_path, output_path = (
            Path(directory, name) for name in ("model.lcpde", "input.png", "output.png")
        )
        model.save(model_path)
        lcpde.write_image(input_path, thumbnail)
        command = "apply", model_path, input_path, "-o", output_path, "--overwrite"
        seconds = min(timeit.repeat(partial(run_cli, *command), number=1, repeat=2))
        print(f"lcpde apply on a thumbnail: {seconds:.1f} s")

    with track_peak_memory() as peak:
        seconds = timeit.timeit(partial(model.apply, large_image), number=1)
    print(f"{LARGE_MEGAPIXELS} MP: {seconds:.1f} s, {peak.growth_bytes / 1e6:.0f} MB")

    thread_count = get_thread_count()
    parallel_seconds = timeit.timeit(partial(model.apply, medium_image), number=1)
    os.environ[THREADS_VARIABLE] = "1"
    serial_seconds = timeit.timeit(partial(model.apply, medium_image), number=1)
    print(
        f"{MEDIUM_MEGAPIXELS} MP on {thread_count} cores: {parallel_seconds:.2f} s, "
        f"speed-up {serial_seconds / parallel_seconds:.2f} over one core"
    )


if __name__ == "__main__":
    main()
