"""Writes files on a worker thread and reports the outcome."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject

from lcpde_gui.state.messages import Messages
from lcpde_gui.workers import JobFunction, WorkerPool


class FileWriter(QObject):
    """A queue of write jobs, which run in submission order."""

    def __init__(self, jobs: WorkerPool, messages: Messages, parent: QObject) -> None:
        super().__init__(parent)
        self._worker = jobs.get_worker("writing")
        self._messages = messages

    def write(
        self, path: Path, work: JobFunction, on_success: Callable[[], object] = lambda: None
    ) -> None:
        """Queue `work`, which writes `path`, and report its progress in the status bar."""

        def report_success(_: object) -> None:
            self._messages.show_status(f"Saved {path}")
            on_success()

        self._messages.show_status(f"Writing {path.name}…")
        self._worker.submit(work, report_success, on_error=self._report_failure, replace=False)

    def _report_failure(self, error: Exception) -> None:
        self._messages.show_status("")
        self._messages.report_error(error)
