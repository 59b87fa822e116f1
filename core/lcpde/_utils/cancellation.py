"""Cooperative cancellation of long-running jobs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")


class Cancelled(Exception):
    """Raised by a job whose `CancellationToken` was cancelled.

    Examples
    --------
    >>> import lcpde
    >>> import numpy as np
    >>> token = lcpde.CancellationToken()
    >>> token.cancel()
    >>> try:
    ...     lcpde.load("auto").apply(np.zeros((64, 64), np.uint8), cancel=token)
    ... except lcpde.Cancelled:
    ...     print("cancelled")
    cancelled
    """


class CancellationToken:
    """A thread-safe cancellation request, for the `cancel` parameter of a long-running job.

    Jobs poll it with `check_cancelled`.

    Examples
    --------
    >>> import lcpde
    >>> token = lcpde.CancellationToken()
    >>> token.cancel()  # Usually from another thread.
    >>> token.is_cancelled
    True
    """

    def __init__(self) -> None:
        self._event = Event()
        self._children: list[CancellationToken] = []

    @property
    def is_cancelled(self) -> bool:
        return self._event.is_set()

    def cancel(self) -> None:
        """Cancel this token and every token that is linked to it."""
        self._event.set()
        for child in self._children.copy():
            child.cancel()

    def reset(self) -> None:
        """Withdraw the request, so that a resumable job can run again."""
        self._event.clear()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until cancellation or for `timeout` seconds, and return `is_cancelled`."""
        return self._event.wait(timeout)

    @contextmanager
    def link_to(self, parent: "CancellationToken") -> Iterator[None]:
        """Propagate the cancellation of `parent` to this token while the context is active."""
        parent._children.append(self)
        try:
            if parent.is_cancelled:
                self.cancel()
            yield
        finally:
            parent._children.remove(self)


def check_cancelled(token: CancellationToken | None) -> None:
    """Raise `Cancelled` if `token` is cancelled. None is never cancelled."""
    if token is not None and token.is_cancelled:
        raise Cancelled


def iterate_until_cancelled(
    items: Iterable[Item], token: CancellationToken | None
) -> Iterator[Item]:
    """Yield `items`, and call `check_cancelled` before each one."""
    for item in items:
        check_cancelled(token)
        yield item
