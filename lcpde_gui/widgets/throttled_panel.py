"""A panel that throttles its redraws and skips them while hidden, to save CPU for training."""

from PySide6.QtCore import QElapsedTimer, QTimer
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget


class ThrottledPanel(QWidget):
    """Subclasses implement `redraw` and connect their change signals to `invalidate`."""

    interval_ms = 500

    def __init__(self) -> None:
        super().__init__()
        self._is_stale = True
        self._redraw_clock = QElapsedTimer()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._redraw_if_visible)

    def redraw(self) -> None:
        """Update the child widgets from the current state."""
        raise NotImplementedError

    def invalidate(self) -> None:
        """Schedule a redraw for `interval_ms` after the previous one."""
        self._is_stale = True
        if not self._timer.isActive():
            elapsed_ms = self._redraw_clock.elapsed() if self._redraw_clock.isValid() else 10**6
            self._timer.start(max(0, self.interval_ms - elapsed_ms))

    def invalidate_now(self) -> None:
        """Schedule a redraw without throttling, in response to user input."""
        self._is_stale = True
        self._timer.start(0)

    def invalidate_for(self, is_running: bool) -> None:
        """Schedule a redraw, which is throttled only if `is_running`."""
        (self.invalidate if is_running else self.invalidate_now)()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_stale and not self._timer.isActive():
            self._timer.start(0)

    def _redraw_if_visible(self) -> None:
        # For a dock behind another tab, isVisible() is True but the visible region is empty.
        if not self.visibleRegion().isEmpty():
            self._is_stale = False
            self._redraw_clock.start()
            self.redraw()
