"""Selects an executor, runs tasks on local threads, and streams the events of tasks in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from lcpde._utils.cancellation import CancellationToken, Cancelled, check_cancelled
from lcpde._utils.optional_dependencies import require_cluster_extra
from lcpde._utils.threads import get_thread_count
from lcpde.distributed.base import POLL_INTERVAL_SECONDS, Executor, ReportCallback, TaskFunction

ItemType = TypeVar("ItemType")
EventType = TypeVar("EventType")


def open_executor(task: TaskFunction, scheduler: str | None) -> Executor:
    """Return an executor on the Dask cluster at the address `scheduler`, or else on threads."""
    if not scheduler:
        return ThreadExecutor(task)
    require_cluster_extra()
    from lcpde.distributed.cluster import ClusterExecutor

    return ClusterExecutor(task, scheduler)


class ThreadExecutor:
    """An `Executor` with its own threads, so that the last item can use the whole kernel pool."""

    def __init__(self, task: TaskFunction) -> None:
        self._task, self._cancel = task, CancellationToken()
        self._pool = ThreadPoolExecutor(get_thread_count(), thread_name_prefix="lcpde-task")

    def get_capacity(self) -> int:
        return 2 * get_thread_count()

    def submit(self, item: Any, report: ReportCallback) -> Future[Any]:
        return self._pool.submit(self._task, item, self._cancel, report)

    def wait(self, futures: set[Future[Any]]) -> set[Future[Any]]:
        return wait(futures, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done

    def stop(self) -> None:
        self._cancel.cancel()

    def close(self) -> None:
        self.stop()
        self._pool.shutdown()


def stream_events(
    generate_events: Callable[[ItemType, CancellationToken], Iterator[EventType]],
    items: Sequence[ItemType],
    cancel: CancellationToken,
    scheduler: str | None,
) -> Iterator[tuple[int, EventType]]:
    """Yield `(index, event)` for each event of `generate_events(items[index], cancel)`, in order.

    On a cluster the items run concurrently, but the order is the same. After a cancellation, the
    events already produced are yielded, and then `Cancelled` is raised. `generate_events` must be
    deterministic: if a task restarts, the events that it repeats are dropped by position.
    """
    if not scheduler:
        for index, item in enumerate(items):
            check_cancelled(cancel)
            yield from ((index, event) for event in generate_events(item, cancel))
        return
    with closing(open_executor(partial(_report_events, generate_events), scheduler)) as executor:
        event_queues: list[deque[tuple[int, EventType]]] = [deque() for _ in items]
        futures = [
            executor.submit(item, queue.append)
            for item, queue in zip(items, event_queues, strict=True)
        ]
        running_futures = set(futures)
        for index, (future, event_queue) in enumerate(zip(futures, event_queues, strict=True)):
            next_position = 0
            while future in running_futures or event_queue:
                if cancel.is_cancelled:
                    executor.stop()
                if not event_queue:
                    running_futures -= executor.wait(running_futures)
                    continue
                position, event = event_queue.popleft()
                if position == next_position:
                    next_position += 1
                    yield index, event
            if not isinstance(future.exception(), Cancelled):
                future.result()
    check_cancelled(cancel)


def _report_events(
    generate_events: Callable[[ItemType, CancellationToken], Iterator[EventType]],
    item: ItemType,
    cancel: CancellationToken,
    report: ReportCallback,
) -> None:
    for indexed_event in enumerate(generate_events(item, cancel)):
        report(indexed_event)
