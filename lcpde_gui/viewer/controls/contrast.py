"""The controls for the display levels of each channel."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QLabel, QWidget

from lcpde.preview.levels import DisplayLevels
from lcpde.preview.view_data import ViewData
from lcpde_gui.viewer.controls.sliders import MarkerSlider
from lcpde_gui.widgets.controls import create_button
from lcpde_gui.widgets.layouts import create_row

_TICK_COUNT = 1000


class ContrastBar(QWidget):
    """Stores display levels per channel. They persist across planes, so bleaching is visible."""

    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._view_data: ViewData | None = None
        self._levels_by_channel: dict[int | None, DisplayLevels] = {}
        self._slider_range = DisplayLevels()
        self.setLayout(layout := create_row(spacing=6))
        self.black_slider = MarkerSlider("Black level")
        self.white_slider = MarkerSlider("White level")
        for label, slider in ("Black", self.black_slider), ("White", self.white_slider):
            slider.setMaximum(_TICK_COUNT)
            slider.setSingleStep(5)
            slider.setPageStep(50)
            layout.addWidget(QLabel(label))
            layout.addWidget(slider, 1)
        self.auto_contrast_button = create_button(
            "Auto Contrast", "Fit the levels to this plane's values", self._apply_auto_contrast
        )
        self.reset_button = create_button("Reset", "Restore the default levels", self._reset_levels)
        layout.addWidget(self.auto_contrast_button)
        layout.addWidget(self.reset_button)
        self.black_slider.valueChanged.connect(self._on_black_changed)
        self.white_slider.valueChanged.connect(self._on_white_changed)
        self.hide()

    @property
    def levels(self) -> DisplayLevels:
        """The display levels of the current channel."""
        if not self._view_data:
            return DisplayLevels()
        return self._levels_by_channel[self._view_data.channel]

    def set_view_data(self, view_data: ViewData, *, preserve_levels: bool) -> None:
        """Switch to `view_data`. Unless `preserve_levels`, reset the levels of all channels."""
        if not preserve_levels:
            self._levels_by_channel.clear()
        self._view_data = view_data
        self._levels_by_channel.setdefault(view_data.channel, view_data.default_levels)
        self._update_sliders(view_data)

    def _update_sliders(self, view_data: ViewData) -> None:
        """Fit the slider range to the data range plus a margin, rather than to the dtype range."""
        limits = *self.levels, *view_data.default_levels, *view_data.auto_contrast_levels
        span = max(limits) - min(limits)
        self._slider_range = DisplayLevels(min(limits) - span / 4, max(limits) + span)
        for slider, level in zip((self.black_slider, self.white_slider), self.levels, strict=True):
            fraction = (level - self._slider_range.black) / self._slider_range.span
            with QSignalBlocker(slider):
                slider.setValue(round(fraction * _TICK_COUNT))

    def _tick_to_level(self, tick: int) -> float:
        return self._slider_range.black + self._slider_range.span * tick / _TICK_COUNT

    def _on_black_changed(self, tick: int) -> None:
        if tick >= self.white_slider.value():
            self.black_slider.setValue(self.white_slider.value() - 1)
        else:
            self._set_levels(self.levels._replace(black=self._tick_to_level(tick)))

    def _on_white_changed(self, tick: int) -> None:
        if tick <= self.black_slider.value():
            self.white_slider.setValue(self.black_slider.value() + 1)
        else:
            self._set_levels(self.levels._replace(white=self._tick_to_level(tick)))

    def _apply_auto_contrast(self) -> None:
        if self._view_data:
            self._set_levels(self._view_data.auto_contrast_levels)
            self._update_sliders(self._view_data)

    def _reset_levels(self) -> None:
        if self._view_data:
            self._set_levels(self._view_data.default_levels)
            self._update_sliders(self._view_data)

    def _set_levels(self, levels: DisplayLevels) -> None:
        if self._view_data and levels.span > 0:
            self._levels_by_channel[self._view_data.channel] = levels
            self.changed.emit()
