"""Saves a recovery copy of unsaved work, which the next launch offers after a crash."""

from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.directories import get_state_directory
from lcpde.errors import LcpdeError
from lcpde.project.contents import SUFFIX
from lcpde_gui.controllers.training import TrainingController
from lcpde_gui.state.document import ProjectDocument
from lcpde_gui.state.messages import Messages
from lcpde_gui.workers import WorkerPool

DELAY_MS = 2000
DELAY_WHILE_TRAINING_MS = 20_000


def get_recovery_directory() -> Path:
    """Return the directory of the recovery files and their lock files."""
    return get_state_directory() / "recovery"


class Autosave(QObject):
    """Saves a recovery copy of `document` after each edit, with a delay."""

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        document: ProjectDocument,
        training: TrainingController,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._document = document
        self._training = training
        self._worker = jobs.get_worker("autosave")
        self._autosaved_revision: int | None = None
        self._set_recovery_file(get_recovery_directory() / f"{uuid4().hex}{SUFFIX}")
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.save_now)
        document.changed.connect(self._schedule_save)
        training.changed.connect(self._schedule_save)

    def find_orphaned_files(self) -> list[Path]:
        """Return the recovery files that no running process has locked, newest first."""
        orphaned_files = [
            file
            for file in get_recovery_directory().glob(f"*{SUFFIX}")
            if _create_lock(file).tryLock(0)
        ]
        return sorted(orphaned_files, key=lambda file: -file.stat().st_mtime)

    def adopt_file(self, file: Path) -> None:
        """Use `file` as the recovery file. It remains until its work is saved or discarded."""
        self.close()
        self._set_recovery_file(file)
        self._lock.tryLock(0)
        self._autosaved_revision = None

    def save_now(self) -> None:
        """Queue a write of the recovery file, or its deletion if there is no unsaved work."""
        file, lock = self.file, self._lock
        self._autosaved_revision = self._document.revision
        if not self._document.has_unsaved_work:
            self._worker.submit(
                lambda cancel: _delete_recovery_file(file, lock), on_error=self._report_save_error
            )
            return
        project = self._document.create_snapshot()
        project.original_path = str(self._document.path or "")

        def write_recovery_file(cancel: CancellationToken) -> None:
            from lcpde.project.file import save_project

            file.parent.mkdir(parents=True, exist_ok=True)
            if not lock.isLocked():
                lock.tryLock(0)
            save_project(project, file)

        self._worker.submit(write_recovery_file, on_error=self._report_save_error)

    def close(self) -> None:
        """Cancel the scheduled save and delete the recovery file."""
        self._timer.stop()
        _delete_recovery_file(self.file, self._lock)

    def _set_recovery_file(self, file: Path) -> None:
        self.file, self._lock = file, _create_lock(file)

    def _schedule_save(self) -> None:
        delay_ms = DELAY_WHILE_TRAINING_MS if self._training.is_busy else DELAY_MS
        if self._document.has_unsaved_work:
            is_due = self._document.revision != self._autosaved_revision
        else:
            is_due, delay_ms = self._lock.isLocked(), 0
        if is_due and not 0 <= self._timer.remainingTime() <= delay_ms:
            self._timer.start(delay_ms)

    def _report_save_error(self, error: Exception) -> None:
        """Use the status bar for expected errors, such as a full disk, which recur at each save."""
        if isinstance(error, LcpdeError | OSError):
            self._messages.show_status(f"Autosave failed: {error}")
        else:
            self._messages.report_error(error)


def _delete_recovery_file(file: Path, lock: QLockFile) -> None:
    if lock.isLocked():
        file.unlink(missing_ok=True)
        lock.unlock()


def _create_lock(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    # Disable age-based expiry: a lock is stale only if its process has exited.
    lock.setStaleLockTime(0)
    return lock
