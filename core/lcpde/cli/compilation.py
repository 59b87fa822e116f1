"""Notifies the user when Numba compiles. Loading kernels from the disk cache prints nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from numba.core import event

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.log import log_failure
from lcpde.cli.console import COMPILING_MESSAGE, print_status
from lcpde.methods import DEFAULT_METHOD, get_compile_target

if TYPE_CHECKING:
    from lcpde.model.base import Model
    from lcpde.training.run import Run

logger = logging.getLogger(__name__)


class CompilationListener(event.TimingListener):
    """Times Numba's compilations, and prints `COMPILING_MESSAGE` at the first."""

    _has_notified = False

    def on_start(self, start_event: event.Event) -> None:
        if not self._has_notified:
            logger.info("Compiling kernels in this process")
            self._has_notified = True
            print_status(COMPILING_MESSAGE)
        logger.debug("Compiling %s", start_event.data["dispatcher"])
        super().on_start(start_event)

    @property
    def seconds(self) -> float:
        return self.duration if self.done else 0.0


@contextmanager
def monitor_compilation() -> Iterator[CompilationListener]:
    listener = CompilationListener()
    with event.install_listener("numba:compile", listener):
        yield listener


def precompile_kernels(run: "Run", initial_model: "Model | None") -> None:
    """Compile the default method's kernels in two processes, which is faster than in `run`."""
    from lcpde.training.precompilation import compile_in_subprocess, is_compiled
    from lcpde.training.task_selection import select_task_type

    if run.method.name != DEFAULT_METHOD or is_compiled(DEFAULT_METHOD):
        return
    task_type = select_task_type(run.method, run.settings, run.pairs, initial_model)
    if get_compile_target(DEFAULT_METHOD, task_type) == DEFAULT_METHOD:
        print_status(COMPILING_MESSAGE)
        # On failure, for example without a writable cache directory, `run` compiles the kernels.
        try:
            compile_in_subprocess(DEFAULT_METHOD, CancellationToken())
        except RuntimeError as error:
            log_failure(logger, "precompilation", error)
