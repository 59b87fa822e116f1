"""Worker threads for background jobs. Callbacks always run on the GUI thread."""

import logging
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal, Slot

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde._utils.log import log_failure

logger = logging.getLogger("lcpde.gui.workers")

REPORT_INTERVAL_MS = 100
POLL_SECONDS = 0.05
"""The interval at which a job that waits for another thread checks its cancellation token."""

JobFunction = Callable[[CancellationToken], Any]
"""Takes a cancellation token. Returns the result, or a generator of progress reports that does."""


@dataclass
class _Request:
    work: JobFunction
    on_success: Callable[[Any], object] | None
    on_progress: Callable[[list[Any]], object] | None
    on_error: Callable[[Exception], object] | None
    cancel: CancellationToken = field(default_factory=CancellationToken)
    pending_reports: deque[Any] = field(default_factory=deque)
    result: Any = None
    error: Exception | None = None


class Worker(QObject):
    """One thread that executes requests in submission order, once `ready_event` is set.

    No callback of a cancelled request is called.
    """

    busy_changed = Signal(bool)
    failed = Signal(object)
    _request_finished = Signal(int)

    def __init__(self, name: str, ready_event: Event, parent: QObject) -> None:
        super().__init__(parent)
        self._name, self._ready_event = name, ready_event
        self._executor = ThreadPoolExecutor(1, thread_name_prefix=f"window-{name}")
        self._requests: dict[int, _Request] = {}
        self._last_request_id = 0
        self._is_closed = False
        self._progress_timer = QTimer(self, interval=REPORT_INTERVAL_MS)
        self._progress_timer.timeout.connect(self._flush_all_progress)
        self._request_finished.connect(self._finish_request, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        """Whether any request is queued or running."""
        return bool(self._requests)

    def submit(
        self,
        work: JobFunction,
        on_success: Callable[[Any], object] | None = None,
        *,
        on_progress: Callable[[list[Any]], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
        replace: bool = True,
    ) -> None:
        """Queue `work(cancel)`, and cancel earlier requests unless `replace` is False.

        `on_success` receives the result. `on_progress` receives the list of values yielded since
        its previous call, every `REPORT_INTERVAL_MS` and when the job ends. `on_error` receives the
        exception; if it is None, the `failed` signal is emitted instead.
        """
        if self._is_closed:
            return
        if replace:
            self.cancel()
        request = _Request(work, on_success, on_progress, on_error)
        self._last_request_id += 1
        self._requests[self._last_request_id] = request
        self._executor.submit(self._execute_request, self._last_request_id, request)
        if len(self._requests) == 1:
            self._progress_timer.start()
            self.busy_changed.emit(True)

    def cancel(self) -> None:
        """Cancel the running request and all queued requests, without waiting."""
        for request in self._requests.values():
            request.cancel.cancel()

    def close(self) -> None:
        """Cancel all requests, join the thread and ignore later submissions."""
        self._is_closed = True
        self.cancel()
        self._executor.shutdown()
        self._progress_timer.stop()
        self._requests.clear()

    def _execute_request(self, request_id: int, request: _Request) -> None:
        try:
            self._ready_event.wait()
            if not request.cancel.is_cancelled:
                return_value = request.work(request.cancel)
                is_generator = isinstance(return_value, Generator)
                request.result = (
                    _consume_generator(return_value, request) if is_generator else return_value
                )
        except Cancelled:
            request.cancel.cancel()
        except Exception as error:
            log_failure(logger, f"worker {self._name!r}", error)
            request.error = error
        finally:
            self._request_finished.emit(request_id)

    @Slot(int)
    def _finish_request(self, request_id: int) -> None:
        request = self._requests.pop(request_id, None)
        if request is None:
            return
        try:
            _flush_progress(request)
            if request.cancel.is_cancelled:
                return
            if request.error:
                (request.on_error or self.failed.emit)(request.error)
            elif request.on_success:
                request.on_success(request.result)
        finally:
            if not self._requests:
                self._progress_timer.stop()
                self.busy_changed.emit(False)

    @Slot()
    def _flush_all_progress(self) -> None:
        for request in list(self._requests.values()):
            _flush_progress(request)


def _consume_generator(generator: Generator[Any, None, Any], request: _Request) -> Any:
    """Queue each yielded value as a report. Return the generator's result, or None if cancelled."""
    try:
        while not request.cancel.is_cancelled:
            request.pending_reports.append(next(generator))
    except StopIteration as stop_iteration:
        return stop_iteration.value
    generator.close()
    return None


def _flush_progress(request: _Request) -> None:
    reports = [request.pending_reports.popleft() for _ in range(len(request.pending_reports))]
    if reports and request.on_progress and not request.cancel.is_cancelled:
        request.on_progress(reports)


class WorkerPool(QObject):
    """The named workers of one window."""

    failed = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._workers: dict[str, Worker] = {}
        self._ready_event = _create_set_event()

    @property
    def is_initialized(self) -> bool:
        """Whether no initializer is pending."""
        return self._ready_event.is_set()

    def run_initializer(self, work: JobFunction) -> None:
        """Run `work` in the background, and block all other jobs until it ends.

        Threads that import the same package concurrently can see it partially initialized.
        """

        def initialize(cancel: CancellationToken) -> None:
            try:
                work(cancel)
            finally:
                self._ready_event.set()

        self._ready_event.clear()
        self._create_worker("start", _create_set_event()).submit(initialize)

    def get_worker(self, name: str) -> Worker:
        """Return the worker `name`, creating it on first use."""
        return self._workers.get(name) or self._create_worker(name, self._ready_event)

    @property
    def is_busy(self) -> bool:
        """Whether any worker has a queued or running request."""
        return any(worker.is_busy for worker in self._workers.values())

    def close(self) -> None:
        """Cancel all requests and join all threads."""
        for worker in self._workers.values():
            worker.cancel()
        self._ready_event.set()
        for worker in self._workers.values():
            worker.close()

    def _create_worker(self, name: str, ready_event: Event) -> Worker:
        worker = self._workers[name] = Worker(name, ready_event, self)
        worker.failed.connect(self.failed)
        return worker


def _create_set_event() -> Event:
    event = Event()
    event.set()
    return event
