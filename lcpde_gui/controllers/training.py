"""Executes one training run at a time on a worker, and forwards setting changes to it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken
from lcpde.diagnostics import get_messages
from lcpde.methods import DEFAULT_METHOD, find_method, get_compile_target
from lcpde.methods.base import get_clean_directory
from lcpde.settings import find_setting
from lcpde.training.continuation import (
    Continuation,
    apply_live_settings,
    choose_continuation,
    resolve_method_and_settings,
    should_resume,
)
from lcpde.training.record import RunEntry, RunStatus
from lcpde_gui.controllers.checks import DataChecker, PairFactory
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.workers import WorkerPool

if TYPE_CHECKING:
    from lcpde.data.pairs import Pair
    from lcpde.model.base import Model
    from lcpde.progress import Progress
    from lcpde.project.contents import UnpairedImage
    from lcpde.training import Run


class TrainingController(QObject):
    """Starts, pauses, stops and continues runs, and forwards changes of live settings."""

    changed = Signal()
    """A run started, progressed, paused or ended."""

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        compiler: Compiler,
        images: ImageCollection,
        runs: RunList,
        run_config: RunConfig,
        checker: DataChecker,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._compiler = compiler
        self._images = images
        self._checker = checker
        self._runs, self._run_config = runs, run_config
        self._worker = jobs.get_worker("training")
        self._resume_event = Event()
        self._is_stopping = False
        self.entry: RunEntry | None = None
        """The run being trained."""
        self._worker.busy_changed.connect(self.changed)
        self._run_config.setting_edited.connect(self._on_setting_edited)
        self._runs.current_changed.connect(self._load_current_run_settings)

    @property
    def is_busy(self) -> bool:
        """Whether a run is executing or being prepared. During preparation, `entry` is None."""
        return self._worker.is_busy

    @property
    def inactive_settings(self) -> frozenset[str]:
        """The names of the live settings that have no effect in the active run's current phase."""
        return self.entry.run.inactive_settings if self.entry and self.entry.run else frozenset()

    @property
    def unpaired_inputs(self) -> list[UnpairedImage]:
        """The usable unpaired images outside the clean directory, or none if that is unset."""
        settings, images = self._run_config.values, self._images
        if not (directory := get_clean_directory(settings)):
            return []
        clean_directory = Path(directory).absolute()
        usable_images = (image for image in images.unpaired_images if image not in images.errors)
        return [
            image
            for image in usable_images
            if not (image.path and image.path.is_relative_to(clean_directory))
        ]

    def can_start(self) -> bool:
        """Return whether there is training data and no run is active."""
        return bool(self._images.pairs or self.unpaired_inputs) and not self.is_busy

    def start_on_all_pairs(self) -> None:
        """Start a run on all usable pairs and `unpaired_inputs`."""
        get_usable_pairs = self._checker.get_usable_pair_factory()
        unpaired_images = self.unpaired_inputs
        skipped_channels = self._images.skipped_channels

        def create_pairs(cancel: CancellationToken) -> list[Pair]:
            from lcpde.project.unpaired import create_self_supervised_pairs

            self_supervised_pairs = [
                pair
                for item in unpaired_images
                for pair in create_self_supervised_pairs(item, skipped_channels)
            ]
            return get_usable_pairs(cancel) + self_supervised_pairs

        self.start(create_pairs)

    def start_on_current_image(self) -> None:
        """Start a self-supervised run on the current image."""
        item, skipped_channels = self._images.current, self._images.skipped_channels
        assert item

        def create_pairs(cancel: CancellationToken) -> list[Pair]:
            from lcpde.project.unpaired import create_self_supervised_pairs

            return create_self_supervised_pairs(item, skipped_channels)

        if self._run_config.method.group != find_method(DEFAULT_METHOD).group:
            self._run_config.select_method(DEFAULT_METHOD)
        self.start(create_pairs, f"From {item.name}")

    def start(self, pair_factory: PairFactory, name: str = "", model: Model | None = None) -> None:
        """Start a new run with the settings in `run_config`, initialized from `model` if given."""
        run_config, name = self._run_config, name or self._runs.generate_name()
        self._prepare_run(
            RunEntry(name, run_config.method.name, run_config.values, run_config.seed, model),
            pair_factory,
        )

    def can_continue(self) -> bool:
        """Return whether the current run can be resumed, warm-started or fine-tuned."""
        return self._choose_continuation() is not None

    def continue_current(self) -> None:
        """Continue the current run, if that is possible."""
        entry = self._runs.current
        if entry is None:
            return
        match self._choose_continuation():
            case Continuation.RESUME:
                self._execute_run(entry)
            case Continuation.WARM_START:
                self._prepare_run(entry, lambda cancel: entry.pairs)
            case Continuation.FINE_TUNE:
                overrides = self._run_config.get_overrides(entry.method)
                self._run_config.load_settings(
                    *resolve_method_and_settings(None, overrides, entry.model)
                )
                self.start(
                    self._checker.get_usable_pair_factory(), f"{entry.name}, continued", entry.model
                )

    def set_paused(self, is_paused: bool) -> None:
        """Pause the active run after its current step, or resume it."""
        if self.entry and not self._is_stopping:
            (self._resume_event.clear if is_paused else self._resume_event.set)()
            self._set_status(self.entry, "paused" if is_paused else "running")

    def stop(self) -> None:
        """Stop the active run and keep its model, or cancel its preparation."""
        if self.entry and self.entry.run:
            self._is_stopping = True
            self.entry.run.stop()
            self._resume_event.set()
        else:
            self._worker.cancel()

    def abort(self) -> None:
        """Stop the active run without waiting for its result."""
        self.stop()
        self._worker.cancel()
        self.entry = None

    def _choose_continuation(self) -> Continuation | None:
        entry = self._runs.current
        if entry is None or self.is_busy:
            return None
        return choose_continuation(entry, has_other_pairs=bool(self._images.pairs))

    def _prepare_run(self, entry: RunEntry, pair_factory: PairFactory) -> None:
        """Create and execute a `Run` for `entry`, which is new or has lost its solver state.

        An entry that was loaded from a project has no solver state.
        """
        method, initial_model = entry.method, entry.model
        compile_target = get_compile_target(
            method, initial_model.task_type if initial_model else self._checker.task_type
        )

        def create_run(cancel: CancellationToken) -> Run:
            self._compiler.ensure_compiled(compile_target, cancel)
            return entry.create_run(pair_factory(cancel))

        def start_run(run: Run) -> None:
            entry.attach_run(run)
            self.entry = entry
            if entry not in self._runs.entries:
                self._runs.add(entry)
            if self._run_config.method is run.method:
                # The user may have changed settings while the kernels were compiling.
                apply_live_settings(run, self._run_config.values)
            self._execute_run(entry)

        if not self.is_busy:
            self._worker.submit(create_run, start_run)

    def _execute_run(self, entry: RunEntry) -> None:
        run = entry.run
        assert run

        def run_steps(cancel: CancellationToken) -> Iterator[Progress]:
            for progress in run.steps():
                yield progress
                self._resume_event.wait()

        self.entry, self._is_stopping = entry, False
        run.diagnostics.take_unread()  # Discard those of a comparison or an earlier segment.
        self._resume_event.set()
        self._worker.submit(
            run_steps,
            lambda _: self._finish_run(entry, None),
            on_progress=lambda _: self._set_status(entry, entry.status),
            on_error=lambda error: self._finish_run(entry, error),
        )
        self._set_status(entry, "running")

    def _finish_run(self, entry: RunEntry, error: Exception | None) -> None:
        run = entry.run
        assert run
        if should_resume(run) and not (error or self._is_stopping):
            self._execute_run(entry)
            return
        self.entry = None
        self._set_status(entry, "finished")
        if not (entry.history or run.model):
            self._runs.discard(entry)
        self._publish_tuned_values(entry)
        if error:
            self._messages.report_error(error)

    def _set_status(self, entry: RunEntry, status: RunStatus) -> None:
        if entry.run and entry.run.diagnostics.take_unread():
            self._messages.show_banner("\n".join(get_messages(entry.run.diagnostics)))
        entry.sync_with_run()
        entry.status = status
        self._runs.updated.emit(entry)
        self.changed.emit()

    def _on_setting_edited(self, name: str, value: Any) -> None:
        method, entry = self._run_config.method, self.entry or self._runs.current
        if entry is None or entry.origin != "trained" or entry.method != method.name:
            return
        if not find_setting(method.settings, name).is_live:
            return
        if entry.run and (self.entry or method.needs_training):
            entry.run.change(name, value)
        if method.needs_training:
            self.continue_current()

    def _load_current_run_settings(self) -> None:
        entry = self._runs.current
        if entry and not self.entry and entry.origin in ("trained", "preview"):
            seed = entry.seed if entry.origin == "trained" else None
            self._run_config.load_settings(entry.method, entry.current_settings, seed)
            self._publish_tuned_values(entry)

    def _publish_tuned_values(self, entry: RunEntry) -> None:
        if entry.model and entry.origin == "trained":
            self._run_config.set_auto_values(entry.method, entry.model.settings)
