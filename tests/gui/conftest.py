"""Fixtures for the GUI tests. Every test fails if it leaks a widget or a thread."""

import gc
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from lcpde.training.record import RunEntry
from lcpde_gui.actions import Actions
from lcpde_gui.state.images import PairItem
from lcpde_gui.workspace import Workspace
from support.pair_directories import FAST_SETTINGS
from support.runs import get_finished_run, make_noisy_pairs


def flush_deferred_deletes():
    for _ in range(2):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()


@pytest.fixture(autouse=True)
def check_leaks(qapp):
    # Freeze the long-lived objects, which would make each collection take seconds.
    gc.collect()
    gc.freeze()
    # Disable the collector, as the application does: only the GUI thread may free Qt objects.
    gc.disable()
    yield
    flush_deferred_deletes()
    gc.enable()
    leaked_widgets = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    leaked_threads = [
        thread.name for thread in threading.enumerate() if thread.name.startswith("window-")
    ]
    for widget in leaked_widgets:
        widget.hide()
    assert not leaked_widgets, "widgets outlived the test"
    assert not leaked_threads, "threads outlived the test"


@pytest.fixture
def errors():
    """The errors that the workspace reported. A test must pop each error that it expects."""
    reported_errors = []
    yield reported_errors
    if reported_errors:
        raise reported_errors[0]


@pytest.fixture
def workspace(qtbot, errors):
    workspace = Workspace()
    workspace.messages.error_reported.connect(errors.append)
    yield workspace
    workspace.close()


@pytest.fixture
def actions(workspace):
    actions = Actions(workspace)
    workspace.changed.connect(actions.refresh)
    return actions


@pytest.fixture
def wait_until_idle(qtbot, workspace):
    """A function that waits until no worker is busy. Its timeout allows for kernel compilation."""

    def wait():
        qtbot.wait(1)
        qtbot.waitUntil(lambda: not workspace.jobs.is_busy, timeout=300_000)

    return wait


@pytest.fixture
def mock_file_dialogs(monkeypatch):
    """A function that makes file dialogs return its arguments, or cancel if there are none."""

    def set_selected_paths(*paths: Path):
        names = [str(path) for path in paths]
        monkeypatch.setattr(QFileDialog, "exec", lambda self: bool(names))
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda self: names)
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "".join(names[:1]))

    return set_selected_paths


@pytest.fixture
def show_panel(qtbot, workspace, actions):
    """A function that creates a panel and shows it at its size on a small screen."""

    def create_and_show(create_panel):
        panel = create_panel(workspace, actions)
        qtbot.addWidget(panel)
        panel.resize(540, 210)
        with qtbot.waitExposed(panel):
            panel.show()
        qtbot.wait(5)
        return panel

    return create_and_show


@pytest.fixture
def add_run(qtbot, workspace):
    def add(name="Run 1", method="lcpde"):
        entry = workspace.runs.add(RunEntry.from_run(name, get_finished_run(method)))
        qtbot.wait(5)
        return entry

    return add


@pytest.fixture
def fast_training_setup(workspace):
    """Add noisy pairs to the workspace, and load `FAST_SETTINGS`."""
    workspace.run_config.load_settings("lcpde", FAST_SETTINGS)
    workspace.images.add([PairItem(pair) for pair in make_noisy_pairs()])
