"""The Train, Pause and Stop buttons, with the progress and status of the run."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QSizePolicy,
    QToolButton,
    QWidget,
)

from lcpde.methods.base import CLEAN_SETTING
from lcpde.training.record import RunEntry
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.training import TrainingController
from lcpde_gui.controllers.untrained_models import UntrainedModelController
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.widgets.controls import PrimaryButton, ProgressBar
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.text import create_secondary_label


class RunControls(QWidget):
    """Binds the training commands and displays the progress of the run."""

    def __init__(
        self,
        images: ImageCollection,
        runs: RunList,
        run_config: RunConfig,
        training: TrainingController,
        untrained_models: UntrainedModelController,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._images = images
        self._runs = runs
        self._run_config = run_config
        self._training = training
        self._pause_action = actions["pause"]
        actions.bind("train", training.start_on_all_pairs, training.can_start)
        actions.bind("pause", self._toggle_pause, lambda: training.entry)
        actions.bind("stop", training.stop, lambda: training.is_busy)
        actions.bind("continue_run", training.continue_current, training.can_continue)
        actions.bind(
            "learn_from_image",
            training.start_on_current_image,
            lambda: images.current and not training.is_busy,
        )
        actions.bind("use_pretrained_model", untrained_models.use_pretrained_model)

        self.progress_bar = ProgressBar("Training progress")
        size_policy = self.progress_bar.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        self.progress_bar.setSizePolicy(size_policy)
        self.status = create_secondary_label()
        self.status.setToolTip(
            "The plot scores crops of the validation pairs; the final score is of whole images"
        )
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.status.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.buttons: dict[str, QToolButton] = {}
        for name in ("train", "pause", "stop"):
            button = self.buttons[name] = PrimaryButton() if name == "train" else QToolButton()
            button.setDefaultAction(actions[name])
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            button.setMinimumHeight(self.fontMetrics().height() * 2)
        self.setLayout(
            create_column(create_row(*self.buttons.values()), self.progress_bar, self.status)
        )
        for signal in (
            training.changed,
            images.items_changed,
            images.edited,
            images.current_changed,
            runs.current_changed,
            runs.updated,
            run_config.method_changed,
            run_config.values_changed,
        ):
            signal.connect(self._show_state)
        self._show_state()

    def _toggle_pause(self) -> None:
        self._training.set_paused(self._pause_action.isChecked())

    def _show_state(self) -> None:
        training = self._training
        entry = training.entry or self._runs.current
        is_paused = bool(training.entry and training.entry.status == "paused")
        self._pause_action.setChecked(is_paused)
        self._pause_action.setText("Res&ume" if is_paused else "&Pause")
        history = training.entry.history if training.entry else []
        is_preparing = training.is_busy and not history
        self.progress_bar.setVisible(training.is_busy)
        self.progress_bar.show_progress(history[-1] if history else None)
        if is_preparing:
            self.status.setText("Preparing the run…")
        elif entry and entry.history:
            self.status.setText(format_run_status(entry))
        elif entry and entry.origin == "preview":
            self.status.setText("The image follows the sliders. Train tunes those on “auto”.")
        elif training.unpaired_inputs:
            self.status.setText("Press Train to learn from these images and the clean ones.")
        elif self._images.pairs:
            self.status.setText("Press Train to learn from the pairs.")
        elif CLEAN_SETTING in self._run_config.method.settings:
            self.status.setText("Drop degraded images, and choose a folder of clean ones.")
        else:
            self.status.setText("Drop pairs to train on.")


def format_run_status(entry: RunEntry) -> str:
    """Return two lines: the validation score and elapsed time of `entry`, then its state."""
    last_progress = entry.history[-1]
    measurements, metric = [f"{last_progress.seconds:.1f} s"], entry.task_type.primary_metric
    if (score := entry.get_score(metric.name)) is not None:
        measurements.insert(0, f"Validation {metric.format_labeled_value(score)}")
    state = {
        "running": f"{last_progress.phase.capitalize()}, iteration {last_progress.iteration:,}",
        "paused": "Paused",
        "finished": f"Ended: {entry.status_message}",
    }[entry.status]
    return f"{' · '.join(measurements)}\n{state}"
