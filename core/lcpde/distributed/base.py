"""The `Executor` protocol, which runs one task on many items.

A task is called as `task(item, cancel, report)`. If its worker dies, it restarts on another.
"""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from lcpde._utils.cancellation import CancellationToken

ReportCallback = Callable[[Any], None]
TaskFunction = Callable[[Any, CancellationToken, ReportCallback], Any]

POLL_INTERVAL_SECONDS = 0.1


class Executor(Protocol):
    """Runs one `TaskFunction` on each submitted item."""

    def get_capacity(self) -> int:
        """Return the number of outstanding items that keeps every worker busy."""

    def submit(self, item: Any, report: ReportCallback) -> Future[Any]:
        """Schedule the task for `item`. The future of a stopped task raises `Cancelled`.

        `report` may be called on any thread.
        """

    def wait(self, futures: set[Future[Any]]) -> set[Future[Any]]:
        """Return the `futures` that are done, waiting at most `POLL_INTERVAL_SECONDS` for one.

        All the reports of a returned future have been delivered.
        """

    def stop(self) -> None:
        """Request the cancellation of every task, without waiting."""

    def close(self) -> None:
        """Stop the tasks, and release the threads or the connection."""
