"""The viewer widget, which connects the panes, the renderer, the controls and the tools."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from lcpde.model.capabilities import AdaptiveStopping
from lcpde.preview.pyramid import align_region
from lcpde.preview.view_data import ViewData
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.state.undo import UndoStack
from lcpde_gui.viewer.canvas.pane_grid import PaneGrid
from lcpde_gui.viewer.controls.contrast import ContrastBar
from lcpde_gui.viewer.controls.key_filter import FLIP_KEY, SHOW_INPUT_KEY, KeyHoldFilter
from lcpde_gui.viewer.controls.readout import PixelReadout
from lcpde_gui.viewer.controls.sliders import LabeledSlider, StackBar, TimeStepSlider
from lcpde_gui.viewer.controls.toolbar import ViewToolBar
from lcpde_gui.viewer.rendering.frames import RenderRequest
from lcpde_gui.viewer.rendering.layers import INPUT_LAYER, ViewLayout
from lcpde_gui.viewer.rendering.plane_loader import ItemPlane, PlaneLoader
from lcpde_gui.viewer.rendering.renderer import Renderer
from lcpde_gui.viewer.rendering.result_tracker import ResultTracker
from lcpde_gui.viewer.tools.brush import BrushTool
from lcpde_gui.viewer.tools.clipboard import ClipboardCommands
from lcpde_gui.viewer.tools.displayed_result import DisplayedResult
from lcpde_gui.viewer.tools.exporter import Exporter
from lcpde_gui.viewer.tools.initial_shape import InitialShapeTool
from lcpde_gui.viewer.tools.manager import ToolManager
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.workers import WorkerPool

_STRENGTH_TOOLTIP = "0% preserves all detail, 100% is the model as trained, and more smooths more"
_MASK_STRENGTH_TOOLTIP = "100% is the model as trained. More enlarges the mask, and less shrinks it"


class Viewer(QWidget):
    """Displays the current image item with the results of the current or compared runs."""

    open_requested = Signal(list)
    """Carries the paths of pasted files."""

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        images: ImageCollection,
        runs: RunList,
        model_selection: ModelSelection,
        run_config: RunConfig,
        undo_stack: UndoStack,
        compiler: Compiler,
        actions: Actions,
    ) -> None:
        super().__init__(accessibleName="Image view")
        self._images, self._model_selection = images, model_selection
        self._compiler, self._actions = compiler, actions
        self._plane: ItemPlane | None = None
        self.time_slider = TimeStepSlider(self)
        # Connected before `ResultTracker`, so that a new run is first rendered at its result step.
        runs.current_changed.connect(self.time_slider.reset_to_result)
        self.plane_loader = PlaneLoader(jobs, messages, images, self)
        self.renderer = Renderer(jobs, messages, compiler, self)
        self.result_tracker = ResultTracker(runs, model_selection, self.renderer, self)
        self.grid = PaneGrid(self)
        self.toolbar = ViewToolBar(actions, self.grid.camera, self)
        self.contrast_bar = ContrastBar(self)
        self.stack_bar = StackBar(self)
        self.strength_slider = LabeledSlider("Strength", _STRENGTH_TOOLTIP, self)
        self.strength_slider.spin_box.setSuffix("%")
        self.readout = PixelReadout(self)
        get_result, stroke_editor = self._get_displayed_result, self.grid.stroke_editor
        self.brush = BrushTool(jobs, images, actions, stroke_editor, get_result, self)
        initial_shape = InitialShapeTool(run_config, undo_stack, stroke_editor, self)
        self._tools = ToolManager(
            images, run_config, actions, self.grid, self.brush, initial_shape, self
        )
        self._key_filter = KeyHoldFilter(self)
        # Coalesces the layout, camera and layer changes of one event into one render request.
        self._request_timer = QTimer(self, singleShot=True, interval=0)
        self._clipboard = ClipboardCommands(jobs, messages, images, actions, get_result, self)
        self.exporter = Exporter(
            jobs, messages, images, actions, self.plane_loader, get_result, self
        )
        self._arrange_widgets()
        self._connect_signals()
        self._update_view()
        self.plane_loader.load_current_item()

    def _arrange_widgets(self) -> None:
        sliders = create_row(spacing=16)
        sliders.addWidget(self.strength_slider, 1)
        sliders.addWidget(self.time_slider, 1)
        controls = self.readout, self.brush, self.contrast_bar, self.stack_bar, sliders
        footer = create_column(*controls, spacing=3, margins=(6, 3, 6, 3))
        sections = self.exporter.banner, self.toolbar, self.grid, footer
        self.setLayout(create_column(*sections, stretch=self.grid, spacing=0))

    def _connect_signals(self) -> None:
        selection = self._model_selection
        self._request_timer.timeout.connect(self._submit_render_request)
        self._clipboard.open_requested.connect(self.open_requested)
        self.plane_loader.changed.connect(self._on_plane_changed)
        self.stack_bar.plane_selected.connect(self.plane_loader.select_plane)
        self.strength_slider.value_changed.connect(
            lambda percent: selection.set_strength(percent / 100)
        )
        for signal in (
            self.result_tracker.changed,
            self.toolbar.mode_changed,
            self.contrast_bar.changed,
            self.time_slider.value_changed,
            self._images.items_changed,
        ):
            signal.connect(self._update_view)
        self.grid.camera.moved.connect(self._request_timer.start)
        self.grid.cursor_moved.connect(self._update_readout)
        self.renderer.updated.connect(self._show_frame)
        self._key_filter.changed.connect(self._show_frame)
        self._tools.changed.connect(self._on_tools_changed)

    def _on_plane_changed(self) -> None:
        previous, plane = self._plane, self.plane_loader.plane
        self._plane = plane
        if plane is None:
            self.renderer.reset()
            self.stack_bar.set_position(None, 0)
            self.grid.show_message(INPUT_LAYER, self.plane_loader.error_message)
        else:
            view_data = plane.view_data
            is_same_stack = bool(previous and plane.is_in_stack and previous.path == plane.path)
            is_same_input = bool(previous and previous.view_data.input is view_data.input)
            is_mask_edit = is_same_input and view_data.mask is not None
            self.contrast_bar.set_view_data(
                view_data, preserve_levels=is_same_stack or is_mask_edit
            )
            if not self.plane_loader.is_busy:
                self.stack_bar.set_position(plane.info, plane.index)
            self.grid.set_image_shape(view_data.region.shape)
        self._tools.set_plane(plane)
        self._update_view()
        self._actions.refresh()
        self._model_selection.plane_displayed.emit(plane.view_data.input.pixels if plane else None)

    def _update_view(self) -> None:
        """Update the controls and the pane count, and schedule a render request."""
        layout, result = self._build_view_layout(), self._get_displayed_result()
        has_results = bool(layout and layout.results)
        is_segmentation = result and result.variant.is_segmentation
        self.toolbar.update_actions(layout)
        self.strength_slider.setVisible(has_results)
        tooltip = _MASK_STRENGTH_TOOLTIP if is_segmentation else _STRENGTH_TOOLTIP
        self.strength_slider.setToolTip(tooltip)
        percent = round(100 * self._model_selection.strength)
        self.strength_slider.set_state(percent, minimum=0, maximum=200, spin_box_maximum=1000)
        self.time_slider.set_symbol("φ" if is_segmentation else "u")
        entries = self.result_tracker.entries
        if not (len(entries) == 1 and isinstance(entries[0].model, AdaptiveStopping)):
            self.time_slider.set_stop_step(None)
        self.time_slider.set_step_count(self.result_tracker.max_time_steps if has_results else 0)
        self._update_readout()
        if layout:
            self.grid.set_pane_count(len(layout.get_panes()))
        self._request_timer.start()

    def _submit_render_request(self) -> None:
        if not (self._plane and (layout := self._build_view_layout())):
            return
        camera = self.grid.camera
        has_segmentation = any(layer.is_segmentation for layer in layout.results)
        request = RenderRequest(
            self._plane.view_data,
            layout,
            layout.get_all_layers(),
            align_region(camera.visible_region, camera.downscale_factor, camera.image_region.shape),
            camera.downscale_factor,
            self.contrast_bar.levels,
            self.result_tracker.is_training,
            max(1, int(camera.zoom)) if layout.target_is_mask or has_segmentation else 1,
        )
        self.renderer.submit_request(request)

    def _build_view_layout(self) -> ViewLayout | None:
        if not self._plane:
            return None
        view_data, last_step = self._plane.view_data, self.time_slider.last_step
        is_skipped = self._is_channel_skipped(view_data)
        results = () if is_skipped else self.result_tracker.get_layers(last_step)
        is_current_first = results[:1] == (self.result_tracker.get_current_layer(last_step),)
        models = [layer.variants[0].model for layer in results]
        has_matching_channels = (
            view_data.has_matching_channels
            and all(model.channels_in == model.channels_out for model in models)
            and not any(layer.is_segmentation for layer in results)
        )
        return ViewLayout(
            self.toolbar.selected_mode,
            results,
            has_target=view_data.target is not None,
            selected_term=self._model_selection.selected_term if is_current_first else None,
            has_matching_channels=has_matching_channels,
            target_is_mask=view_data.target_is_mask,
        )

    def _is_channel_skipped(self, view_data: ViewData) -> bool:
        return view_data.channel in self._images.skipped_channels

    def _get_displayed_result(self) -> DisplayedResult | None:
        plane = self._plane
        layer = self.result_tracker.get_current_layer(self.time_slider.last_step)
        if not (plane and layer) or self._is_channel_skipped(plane.view_data):
            return None
        cache, levels = self.renderer.get_cache(plane.view_data), self.contrast_bar.levels
        return DisplayedResult(plane, layer.variants[0], levels, cache, self._compiler)

    def _show_frame(self) -> None:
        frame = self.renderer.frame
        if frame and frame.view_data.region == self.grid.camera.image_region:
            if frame.stop_step is not None:
                self.time_slider.set_stop_step(frame.stop_step)
            if frame.has_display_resolution:
                self.time_slider.schedule_next_step()
            layout, key = frame.request.layout, self._key_filter.pressed_key
            getters = {SHOW_INPUT_KEY: layout.get_input_panes, FLIP_KEY: layout.get_flipped_panes}
            pane_layers = getters[key]() if key else layout.get_panes()
            self.grid.show_frame(pane_layers, frame, self.renderer.scores)
            is_current = self._plane and frame.view_data is self._plane.view_data
            if is_current and not self.plane_loader.is_busy:
                self.grid.stroke_editor.clear_pending_strokes()
        self._update_readout()

    def _update_readout(self) -> None:
        frame, plane = self.renderer.frame, self._plane
        if not (frame and plane and frame.view_data.region == plane.view_data.region):
            frame = None
        self.readout.show_values(frame, self.grid.cursor_state, self._get_hint())

    def _get_hint(self) -> str:
        if not self._plane:
            return ""
        if self._tools.hint:
            return self._tools.hint
        if self._is_channel_skipped(self._plane.view_data):
            return "This channel is skipped, so the model does not change it."
        result_count = len(self.result_tracker.entries)
        if not result_count:
            return "Scroll to zoom, and drag to pan."
        if result_count > 1 or self._plane.view_data.target:
            flipped_name = "other result" if result_count > 1 else "target"
            return f"Scroll to zoom. Hold O for the original, F for the {flipped_name}."
        return "Scroll to zoom. Hold O for the original."

    def _on_tools_changed(self) -> None:
        self.contrast_bar.setVisible(self._tools.is_selected("contrast"))
        self.readout.profile.setVisible(self._tools.is_selected("profile"))
        self._update_readout()
