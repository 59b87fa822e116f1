"""The toolbar for view modes, zoom and tools."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QLabel, QSizePolicy, QToolBar, QWidget

from lcpde_gui.actions import Actions
from lcpde_gui.viewer.canvas.camera import Camera
from lcpde_gui.viewer.rendering.layers import ViewLayout, ViewMode

_DRAWING_TOOL_NAMES = "regions", "brush", "start_shape"
TOOL_NAMES = "contrast", "profile", *_DRAWING_TOOL_NAMES


class ViewToolBar(QToolBar):
    """Binds and displays the view mode, zoom and tool actions."""

    mode_changed = Signal()

    def __init__(self, actions: Actions, camera: Camera, parent: QWidget) -> None:
        super().__init__("View", parent)
        self.selected_mode = ViewMode.SIDE_BY_SIDE
        """The user's selection. It persists while that mode is unavailable."""
        self._actions, self._camera = actions, camera
        self._has_image = False
        bind_action = partial(actions.bind, is_enabled=lambda: self._has_image)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        self.setAccessibleName("View modes")
        mode_group = QActionGroup(self)
        for mode in ViewMode:
            action = bind_action(mode.value, partial(self._select_mode, mode))
            self.addAction(mode_group.addAction(action))
        self._zoom_label = QLabel()
        self._zoom_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._zoom_label.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._zoom_label.setMinimumWidth(self.fontMetrics().horizontalAdvance("Zoom 6400% "))
        self._zoom_label.setIndent(6)
        self._zoom_label.setForegroundRole(self.palette().ColorRole.PlaceholderText)
        self.addWidget(self._zoom_label)
        self.addAction(bind_action("zoom_fit", camera.zoom_to_fit))
        self.addAction(bind_action("zoom_actual", lambda: camera.set_zoom(1)))
        bind_action("zoom_in", lambda: camera.zoom_by_steps(1))
        bind_action("zoom_out", lambda: camera.zoom_by_steps(-1))
        self.addSeparator()
        for tool_name in TOOL_NAMES:
            self.addAction(bind_action(tool_name, lambda: None))
        drawing_group = QActionGroup(self)
        drawing_group.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for tool_name in _DRAWING_TOOL_NAMES:
            drawing_group.addAction(actions[tool_name])
        camera.moved.connect(self._update_zoom_label)
        self.update_actions(None)

    def update_actions(self, layout: ViewLayout | None) -> None:
        """Show the available modes of `layout` if there are several. None means no image."""
        modes = layout.available_modes if layout else []
        for mode in ViewMode:
            self._actions[mode.value].setVisible(mode in modes and len(modes) > 1)
        if layout:
            self._actions[layout.effective_mode.value].setChecked(True)
        if self._has_image != bool(layout):
            self._has_image = bool(layout)
            self._update_zoom_label()
            self._actions.refresh()

    def _select_mode(self, mode: ViewMode) -> None:
        self.selected_mode = mode
        self.mode_changed.emit()

    def _update_zoom_label(self) -> None:
        self._zoom_label.setText(f"Zoom {self._camera.zoom:.0%}" if self._has_image else "")
