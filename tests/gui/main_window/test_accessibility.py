import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QSlider, QTabBar, QWidget

from lcpde_gui.actions import MENUS


def test_command_names_and_shortcuts_are_unique(driver):
    names = [command.name for menu in MENUS.values() for section in menu for command in section]
    shortcuts = [
        shortcut.toString()
        for name in names
        for shortcut in driver.window.commands[name].shortcuts()
    ]
    assert len(names) == len(set(names)) and len(shortcuts) == len(set(shortcuts))


@pytest.mark.slow
def test_focusable_widgets_have_accessible_names(driver, pair_directory):
    driver.drop_paths(pair_directory)
    driver.train_model()
    unnamed_widgets = [
        widget
        for widget in driver.window.findChildren(QWidget)
        if widget.isVisible()
        and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and not widget.focusProxy()
        and not widget.accessibleName()
        and not isinstance(widget, QTabBar)
        and not (isinstance(widget, QAbstractButton) and widget.text())
    ]
    assert not unnamed_widgets


@pytest.mark.slow
def test_tab_order_includes_all_sliders(driver, pair_directory):
    driver.drop_paths(pair_directory)
    driver.train_model()
    focused_widgets = set()
    for _ in range(200):
        driver.window.focusNextChild()
        focused_widgets.add(driver.window.focusWidget())
    assert {
        slider for slider in driver.window.findChildren(QSlider) if slider.isVisible()
    } <= focused_widgets
