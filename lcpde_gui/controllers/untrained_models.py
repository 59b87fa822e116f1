"""Models that need no training: the pretrained denoiser and live previews of classical methods."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from lcpde._utils.cancellation import CancellationToken
from lcpde.methods import DEFAULT_METHOD
from lcpde.model.task_types import TASK_SETTING
from lcpde.project.contents import UnpairedImage
from lcpde.training.record import RunEntry, RunOrigin
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.controllers.training import TrainingController
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.workers import WorkerPool

if TYPE_CHECKING:
    from lcpde.model.base import Model

PRETRAINED_RUN_NAME = "Pretrained model"


class UntrainedModelController(QObject):
    """Adds the pretrained model, and previews of classical methods, to `runs`."""

    def __init__(
        self,
        jobs: WorkerPool,
        compiler: Compiler,
        images: ImageCollection,
        runs: RunList,
        run_config: RunConfig,
        checker: DataChecker,
        training: TrainingController,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._compiler = compiler
        self._images = images
        self._checker = checker
        self._training = training
        self._runs, self._run_config = runs, run_config
        self._worker = jobs.get_worker("untrained")
        self._precompile_worker = jobs.get_worker("warm-up")
        self._run_config.method_selected.connect(self._on_method_selected)
        self._run_config.setting_edited.connect(self._update_preview)

    def precompile_kernels(self) -> None:
        """Compile the default method's kernels in the background, ahead of their first use."""
        self._precompile_worker.submit(partial(self._compiler.ensure_compiled, DEFAULT_METHOD))

    def use_pretrained_model(self) -> None:
        """Select the pretrained model's run, loading the model first if necessary."""
        if entry := self._find_entry("ready"):
            self._runs.select(entry)
        else:
            self._worker.submit(_load_pretrained_model, self._add_pretrained_run)

    def ensure_model(self) -> None:
        """Select the pretrained model if no run is current and no model is being loaded."""
        if self._runs.current is None and not self._worker.is_busy:
            self.use_pretrained_model()

    def ensure_model_for_current_image(self) -> None:
        """Select the pretrained model if an unpaired image is displayed without any model."""
        if isinstance(self._images.current, UnpairedImage) and not self._training.is_busy:
            self.ensure_model()

    def cancel(self) -> None:
        """Cancel the loading or construction of a model."""
        self._worker.cancel()

    def _add_pretrained_run(self, model: Model) -> None:
        self._runs.add(RunEntry.from_model(PRETRAINED_RUN_NAME, model, "ready"))

    def _on_method_selected(self) -> None:
        """Preview a classical method, or replace a preview with the method's last run, if any."""
        method = self._run_config.method
        if not method.needs_training:
            self._update_preview()
            return
        self._worker.cancel()
        if self._runs.current and self._runs.current.origin == "preview":
            entries = reversed(self._runs.entries)
            self._runs.select(
                next((entry for entry in entries if entry.method == method.name), None)
            )

    def _update_preview(self) -> None:
        method, values, training = self._run_config.method, self._run_config.values, self._training
        if method.needs_training or (training.entry and training.entry.method == method.name):
            return
        auto_values = self._run_config.auto_values
        settings = {
            name: auto_values.get(name, value) if value in (None, "auto") else value
            for name, value in values.items()
        }
        if method.alternatives:
            settings[TASK_SETTING.name] = self._checker.task_type.name

        def show_preview(model: Model) -> None:
            entry = self._find_entry("preview", method.name)
            if entry is None:
                name = f"{method.title} (live)"
                self._runs.add(RunEntry(name, method.name, values, model=model, origin="preview"))
            else:
                entry.model, entry.settings = model, values
                self._runs.select(entry)
                self._runs.updated.emit(entry)

        self._worker.submit(lambda cancel: method.make_model(settings, {}), show_preview)

    def _find_entry(self, origin: RunOrigin, method: str | None = None) -> RunEntry | None:
        entries = (entry for entry in self._runs.entries if entry.origin == origin)
        return next((entry for entry in entries if method in (None, entry.method)), None)


def _load_pretrained_model(cancel: CancellationToken) -> Model:
    from lcpde.methods.loading import load_pretrained_model

    return load_pretrained_model()
