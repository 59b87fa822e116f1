"""Tracks the keys that change the view while they are pressed."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QWidget

SHOW_INPUT_KEY = Qt.Key.Key_O
FLIP_KEY = Qt.Key.Key_F


class KeyHoldFilter(QObject):
    """Detects the keys anywhere in the window except in text fields, without taking the focus."""

    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.pressed_key: Qt.Key | None = None
        self._parent_widget = parent
        self._filtered_widget: QWidget | None = None
        for key in SHOW_INPUT_KEY, FLIP_KEY:
            shortcut = QShortcut(QKeySequence(key), parent)
            shortcut.activated.connect(partial(self._on_key_pressed, key))

    def _on_key_pressed(self, key: Qt.Key) -> None:
        if self._filtered_widget is None:
            # QShortcut reports no key release: that event goes to the focus widget.
            self._filtered_widget = QApplication.focusWidget() or self._parent_widget.window()
            self._filtered_widget.installEventFilter(self)
        if key != self.pressed_key:
            self.pressed_key = key
            self.changed.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_release = (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyRelease
            and not event.isAutoRepeat()
        )
        if is_release or event.type() in (QEvent.Type.FocusOut, QEvent.Type.WindowDeactivate):
            watched.removeEventFilter(self)
            self.pressed_key = self._filtered_widget = None
            self.changed.emit()
        return False
