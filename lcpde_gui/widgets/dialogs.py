"""Plain-text dialogs that do not start a nested event loop."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QAbstractButton,
    QDialog,
    QInputDialog,
    QMessageBox,
    QPushButton,
    QWidget,
)

from lcpde_gui.widgets.text import escape_tooltip

Role = QMessageBox.ButtonRole


def remove_button_icons(buttons: Iterable[QAbstractButton]) -> None:
    """Remove the fallback icons that Qt adds to standard buttons without a desktop theme."""
    for button in buttons:
        button.setIcon(QIcon())


def create_message_box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    """Return a plain-text message box that is deleted when it closes."""
    message_box = QMessageBox(icon, "LCPDE", "", parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setText(text)
    message_box.finished.connect(message_box.deleteLater)
    return message_box


def prompt_for_choice(
    parent: QWidget,
    text: str,
    choices: Mapping[str, tuple[QMessageBox.ButtonRole, Callable[[], object]]],
) -> None:
    """Open a message box with a button for each entry of `choices`, and Cancel.

    `choices` maps a button label to (role, handler); the first entry is the default button.
    The handler is called after the message box has closed.
    """
    message_box = create_message_box(parent, QMessageBox.Icon.Question, text)
    for label, (role, handler) in choices.items():
        button = message_box.addButton(label, role)
        button.clicked.connect(lambda _=False, slot=handler: QTimer.singleShot(0, parent, slot))
        message_box.setDefaultButton(message_box.defaultButton() or button)
    message_box.addButton(QMessageBox.StandardButton.Cancel)
    remove_button_icons(message_box.buttons())
    message_box.open()


def prompt_for_text(
    parent: QWidget,
    title: str,
    label: str,
    on_accept: Callable[[str], object],
    text: str = "",
    choices: Sequence[str] = (),
) -> None:
    """Prompt for text, or for one of `choices` if not empty; pass the result to `on_accept`."""
    dialog = QInputDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setLabelText(escape_tooltip(label))
    dialog.setOption(QInputDialog.InputDialogOption.UseListViewForComboBoxItems)
    dialog.setComboBoxItems(choices)
    dialog.setTextValue(choices[0] if choices else text)
    dialog.accepted.connect(lambda: on_accept(dialog.textValue()))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()
    remove_button_icons(dialog.findChildren(QPushButton))


def present_dialog(dialog: QDialog) -> None:
    """Show `dialog`, raise it and give it the keyboard focus."""
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()
