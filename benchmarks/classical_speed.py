"""Time `rof` against scikit-image's total variation denoiser.

    python benchmarks/classical_speed.py IMAGE_DIRECTORY [--megapixels 1 12] [--methods rof pl ...]

With --methods, measure the time, parallel speed-up and memory of each method instead.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from benchmark_utils import add_noise, build_collage, track_peak_memory
from skimage.restoration import denoise_tv_chambolle

from lcpde._utils.tables import CellValue, Column, Table
from lcpde._utils.threads import THREADS_VARIABLE, get_thread_count
from lcpde.image.dtypes import to_float
from lcpde.methods import find_method

SIGMA, TV_WEIGHT = 25 / 255, 0.08
STOPPING_CRITERIA = {"default tolerance": {}, "100 iterations": {"eps": 0, "max_num_iter": 100}}


def add_float_noise(clean: np.ndarray) -> np.ndarray:
    """Return `clean` as float32 with unclipped Gaussian noise of standard deviation `SIGMA`."""
    noise = np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    return to_float(clean) + np.float32(SIGMA) * noise


def compute_rof_energy(u: np.ndarray, f: np.ndarray) -> float:
    dx, dy = np.diff(u, axis=1, append=u[:, -1:]), np.diff(u, axis=0, append=u[-1:])
    return TV_WEIGHT * np.hypot(dx, dy).sum(dtype=float) + np.square(u - f).sum(dtype=float) / 2


def apply_rof(f: np.ndarray, iteration_count: int) -> np.ndarray:
    settings = {"lambda": TV_WEIGHT, "iterations": iteration_count, "tolerance": 1e-6}
    return find_method("rof").make_model(settings, {}).apply(f)


def time_call(
    function: Callable[[], np.ndarray], repeat_count: int = 1
) -> tuple[np.ndarray, float]:
    """Return the result of `function` and its median duration in seconds."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return result, float(np.median(durations))


def compare_with_skimage(f: np.ndarray, criterion_name: str) -> list[CellValue]:
    """Return a table row. `rof` runs the fewest iterations that reach scikit-image's energy."""
    baseline, baseline_seconds = time_call(
        partial(denoise_tv_chambolle, f, TV_WEIGHT, **STOPPING_CRITERIA[criterion_name])
    )
    baseline_energy = compute_rof_energy(baseline, f)
    iteration_count = next(
        n for n in count(8, 8) if compute_rof_energy(apply_rof(f, n), f) <= baseline_energy
    )
    u, seconds = time_call(partial(apply_rof, f, iteration_count), 3)
    return [
        f.size / 1e6,
        criterion_name,
        seconds,
        baseline_seconds,
        baseline_seconds / seconds,
        compute_rof_energy(u, f) / baseline_energy,
    ]


def measure_method(method: str, image: np.ndarray) -> list[CellValue]:
    """Return a table row with the time, parallel speed-up and working memory of `method`."""
    model, thread_count = find_method(method).make_model({}, {}), get_thread_count()
    model.apply(image[:256, :256])
    # The first full-size run is not timed: first-touch page faults are slow in a virtual machine.
    with track_peak_memory() as peak:
        model.apply(image)
    result, seconds = time_call(partial(model.apply, image))
    os.environ[THREADS_VARIABLE] = "1"
    _, serial_seconds = time_call(partial(model.apply, image))
    os.environ[THREADS_VARIABLE] = str(thread_count)
    label = f"{method}, {'gray' if image.ndim == 2 else 'color'}"
    megapixels = image.shape[0] * image.shape[1] / 1e6
    working_bytes = peak.growth_bytes - result.nbytes
    return [megapixels, label, seconds, serial_seconds / seconds, working_bytes / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image_directory", type=Path, help="a directory of clean color images")
    parser.add_argument("--megapixels", type=float, nargs="+", default=[1, 12])
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--gray", action="store_true", help="with --methods, use grayscale images")
    arguments = parser.parse_args()
    collages = (build_collage(arguments.image_directory, size) for size in arguments.megapixels)
    columns = [Column("Megapixels", ".0f")]
    if arguments.methods:
        columns += Column("Method"), Column("Seconds", ".2f")
        columns += Column("Parallel speed-up", ".2f"), Column("Working memory (MB)", ".0f")
        images = (add_noise(clean[..., 1] if arguments.gray else clean) for clean in collages)
        rows = [measure_method(method, image) for image in images for method in arguments.methods]
    else:
        columns += Column("scikit-image stopping criterion"), Column("rof (s)", ".3f")
        columns += Column("scikit-image (s)", ".2f"), Column("Speed-up", ".0f")
        columns += [Column("Energy: rof / scikit-image", ".5f")]
        images = (add_float_noise(clean[..., 1]) for clean in collages)
        rows = [compare_with_skimage(f, name) for f in images for name in STOPPING_CRITERIA]
    print(Table(columns, rows).as_markdown())


if __name__ == "__main__":
    main()
