"""Labels and escaping that prevent Qt from interpreting file and run names as markup."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from lcpde_gui.theme import WARNING_ROLE


def create_plain_label(
    text: str = "", parent: QWidget | None = None, *, wrap: bool = False
) -> QLabel:
    """Return a label that displays `text` literally, even if it resembles HTML."""
    label = QLabel(parent, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setText(text)
    if wrap:
        _allow_shrinking(label)
    return label


def create_secondary_label(text: str = "", *, wrap: bool = True) -> QLabel:
    """Return a plain-text label in the placeholder color."""
    label = create_plain_label(text, wrap=wrap)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def create_status_label(
    object_name: str, text_format: Qt.TextFormat = Qt.TextFormat.PlainText
) -> QLabel:
    """Return a label that fills the remaining space and never enlarges its layout."""
    label = QLabel(textFormat=text_format)
    label.setObjectName(object_name)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    return label


class WarningLabel(QLabel):
    """A label in the warning color, which is hidden while its text is empty."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setVisible(False)
        self.setForegroundRole(WARNING_ROLE)
        _allow_shrinking(self)

    def show_message(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))


def _allow_shrinking(label: QLabel) -> None:
    """Prevent a long file name, which cannot be wrapped, from widening the panel."""
    label.setMinimumWidth(1)


def escape_tooltip(text: str) -> str:
    """Return `text` as escaped HTML, because `setToolTip` has no plain-text mode."""
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>"


def escape_menu_text(text: str) -> str:
    """Escape each "&" in `text`, which Qt would interpret as a mnemonic."""
    return text.replace("&", "&&")
