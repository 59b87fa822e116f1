"""The readout of the pixel values under the cursor."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from lcpde.image.region import Region
from lcpde.measure.masks import BACKGROUND, OBJECT, UNLABELED
from lcpde.model.notation import format_number
from lcpde_gui.viewer.canvas.painting import format_value
from lcpde_gui.viewer.canvas.pane import CursorState
from lcpde_gui.viewer.controls.line_profile import LineProfile
from lcpde_gui.viewer.rendering.frames import Frame
from lcpde_gui.viewer.rendering.layers import INPUT_LAYER, TARGET_LAYER, Layer
from lcpde_gui.widgets.layouts import create_column
from lcpde_gui.widgets.text import create_secondary_label

_LABEL_NAMES = {OBJECT: "object", BACKGROUND: "background", UNLABELED: "unpainted"}


class PixelReadout(QWidget):
    """A line profile above a label with the pixel values under the cursor."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.profile = LineProfile(self)
        self.label = create_secondary_label(wrap=False)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.label.setFixedHeight(self.fontMetrics().height())
        self.setLayout(create_column(self.profile, self.label, spacing=3))

    def show_values(self, frame: Frame | None, cursor: CursorState, hint: str) -> None:
        """Display the values of `frame` at `cursor`, or `hint` if there are none."""
        if not (frame and cursor.pixel):
            self.label.setText(hint)
            self.profile.clear_curves()
            return
        layers = [INPUT_LAYER, *frame.request.layout.results, TARGET_LAYER]
        self.label.setText(_format_pixel(frame, layers, *cursor.pixel))
        if cursor.profile_orientation:
            self.profile.update_curves(frame, layers, cursor.pixel, cursor.profile_orientation)


def _format_pixel(frame: Frame, layers: list[Layer], y: int, x: int) -> str:
    """Format the file coordinates, and the values of those `layers` that have exact ones."""
    top, left = frame.view_data.origin
    fields, region = [f"x {x + left}  y {y + top}"], Region((y, x), (y + 1, x + 1))
    for layer in layers:
        if (values := frame.get_exact_values(layer.source, region)) is not None:
            fields.append(
                f"{layer.title}: {_format_samples(frame, layer, values.ravel().tolist())}"
            )
    return "     ".join(fields)


def _format_samples(frame: Frame, layer: Layer, samples: list[float]) -> str:
    """Format stored values. Floats derived from an integer image use that image's scale."""
    if layer.is_segmentation:
        label = _LABEL_NAMES[OBJECT if samples[0] > 0 else BACKGROUND]
        return f"{label} (φ {format_number(samples[0])})"
    if layer == TARGET_LAYER and frame.view_data.target_is_mask:
        return _LABEL_NAMES[int(samples[0])]
    pyramid = frame.exact_pyramids[layer.source]
    if pyramid.pixels.dtype.kind != "f":
        return " ".join(f"{sample:d}" for sample in samples)
    if pyramid.value_scale == 1:
        return " ".join(format_number(sample, 5) for sample in samples)
    return " ".join(format_value(sample * pyramid.value_scale) for sample in samples)
