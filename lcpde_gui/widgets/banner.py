"""A non-modal message bar that is displayed above the viewer."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QEvent
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QToolButton, QWidget

from lcpde_gui.widgets.text import create_plain_label, escape_tooltip

MAX_LINE_COUNT = 3


class Banner(QWidget):
    """A message with optional buttons. It is hidden until `show_message` is called."""

    def __init__(self, is_busy: bool = False) -> None:
        """Create the banner; if `is_busy`, with a busy indicator instead of a close button."""
        super().__init__(visible=False)
        self.label = create_plain_label(wrap=True)
        self.buttons: list[QPushButton] = []
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(12, 4, 6, 4)
        self._layout.addWidget(self.label, 1)
        if is_busy:
            progress_bar = QProgressBar(maximum=0)
            progress_bar.setFixedSize(110, 8)
            self._layout.addWidget(progress_bar)
        else:
            close_button = QToolButton(autoRaise=True)
            close_button.setText("✕")
            close_button.setAccessibleName("Dismiss")
            close_button.clicked.connect(self.hide)
            self._layout.addWidget(close_button)

    def show_message(
        self, text: str, handlers: Mapping[str, Callable[[], object]] | None = None
    ) -> None:
        """Display `text` with a button for each label in `handlers`; hide if `text` is empty."""
        lines = text.splitlines()
        if len(lines) > MAX_LINE_COUNT:
            lines[MAX_LINE_COUNT - 1 :] = [
                f"… and {len(lines) - MAX_LINE_COUNT + 1} more (hover to read)"
            ]
        self.label.setText("\n".join(lines))
        self.label.setToolTip(escape_tooltip(text))
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = []
        for label, handler in (handlers or {}).items():
            button = QPushButton(label)
            button.clicked.connect(self.hide)
            button.clicked.connect(lambda checked=False, handler=handler: handler())
            self._layout.insertWidget(self._layout.count() - 1, button)
            self.buttons.append(button)
        self.setVisible(bool(text))

    def paintEvent(self, event: QEvent) -> None:
        color = self.palette().highlight().color()
        with QPainter(self) as painter:
            painter.fillRect(0, 0, 3, self.height(), color)
            color.setAlpha(36)
            painter.fillRect(self.rect(), color)
