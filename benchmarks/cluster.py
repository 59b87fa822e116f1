"""Measure the overhead of a Dask task, and a worker's peak memory on Zarr volumes.

    python benchmarks/cluster.py

One single-threaded worker process on loopback is compared with one thread without Dask. The
images are thumbnails, so that nearly all of the difference is overhead.
"""

import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import psutil
import zarr
from distributed import Client, LocalCluster

import lcpde
from lcpde.batch import JobStatus, Recipe, plan_batch, run_batch

TASK_COUNT = 100
REPEAT_COUNT = 3
VOLUME_DEPTHS = 100, 1000


def measure_milliseconds(function: Callable[[], object]) -> float:
    """Return the median duration of `REPEAT_COUNT` calls, after one warm-up call."""
    durations = []
    for _ in range(REPEAT_COUNT + 1):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return 1000 * statistics.median(durations[1:])


def process_files(paths: list[Path], output_directory: Path, scheduler: str | None) -> None:
    recipe = Recipe(lcpde.load("auto"))
    plan = plan_batch(recipe, paths, output_directory, overwrite=True, resume=False)
    outcomes = [event.outcome for event in run_batch(plan, scheduler=scheduler) if event.outcome]
    assert all(outcome.status is JobStatus.DONE for outcome in outcomes)


def report_overhead(directory: Path, scheduler: str) -> None:
    """Print the time per file and per array plane, with and without Dask."""
    planes = np.random.default_rng(0).normal(128, 20, (TASK_COUNT + 1, 64, 64)).astype(np.uint8)
    paths = [directory / f"{index}.png" for index in range(len(planes))]
    for path, plane in zip(paths, planes, strict=True):
        lcpde.write_image(path, plane)
    for label, address in ("without Dask", None), ("on Dask", scheduler):
        single_ms, total_ms = (
            measure_milliseconds(partial(process_files, batch, directory / "output", address))
            for batch in (paths[:1], paths)
        )
        marginal_ms = (total_ms - single_ms) / TASK_COUNT
        print(f"Files {label}: {single_ms:.1f} ms for one, {marginal_ms:.1f} ms per further file")
    model = lcpde.load("auto")
    local_ms = measure_milliseconds(lambda: [model.apply(plane) for plane in planes])
    with Client(scheduler):
        dask_ms = measure_milliseconds(
            lambda: model.apply(da.from_array(planes, (1, 64, 64))).compute()
        )
    print(f"Planes without Dask: {local_ms / len(planes):.1f} ms each")
    print(f"Planes on Dask: {dask_ms / len(planes):.1f} ms each")


def report_volumes(directory: Path, scheduler: str) -> None:
    """Print the time and the worker's peak RSS for each volume, from Zarr to Zarr."""
    rng = da.random.default_rng(0)
    with Client(scheduler) as client:
        (worker,) = map(psutil.Process, client.run(os.getpid).values())
        for depth in VOLUME_DEPTHS:
            input_path, output_path = directory / f"{depth}.zarr", directory / f"{depth}-out.zarr"
            volume = rng.integers(900, 1100, (depth, 512, 512), np.uint16, chunks=(10, 256, 256))
            volume.to_zarr(input_path)
            start_time, peak_bytes = time.perf_counter(), 0
            result = lcpde.load("auto").apply(da.from_zarr(input_path))
            with ThreadPoolExecutor(1) as executor:
                future = executor.submit(result.to_zarr, output_path)
                while not wait([future], 0.01).done:
                    peak_bytes = max(peak_bytes, worker.memory_info().rss)
                future.result()
            seconds = time.perf_counter() - start_time
            volume_mb, peak_mb = zarr.open_array(output_path).nbytes / 1e6, peak_bytes / 1e6
            print(f"A Zarr volume of {volume_mb:.0f} MB: {seconds:.1f} s, {peak_mb:.0f} MB")


def main() -> None:
    with TemporaryDirectory() as directory:
        os.environ.update(LCPDE_THREADS="1", LCPDE_STATE=directory)
        with LocalCluster(
            host="127.0.0.1",
            n_workers=1,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster:
            report_overhead(Path(directory), cluster.scheduler_address)
            report_volumes(Path(directory), cluster.scheduler_address)


if __name__ == "__main__":
    main()
