"""Compiles kernels in a subprocess which, unlike a thread, can be killed on exit."""

from threading import Lock

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.methods import parse_compile_target
from lcpde.model.base import Model
from lcpde.training import precompilation
from lcpde_gui.workers import POLL_SECONDS


class Compiler(QObject):
    """Compiles missing kernels on demand, one compile target at a time."""

    compilation_changed = Signal(str)
    """Carries the name of the method being compiled, or an empty string when compilation ends."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._compile_lock = Lock()
        self._compiled_targets: set[str] = set()

    def ensure_model_compiled(self, model: Model, cancel: CancellationToken) -> None:
        """Block until the inference kernels of `model` are cached. For worker threads only."""
        self.ensure_compiled(precompilation.get_inference_target(model), cancel)

    def ensure_compiled(self, compile_target: str, cancel: CancellationToken) -> None:
        """Block until the kernels of `compile_target` are on disk. For worker threads only."""
        if compile_target in self._compiled_targets or precompilation.is_compiled(compile_target):
            self._compiled_targets.add(compile_target)
            return
        while not self._compile_lock.acquire(timeout=POLL_SECONDS):
            check_cancelled(cancel)
        try:
            if compile_target not in self._compiled_targets:
                self.compilation_changed.emit(parse_compile_target(compile_target)[0].name)
                precompilation.compile_in_subprocess(compile_target, cancel)
                self._compiled_targets.add(compile_target)
        finally:
            self.compilation_changed.emit("")
            self._compile_lock.release()
