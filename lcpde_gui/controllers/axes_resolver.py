"""Retries jobs that read files with ambiguous axes, after the user has specified the axes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken
from lcpde.image.axes import AmbiguousAxesError, join_axes_hints
from lcpde_gui.state.messages import Messages
from lcpde_gui.workers import Worker


class AxesResolver(QObject):
    """Submits jobs that may raise `AmbiguousAxesError`."""

    axes_requested = Signal(object, object)
    """Carries the `AmbiguousAxesError`, and a callback that takes the selected axes."""

    def __init__(self, messages: Messages, parent: QObject) -> None:
        super().__init__(parent)
        self._messages = messages

    def submit(
        self,
        worker: Worker,
        work: Callable[[str | None, CancellationToken], Any],
        on_success: Callable[[Any], object],
        axes: str | None = None,
    ) -> None:
        """Queue `work(axes, cancel)` on `worker`, and retry it each time the user selects axes."""

        def retry(selected_axes: str) -> None:
            self.submit(worker, work, on_success, join_axes_hints(axes, selected_axes))

        def handle_error(error: Exception) -> None:
            if isinstance(error, AmbiguousAxesError):
                self.axes_requested.emit(error, retry)
            else:
                self._messages.report_error(error)

        worker.submit(partial(work, axes), on_success, on_error=handle_error, replace=False)
