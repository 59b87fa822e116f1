"""Drive the real main window from the benchmarks.

Without a display, use xvfb-run or QT_QPA_PLATFORM=offscreen.
"""

import atexit
import os
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from unittest.mock import patch

from PySide6.QtCore import QEventLoop, Qt, QTimer

from lcpde.project.contents import Project
from lcpde_gui.app import launch_window
from lcpde_gui.viewer.tools import exporter

_IDLE_SECONDS = 0.1


class WindowDriver:
    """The main window, isolated from the user's layout and autosaves.

    Every method that waits returns the elapsed time in seconds. A stall is the interval between
    two iterations of the event loop.
    """

    def __init__(self) -> None:
        self._state_directory = tempfile.TemporaryDirectory()
        os.environ["LCPDE_STATE"] = self._state_directory.name
        self.window = launch_window()
        self.window.resize(1366, 768)
        self.workspace, self.viewer = self.window.workspace, self.window.central_panel.viewer
        self.max_stall_seconds = 0.0
        self._errors: list[Exception] = []
        self.workspace.messages.error_reported.connect(self._errors.append)
        atexit.register(self.window.force_close)

    def wait_until(self, condition: Callable[[], object]) -> float:
        """Run the event loop until `condition` is true. Raise any error that the window reports."""
        start_time = last_poll_time = time.perf_counter()
        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)

        def poll_condition() -> None:
            nonlocal last_poll_time
            now = time.perf_counter()
            self.max_stall_seconds = max(self.max_stall_seconds, now - last_poll_time)
            last_poll_time = now
            if self._errors or condition():
                loop.quit()

        timer.timeout.connect(poll_condition)
        timer.start()
        loop.exec()
        timer.stop()
        if self._errors:
            raise self._errors.pop()
        return time.perf_counter() - start_time

    def wait_until_painted(self, condition: Callable[[], object]) -> float:
        """Wait until `condition` is true, then repaint the viewer synchronously."""
        start_time = time.perf_counter()
        self.wait_until(condition)
        self.viewer.grid.repaint()
        return time.perf_counter() - start_time

    def wait_until_idle(self) -> float:
        """Wait until no job has run for `_IDLE_SECONDS`, to include jobs that timers start."""
        start_time = last_busy_time = time.perf_counter()

        def is_idle() -> bool:
            nonlocal last_busy_time
            if self.workspace.jobs.is_busy:
                last_busy_time = time.perf_counter()
            return time.perf_counter() > last_busy_time + _IDLE_SECONDS

        self.wait_until(is_idle)
        return last_busy_time - start_time

    def open_in_new_project(self, *paths: Path) -> float:
        self.workspace.document.restore(Project(), None)
        self.window.files.open(paths)
        return self.wait_until_idle()

    def has_result(self) -> bool:
        frame = self.viewer.renderer.frame
        return bool(frame and frame.request.variants)

    def has_exact_result(self) -> bool:
        """Return whether the final frame is displayed. A layer without an image is an error."""
        frame = self.viewer.renderer.frame
        if not (frame and frame.request.variants and frame.is_final):
            return False
        layers = frame.rendered_layers.values()
        if statuses := [layer.status for layer in layers if not layer.image]:
            self._errors.append(RuntimeError(statuses[0]))
        return True

    def export_result(self, output_path: Path) -> float:
        with patch.object(exporter, "prompt_for_save_path", return_value=output_path):
            self.window.commands["export_result"].trigger()
        return self.wait_until_idle()

    def print_measurement(self, text: str) -> None:
        """Print `text` with the longest stall since the previous call."""
        print(f"{text}; longest stall {1000 * self.max_stall_seconds:.0f} ms", flush=True)
        self.max_stall_seconds = 0.0


@cache
def get_driver() -> WindowDriver:
    """Return the shared driver. Qt allows only one application in a process."""
    return WindowDriver()
