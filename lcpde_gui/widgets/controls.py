"""Buttons, editors and progress bars with the style that all panels use."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QPainter, QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QMenu,
    QProgressBar,
    QStyle,
    QStyleOptionToolButton,
    QToolButton,
)

from lcpde.progress import ProgressEvent
from lcpde_gui.theme import load_icon

_PROGRESS_MAXIMUM = 1000


def create_button(text: str, tooltip: str, handler: Callable[[], object]) -> QToolButton:
    """Return a tool button that calls `handler` without arguments when clicked."""
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tooltip)
    button.setAccessibleDescription(tooltip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(lambda: handler())
    return button


def create_action_button(text: str, action: QAction) -> QToolButton:
    """Return a tool button for `action`, and set the icon text of `action` to `text`."""
    button = QToolButton()
    button.setAccessibleName(action.iconText())
    action.setIconText(text)
    button.setDefaultAction(action)
    return button


def create_menu_button(text: str, tooltip: str) -> QToolButton:
    """Return a tool button that opens an initially empty menu when clicked."""
    button = QToolButton()
    # The trailing space separates the text from the menu indicator.
    button.setText(f"{text} ")
    button.setToolTip(tooltip)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(QMenu(button))
    return button


def create_combo_box(accessible_name: str, min_character_count: int) -> QComboBox:
    """Return a combo box whose width depends on `min_character_count`, not on its items."""
    combo_box = QComboBox(minimumContentsLength=min_character_count, maxVisibleItems=30)
    combo_box.setAccessibleName(accessible_name)
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return combo_box


def create_line_edit(accessible_name: str, text: str = "") -> QLineEdit:
    """Return a line edit with `accessible_name` as its accessible name and its tooltip."""
    line_edit = QLineEdit(text)
    line_edit.setAccessibleName(accessible_name)
    line_edit.setToolTip(accessible_name)
    return line_edit


class PrimaryButton(QToolButton):
    """A tool button for the primary action, painted in the highlight color while enabled."""

    def paintEvent(self, event: QEvent) -> None:
        option = QStyleOptionToolButton()
        self.initStyleOption(option)
        if self.isEnabled():
            palette = self.palette()
            palette.setBrush(QPalette.ColorRole.Button, palette.highlight().color().darker(125))
            palette.setBrush(QPalette.ColorRole.ButtonText, palette.highlightedText())
            option.palette = palette
            option.icon = load_icon(
                self.defaultAction().objectName(), QPalette.ColorRole.HighlightedText
            )
        with QPainter(self) as painter:
            self.style().drawComplexControl(
                QStyle.ComplexControl.CC_ToolButton, option, painter, self
            )


class ProgressBar(QProgressBar):
    """A progress bar that displays `ProgressEvent`s."""

    def __init__(self, accessible_name: str, is_thin: bool = True) -> None:
        """Create the bar; if `is_thin`, it is 6 pixels high and displays no text."""
        super().__init__(maximum=_PROGRESS_MAXIMUM, textVisible=not is_thin)
        self.setAccessibleName(accessible_name)
        # The default minimum width would permanently widen a narrow dock.
        self.setMinimumWidth(1)
        if is_thin:
            self.setMaximumHeight(6)

    def show_progress(self, event: ProgressEvent | None) -> None:
        """Display `event.fraction` and `event.message`; for None, a busy indicator."""
        self.setMaximum(_PROGRESS_MAXIMUM if event else 0)
        self.setValue(round(_PROGRESS_MAXIMUM * event.fraction) if event else 0)
        self.setFormat(event.message if event and event.message else "%p%")
