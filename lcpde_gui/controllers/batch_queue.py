"""Applies the current model to files and directories, one queued batch at a time."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken
from lcpde.batch.output_types import OutputType
from lcpde_gui.controllers.axes_resolver import AxesResolver
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.state.cluster import ClusterConfig
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.workers import WorkerPool

if TYPE_CHECKING:
    from lcpde.batch import BatchProgress, JobResult, Plan

WAITING, CANCELLED = "waiting", "cancelled"


@dataclass
class QueuedFile:
    """One input file of a batch. `outcome` is None until its job has ended."""

    source: Path
    output: Path
    outcome: JobResult | None = None
    status: str = WAITING


class BatchQueue(QObject):
    """Plans and runs batches, and tracks the status of each file."""

    files_changed = Signal()
    progress_changed = Signal()

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        compiler: Compiler,
        axes_resolver: AxesResolver,
        file_writer: FileWriter,
        cluster: ClusterConfig,
        images: ImageCollection,
        model_selection: ModelSelection,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._compiler = compiler
        self._axes_resolver = axes_resolver
        self._file_writer = file_writer
        self._cluster = cluster
        self._images = images
        self._model_selection = model_selection
        self._planning_worker = jobs.get_worker("batch-planning")
        self._worker = jobs.get_worker("batch")
        self.files: list[QueuedFile] = []
        self.progress: BatchProgress | None = None
        for worker in (self._planning_worker, self._worker):
            worker.busy_changed.connect(self.progress_changed)

    @property
    def is_running(self) -> bool:
        return self._planning_worker.is_busy or self._worker.is_busy

    @property
    def status_counts(self) -> Counter[str]:
        """The number of files with each status."""
        return Counter(file.status for file in self.files)

    def add_batch(
        self,
        inputs: Sequence[Path],
        output_directory: Path,
        format: str | None,
        overwrite: bool,
        output_type: OutputType = OutputType.MASK,
        should_split_objects: bool = False,
    ) -> None:
        """Plan and queue a batch with the current model, strength and skipped channels."""
        model, strength = self._model_selection.effective_model, self._model_selection.strength
        skipped_channels = tuple(self._images.skipped_channels)
        assert model

        def create_plan(axes: str | None, cancel: CancellationToken) -> Plan:
            from lcpde.batch import Recipe, plan_batch

            self._compiler.ensure_model_compiled(model, cancel)
            # The trailing separator marks a directory, even if its name contains a dot.
            output_path = f"{output_directory}{os.sep}"
            recipe = Recipe(
                model, strength, axes, skipped_channels, output_type, should_split_objects
            )
            plan = plan_batch(recipe, inputs, output_path, format, overwrite)
            plan.check_axes(cancel)
            return plan

        self._axes_resolver.submit(
            self._planning_worker, create_plan, self._start_batch, self._images.axes
        )

    def cancel(self) -> None:
        """Cancel all batches, and mark their waiting files as cancelled."""
        self._planning_worker.cancel()
        self._worker.cancel()
        self._mark_cancelled(self.files)

    def save_report(self, path: Path) -> None:
        """Write the outcomes of the processed files to `path`, in the background."""
        outcomes = [file.outcome for file in self.files if file.outcome]

        def write_outcomes(cancel: CancellationToken) -> None:
            from lcpde.batch import write_report

            write_report(path, outcomes)

        self._file_writer.write(path, write_outcomes)

    def _start_batch(self, plan: Plan) -> None:
        files = {job.source: QueuedFile(job.source, job.output) for job in plan.jobs}
        self.files = [*(self.files if self._worker.is_busy else ()), *files.values()]
        self.progress = self.progress if self._worker.is_busy else None
        for diagnostic in plan.diagnostics:
            self._messages.show_status(diagnostic.message)

        def run_plan(cancel: CancellationToken) -> Generator[BatchProgress, None, None]:
            from lcpde.batch import run_batch

            yield from run_batch(plan, cancel, self._cluster.scheduler)

        def update_progress(reports: list[BatchProgress]) -> None:
            self.progress = reports[-1]
            for outcome in filter(None, (report.outcome for report in reports)):
                file = files[outcome.job.source]
                file.outcome, file.status = outcome, str(outcome.status)
            self.progress_changed.emit()

        def handle_error(error: Exception) -> None:
            self._mark_cancelled(list(files.values()))
            self._messages.report_error(error)

        self._worker.submit(
            run_plan, on_progress=update_progress, on_error=handle_error, replace=False
        )
        self.files_changed.emit()

    def _mark_cancelled(self, files: Sequence[QueuedFile]) -> None:
        for file in files:
            if file.status == WAITING:
                file.status = CANCELLED
        self.progress_changed.emit()
