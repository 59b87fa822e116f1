"""The runs panel: a sortable table of runs, with the actions that operate on them."""

import math
from collections.abc import Callable
from operator import methodcaller
from typing import Any, NamedTuple

from PySide6.QtCore import QItemSelectionModel, QObject, QSortFilterProxyModel, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QFrame, QTableView

from lcpde.methods import find_method
from lcpde.model.task_types import RESTORE, TASK_TYPES, TaskType
from lcpde.training.record import RunEntry
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.run_exporter import RunExporter
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.runs import MAX_COMPARED_RUNS, RunList
from lcpde_gui.widgets.controls import create_action_button
from lcpde_gui.widgets.file_dialogs import prompt_for_save_path, sanitize_file_stem
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.painting import create_swatch_icon
from lcpde_gui.widgets.tables import NUMBER_ALIGNMENT, Index, ItemTableModel, style_table
from lcpde_gui.widgets.text import escape_tooltip
from lcpde_gui.widgets.throttled_panel import ThrottledPanel

Role = Qt.ItemDataRole
SORT_ROLE = Role.UserRole


class Column(NamedTuple):
    """A column of the runs table. An empty `number_format` denotes a text column."""

    title: str
    get_value: Callable[[RunEntry], Any]
    number_format: str = ""
    task_type: TaskType | None = None
    """If not None, the column is visible only while some run has this task type."""


def _create_setting_getter(name: str) -> Callable[[RunEntry], Any]:
    return lambda entry: entry.current_settings.get(name)


COLUMNS = (
    Column("Run", lambda entry: entry.name),
    Column("Method", lambda entry: find_method(entry.method).title),
    *(
        Column(metric.label, methodcaller("get_score", metric.name), metric.format_spec, task_type)
        for task_type in TASK_TYPES.values()
        for metric in task_type.metrics
    ),
    Column("Terms", lambda entry: entry.term_count, ","),
    Column("λ", _create_setting_getter("lambda"), ".3g"),
    Column("L₀", _create_setting_getter("l0"), ".4g"),
    Column("η", _create_setting_getter("eta"), ".3g"),
    Column("Solver", _create_setting_getter("solver")),
    Column("Iterations", lambda entry: len(entry.history) or None, ","),
    Column("Seconds", lambda entry: entry.history[-1].seconds if entry.history else None, ".1f"),
    Column("State", lambda entry: entry.status_message),
)


class RunsTableModel(ItemTableModel):
    """One row for each run. The first column edits its name and its visibility."""

    items: list[RunEntry]

    def __init__(self, runs: RunList, parent: QObject) -> None:
        super().__init__([column.title for column in COLUMNS], parent)
        self._runs = runs

    def sync_rows(self) -> None:
        """Reset the model if runs were added, removed or reordered."""
        if self.items != self._runs.entries:
            self.show_items(self._runs.entries)

    def emit_data_changed(self) -> None:
        """Notify the views that any cell may have changed."""
        if self.items:
            last_index = self.index(len(self.items) - 1, len(COLUMNS) - 1)
            self.dataChanged.emit(self.index(0, 0), last_index)

    def flags(self, index: Index) -> Qt.ItemFlag:
        flag = Qt.ItemFlag
        base_flags = flag.ItemIsEnabled | flag.ItemIsSelectable
        return (
            base_flags
            if index.column()
            else base_flags | flag.ItemIsEditable | flag.ItemIsUserCheckable
        )

    def data(self, index: Index, role: int = 0) -> Any:
        entry, column = self.items[index.row()], COLUMNS[index.column()]
        if role in (Role.DisplayRole, Role.EditRole, Role.ToolTipRole):
            value = column.get_value(entry)
            text = "" if value is None else format(value, column.number_format)
            return escape_tooltip(text) if role == Role.ToolTipRole and text else text
        if role == SORT_ROLE:
            value = column.get_value(entry)
            return (
                float(-math.inf if value is None else value)
                if column.number_format
                else value or ""
            )
        if role == Role.TextAlignmentRole and column.number_format:
            return NUMBER_ALIGNMENT
        if role == Role.CheckStateRole and index.column() == 0:
            return Qt.CheckState.Checked if entry.is_visible else Qt.CheckState.Unchecked
        if role == Role.DecorationRole and index.column() == 0:
            return create_swatch_icon(entry.color)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        entry = self.items[index.row()]
        if role == Role.CheckStateRole:
            self._runs.set_visible(entry, Qt.CheckState(value) == Qt.CheckState.Checked)
        else:
            self._runs.rename(entry, value)
        return True


class RunsPanel(ThrottledPanel):
    """A table of `runs`, with commands to rename, delete, compare and export them."""

    def __init__(
        self, messages: Messages, runs: RunList, run_exporter: RunExporter, actions: Actions
    ) -> None:
        super().__init__()
        self._messages = messages
        self._run_exporter = run_exporter
        self._runs = runs
        self._has_fitted_columns = False
        self.table = RunsTableModel(self._runs, self)
        self._sort_proxy = QSortFilterProxyModel(self, sortRole=SORT_ROLE)
        self._sort_proxy.setSourceModel(self.table)
        self._sort_proxy.setSortCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.view = self._create_view()

        self.rename_action = self._create_view_action("Rename", "Give the run another name (F2)")
        self.rename_action.triggered.connect(self._rename_selected_run)
        self.delete_action = self._create_view_action(
            "Delete", "Remove the selected runs; this can be undone"
        )
        self.delete_action.setShortcut(QKeySequence.StandardKey.Delete)
        self.delete_action.triggered.connect(self._delete_selected_runs)
        tooltip = f"Select 2 to {MAX_COMPARED_RUNS} runs, and see their results with linked zoom"
        self.side_by_side_action = self._create_view_action("Side by Side", tooltip)
        self.side_by_side_action.setCheckable(True)
        self.side_by_side_action.triggered.connect(self._toggle_comparison)
        actions.bind("copy_command", self._copy_command, self._is_reproducible)
        actions.bind(
            "export_report", self._export_report, lambda: runs.current and runs.current.model
        )
        self.view.addActions(
            [actions[name] for name in ("continue_run", "copy_command", "export_report")]
        )
        buttons = [
            create_action_button("Side by Side", self.side_by_side_action),
            create_action_button("Continue", actions["continue_run"]),
            create_action_button("Delete", self.delete_action),
            None,
            create_action_button("Copy Command", actions["copy_command"]),
            create_action_button("Report…", actions["export_report"]),
        ]
        self.setLayout(create_column(self.view, create_row(*buttons), stretch=self.view))

        self._runs.entries_changed.connect(self._on_entries_changed)
        self._runs.updated.connect(self._on_entry_updated)
        self._runs.current_changed.connect(self._select_current_row)
        self._runs.compared_changed.connect(self._update_actions)
        self.view.selectionModel().selectionChanged.connect(self._on_selection_changed)
        self._on_entries_changed()

    def get_selected_entries(self) -> list[RunEntry]:
        """Return the selected runs in the current sort order."""
        indexes = sorted(self.view.selectionModel().selectedRows(), key=lambda index: index.row())
        return [self.table.items[self._sort_proxy.mapToSource(index).row()] for index in indexes]

    def redraw(self) -> None:
        # dataChanged would discard the text in an open name editor.
        if self.view.state() != QTableView.State.EditingState:
            self.table.emit_data_changed()
        task_types = {entry.task_type for entry in self.table.items} or {RESTORE}
        for index, column in enumerate(COLUMNS):
            self.view.setColumnHidden(index, column.task_type not in {None, *task_types})
        if not self._has_fitted_columns:
            self._has_fitted_columns = True
            self.view.resizeColumnsToContents()
            character_width = self.fontMetrics().averageCharWidth()
            self.view.setColumnWidth(
                0, min(max(self.view.columnWidth(0), 18 * character_width), 36 * character_width)
            )

    def _create_view(self) -> QTableView:
        view = QTableView()
        style_table(view, "Runs")
        view.setFrameShape(QFrame.Shape.NoFrame)
        view.setModel(self._sort_proxy)
        view.setEditTriggers(
            QTableView.EditTrigger.DoubleClicked | QTableView.EditTrigger.EditKeyPressed
        )
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        header = view.horizontalHeader()
        header.setMinimumSectionSize(7 * self.fontMetrics().averageCharWidth())
        header.setStretchLastSection(True)
        header.setResizeContentsPrecision(6)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        view.setSortingEnabled(True)
        return view

    def _create_view_action(self, text: str, tooltip: str) -> QAction:
        """Create an action for the table's context menu, with a shortcut local to the table."""
        action = QAction(text, self, toolTip=tooltip)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.view.addAction(action)
        return action

    def _on_entries_changed(self) -> None:
        self.table.sync_rows()
        self._has_fitted_columns = False
        self._select_current_row()
        self.invalidate_now()

    def _on_entry_updated(self, entry: RunEntry) -> None:
        is_running = entry.status == "running"
        self._has_fitted_columns &= is_running
        self.invalidate_for(is_running)
        self._update_actions()

    def _select_current_row(self) -> None:
        current = self._runs.current
        if current in self.table.items and current not in self.get_selected_entries():
            index = self._sort_proxy.mapFromSource(
                self.table.index(self.table.items.index(current), 0)
            )
            flag = QItemSelectionModel.SelectionFlag
            self.view.selectionModel().setCurrentIndex(index, flag.ClearAndSelect | flag.Rows)
        self._update_actions()

    def _on_selection_changed(self) -> None:
        if len(entries := self.get_selected_entries()) == 1:
            self._runs.select(entries[0])
        self._update_actions()

    def _get_comparable_entries(self) -> list[RunEntry]:
        """Return the selected runs that have a model, or [] unless 2 to `MAX_COMPARED_RUNS` do."""
        entries = [entry for entry in self.get_selected_entries() if entry.model]
        return entries if 2 <= len(entries) <= MAX_COMPARED_RUNS else []

    def _update_actions(self) -> None:
        entries = self.get_selected_entries()
        self.rename_action.setEnabled(len(entries) == 1)
        self.delete_action.setEnabled(any(entry.status == "finished" for entry in entries))
        self.side_by_side_action.setEnabled(
            bool(self._get_comparable_entries() or self._runs.compared)
        )
        self.side_by_side_action.setChecked(bool(self._runs.compared))

    def _rename_selected_run(self) -> None:
        self.view.edit(self.view.selectionModel().selectedRows()[0])

    def _delete_selected_runs(self) -> None:
        self._runs.remove(self.get_selected_entries())

    def _toggle_comparison(self) -> None:
        """Compare the selected runs, or end the comparison if they are already being compared."""
        entries = self._get_comparable_entries()
        self._runs.set_compared([] if entries == self._runs.compared else entries)
        self._update_actions()

    def _is_reproducible(self) -> bool:
        entry = self._runs.current
        return bool(entry and entry.model and entry.pairs and entry.status == "finished")

    def _export_report(self) -> None:
        entry = self._runs.current
        assert entry
        default_name = f"{sanitize_file_stem(entry.name)}.html"
        if path := prompt_for_save_path(self, "Export", default_name, "Web page (*.html)"):
            self._run_exporter.write_report(entry, path)

    def _copy_command(self) -> None:
        assert self._runs.current
        self._run_exporter.build_command(self._runs.current, self._copy_to_clipboard)

    def _copy_to_clipboard(self, command: str) -> None:
        QApplication.clipboard().setText(command)
        self._messages.show_status(f"Copied: {command}")
