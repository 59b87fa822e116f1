"""Measure the time to a first result, the parallel speed-up and the CPU's peak SIMD throughput.

python benchmarks/startup.py IMAGE_DIRECTORY
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median

import numba
from benchmark_utils import add_noise, build_collage, run_cli

import lcpde
from lcpde._utils.threads import THREADS_VARIABLE, get_thread_count
from lcpde.kernels.simd import allocate_vectors, reduce_sum, splat

ITERATION_COUNT = 50_000_000
CHAIN_COUNT = 12
"""Independent dependency chains for each operation: enough to saturate the CPU's pipelines."""


def report_cli_startup(input_path: Path, work_directory: Path) -> None:
    """Time each command with an empty kernel cache, and then with the kernels compiled."""
    sample_directory = files("lcpde.resources") / "samples" / "colour"
    commands = {
        "apply": ("auto", input_path, "-o", work_directory / "output.png", "--overwrite"),
        "train": (sample_directory, "--degrade", "gaussian:25", "-o", work_directory / "m.lcpde"),
        "--help": (),
    }
    for name, arguments in commands.items():
        run_command = partial(run_cli, name, *arguments, LCPDE_CACHE=str(work_directory / name))
        cold_seconds, *warm_seconds = timeit.repeat(run_command, number=1, repeat=4)
        print(
            f"lcpde {name}: {median(warm_seconds):.2f} s; first run {cold_seconds:.1f} s",
            flush=True,
        )


def report_window_startup(input_path: Path, work_directory: Path) -> None:
    """Time each action in a new process with an empty kernel cache."""
    actions = {
        "a denoised image": partial(denoise_in_window, input_path),
        "the first training preview on the samples": train_in_window,
    }
    for index, (label, action) in enumerate(actions.items()):
        os.environ["LCPDE_CACHE"] = str(work_directory / f"window-{index}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            start_time = time.perf_counter()
            executor.submit(action).result()
            print(f"From launch to {label}: first run {time.perf_counter() - start_time:.1f} s")
    del os.environ["LCPDE_CACHE"]


def denoise_in_window(input_path: Path) -> None:
    from window_driver import get_driver

    driver = get_driver()
    driver.window.files.open([input_path])
    driver.wait_until_painted(driver.has_exact_result)


def train_in_window() -> None:
    from window_driver import get_driver

    driver = get_driver()
    driver.window.central_panel.welcome.sample_button.click()
    driver.wait_until(driver.workspace.training.can_start)
    driver.window.commands["train"].trigger()
    driver.wait_until_painted(driver.has_result)


def report_parallel_speedup(image_directory: Path) -> None:
    apply_model = partial(lcpde.load("auto").apply, add_noise(build_collage(image_directory, 12)))
    thread_count = get_thread_count()
    parallel_seconds = min(timeit.repeat(apply_model, number=1, repeat=5))
    os.environ[THREADS_VARIABLE] = "1"
    serial_seconds = min(timeit.repeat(apply_model, number=1, repeat=5))
    print(
        f"12 MP on {thread_count} cores: {parallel_seconds:.2f} s, "
        f"speed-up {serial_seconds / parallel_seconds:.2f} over one core"
    )


@numba.njit(fastmath={"contract"})
def run_vector_arithmetic(iteration_count: int, factor: float, has_additions: bool) -> float:
    """Run `CHAIN_COUNT` chains of multiply-adds, and as many of additions if `has_additions`."""
    products, sums = allocate_vectors(CHAIN_COUNT), allocate_vectors(CHAIN_COUNT)
    lanes = splat(factor)
    for index in range(CHAIN_COUNT):
        products[index] = sums[index] = index
    for _ in range(iteration_count):
        for index in range(CHAIN_COUNT):
            products[index] = products[index] * lanes + lanes
        for index in range(CHAIN_COUNT if has_additions else 0):
            sums[index] += lanes
    for index in range(CHAIN_COUNT):
        lanes += products[index] + sums[index]
    return reduce_sum(lanes)


def report_peak_throughput() -> None:
    for label, has_additions in ("multiply-adds", False), ("multiply-adds and additions", True):
        run_kernel = partial(run_vector_arithmetic, ITERATION_COUNT, 0.5, has_additions)
        operation_count = CHAIN_COUNT * (1 + has_additions) * ITERATION_COUNT
        rate = operation_count / min(timeit.repeat(run_kernel, number=1, repeat=3))
        print(f"Single-core peak: {rate / 1e9:.1f} billion 16-lane {label} per second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image_directory", type=Path)
    image_directory = parser.parse_args().image_directory
    with tempfile.TemporaryDirectory() as work_directory:
        input_path = Path(work_directory, "input.png")
        lcpde.write_image(input_path, add_noise(build_collage(image_directory, 0.07)))
        report_cli_startup(input_path, Path(work_directory))
        report_window_startup(input_path, Path(work_directory))
    report_parallel_speedup(image_directory)
    report_peak_throughput()


if __name__ == "__main__":
    main()
