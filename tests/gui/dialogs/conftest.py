import pytest
from PySide6.QtWidgets import QWidget

from lcpde_gui.factories import bind_studies


@pytest.fixture
def open_dialog(qtbot, workspace, actions):
    """Return a function that triggers `command` and returns the dialog that it opened."""
    parent = QWidget()
    qtbot.addWidget(parent)
    bind_studies(workspace, actions, parent)

    def trigger_and_find(command, dialog_type):
        actions[command].trigger()
        return parent.findChild(dialog_type)

    return trigger_and_find
