"""Shared benchmark utilities: large test images, subprocess runners and memory tracking."""

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from lcpde.data.degradations import parse_degradation
from lcpde.data.pairing import create_single_image_pairs
from lcpde.image.dtypes import from_float

_TILE_SIZE = 256
_POLL_INTERVAL_SECONDS = 0.01


def build_collage(image_directory: Path, megapixels: float) -> np.ndarray:
    """Return a 4:3 image of shape (H, W, 3), tiled from the color images in `image_directory`."""
    height, width = (round(math.sqrt(megapixels * 1e6 / 12) * ratio) for ratio in (3, 4))
    pairs = create_single_image_pairs([image_directory])
    crops = (pair.load()[0][:_TILE_SIZE, :_TILE_SIZE] for pair in pairs)
    tiles = cycle(crop for crop in crops if crop.shape == (_TILE_SIZE, _TILE_SIZE, 3))
    row_count, column_count = height // _TILE_SIZE + 1, width // _TILE_SIZE + 1
    rows = [np.hstack([*islice(tiles, column_count)]) for _ in range(row_count)]
    return np.vstack(rows)[:height, :width].copy()


def add_noise(clean: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return `clean` degraded by `gaussian:15`, with the same shape and dtype."""
    degraded = parse_degradation("gaussian:15")(clean, np.random.default_rng(seed))
    return from_float(degraded, clean.dtype).reshape(clean.shape)


def run_cli(*arguments: object, **environment: str) -> None:
    """Run `lcpde ARGUMENTS` in a subprocess, with `environment` added to its variables."""
    command = [sys.executable, "-m", "lcpde", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def measure_time_and_memory(
    *arguments: object, working_directory: Path | None = None
) -> tuple[float, float]:
    """Return the seconds and the peak RSS in MB of `python ARGUMENTS`, including start-up.

    If the process fails, exit with its stderr.
    """
    command = [sys.executable, *map(str, arguments)]
    start_time, peak_bytes = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            command, cwd=working_directory, stdout=subprocess.DEVNULL, stderr=log
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(_POLL_INTERVAL_SECONDS)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - start_time, peak_bytes / 1e6


@dataclass
class PeakMemory:
    """The result of `track_peak_memory`."""

    growth_bytes: int = 0
    """The maximum increase of the resident set size."""


@contextmanager
def track_peak_memory() -> Iterator[PeakMemory]:
    """Poll this process's resident set size from a thread until the context exits."""
    process, peak, stop_event = psutil.Process(), PeakMemory(), threading.Event()
    initial_bytes = process.memory_info().rss

    def poll_memory() -> None:
        while not stop_event.wait(_POLL_INTERVAL_SECONDS):
            peak.growth_bytes = max(peak.growth_bytes, process.memory_info().rss - initial_bytes)

    thread = threading.Thread(target=poll_memory)
    thread.start()
    try:
        yield peak
    finally:
        stop_event.set()
        thread.join()
