"""Every view displays a method as `Method.title`. `Method.name` is only an identifier."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from lcpde.methods import METHODS
from lcpde.training.record import RunEntry
from lcpde_gui.dialogs.compare import CompareDialog
from lcpde_gui.factories import bind_studies, create_runs_panel, create_settings_panel
from lcpde_gui.panels.runs import COLUMNS

EXPECTED_TITLES = {name: method.title for name, method in METHODS.items()}


def get_texts_by_method_name(model):
    indexes = [model.index(row, 0) for row in range(model.rowCount())]
    return {
        name: index.data() for index in indexes if (name := index.data(Qt.ItemDataRole.UserRole))
    }


def test_method_titles_are_unique():
    assert len(set(EXPECTED_TITLES.values())) == len(METHODS)


def test_settings_panel_displays_titles(show_panel):
    panel = show_panel(create_settings_panel)
    assert get_texts_by_method_name(panel.methods.model()) == EXPECTED_TITLES


def test_compare_dialog_displays_titles(qtbot, workspace, actions, fast_training_setup):
    parent = QWidget()
    qtbot.addWidget(parent)
    bind_studies(workspace, actions, parent)
    actions["compare_methods"].trigger()
    dialog = parent.findChild(CompareDialog)
    assert get_texts_by_method_name(dialog.methods.model()) == EXPECTED_TITLES
    dialog.close()


def test_runs_table_displays_titles(workspace, show_panel):
    table = show_panel(create_runs_panel).view.model()
    for name in METHODS:
        workspace.runs.add(RunEntry(name, name, {}), select=False)
    column_index = [column.title for column in COLUMNS].index("Method")
    actual_titles = {
        table.index(row, 0).data(): table.index(row, column_index).data()
        for row in range(table.rowCount())
    }
    assert actual_titles == EXPECTED_TITLES
