"""Parallel reading with immediate cancellation, although decoders cannot be interrupted."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from threading import Semaphore
from typing import TypeVar

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.io.file_cache import FileCache

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_CONCURRENT_ITEMS = 8
"""Each item holds full images, so memory use would otherwise grow with the core count."""


def cancellable_map(
    function: Callable[[Item], Result], items: Iterable[Item], cancel: CancellationToken | None
) -> list[Result]:
    """Run `parallel_map` with stack files kept open, and raise `Cancelled` without waiting.

    After cancellation, running items finish in the background and their results are discarded.
    """
    # A separate token, because the caller may reset `cancel` while items are still running.
    internal_cancel = CancellationToken()
    file_cache, semaphore = FileCache(), Semaphore(_MAX_CONCURRENT_ITEMS)

    def process_item(item: Item) -> Result:
        with semaphore, file_cache.activate():
            check_cancelled(cancel)
            check_cancelled(internal_cancel)
            return function(item)

    def process_items() -> list[Result]:
        with closing(file_cache):
            return parallel_map(process_item, items)

    if cancel is None:
        return process_items()
    check_cancelled(cancel)
    executor = ThreadPoolExecutor(1, thread_name_prefix="lcpde-reading")
    future = executor.submit(process_items)
    try:
        while not wait([future], timeout=0.02).done:
            check_cancelled(cancel)
    finally:
        internal_cancel.cancel()
        executor.shutdown(wait=future.done())
    return future.result()
