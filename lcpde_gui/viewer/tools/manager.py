"""Activates the viewer's tools according to their actions."""

from PySide6.QtCore import QObject, Signal

from lcpde_gui.actions import Actions
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.viewer.canvas.pane_grid import PaneGrid
from lcpde_gui.viewer.controls.toolbar import TOOL_NAMES
from lcpde_gui.viewer.rendering.plane_loader import ItemPlane
from lcpde_gui.viewer.tools.brush import BrushTool
from lcpde_gui.viewer.tools.initial_shape import InitialShapeTool


class ToolManager(QObject):
    """Connects the selected tools to the panes, and stores edited regions in `images`."""

    changed = Signal()

    def __init__(
        self,
        images: ImageCollection,
        run_config: RunConfig,
        actions: Actions,
        grid: PaneGrid,
        brush: BrushTool,
        initial_shape: InitialShapeTool,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._images, self._actions, self._grid = images, actions, grid
        self._brush, self._initial_shape = brush, initial_shape
        self._plane: ItemPlane | None = None
        for tool_name in TOOL_NAMES:
            actions[tool_name].toggled.connect(self._update_tools)
        run_config.method_changed.connect(self._update_tools)
        images.edited.connect(self._load_regions)
        grid.region_editor.editing_finished.connect(self._store_regions)

    def is_selected(self, tool_name: str) -> bool:
        """Return whether a plane is loaded and the action `tool_name` is checked."""
        return self._plane is not None and self._actions[tool_name].isChecked()

    @property
    def hint(self) -> str:
        """Instructions for the selected drawing tool; empty if there is none."""
        if self._grid.region_editor.is_active:
            return "Drag to draw or move a training region. Delete removes it."
        if self.is_selected("brush"):
            if not self._brush.can_paint:
                return "This pair's target is an image, not a mask, so it cannot be painted."
            return "Paint some objects and some background, then train. Right-drag to pan."
        if self._grid.stroke_editor.is_active:
            return "Draw around the object. Hold Shift to add another shape."
        return ""

    def set_plane(self, plane: ItemPlane | None) -> None:
        """Apply the tools to `plane`. None deactivates them."""
        self._plane = plane
        self._load_regions()
        self._update_tools()

    def _update_tools(self) -> None:
        grid, initial_shape = self._grid, self._initial_shape
        self._actions["start_shape"].setVisible(initial_shape.is_available)
        uses_brush = self.is_selected("brush")
        uses_shape = self.is_selected("start_shape") and initial_shape.is_available
        self._brush.set_state(self._plane, uses_brush)
        initial_shape.set_image_shape(grid.camera.image_region.shape if uses_shape else None)
        grid.stroke_editor.is_active = uses_shape or (uses_brush and self._brush.can_paint)
        grid.stroke_editor.changed.emit()
        grid.set_active_tools(
            profile=self.is_selected("profile"), regions=self.is_selected("regions")
        )
        self.changed.emit()

    def _load_regions(self) -> None:
        regions = []
        if self._plane:
            top, left = self._plane.view_data.origin
            regions = [region.translate((-top, -left)) for region in self._plane.item.regions]
        self._grid.region_editor.set_regions(regions)

    def _store_regions(self) -> None:
        if self._plane:
            origin = self._plane.view_data.origin
            regions = [region.translate(origin) for region in self._grid.region_editor.regions]
            self._images.set_regions(self._plane.item, regions)
