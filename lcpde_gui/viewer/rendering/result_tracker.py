"""Tracks the runs whose results are displayed, and throttles updates during training."""

from PySide6.QtCore import QObject, QTimer, Signal

from lcpde._utils.text import format_count
from lcpde.model.capabilities import AdaptiveStopping, get_time_step_count
from lcpde.preview.variants import ModelVariant
from lcpde.training.record import RunEntry
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.runs import RunList
from lcpde_gui.viewer.rendering.layers import Layer
from lcpde_gui.viewer.rendering.renderer import Renderer

TRAINING_DUTY_CYCLE = 0.08
"""The fraction of the time that previews may use while a run is training."""
_MAX_COOLDOWN_SECONDS = 15


class ResultTracker(QObject):
    """Provides a layer for each displayed run, and emits `changed` when they need rendering."""

    changed = Signal()

    def __init__(
        self, runs: RunList, model_selection: ModelSelection, renderer: Renderer, parent: QObject
    ) -> None:
        super().__init__(parent)
        self._runs, self._model_selection, self._renderer = runs, model_selection, renderer
        self._emitted_state: list[object] = []
        self._previous_render_seconds = 0.0
        self._cooldown_timer = QTimer(self, singleShot=True)
        self._cooldown_timer.timeout.connect(self._emit_changed_throttled)
        renderer.updated.connect(self._start_cooldown)
        runs.updated.connect(self._emit_changed_throttled)
        for signal in (
            runs.current_changed,
            runs.compared_changed,
            model_selection.terms_changed,
            model_selection.strength_changed,
        ):
            signal.connect(self._emit_changed)

    @property
    def entries(self) -> list[RunEntry]:
        """The compared runs, or else the current run, excluding any without a model."""
        selected = self._runs.compared or filter(None, [self._runs.current])
        return [entry for entry in selected if entry.model]

    @property
    def is_training(self) -> bool:
        """Whether any of `entries` is training."""
        return any(entry.status == "running" for entry in self.entries)

    @property
    def max_time_steps(self) -> int:
        """The largest number of time steps among the models of `entries`."""
        return max((get_time_step_count(entry.model) for entry in self.entries), default=0)

    def get_current_layer(self, last_step: int | None) -> Layer | None:
        """Return the layer of the current run, which is the one that is exported."""
        return self._create_layer(self._runs.current, last_step) if self._runs.current else None

    def get_layers(self, last_step: int | None) -> tuple[Layer, ...]:
        """Return a layer for each of `entries`, truncated at `last_step` unless that is None."""
        return tuple(filter(None, (self._create_layer(entry, last_step) for entry in self.entries)))

    def _create_layer(self, entry: RunEntry, last_step: int | None) -> Layer | None:
        model, selection = entry.model, self._model_selection
        if model is None:
            return None
        disabled_terms = selection.disabled_terms if entry is self._runs.current else frozenset()
        is_adaptive = isinstance(model, AdaptiveStopping)
        if last_step is not None and last_step >= get_time_step_count(model) + is_adaptive:
            last_step = None
        qualifiers = [] if last_step is None else [f"step {last_step}"]
        if disabled_terms:
            qualifiers.append(f"{format_count(len(disabled_terms), 'term')} off")
        title = entry.name + (f" ({', '.join(qualifiers)})" if qualifiers else "")
        variant = ModelVariant(model, selection.strength, disabled_terms, last_step)
        return Layer(title, variant, color=entry.color)

    def _get_state(self) -> list[object]:
        return [(entry.name, entry.model, entry.status) for entry in self.entries]

    def _emit_changed(self) -> None:
        self._emitted_state = self._get_state()
        self.changed.emit()

    def _emit_changed_throttled(self) -> None:
        is_blocked = self._cooldown_timer.isActive() or self._renderer.is_busy
        is_throttled = self.is_training and is_blocked and bool(self._emitted_state)
        if self._get_state() != self._emitted_state and not is_throttled:
            self._previous_render_seconds = self._renderer.render_seconds
            self._emit_changed()

    def _start_cooldown(self) -> None:
        if self.is_training:
            # The minimum of two frames rejects outliers, such as a frame that loads kernels.
            render_seconds = min(self._renderer.render_seconds, self._previous_render_seconds)
            cooldown_seconds = min(render_seconds / TRAINING_DUTY_CYCLE, _MAX_COOLDOWN_SECONDS)
            self._cooldown_timer.start(round(1000 * cooldown_seconds))
