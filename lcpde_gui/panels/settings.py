"""The settings panel: the method selector, and editors generated from `Method.settings`."""

from functools import partial
from itertools import pairwise
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QFrame, QScrollArea, QToolButton, QWidget

from lcpde.errors import LcpdeError, SettingError
from lcpde.settings import Setting
from lcpde_gui.controllers.training import TrainingController
from lcpde_gui.panels.run_controls import RunControls
from lcpde_gui.state.run_config import METHODS_BY_GROUP, SEED_SETTING, RunConfig
from lcpde_gui.widgets.controls import create_combo_box
from lcpde_gui.widgets.layouts import create_column
from lcpde_gui.widgets.setting_row import SettingRow
from lcpde_gui.widgets.text import WarningLabel, create_secondary_label, escape_tooltip


class SettingsPanel(QWidget):
    """Edits `run_config`, above the run controls."""

    def __init__(
        self, run_config: RunConfig, training: TrainingController, controls: RunControls
    ) -> None:
        super().__init__()
        self._run_config, self._training = run_config, training
        self.rows: dict[str, SettingRow] = {}
        self.methods = _create_method_selector()
        self.methods.activated.connect(self._on_method_activated)
        self.error_label = WarningLabel()
        self._slider_layout = create_column()
        self._scroll_area = QScrollArea(widgetResizable=True)
        self._scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll_area.setMinimumHeight(self.fontMetrics().height() * 2)
        self.controls = controls

        # The sliders are outside the scroll area, so that they are always visible.
        items = (
            self.methods,
            self._slider_layout,
            self.error_label,
            self._scroll_area,
            self.controls,
        )
        self.setLayout(
            create_column(*items, stretch=self._scroll_area, spacing=6, margins=(8, 6, 6, 6))
        )

        self._run_config.method_changed.connect(self._rebuild_rows)
        self._run_config.values_changed.connect(self._show_values)
        self._training.changed.connect(self._show_inactive_settings)
        self._rebuild_rows()

    def _on_method_activated(self) -> None:
        self._run_config.select_method(self.methods.currentData())

    def _rebuild_rows(self) -> None:
        """Replace the setting rows with those of the current method."""
        method = self._run_config.method
        self.methods.setCurrentIndex(self.methods.findData(method.name))
        self.methods.setToolTip(escape_tooltip(method.summary))
        self.error_label.show_message("")
        try:
            method.check_installed()
        except LcpdeError as error:
            self.error_label.show_message(str(error))
        for row in self.rows.values():
            row.hide()
            row.deleteLater()
        self.rows = {}
        settings = (*method.settings, SEED_SETTING)
        slider_settings = [
            setting for setting in settings if setting.slider and not setting.is_advanced
        ]
        for row in self._create_rows(slider_settings):
            self._slider_layout.addWidget(row)
        basic_rows = self._create_rows(
            [
                setting
                for setting in settings
                if not setting.is_advanced and setting not in slider_settings
            ]
        )
        advanced_rows = self._create_rows([setting for setting in settings if setting.is_advanced])
        page, advanced_section = QWidget(), QWidget(visible=False)
        advanced_section.setLayout(
            create_column(*advanced_rows, create_secondary_label(method.summary))
        )
        self.advanced_toggle = _DisclosureButton("More settings", advanced_section)
        page.setLayout(create_column(*basic_rows, self.advanced_toggle, advanced_section, None))
        self._scroll_area.setWidget(page)
        self._set_tab_order()
        self._show_values()

    def _create_rows(self, settings: list[Setting]) -> list[SettingRow]:
        label_width = max(
            (self.fontMetrics().horizontalAdvance(setting.label) for setting in settings), default=0
        )
        for setting in settings:
            row = self.rows[setting.name] = SettingRow(setting, label_width + 4)
            row.value_entered.connect(partial(self._set_value, setting))
            row.reset_requested.connect(partial(self._reset_value, setting))
        return [self.rows[setting.name] for setting in settings]

    def _set_tab_order(self) -> None:
        """Set the tab order. By default the rows, created last, would follow the run buttons."""
        controls: list[QWidget] = [self.methods]
        for row in self.rows.values():
            if row.setting.is_advanced and self.advanced_toggle not in controls:
                controls.append(self.advanced_toggle)
            controls += filter(None, (row.slider, row.editor, row.reset_button))
        for previous_control, next_control in pairwise(controls):
            QWidget.setTabOrder(previous_control, next_control)

    def _set_value(self, setting: Setting, value: Any) -> None:
        """Set `setting` to `value`, or display the validation error and restore the editor."""
        try:
            self._run_config.set_value(setting.name, value)
            self.error_label.show_message("")
        except SettingError as error:
            self.error_label.show_message(str(error))
        self._show_values()

    def _reset_value(self, setting: Setting) -> None:
        self.error_label.show_message("")
        self._run_config.reset_value(setting.name)

    def _show_values(self) -> None:
        run_config = self._run_config
        for name, value in run_config.values.items():
            self.rows[name].show_value(
                value, name in run_config.overrides, run_config.auto_values.get(name)
            )
        self.rows[SEED_SETTING.name].show_value(
            run_config.seed, run_config.seed != SEED_SETTING.default
        )

    def _show_inactive_settings(self) -> None:
        """Mark the settings that have no effect in the current training phase."""
        for name, row in self.rows.items():
            row.show_note("pending" if name in self._training.inactive_settings else "")


class _DisclosureButton(QToolButton):
    """A button that expands and collapses `content`."""

    def __init__(self, text: str, content: QWidget) -> None:
        super().__init__(autoRaise=True, arrowType=Qt.ArrowType.RightArrow)
        self.setCheckable(True)
        self.setText(text)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setIconSize(self.iconSize() * 0.6)
        self.toggled.connect(content.setVisible)
        self.toggled.connect(self._update_arrow)

    def _update_arrow(self, is_expanded: bool) -> None:
        self.setArrowType(Qt.ArrowType.DownArrow if is_expanded else Qt.ArrowType.RightArrow)


def _create_method_selector() -> QComboBox:
    """Return a combo box of method titles by group, with `Method.name` as the item data."""
    combo_box = create_combo_box("Method", 0)
    model = QStandardItemModel(combo_box)
    for group, methods in METHODS_BY_GROUP.items():
        heading = QStandardItem(group)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        font = heading.font()
        font.setBold(True)
        heading.setFont(font)
        model.appendRow(heading)
        for method in methods:
            item = QStandardItem(method.title)
            item.setData(method.name, Qt.ItemDataRole.UserRole)
            item.setToolTip(escape_tooltip(method.summary))
            model.appendRow(item)
    combo_box.setModel(model)
    return combo_box
