"""Interpreter settings that keep the event loop responsive while worker threads run Python code."""

import gc
import sys
from importlib import import_module

from PySide6.QtCore import QObject, QTimer

from lcpde._utils.cancellation import CancellationToken
from lcpde_gui.workers import WorkerPool

# The GUI thread acquires the GIL many times per paint event, and may wait this long each time.
SWITCH_INTERVAL_SECONDS = 0.0005
COLLECTION_INTERVAL_MS = 250
TICKS_BETWEEN_FULL_COLLECTIONS = 120
MODULES_BETWEEN_FREEZES = 100

HEAVY_MODULES = (
    "lcpde.io.reading",
    "lcpde.training.run",
    "scipy.ndimage",
    "numba",
)


def import_heavy_modules(cancel: CancellationToken) -> None:
    """Import `HEAVY_MODULES` ahead of their first use, until `cancel` is cancelled."""
    for name in HEAVY_MODULES:
        if not cancel.is_cancelled:
            import_module(name)


class GarbageCollector(QObject):
    """Runs Python's cycle collector on the GUI thread only, since it may free Qt objects."""

    def __init__(self, jobs: WorkerPool) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self._tick_count = self._frozen_module_count = 0
        gc.disable()
        timer = QTimer(self, interval=COLLECTION_INTERVAL_MS)
        timer.timeout.connect(self._collect_garbage)
        timer.start()

    def _collect_garbage(self) -> None:
        self._tick_count += 1
        if len(sys.modules) > self._frozen_module_count + MODULES_BETWEEN_FREEZES:
            # Modules are never freed, and scanning PyTorch's for cycles takes tenths of a second.
            self._frozen_module_count = len(sys.modules)
            gc.freeze()
        elif self._tick_count > TICKS_BETWEEN_FULL_COLLECTIONS and not self._jobs.is_busy:
            self._tick_count = 0
            gc.collect()
        elif self._jobs.is_initialized:
            gc.collect(1)


def configure_responsiveness(jobs: WorkerPool) -> None:
    """Shorten the GIL switch interval, install `GarbageCollector` and preload `HEAVY_MODULES`."""
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    GarbageCollector(jobs)
    jobs.run_initializer(import_heavy_modules)
