"""Status messages, banners and errors for the main window to display."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal


class Messages(QObject):
    """Routes messages from any panel or controller to the widgets that display them."""

    status_posted = Signal(str)
    banner_posted = Signal(str, tuple)
    error_reported = Signal(object)

    def show_status(self, text: str) -> None:
        """Display one line of plain text in the status bar. An empty `text` clears it."""
        self.status_posted.emit(text)

    def show_banner(self, text: str, commands: Sequence[str] = ()) -> None:
        """Display plain text above the image, with a button for each name in `commands`."""
        self.banner_posted.emit(text, tuple(commands))

    def report_error(self, error: BaseException) -> None:
        """Display an `LcpdeError` or `OSError` as a message, and any other with its traceback."""
        self.error_reported.emit(error)
