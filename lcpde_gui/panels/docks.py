"""The dock widgets of the main window, and the persistence of their layout."""

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QTabWidget, QWidget

from lcpde_gui.preferences import get_preferences

LAYOUT_VERSION = 1
DEFAULT_WINDOW_SIZE = QSize(1600, 960)
REQUIRED_DOCKS = ("settings", "convergence", "heatmap")
_POSITIONED_DOCKS = ("pairs", "batch", *REQUIRED_DOCKS)
_BOTTOM_WIDTH_PERCENTAGES = (46, 54), (42, 30, 28)
"""The widths of the bottom docks, as percentages: without and with an optional dock."""
_Area = Qt.DockWidgetArea
_Feature = QDockWidget.DockWidgetFeature


class DockManager:
    """Creates a dock for each panel, and arranges, saves and restores the docks."""

    def __init__(self, window: QMainWindow, panels: dict[str, tuple[str, QWidget]]) -> None:
        """Create the docks. `panels` maps a dock name to (title, widget).

        Docks that are not in `_POSITIONED_DOCKS` are optional, and share one tabbed area.
        """
        self._window = window
        self.docks = {name: self._create_dock(name, *panel) for name, panel in panels.items()}
        self.optional_docks = [
            dock for name, dock in self.docks.items() if name not in _POSITIONED_DOCKS
        ]
        self.menu = QMenu(window)
        self.menu.addActions(
            [
                dock.toggleViewAction()
                for dock in (self["pairs"], *self.optional_docks, self["batch"])
            ]
        )
        self.toggle_actions = [dock.toggleViewAction() for dock in self.optional_docks]
        for toggle_action in self.toggle_actions:
            toggle_action.triggered.connect(
                lambda: QTimer.singleShot(0, window, self._resize_bottom_docks)
            )
        window.setDockNestingEnabled(True)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)

    def __getitem__(self, name: str) -> QDockWidget:
        return self.docks[name]

    def raise_dock(self, name: str) -> None:
        """Show the dock `name` if it is hidden, and bring it to the front."""
        if self[name].isHidden():
            self[name].toggleViewAction().trigger()
        self[name].raise_()

    def _hide_other_optional_docks(self, dock: QDockWidget, is_visible: bool) -> None:
        """Hide the other optional docks in the area of `dock` when it becomes visible.

        The toolbar's toggle actions replace a tab bar, which would use a line of height.
        """
        if is_visible and dock in self.optional_docks:
            for other_dock in self.optional_docks:
                if (
                    other_dock is not dock
                    and self._get_dock_area(other_dock) == self._get_dock_area(dock) is not None
                ):
                    other_dock.hide()

    def _get_dock_area(self, dock: QDockWidget) -> Qt.DockWidgetArea | None:
        return None if dock.isFloating() else self._window.dockWidgetArea(dock)

    def _resize_bottom_docks(self) -> None:
        """Resize the bottom docks. An optional dock mainly narrows the heatmap, which can wrap."""
        bottom_docks = [
            dock
            for dock in (self["convergence"], self["heatmap"], *self.optional_docks)
            if not dock.isHidden() and self._get_dock_area(dock) == _Area.BottomDockWidgetArea
        ]
        if bottom_docks[:2] == [self["convergence"], self["heatmap"]]:
            widths = [
                self._window.width() * percentage // 100
                for percentage in _BOTTOM_WIDTH_PERCENTAGES[len(bottom_docks) > 2]
            ]
            self._window.resizeDocks(bottom_docks[:3], widths, Qt.Orientation.Horizontal)

    def apply_default_layout(self) -> None:
        """Reset the position, size and visibility of every dock."""
        window = self._window
        for dock in self.docks.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        window.addDockWidget(_Area.LeftDockWidgetArea, self["pairs"])
        window.addDockWidget(_Area.RightDockWidgetArea, self["settings"])
        bottom_docks = [self["convergence"], self["heatmap"], self.optional_docks[0]]
        for dock in bottom_docks:
            window.addDockWidget(_Area.BottomDockWidgetArea, dock, Qt.Orientation.Horizontal)
        for dock in self.optional_docks[1:]:
            window.tabifyDockWidget(self.optional_docks[0], dock)
        for dock in self.docks.values():
            dock.setVisible(dock not in (*self.optional_docks, self["batch"]))
        line_height = window.fontMetrics().height()
        window.addDockWidget(_Area.LeftDockWidgetArea, self["batch"])
        self["batch"].setFloating(True)
        self["batch"].resize(44 * line_height, 28 * line_height)
        self["batch"].move(window.geometry().center() - self["batch"].rect().center())
        horizontal, vertical = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        window.resizeDocks(
            [self["pairs"], self["settings"]], [16 * line_height, 20 * line_height], horizontal
        )
        self._resize_bottom_docks()
        window.resizeDocks(bottom_docks[:1], [window.height() * 31 // 100], vertical)

    def restore_layout(self) -> None:
        """Restore the window geometry and dock layout from the preferences, or use the defaults."""
        window, preferences = self._window, get_preferences()
        geometry, state = preferences.value("geometry"), preferences.value("layout")
        if not (isinstance(geometry, QByteArray) and window.restoreGeometry(geometry)):
            window.resize(window.screen().availableSize().boundedTo(DEFAULT_WINDOW_SIZE))
            # On a small screen, the window plus its title bar would exceed the available height.
            if window.size() != DEFAULT_WINDOW_SIZE:
                window.setWindowState(Qt.WindowState.WindowMaximized)
        self.apply_default_layout()
        if isinstance(state, QByteArray):
            window.restoreState(state, LAYOUT_VERSION)

    def save_layout(self) -> None:
        """Store the window geometry and dock layout in the preferences."""
        get_preferences().setValue("geometry", self._window.saveGeometry())
        get_preferences().setValue("layout", self._window.saveState(LAYOUT_VERSION))

    def _create_dock(self, name: str, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self._window)
        dock.setObjectName(name)
        panel.setContentsMargins(1, 0, 1, 0)
        dock.setWidget(panel)
        if name in REQUIRED_DOCKS:
            dock.setFeatures(_Feature.DockWidgetMovable | _Feature.DockWidgetFloatable)
        dock.toggleViewAction().toggled.connect(
            lambda is_visible: self._hide_other_optional_docks(dock, is_visible)
        )
        if raise_signal := getattr(panel, "raise_requested", None):
            raise_signal.connect(lambda: self.raise_dock(name))
        return dock
