"""Displays all errors of the window. Its dialogs do not block background jobs."""

import platform
import traceback

from PySide6 import __version__ as pyside_version
from PySide6.QtCore import QObject, Qt, Slot
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from lcpde.errors import LcpdeError
from lcpde.version import __version__
from lcpde_gui.widgets.dialogs import create_message_box, remove_button_icons
from lcpde_gui.widgets.layouts import create_dialog_layout
from lcpde_gui.widgets.text import create_plain_label

MAX_MESSAGES = 8


class ErrorReporter(QObject):
    """Displays errors. Those that arrive while a dialog is open are appended to that dialog.

    A directory with many invalid files therefore opens one message box.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._messages: list[str] = []
        self.message_box: QMessageBox | None = None
        self.dialog: UnexpectedErrorDialog | None = None

    @Slot(object)
    def show_error(self, error: BaseException) -> None:
        """Display an expected `error` in a message box, and any other with its traceback."""
        if isinstance(error, LcpdeError):
            self._show_message(str(error))
        elif isinstance(error, OSError) and error.strerror:
            self._show_message(
                f"{error.filename}: {error.strerror}" if error.filename else error.strerror
            )
        elif isinstance(error, MemoryError):
            self._show_message("There is not enough memory for this operation.")
        else:
            self._show_unexpected_error(error)

    def _show_message(self, message: str) -> None:
        if self.message_box is None:
            self._messages = []
            self.message_box = create_message_box(self._window, QMessageBox.Icon.Warning, "")
            remove_button_icons([self.message_box.addButton(QMessageBox.StandardButton.Ok)])
            self.message_box.finished.connect(self._clear_message_box)
        if message not in self._messages:
            self._messages.append(message)
        omitted_count = len(self._messages) - MAX_MESSAGES
        displayed_messages = self._messages[:MAX_MESSAGES] + (
            [f"… and {omitted_count} more."] if omitted_count > 0 else []
        )
        self.message_box.setText("\n\n".join(displayed_messages))
        self.message_box.open()

    def _show_unexpected_error(self, error: BaseException) -> None:
        if self.dialog is None:
            self.dialog = UnexpectedErrorDialog(self._window)
            self.dialog.finished.connect(self._clear_dialog)
            self.dialog.show()
        self.dialog.add_traceback("".join(traceback.format_exception(error)))

    def _clear_message_box(self) -> None:
        self.message_box = None

    def _clear_dialog(self) -> None:
        self.dialog = None


class UnexpectedErrorDialog(QDialog):
    """Displays tracebacks and version information for a bug report."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Unexpected error")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        versions = (
            f"LCPDE {__version__}, Python {platform.python_version()}, PySide {pyside_version}"
        )
        self.details = QPlainTextEdit(f"{versions}, {platform.platform()}\n", readOnly=True)
        self.details.setAccessibleName("Details of the error")
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        remove_button_icons(buttons.buttons())
        buttons.rejected.connect(self.reject)
        self.copy_button = buttons.addButton(
            "&Copy Details", QDialogButtonBox.ButtonRole.ActionRole
        )
        self.copy_button.clicked.connect(self._copy_details)
        text = (
            "Something went wrong inside LCPDE. Your pairs, runs and models are still here, and "
            "you can save them. If you report this, please include the details."
        )
        self.setLayout(
            create_dialog_layout(create_plain_label(text, wrap=True), self.details, buttons)
        )
        self.resize(680, 380)

    def add_traceback(self, traceback_text: str) -> None:
        """Append `traceback_text` to the details, unless they already contain it."""
        if traceback_text not in self.details.toPlainText():
            self.details.appendPlainText(traceback_text)

    def _copy_details(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())
