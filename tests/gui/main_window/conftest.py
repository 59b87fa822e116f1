import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from lcpde_gui.main_window import MainWindow
from lcpde_gui.workspace import Workspace
from support.pair_directories import FAST_SETTINGS, write_pairs


class WindowDriver:
    """Drives a `MainWindow` through its events and commands."""

    def __init__(self, qtbot, workspace):
        self.qtbot, self.workspace = qtbot, workspace
        self.window = MainWindow(workspace)
        self.window.showNormal()
        self.window.resize(1366, 730)
        self.window.activateWindow()
        self.images, self.runs = workspace.images, workspace.runs

    @property
    def setting_rows(self):
        return self.window.settings_panel.rows

    def wait_until_idle(self):
        """Wait until no worker is busy, repeatedly: a finished job can start another by timer."""
        for _ in range(3):
            self.qtbot.wait(2)
            self.qtbot.waitUntil(lambda: not self.workspace.jobs.is_busy, timeout=300_000)

    def drop_paths(self, *paths, target_widget=None):
        """Drop `paths` on `target_widget` or the central panel, and wait until idle."""
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        drop_actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        event_arguments = (
            drop_actions,
            mime_data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.ShiftModifier,
        )
        receiver = target_widget or self.window.central_panel
        enter_event, drop_event = (
            QDragEnterEvent(QPoint(9, 9), *event_arguments),
            QDropEvent(QPointF(9, 9), *event_arguments),
        )
        QApplication.sendEvent(receiver, enter_event)
        assert enter_event.isAccepted()
        QApplication.sendEvent(receiver, drop_event)
        assert drop_event.dropAction() == Qt.DropAction.CopyAction
        self.wait_until_idle()

    def trigger_command(self, command, wait=True):
        assert self.window.commands[command].isEnabled(), command
        self.window.commands[command].trigger()
        if wait:
            self.wait_until_idle()

    def type_setting(self, name, value):
        editor = self.setting_rows[name].editor
        editor.selectAll()
        self.qtbot.keyClicks(editor, str(value))
        self.qtbot.keyClick(editor, Qt.Key.Key_Return)

    def select_method(self, name):
        combo_box = self.window.settings_panel.methods
        combo_box.setCurrentIndex(combo_box.findData(name))
        combo_box.activated.emit(combo_box.currentIndex())
        self.wait_until_idle()

    def apply_fast_settings(self, **settings):
        for name, value in (FAST_SETTINGS | settings).items():
            self.type_setting(name, value)

    def train_model(self):
        """Train with `FAST_SETTINGS`, and return the run entry."""
        self.apply_fast_settings()
        self.trigger_command("train")
        return self.runs.current

    def click_message_button(self, button_text):
        """Click `button_text` in the open message box, and return the text of the box."""
        (box,) = [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]
        (button,) = [
            button for button in box.buttons() if button.text().replace("&", "") == button_text
        ]
        assert box.textFormat() == Qt.TextFormat.PlainText
        text = box.text()
        button.click()
        self.wait_until_idle()
        return text

    def close_window(self):
        self.window.force_close()
        self.window.deleteLater()


@pytest.fixture
def driver(qtbot, workspace):
    driver = WindowDriver(qtbot, workspace)
    yield driver
    driver.close_window()


@pytest.fixture
def open_new_window(qtbot, errors):
    """A function that opens an additional window with its own workspace, as a new launch does."""
    drivers = []

    def open_window():
        drivers.append(WindowDriver(qtbot, Workspace()))
        drivers[-1].workspace.messages.error_reported.connect(errors.append)
        drivers[-1].window.projects.offer_recovery()
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.close_window()


@pytest.fixture
def pair_directory(tmp_path):
    return write_pairs(tmp_path / "work" / "pairs")
