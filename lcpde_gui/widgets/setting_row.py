"""The label, editor, slider and reset button of one `Setting`."""

import math
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QLineEdit,
    QPushButton,
    QSlider,
    QToolButton,
    QWidget,
)

from lcpde.settings import Setting
from lcpde_gui.theme import load_icon
from lcpde_gui.widgets.file_dialogs import prompt_for_directory, prompt_for_files
from lcpde_gui.widgets.text import create_plain_label, create_secondary_label, escape_tooltip

SLIDER_STEPS = 1000


def format_value(value: Any) -> str:
    """Return the editor text for `value`: empty for None, 6 significant digits for a float."""
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def to_slider_position(setting: Setting, value: float) -> int:
    """Map `value`, clamped to `setting.slider`, to a position from 0 to `SLIDER_STEPS`."""
    assert setting.slider
    minimum, maximum = setting.slider
    value = min(max(value, minimum), maximum)
    scale = math.log if setting.is_logarithmic else float
    return round(SLIDER_STEPS * (scale(value) - scale(minimum)) / (scale(maximum) - scale(minimum)))


def from_slider_position(setting: Setting, position: int) -> float:
    """Return the value at slider `position`, rounded to an integer or 3 significant digits."""
    assert setting.slider
    (minimum, maximum), fraction = setting.slider, position / SLIDER_STEPS
    value = (
        minimum * (maximum / minimum) ** fraction
        if setting.is_logarithmic
        else minimum + (maximum - minimum) * fraction
    )
    return round(value) if setting.type is int else float(f"{value:.3g}")


class SettingRow(QWidget):
    """A passive view of one setting. It emits the user's input without validating it."""

    value_entered = Signal(object)
    reset_requested = Signal()

    def __init__(self, setting: Setting, label_width: int = 0) -> None:
        super().__init__()
        self.setting = setting
        self.setToolTip(escape_tooltip(setting.help))
        self.label = create_plain_label(setting.label)
        self.label.setMinimumWidth(label_width)
        self.note = create_secondary_label(wrap=False)
        self.note.hide()
        self.reset_button = QToolButton(autoRaise=True)
        self.reset_button.setIcon(load_icon("reset"))
        self.reset_button.setAccessibleName(f"Reset {setting.label}")
        self.reset_button.setToolTip("Reset to the default")
        self.reset_button.clicked.connect(self.reset_requested)
        self.editor = self._create_combo_box() if setting.choices else self._create_line_edit()
        self.label.setBuddy(self.editor)
        self.slider = self._create_slider() if setting.slider else None
        for control in filter(None, (self.editor, self.slider)):
            control.setAccessibleName(setting.label)
            control.setAccessibleDescription(setting.help)
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            control.installEventFilter(self)
        self._create_layout()

    def show_value(self, value: Any, can_reset: bool, auto_value: Any = None) -> None:
        """Display `value`; if it is None, display `auto_value`, which the method determined."""
        self.reset_button.setEnabled(can_reset)
        if isinstance(self.editor, QComboBox):
            self.editor.setCurrentText(str(value))
            return
        self.editor.setText(format_value(value))
        self.editor.setCursorPosition(0)
        if self.setting.default is None:
            self.editor.setPlaceholderText("auto" if auto_value is None else f"≈{auto_value:.2g}")
        if self.slider and not self.slider.isSliderDown():
            displayed_value = auto_value if value is None else value
            slider_value = from_slider_position(self.setting, self.slider.value())
            if displayed_value != slider_value:
                center_position = SLIDER_STEPS // 2
                with QSignalBlocker(self.slider):
                    self.slider.setValue(
                        center_position
                        if displayed_value is None
                        else to_slider_position(self.setting, displayed_value)
                    )

    def show_note(self, text: str) -> None:
        """Display `text` beside the editor, except during a drag: that would resize the slider."""
        if not (self.slider and self.slider.isSliderDown()):
            self.note.setText(text)
            self.note.setVisible(bool(text))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.reset_button.setIcon(load_icon("reset"))

    def eventFilter(self, control: QObject, event: QEvent) -> bool:
        """Ignore wheel events on unfocused controls, so that scrolling changes no value."""
        if event.type() == QEvent.Type.Wheel and control is not self.window().focusWidget():
            event.ignore()
            return True
        return False

    def _create_layout(self) -> None:
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.addWidget(self.label, 0, 0)
        grid.addWidget(self.reset_button, 0, 4)
        if self.slider:
            self.editor.setFixedWidth(self.fontMetrics().horizontalAdvance("0.000000") + 12)
            grid.addWidget(self.slider, 0, 1)
            grid.addWidget(self.note, 0, 2)
            grid.addWidget(self.editor, 0, 3)
        elif self.setting.is_path:
            browse_button = QPushButton("Browse…", autoDefault=False)
            browse_button.clicked.connect(self._browse_for_path)
            grid.addWidget(self.editor, 0, 1, 1, 2)
            grid.addWidget(browse_button, 0, 3)
        else:
            grid.addWidget(self.editor, 0, 1)
            grid.addWidget(self.note, 0, 2)
        grid.setColumnStretch(1, 1)

    def _create_combo_box(self) -> QComboBox:
        combo_box = QComboBox()
        combo_box.addItems(self.setting.choices)
        combo_box.textActivated.connect(self.value_entered.emit)
        return combo_box

    def _create_line_edit(self) -> QLineEdit:
        line_edit = QLineEdit()
        line_edit.editingFinished.connect(self._on_editing_finished)
        return line_edit

    def _create_slider(self) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setMaximum(SLIDER_STEPS)
        slider.setSingleStep(SLIDER_STEPS // 100)
        slider.setPageStep(SLIDER_STEPS // 10)
        slider.valueChanged.connect(self._on_slider_changed)
        return slider

    def _on_slider_changed(self, position: int) -> None:
        self.value_entered.emit(from_slider_position(self.setting, position))

    def _on_editing_finished(self) -> None:
        assert isinstance(self.editor, QLineEdit)
        if self.editor.isModified():
            self.editor.setModified(False)
            text = self.editor.text().strip()
            self.value_entered.emit(None if not text and self.setting.default is None else text)

    def _browse_for_path(self) -> None:
        if self.setting.is_directory:
            paths = [prompt_for_directory(self, self.setting.label)]
        else:
            paths = [*prompt_for_files(self, self.setting.label, "All files (*)")[:1]]
        for path in filter(None, paths):
            self.value_entered.emit(str(path))
