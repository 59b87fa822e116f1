"""The shared thread pool. Kernels release the GIL, so threads use every core."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

from lcpde.errors import SettingError

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_VARIABLE = "LCPDE_THREADS"
MIN_SAMPLES_PER_THREAD = 100_000
_MAX_SERIAL_PIXELS = 2**22
_MIN_SERIAL_ITEMS_PER_THREAD = 4
_thread_state = threading.local()


def get_thread_count() -> int:
    """Return `LCPDE_THREADS` if it is set, or else the number of CPUs this process may use."""
    if text := os.environ.get(THREADS_VARIABLE):
        if not text.isdecimal() or int(text) < 1:
            raise SettingError(f"{THREADS_VARIABLE} must be an integer above 0, not {text!r}")
        return int(text)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def get_available_thread_count() -> int:
    """Return the number of threads that `parallel_map` would use if called from this thread."""
    return 1 if getattr(_thread_state, "is_serial", False) else get_thread_count()


def should_run_serially(pixel_count: int, item_count: int) -> bool:
    """Return whether each of `item_count` images of `pixel_count` pixels should use one thread.

    With many small images this is faster than tiling each, which recomputes the tiles' halos.
    """
    return (
        pixel_count <= _MAX_SERIAL_PIXELS
        and item_count >= _MIN_SERIAL_ITEMS_PER_THREAD * get_available_thread_count()
    )


def split_rows(row_count: int, sample_count: int, min_rows: int = 1) -> list[tuple[int, int]]:
    """Return one (start, stop) range of rows for each thread that `sample_count` justifies.

    The ranges depend on the thread count, so no result may depend on their boundaries.
    """
    max_count = min(row_count // min_rows, sample_count // MIN_SAMPLES_PER_THREAD)
    count = min(get_available_thread_count(), max_count) if max_count > 1 else 1
    return list(pairwise(row_count * index // count for index in range(count + 1)))


@contextmanager
def disable_parallelism() -> Iterator[None]:
    """Run `parallel_map` serially in this thread, for a caller that occupies the other cores."""
    was_serial, _thread_state.is_serial = getattr(_thread_state, "is_serial", False), True
    try:
        yield
    finally:
        _thread_state.is_serial = was_serial


@cache
def _get_pool(thread_count: int, process_id: int) -> ThreadPoolExecutor:
    """Return the pool, keyed by `process_id` because a forked child does not inherit threads."""
    return ThreadPoolExecutor(thread_count, thread_name_prefix="lcpde")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function(item)` for each of `items` in order, computed on all available threads.

    A nested call runs serially. If calls raise, the exception of the lowest index is re-raised.
    """
    item_list = list(items)
    thread_count = min(get_available_thread_count(), len(item_list))
    if thread_count <= 1:
        return [function(item) for item in item_list]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    indices = iter(range(len(item_list)))

    def process_items() -> None:
        with disable_parallelism():
            while not errors and (index := next(indices, None)) is not None:
                try:
                    results[index] = function(item_list[index])
                except BaseException as error:
                    errors[index] = error

    # The calling thread is a worker: this saves a wake-up, and other callers cannot block it.
    pool = _get_pool(get_thread_count() - 1, os.getpid())
    futures = [pool.submit(process_items) for _ in range(thread_count - 1)]
    process_items()
    wait([future for future in futures if not future.cancel()])
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(item_list))]
