"""The prompt for the Dask scheduler address, and the status bar label that displays it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMainWindow

from lcpde._utils.optional_dependencies import require_cluster_extra
from lcpde.errors import LcpdeError
from lcpde_gui.state.cluster import ClusterConfig
from lcpde_gui.state.messages import Messages
from lcpde_gui.widgets.dialogs import prompt_for_text

_PROMPT_TEXT = (
    "Batches, comparisons and sweeps can run on Dask workers that see the same files.\n"
    "The scheduler's address, as tcp://HOST:8786, or leave empty to use this computer:"
)


class ClusterStatusLabel(QLabel):
    """A status bar label that displays the scheduler address and prompts for it."""

    def __init__(self, messages: Messages, cluster: ClusterConfig, window: QMainWindow) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._messages = messages
        self._cluster = cluster
        window.statusBar().addPermanentWidget(self)
        self._update_label()

    def prompt_for_address(self) -> None:
        """Open a dialog that edits the scheduler address."""
        prompt_for_text(
            self.window(),
            "Cluster",
            _PROMPT_TEXT,
            self._set_address,
            self._cluster.scheduler or "",
        )

    def _set_address(self, text: str) -> None:
        try:
            if address := text.strip():
                require_cluster_extra()
        except LcpdeError as error:
            self._messages.report_error(error)
            return
        self._cluster.set_scheduler(address)
        self._update_label()

    def _update_label(self) -> None:
        self.setText(f"Cluster: {self._cluster.scheduler}")
        self.setVisible(bool(self._cluster.scheduler))
