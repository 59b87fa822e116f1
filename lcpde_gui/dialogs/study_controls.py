"""The start and stop button of a study, and its progress bar."""

from collections.abc import Callable

from PySide6.QtWidgets import QPushButton, QWidget

from lcpde.errors import LcpdeError
from lcpde.progress import ProgressEvent
from lcpde_gui.controllers.studies import StudyController
from lcpde_gui.state.messages import Messages
from lcpde_gui.widgets.controls import ProgressBar
from lcpde_gui.widgets.layouts import create_row


class StudyControls(QWidget):
    """Starts and stops the study of `controller`, and displays its progress.

    `start_study` reads the parent's input fields and starts `controller`, or raises `LcpdeError`.
    """

    def __init__(
        self,
        controller: StudyController,
        messages: Messages,
        study_name: str,
        start_label: str,
        start_study: Callable[[], None],
    ) -> None:
        super().__init__()
        self._controller, self._messages = controller, messages
        self._start_label, self._start_study = start_label, start_study
        self.button = QPushButton(start_label)
        self.button.clicked.connect(self.toggle)
        self.progress_bar = ProgressBar(f"Progress of the {study_name}", is_thin=False)
        self.progress_bar.hide()
        self.setLayout(create_row(self.button, self.progress_bar, stretch=self.progress_bar))
        controller.progress_changed.connect(self.progress_bar.show_progress)
        controller.busy_changed.connect(self._show_busy)

    def toggle(self) -> None:
        """Stop the study if it is running, and otherwise start it."""
        if self._controller.is_busy:
            self._controller.stop()
            return
        self.progress_bar.show_progress(ProgressEvent())
        try:
            self._controller.require_pairs()
            self._start_study()
        except LcpdeError as error:
            self._messages.report_error(error)

    def _show_busy(self, is_busy: bool) -> None:
        self.button.setText("Stop" if is_busy else self._start_label)
        self.progress_bar.setVisible(is_busy)
