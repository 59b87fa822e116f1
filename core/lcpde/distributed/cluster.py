"""The executor that runs tasks on Dask workers. Importing it requires the `cluster` extra."""

import io
import math
import pickle
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import cloudpickle
import distributed

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde.distributed.base import POLL_INTERVAL_SECONDS, ReportCallback, TaskFunction
from lcpde.errors import LcpdeError, SettingError
from lcpde.version import __version__

_CONNECT_TIMEOUT_SECONDS = 10
_STOP_TIMEOUT_SECONDS = 3
"""The time that tasks have to exit after `stop`, before their futures are cancelled."""
_TASKS_PER_THREAD = 4


@dataclass
class _Submission:
    remote_future: Future[Any]
    report: ReportCallback
    local_future: Future[Any] = field(default_factory=Future)
    """Completes only after all the task's reports have been passed to `report`."""


class ClusterExecutor:
    """An `Executor` for use by one thread. `wait` calls the report callbacks on that thread."""

    def __init__(self, task: TaskFunction, address: str) -> None:
        self._address = address
        try:
            self._client = distributed.Client(
                address, set_as_default=False, timeout=_CONNECT_TIMEOUT_SECONDS
            )
        except OSError as error:
            raise LcpdeError(f"cannot connect to a Dask scheduler at {address}") from error
        except ValueError as error:
            raise SettingError(f"{address!r} is not a valid scheduler address: {error}") from error
        self._pool = self._client.get_executor(pure=False)
        self._report_queue = distributed.Queue(client=self._client)
        self._stop_event = distributed.Event(client=self._client)
        # The task is uploaded once and shared by all items.
        self._task_future = self._client.submit(bytes, _serialize(task), pure=False)
        self._task_ids = count()
        self._submissions: dict[int, _Submission] = {}
        self._stop_deadline = math.inf

    def get_capacity(self) -> int:
        with self._translate_connection_errors():
            return _TASKS_PER_THREAD * max(1, sum(self._client.nthreads().values()))

    def submit(self, item: Any, report: ReportCallback) -> Future[Any]:
        task_id = next(self._task_ids)
        worker_task = _WorkerTask(
            __version__, task_id, self._report_queue.name, self._stop_event.name
        )
        with self._translate_connection_errors():
            remote_future = self._pool.submit(worker_task.run, self._task_future, _serialize(item))
        self._submissions[task_id] = _Submission(remote_future, report)
        return self._submissions[task_id].local_future

    def wait(self, futures: set[Future[Any]]) -> set[Future[Any]]:
        remote_futures = [submission.remote_future for submission in self._submissions.values()]
        if time.monotonic() > self._stop_deadline:
            for remote_future in remote_futures:
                remote_future.cancel()
        done_futures = wait(remote_futures, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done
        with self._translate_connection_errors():
            reports = self._report_queue.get(batch=True)
        for task_id, payload in reports:
            if submission := self._submissions.get(task_id):
                submission.report(pickle.loads(payload))
        for task_id, submission in list(self._submissions.items()):
            if submission.remote_future in done_futures:
                self._resolve_future(self._submissions.pop(task_id))
        return {future for future in futures if future.done()}

    def stop(self) -> None:
        if self._stop_deadline == math.inf:
            self._stop_deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
            with self._translate_connection_errors():
                self._stop_event.set()

    def close(self) -> None:
        with suppress(LcpdeError), self._translate_connection_errors():
            if self._submissions:
                self.stop()
            self._report_queue.close()
        self._client.close()

    def _resolve_future(self, submission: _Submission) -> None:
        """Copy the result or the exception of the remote future to the local future."""
        try:
            submission.local_future.set_result(submission.remote_future.result())
        except CancelledError:
            is_stopped = self._stop_deadline < math.inf
            submission.local_future.set_exception(
                Cancelled() if is_stopped else self._create_connection_error()
            )
        except distributed.KilledWorker:
            message = "every worker that ran this task died, possibly from running out of memory"
            submission.local_future.set_exception(LcpdeError(message))
        except Exception as error:
            submission.local_future.set_exception(error)

    @contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._create_connection_error()
        try:
            yield
        except (OSError, CancelledError) as error:
            raise self._create_connection_error() from error

    def _create_connection_error(self) -> LcpdeError:
        return LcpdeError(f"the connection to the Dask scheduler at {self._address} was lost")


@dataclass(frozen=True)
class _WorkerTask:
    """The worker side of a submission: it forwards reports and polls for the stop event."""

    client_version: str
    task_id: int
    report_queue_name: str
    stop_event_name: str

    def run(self, task_bytes: bytes, item_bytes: bytes) -> Any:
        if self.client_version != __version__:
            raise LcpdeError(
                f"a worker has LCPDE {__version__}, but the client has {self.client_version}"
            )
        client = distributed.get_client()
        report_queue, stop_event = (
            distributed.Queue(self.report_queue_name, client),
            distributed.Event(self.stop_event_name, client),
        )
        cancel, done_event = CancellationToken(), threading.Event()

        def poll_stop_event() -> None:
            while not done_event.wait(2 * POLL_INTERVAL_SECONDS):
                if stop_event.is_set():
                    cancel.cancel()

        def send_report(payload: Any) -> None:
            report_queue.put((self.task_id, cloudpickle.dumps(payload)))

        threading.Thread(target=poll_stop_event, name="lcpde-stop", daemon=True).start()
        try:
            return pickle.loads(task_bytes)(pickle.loads(item_bytes), cancel, send_report)
        finally:
            done_event.set()
            report_queue.close()


def _serialize(value: Any) -> bytes:
    """Pickle `value` with each `Path` made absolute: a worker's working directory differs."""

    class AbsolutePathPickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, Path):
                return Path, (str(obj.absolute()),)
            return super().reducer_override(obj)

    buffer = io.BytesIO()
    AbsolutePathPickler(buffer).dump(value)
    return buffer.getvalue()
