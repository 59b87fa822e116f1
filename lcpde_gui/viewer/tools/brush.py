"""The brush tool, which creates and corrects masks."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QWidget

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.annotations import MaskAnnotation, Stroke, add_stroke, get_annotation
from lcpde.data.pairs import ArraySource, FileSource, Pair, Source
from lcpde.measure.masks import BACKGROUND, OBJECT, UNLABELED
from lcpde_gui.actions import Actions
from lcpde_gui.state.images import ImageCollection, PairItem, UnpairedImage
from lcpde_gui.viewer.canvas.stroke_editor import StrokeEditor
from lcpde_gui.viewer.controls.sliders import LabeledSlider
from lcpde_gui.viewer.rendering.overlays import LABEL_COLORS
from lcpde_gui.viewer.rendering.plane_loader import ItemPlane
from lcpde_gui.viewer.tools.displayed_result import ResultGetter
from lcpde_gui.widgets.controls import create_button
from lcpde_gui.widgets.layouts import create_row
from lcpde_gui.workers import WorkerPool

_LABEL_BUTTON_TEXTS = {
    OBJECT: ("Object", "Label pixels as object"),
    BACKGROUND: ("Background", "Label pixels as background"),
    UNLABELED: ("Erase", "Remove the labels of pixels"),
}
_ERASER_COLOR = 200, 200, 200


class BrushTool(QWidget):
    """The brush's controls. Each stroke is stored as an undoable edit of the pair's mask."""

    def __init__(
        self,
        jobs: WorkerPool,
        images: ImageCollection,
        actions: Actions,
        stroke_editor: StrokeEditor,
        get_result: ResultGetter,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._jobs, self._images = jobs, images
        self._stroke_editor, self._get_result = stroke_editor, get_result
        self._plane: ItemPlane | None = None
        self._is_active = False
        self.label_buttons = QButtonGroup(self)
        for label, (text, tooltip) in _LABEL_BUTTON_TEXTS.items():
            label_button = create_button(text, tooltip, self._configure_editor)
            label_button.setCheckable(True)
            label_button.setChecked(label == OBJECT)
            self.label_buttons.addButton(label_button, label)
        self.size_slider = LabeledSlider("Size", "The brush diameter in image pixels", self)
        self.size_slider.set_state(9, minimum=1, maximum=100, spin_box_maximum=2000)
        self.ignore_unpainted_box = QCheckBox("Ignore unpainted")
        self.ignore_unpainted_box.setChecked(True)
        self.ignore_unpainted_box.setToolTip(
            "Exclude unpainted pixels from training. Otherwise they count as background."
        )
        controls = *self.label_buttons.buttons(), self.size_slider, self.ignore_unpainted_box
        self.setLayout(create_row(*controls, stretch=self.size_slider, spacing=6))
        self.size_slider.value_changed.connect(self._configure_editor)
        self.ignore_unpainted_box.clicked.connect(self._on_ignore_unpainted_clicked)
        stroke_editor.stroke_finished.connect(self._add_stroke)
        actions.bind("result_as_mask", self._use_result_as_mask, self._can_use_result_as_mask)
        self.hide()

    @property
    def can_paint(self) -> bool:
        """Whether there is a plane whose target is absent or can be read as a mask."""
        view_data = self._plane and self._plane.view_data
        return bool(view_data and (view_data.mask or not view_data.target))

    def set_state(self, plane: ItemPlane | None, is_selected: bool) -> None:
        """Set the plane to paint on. The tool is active if `is_selected` and `can_paint`."""
        self._plane = plane
        self._is_active = is_selected and self.can_paint
        self.setVisible(self._is_active)
        target = plane.item.pair.target if plane and isinstance(plane.item, PairItem) else None
        if isinstance(target, MaskAnnotation):
            self.ignore_unpainted_box.setChecked(target.is_sparse)
        self._configure_editor()

    def _configure_editor(self) -> None:
        if self._is_active:
            color = LABEL_COLORS.get(self.label_buttons.checkedId(), _ERASER_COLOR)
            self._stroke_editor.color = QColor(*color)
            self._stroke_editor.brush_width = self.size_slider.value

    def _add_stroke(self, points: list[QPointF]) -> None:
        if self._is_active and self._plane:
            top, left = self._plane.target_origin
            file_points = tuple(
                (math.floor(point.x()) + left, math.floor(point.y()) + top) for point in points
            )
            stroke = Stroke(self.label_buttons.checkedId(), self.size_slider.value, file_points)
            self._edit_mask("Paint", self._plane, lambda mask: add_stroke(mask, stroke))

    def _on_ignore_unpainted_clicked(self, is_checked: bool) -> None:
        if self._plane and self._plane.view_data.mask:
            self._edit_mask("Change Unpainted Pixels", self._plane, lambda mask: mask)

    def _can_use_result_as_mask(self) -> bool:
        result = self.can_paint and self._get_result()
        return bool(result and result.variant.is_segmentation)

    def _use_result_as_mask(self) -> None:
        if not (result := self._get_result()):
            return
        plane = result.plane

        def compute_mask(cancel: CancellationToken) -> Source:
            # A negative label marks the margin that alignment cropped as unpainted.
            labels = np.full(plane.uncropped_shape, -1, np.int8)
            region = plane.view_data.region.translate(plane.target_origin)
            labels[region.slices] = result.compute_full_plane(cancel)[..., 0]
            return ArraySource(labels, "a result")

        def replace_mask(source: Source) -> None:
            self._edit_mask(
                "Take Result as Mask", plane, lambda mask: MaskAnnotation(mask.shape, source)
            )

        self._jobs.get_worker("result-as-mask").submit(compute_mask, replace_mask)

    def _edit_mask(
        self,
        undo_text: str,
        plane: ItemPlane,
        transform: Callable[[MaskAnnotation], MaskAnnotation],
    ) -> None:
        """Apply `transform` to the mask. An unpaired image becomes a pair; a stack also remains."""
        item = plane.item
        if item is not self._images.current:
            # A stroke can arrive before the pair that the previous stroke created is loaded.
            current = self._images.current
            if not (isinstance(current, PairItem) and current.name == _get_pair_name(plane)):
                return
            item = current
        pair = item.pair if isinstance(item, PairItem) else _create_pair(plane, item)
        mask = transform(get_annotation(pair, plane.uncropped_shape))
        mask = replace(mask, is_sparse=self.ignore_unpainted_box.isChecked())
        pair = replace(pair, target=mask, shift=plane.shift)
        if isinstance(item, PairItem):
            self._images.replace_pairs(undo_text, {item: pair})
        else:
            self._images.add([PairItem(pair, item.regions)], [] if plane.is_in_stack else [item])


def _get_pair_name(plane: ItemPlane) -> str:
    if plane.info and plane.is_in_stack and isinstance(plane.item, UnpairedImage):
        return f"{plane.item.name} ({plane.info.get_plane_label(plane.index)})"
    return plane.item.name


def _create_pair(plane: ItemPlane, image: UnpairedImage) -> Pair:
    """Create a training-only pair, because a validation split would withhold new strokes."""
    source: Source = ArraySource(plane.view_data.input.pixels, image.name)
    if image.path:
        source = FileSource(image.path, plane.index, image.axes)
    name, channel = _get_pair_name(plane), plane.view_data.channel
    return Pair(name, source, None, validation=False, channel=channel)
