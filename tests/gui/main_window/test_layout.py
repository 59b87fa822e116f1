import pytest
from PySide6.QtCore import Qt


def test_layout_persists_and_resets(driver, open_new_window):
    right, left = Qt.DockWidgetArea.RightDockWidgetArea, Qt.DockWidgetArea.LeftDockWidgetArea
    driver.window.addDockWidget(right, driver.window.docks["pairs"])
    driver.window.close()
    second_driver = open_new_window()
    assert second_driver.window.dockWidgetArea(second_driver.window.docks["pairs"]) == right
    second_driver.trigger_command("reset_layout")
    assert second_driver.window.dockWidgetArea(second_driver.window.docks["pairs"]) == left


@pytest.mark.slow
def test_layout_on_small_screen_shows_essential_widgets(driver, pair_directory):
    driver.drop_paths(pair_directory)
    driver.train_model()
    window = driver.window
    for name in "runs", "equations":
        window.docks.raise_dock(name)
        driver.wait_until_idle()
    assert (window.width(), window.height()) == (1366, 730)
    essential_widgets = [driver.setting_rows[name].slider for name in ("lambda", "l0", "eta")]
    essential_widgets += [window.docks[name].widget() for name in ("convergence", "heatmap")]
    for widget in essential_widgets:
        assert widget.visibleRegion().boundingRect() == widget.rect()
    visible_widgets = [
        widget
        for widget in (window.central_panel, *window.docks.docks.values())
        if widget.isVisible()
    ]
    largest_widget = max(visible_widgets, key=lambda widget: widget.width() * widget.height())
    assert largest_widget is window.central_panel


def test_dock_toggle_is_exclusive_and_preserves_plot_width(driver):
    docks = driver.window.docks
    driver.wait_until_idle()
    initial_width = docks["convergence"].width()
    actions_and_docks = list(zip(docks.toggle_actions, docks.optional_docks, strict=True))
    for toggle_action, expected_dock in reversed(actions_and_docks):
        toggle_action.trigger()
        driver.wait_until_idle()
        assert [dock for dock in docks.optional_docks if not dock.isHidden()] == [expected_dock]
        assert docks["convergence"].width() > 0.85 * initial_width
    toggle_action.trigger()
    driver.wait_until_idle()
    assert abs(docks["convergence"].width() - initial_width) < 10
