"""The energy curve of a classical method on the displayed image, for runs without a history."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from lcpde._utils.cancellation import CancellationToken
from lcpde.errors import LcpdeError
from lcpde.methods import find_method
from lcpde.model.capabilities import EnergyMinimization
from lcpde.progress import Progress
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.runs import RunList
from lcpde_gui.workers import WorkerPool

_DEBOUNCE_MS = 250


class EnergyPreview(QObject):
    """Computes the convergence history of a classical model on the displayed plane."""

    changed = Signal()

    def __init__(
        self,
        jobs: WorkerPool,
        compiler: Compiler,
        runs: RunList,
        model_selection: ModelSelection,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._compiler = compiler
        self._runs = runs
        self.history: Sequence[Progress] = ()
        self._worker = jobs.get_worker("energy")
        self._pixels: np.ndarray | None = None
        # Debounce, so that rendering the image has priority during a slider drag.
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._compute_history)
        model_selection.model_changed.connect(self._debounce_timer.start)
        model_selection.plane_displayed.connect(self._set_pixels)
        runs.current_changed.connect(self._clear_history)

    def _set_pixels(self, pixels: np.ndarray | None) -> None:
        self._pixels = pixels
        self._debounce_timer.start()

    def _clear_history(self) -> None:
        self._worker.cancel()
        self._set_history(())

    def _compute_history(self) -> None:
        entry, pixels = self._runs.current, self._pixels
        model = entry.model if entry and not entry.history else None
        if (
            not isinstance(model, EnergyMinimization)
            or pixels is None
            or find_method(model.method).needs_training
        ):
            self._clear_history()
            return

        def trace_convergence(cancel: CancellationToken) -> Sequence[Progress]:
            self._compiler.ensure_model_compiled(model, cancel)
            try:
                return model.trace_convergence(pixels, cancel)
            except LcpdeError:
                # The viewer gets the same error, and displays it instead of the image.
                return ()

        if self._worker.is_busy:
            self._debounce_timer.start()
        else:
            self._worker.submit(trace_convergence, self._set_history)

    def _set_history(self, history: Sequence[Progress]) -> None:
        if history or self.history:
            self.history = history
            self.changed.emit()
