"""The sliders for integer values, PDE time steps and stack axes."""

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSlider, QSpinBox, QStyle, QStyleOptionSlider, QWidget

from lcpde.image.axes import AXIS_NAMES
from lcpde.image.image import ImageInfo
from lcpde_gui.widgets.controls import create_button
from lcpde_gui.widgets.layouts import create_row
from lcpde_gui.widgets.text import create_plain_label

_PLAYBACK_INTERVAL_MS = 300
_MARKER_SIZE = 4
_AXIS_LABELS = {"Z": "Z", "T": "Time"}
_MAX_CHANNEL_NAME_LENGTH = 16


class MarkerSlider(QSlider):
    """A horizontal slider that paints a triangle at `marker_value`, unless that is None."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marker_value: int | None = None
        self.setAccessibleName(accessible_name)
        self.setMinimumWidth(50)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.marker_value is None:
            return
        style, option = self.style(), QStyleOptionSlider()
        self.initStyleOption(option)
        option.sliderPosition = self.marker_value
        handle_rect = style.subControlRect(
            QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, self
        )
        x, size = QRectF(handle_rect).center().x(), _MARKER_SIZE
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(self.palette().windowText())
            painter.drawPolygon([QPointF(x - size, 0), QPointF(x + size, 0), QPointF(x, size + 1)])


class LabeledSlider(QWidget):
    """A label, a slider and a spin box for one integer."""

    value_changed = Signal(int)

    def __init__(self, label: str, tooltip: str, parent: QWidget) -> None:
        super().__init__(parent, toolTip=tooltip)
        self.slider = MarkerSlider(label)
        self.spin_box = QSpinBox()
        self.spin_box.setAccessibleName(f"{label} value")
        self.spin_box.setKeyboardTracking(False)
        self.label = QLabel(label)
        self.row_layout = create_row(
            self.label, self.slider, self.spin_box, stretch=self.slider, spacing=6
        )
        self.setLayout(self.row_layout)
        self.slider.valueChanged.connect(self.spin_box.setValue)
        self.spin_box.valueChanged.connect(self._on_spin_box_changed)

    @property
    def value(self) -> int:
        """The spin box's value, which may exceed the slider's maximum."""
        return self.spin_box.value()

    def set_state(self, value: int, minimum: int, maximum: int, spin_box_maximum: int = 0) -> None:
        """Set the value and range without emitting `value_changed`.

        The spin box accepts values up to the larger of `maximum` and `spin_box_maximum`.
        """
        spin_box_maximum = max(maximum, spin_box_maximum)
        for control, control_maximum in (self.slider, maximum), (self.spin_box, spin_box_maximum):
            with QSignalBlocker(control):
                control.setRange(minimum, control_maximum)
                control.setValue(value)
        self.slider.setPageStep(max(1, (maximum - minimum) // 20))

    def _on_spin_box_changed(self, value: int) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(value)
        self.value_changed.emit(value)


class TimeStepSlider(LabeledSlider):
    """Selects and plays the PDE's time steps, from the input at step 0 to the result."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__("u(t)", "The image after this many of the PDE's time steps", parent)
        self.slider.setAccessibleName("Time step of the PDE")
        self.play_button = create_button(
            "Play", "Play the evolution from the input to the result", self._advance_playback
        )
        self.play_button.setCheckable(True)
        self.stop_label = QLabel()
        self.stop_label.setToolTip("The step at which the model stops on this image")
        self.stop_label.hide()
        self.row_layout.addWidget(self.stop_label)
        self.row_layout.addWidget(self.play_button)
        self._playback_timer = QTimer(self, interval=_PLAYBACK_INTERVAL_MS, singleShot=True)
        self._playback_timer.timeout.connect(self._advance_playback)
        self.set_state(0, 0, 0)
        self.hide()

    @property
    def last_step(self) -> int | None:
        """The selected time step, or None if it is the step of the model's normal result."""
        return None if self.value == self._result_step else self.value

    @property
    def _result_step(self) -> int:
        stop_step = self.slider.marker_value
        return self.spin_box.maximum() if stop_step is None else stop_step

    def set_stop_step(self, step: int | None) -> None:
        """Mark the adaptive stop at `step`. A handle at the result step moves with the marker."""
        if step == self.slider.marker_value:
            return
        was_at_result, self.slider.marker_value = self.last_step is None, step
        self.stop_label.setText(f"▾ stops at {step}")
        self.stop_label.setVisible(step is not None)
        self.slider.setMinimumHeight(0 if step is None else self.spin_box.sizeHint().height())
        self.slider.update()
        if was_at_result:
            self.reset_to_result()

    def set_symbol(self, symbol: str) -> None:
        """Label the slider with `symbol`, the PDE's dependent variable."""
        self.label.setText(f"{symbol}(t)")

    def set_step_count(self, step_count: int) -> None:
        """If `step_count` changed, reset the range and select its end. 0 hides the slider."""
        if step_count != self.spin_box.maximum():
            self.play_button.setChecked(False)
            self.spin_box.setSuffix(f" of {step_count}")
            self.set_stop_step(None)
            self.set_state(step_count, 0, step_count)
            self.setVisible(step_count > 0)

    def reset_to_result(self) -> None:
        """Stop playback and select the result step, without emitting `value_changed`."""
        self.play_button.setChecked(False)
        self.set_state(self._result_step, 0, self.spin_box.maximum())

    def schedule_next_step(self) -> None:
        """Continue playback. Call this when a step is displayed, so that none is skipped."""
        if self.play_button.isChecked() and not self._playback_timer.isActive():
            self._playback_timer.start()

    def _advance_playback(self) -> None:
        self._playback_timer.stop()
        if not self.play_button.isChecked():
            return
        self.spin_box.setValue(0 if self.value >= self._result_step else self.value + 1)
        if self.last_step is None:
            self.play_button.setChecked(False)


class StackBar(QWidget):
    """One slider for each stack axis that is longer than 1."""

    plane_selected = Signal(int)
    """Carries the flat index of the selected plane."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.sliders: dict[str, LabeledSlider] = {}
        self._info: ImageInfo | None = None
        self.setLayout(layout := create_row(spacing=12))
        for axis in sorted(AXIS_NAMES, key=lambda axis: (axis == "C", axis != "Z")):
            axis_name = AXIS_NAMES[axis]
            label = _AXIS_LABELS.get(axis, axis_name.capitalize())
            slider = self.sliders[axis] = LabeledSlider(label, f"The stack's {axis_name}", self)
            slider.value_changed.connect(self._on_slider_changed)
            layout.addWidget(slider, 1)
        self._channel_label = create_plain_label()
        self.sliders["C"].row_layout.addWidget(self._channel_label)
        self.hide()

    def set_position(self, info: ImageInfo | None, plane_index: int) -> None:
        """Display the position of `plane_index` in the stack `info`. None hides the bar."""
        self._info = info
        self.setVisible(bool(info and info.plane_count > 1))
        if not info:
            return
        sizes = dict(zip(info.stack_axes, info.stack_shape, strict=True))
        position = info.get_position(plane_index)
        for axis, slider in self.sliders.items():
            size = sizes.get(axis, 1)
            slider.setVisible(size > 1)
            slider.spin_box.setSuffix(f" of {size}")
            slider.set_state(position.get(axis, 0) + 1, 1, size)
        has_names = bool(info.metadata.channel_names)
        names = [
            name[:_MAX_CHANNEL_NAME_LENGTH] if has_names else "" for name in info.channel_names
        ]
        self._channel_label.setText(names[position.get("C", 0)])
        # A fixed width prevents the layout from moving the slider during a drag.
        self._channel_label.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, names)))

    def _on_slider_changed(self) -> None:
        if self._info:
            position = {axis: slider.value - 1 for axis, slider in self.sliders.items()}
            self.plane_selected.emit(self._info.get_plane_index(position))
