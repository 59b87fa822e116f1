"""Exports a run as an HTML report or as a command line."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject

from lcpde._utils.cancellation import CancellationToken
from lcpde.training.record import RunEntry
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.workers import WorkerPool


class RunExporter(QObject):
    """Runs the exports on worker threads. Each entry must have a model."""

    def __init__(
        self,
        jobs: WorkerPool,
        compiler: Compiler,
        checker: DataChecker,
        file_writer: FileWriter,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._command_worker = jobs.get_worker("command")
        self._compiler, self._checker, self._file_writer = compiler, checker, file_writer

    def write_report(self, entry: RunEntry, path: Path) -> None:
        """Write the report of `entry` to `path`. If it has no pairs, use the project's pairs."""
        assert entry.model
        name, model, history, changes = entry.name, entry.model, entry.history, entry.changes
        run_pairs, get_project_pairs = entry.pairs, self._checker.get_usable_pair_factory()

        def write(cancel: CancellationToken) -> None:
            self._compiler.ensure_model_compiled(model, cancel)
            from lcpde.report import write_report

            pairs = run_pairs or get_project_pairs(cancel)
            write_report(
                path, model, name=name, history=history, changes=changes, pairs=pairs, cancel=cancel
            )

        self._file_writer.write(path, write)

    def build_command(self, entry: RunEntry, on_success: Callable[[str], object]) -> None:
        """Pass the `lcpde train` command that reproduces `entry` to `on_success`."""
        assert entry.model
        pairs, model, initial_model = entry.pairs, entry.model, entry.initial_model

        def build(cancel: CancellationToken) -> str:
            from lcpde.project.train_command import build_train_command

            return build_train_command(pairs, model, initial_model)

        self._command_worker.submit(build, on_success)
