"""Lays out the panes in the grid that maximizes the displayed image size."""

from dataclasses import replace

from PySide6.QtCore import QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from lcpde.preview.pyramid import Pyramid
from lcpde_gui.viewer.canvas.camera import Camera
from lcpde_gui.viewer.canvas.painting import DisplayedLayer
from lcpde_gui.viewer.canvas.pane import CursorState, Pane
from lcpde_gui.viewer.canvas.region_editor import RegionEditor
from lcpde_gui.viewer.canvas.stroke_editor import StrokeEditor
from lcpde_gui.viewer.rendering.frames import Frame, RenderedLayer
from lcpde_gui.viewer.rendering.layers import Layer, PaneLayers
from lcpde_gui.viewer.rendering.scores import Scores, format_scores

_SPACING = 2


def select_column_count(
    pane_count: int, grid_shape: tuple[int, int], image_shape: tuple[int, ...]
) -> int:
    """Return the column count that maximizes the image scale, with a 10% penalty per row.

    `grid_shape` and `image_shape` are (height, width) in pixels.
    """

    def score_layout(column_count: int) -> float:
        row_count = -(-pane_count // column_count)
        y_scale = grid_shape[0] / row_count / image_shape[0]
        x_scale = grid_shape[1] / column_count / image_shape[1]
        return min(y_scale, x_scale) * 0.9**row_count

    candidates = (-(-pane_count // row_count) for row_count in range(1, pane_count + 1))
    return max(candidates, key=score_layout)


class PaneGrid(QWidget):
    """Owns the panes, and the camera, editors and cursor state that they share."""

    cursor_moved = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.camera = Camera(self)
        self.region_editor = RegionEditor(self.camera, self)
        self.stroke_editor = StrokeEditor(self.camera, self)
        self.cursor_state = CursorState()
        self._panes: list[Pane] = []
        self._pane_count = 0
        self._input: Pyramid | None = None
        self._fallbacks_by_title: dict[str, RenderedLayer] = {}
        self._last_rendered: dict[tuple[int, int], RenderedLayer] = {}
        """Keyed by (pane index, layer index)."""
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.set_pane_count(1)
        self.setFocusProxy(self._panes[0])

    @property
    def panes(self) -> list[Pane]:
        """The visible panes, in row-major order."""
        return self._panes[: self._pane_count]

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 120)

    def set_image_shape(self, shape: tuple[int, ...]) -> None:
        """Lay out the panes for an image of `shape`, and clear them if the shape changed."""
        if shape[:2] != self.camera.image_region.shape:
            for pane in self._panes:
                pane.set_layers([])
        self.camera.set_image_shape(shape)
        self._update_layout()

    def set_pane_count(self, pane_count: int) -> None:
        """Show `pane_count` panes. Surplus panes are hidden and reused later."""
        if pane_count == self._pane_count:
            return
        while len(self._panes) < pane_count:
            pane = Pane(
                self.camera, self.region_editor, self.stroke_editor, self.cursor_state, self
            )
            pane.cursor_moved.connect(self._on_cursor_moved)
            if self._panes:
                self.setTabOrder(self._panes[-1], pane)
            self._panes.append(pane)
        if any(pane.hasFocus() for pane in self._panes[pane_count:]):
            self.setFocus()
        self._pane_count = pane_count
        self._last_rendered.clear()
        for index, pane in enumerate(self._panes):
            pane.setVisible(index < pane_count)
        self._update_layout()

    def set_active_tools(self, *, profile: bool, regions: bool) -> None:
        """Activate or deactivate the line profile and the region editor."""
        cursor, editor = self.cursor_state, self.region_editor
        if (profile, regions) != (bool(cursor.profile_orientation), editor.is_active):
            cursor.profile_orientation = Qt.Orientation.Horizontal if profile else None
            editor.is_active = regions
            editor.changed.emit()

    def show_frame(self, pane_layers: list[PaneLayers], frame: Frame, scores: Scores) -> None:
        """Display `frame`. A pending layer retains the last image rendered from the same input."""
        if frame.view_data.input is not self._input:
            self._input = frame.view_data.input
            self._fallbacks_by_title, self._last_rendered = {}, {}
        if frame.region == frame.view_data.region:
            self._fallbacks_by_title = {
                layer.title: rendered for layer, rendered in frame.rendered_layers.items()
            }

        def resolve_layer(layer: Layer, slot: tuple[int, int]) -> DisplayedLayer:
            rendered = frame.rendered_layers.get(layer)
            fallback = self._fallbacks_by_title.get(layer.title)
            if rendered and not rendered.is_pending:
                self._last_rendered[slot] = rendered
            elif rendered and (previous := self._last_rendered.get(slot)) and previous.image:
                rendered, fallback = replace(previous, status=rendered.status), rendered
            return DisplayedLayer(layer, rendered, fallback, format_scores(layer, frame, scores))

        for pane_index, (pane, layers) in enumerate(zip(self.panes, pane_layers, strict=False)):
            pane.set_layers(
                [resolve_layer(layer, (pane_index, index)) for index, layer in enumerate(layers)]
            )

    def show_message(self, layer: Layer, text: str) -> None:
        """Display a single pane with the title of `layer`, and `text` instead of an image."""
        self._input = None
        self.set_pane_count(1)
        rendered = RenderedLayer(None, self.camera.image_region, 1, text)
        self._panes[0].set_layers([DisplayedLayer(layer, rendered)])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def _update_layout(self) -> None:
        column_count = select_column_count(
            self._pane_count, (self.height(), self.width()), self.camera.image_region.shape
        )
        row_count = -(-self._pane_count // column_count)
        width = (self.width() + _SPACING) // column_count
        height = (self.height() + _SPACING) // row_count
        for index, pane in enumerate(self.panes):
            row, column = divmod(index, column_count)
            pane.setGeometry(column * width, row * height, width - _SPACING, height - _SPACING)
        self.camera.set_pane_size(QSizeF(self._panes[0].size()), self.devicePixelRatioF())

    def _on_cursor_moved(self) -> None:
        for pane in self.panes:
            pane.update()
        self.cursor_moved.emit()
