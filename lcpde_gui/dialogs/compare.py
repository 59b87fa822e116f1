"""The dialog that trains several methods on the same pairs and tabulates their scores."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QWidget,
)

from lcpde._utils.tables import FORMATTER_BY_SUFFIX
from lcpde._utils.text import format_count
from lcpde.diagnostics import get_messages
from lcpde.errors import LcpdeError
from lcpde.model.task_types import RESTORE
from lcpde.training.record import RunEntry
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.controllers.studies import ComparisonController
from lcpde_gui.dialogs.figure_export import prompt_and_export
from lcpde_gui.dialogs.study_controls import StudyControls
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.run_config import METHODS_BY_GROUP
from lcpde_gui.state.runs import MAX_COMPARED_RUNS, RunList
from lcpde_gui.widgets.layouts import create_column, create_dialog_layout, create_row
from lcpde_gui.widgets.painting import create_swatch_icon
from lcpde_gui.widgets.tables import ResultTable
from lcpde_gui.widgets.text import create_plain_label, escape_tooltip

if TYPE_CHECKING:
    from lcpde._utils.tables import Table
    from lcpde.comparison import Comparison

_DESCRIPTION = (
    "Each method learns from the training pairs with the settings chosen for it, and is scored on "
    "the validation pairs. Each result joins the list of runs."
)
_FORMAT_NAME_BY_SUFFIX = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX"}
_INITIAL_METHODS_BY_TASK_TYPE = {RESTORE: ("diffusion", "lcpde", "ctv", "rof")}
"""The initially checked methods, where these differ from `TaskType.compared_methods`.

They are a subset of those that the command line compares, so that the comparison ends sooner.
"""
_MAX_STATUS_MESSAGES = 4
_METHOD_NAME_ROLE = Qt.ItemDataRole.UserRole


class CompareDialog(QDialog):
    """Starts a comparison, tabulates it and adds its runs to `runs`."""

    def __init__(
        self,
        messages: Messages,
        runs: RunList,
        checker: DataChecker,
        controller: ComparisonController,
        file_writer: FileWriter,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._runs = runs
        self._controller = controller
        self._file_writer = file_writer
        self.setWindowTitle("Compare Methods")
        self._comparison: Comparison | None = None
        self._results: Table | None = None
        self._entries: dict[str, RunEntry] = {}
        self._displayed_row_count = 0

        self.methods = _create_method_list()
        self.table = ResultTable("Results of the comparison")
        self.status_label = create_plain_label("Tick the methods, then press Compare.", wrap=True)
        self.controls = StudyControls(
            controller, messages, "comparison", "Compare", self._start_comparison
        )
        self.side_by_side_button = QPushButton("Show Side by Side", autoDefault=False)
        self.side_by_side_button.setToolTip(
            f"The selected rows, or else the best {MAX_COMPARED_RUNS}"
        )
        self.copy_button = QPushButton("Copy As", autoDefault=False)
        self.copy_button.setMenu(menu := QMenu(self.copy_button))
        for suffix, name in _FORMAT_NAME_BY_SUFFIX.items():
            menu.addAction(name).setData(suffix)
        self.export_button = QPushButton("Export…", autoDefault=False)

        results_column = create_column(self.table, self.status_label, stretch=self.table)
        content_row = create_row(self.methods, results_column, stretch=results_column, spacing=8)
        button_row = create_row(
            self.controls, None, self.side_by_side_button, self.copy_button, self.export_button
        )
        self.setLayout(
            create_dialog_layout(
                create_plain_label(_DESCRIPTION, wrap=True),
                content_row,
                button_row,
                stretch=content_row,
            )
        )
        self.resize(1160, 400)

        controller.progress_changed.connect(self._update_results)
        controller.busy_changed.connect(self._update_results)
        self.side_by_side_button.clicked.connect(self._show_side_by_side)
        menu.triggered.connect(lambda action: self._copy_table(action.data()))
        self.export_button.clicked.connect(self._export_table)
        self.rejected.connect(controller.stop)
        task_type = checker.task_type
        self.select_methods(
            _INITIAL_METHODS_BY_TASK_TYPE.get(task_type, task_type.compared_methods)
        )
        self._update_buttons()

    def select_methods(self, methods: Collection[str]) -> None:
        """Check the methods named in `methods`, and uncheck all others."""
        for item in self._get_method_items():
            is_checked = item.data(_METHOD_NAME_ROLE) in methods
            item.setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)

    def _get_method_items(self) -> list[QListWidgetItem]:
        return [
            item
            for item in map(self.methods.item, range(self.methods.count()))
            if item.data(_METHOD_NAME_ROLE)
        ]

    def _start_comparison(self) -> None:
        checked_items = [
            item for item in self._get_method_items() if item.checkState() == Qt.CheckState.Checked
        ]
        if not (methods := [item.data(_METHOD_NAME_ROLE) for item in checked_items]):
            raise LcpdeError("there are no methods to compare: tick at least one")
        self._controller.start(methods)

    def _update_results(self) -> None:
        """Display new result rows. The previous table remains until a new comparison has a row."""
        comparison: Comparison | None = self._controller.study
        if comparison is None or not (rows := list(comparison.rows)):
            return
        if comparison is not self._comparison:
            self._comparison, self._entries, self._displayed_row_count = comparison, {}, 0
        if len(rows) == self._displayed_row_count:
            return
        runs = self._runs
        for result in rows[self._displayed_row_count :]:
            if result.evaluation:
                entry = RunEntry.from_run(runs.generate_name(result.run.method.title), result.run)
                # A solver stays on its worker, so such a run continues from its model.
                entry.run = None if comparison.scheduler else entry.run
                self._entries[result.method] = runs.add(entry, select=runs.current is None)
        self._displayed_row_count, self._results = len(rows), comparison.table()
        labels = enumerate(str(cells[0]) for cells in self._results.rows)
        icons = {
            row_index: create_swatch_icon(self._entries[name].color)
            for row_index, name in labels
            if name in self._entries
        }
        self.table.show_table(self._results, icons)
        summary = f"Means over {format_count(len(comparison.test_pairs), 'validation pair')}."
        self.status_label.setText(
            " ".join([summary, *get_messages(comparison.diagnostics)][:_MAX_STATUS_MESSAGES])
        )
        self._update_buttons()

    def _update_buttons(self) -> None:
        self.side_by_side_button.setEnabled(len(self._entries) > 1)
        for control in (self.copy_button, self.export_button):
            control.setEnabled(self._results is not None)

    def _show_side_by_side(self) -> None:
        assert self._comparison and self._results
        runs = self._runs
        selected_indexes = self.table.selectionModel().selectedRows()
        selected_methods = {self._results.rows[index.row()][0] for index in selected_indexes}
        metric_name = self._comparison.task_type.primary_metric.name
        ranked_results = sorted(
            self._comparison.rows, key=lambda result: -(result.get_score(metric_name) or 0)
        )
        entries_by_method = {
            result.method: entry
            for result in ranked_results
            if (entry := self._entries.get(result.method)) and entry in runs.entries
        }
        selected_entries = [
            entry for method, entry in entries_by_method.items() if method in selected_methods
        ]
        runs.set_compared(
            selected_entries if len(selected_entries) > 1 else list(entries_by_method.values())
        )
        # The dialog would cover the images. It keeps its table for when it is opened again.
        self.hide()

    def _copy_table(self, suffix: str) -> None:
        assert self._results
        QApplication.clipboard().setText(FORMATTER_BY_SUFFIX[suffix](self._results))
        self._messages.show_status(f"Copied the table as {_FORMAT_NAME_BY_SUFFIX[suffix]}")

    def _export_table(self) -> None:
        table = self._results
        assert table
        filters = ";;".join(
            f"{name} (*{suffix})" for suffix, name in _FORMAT_NAME_BY_SUFFIX.items()
        )
        prompt_and_export(
            self, self._file_writer, "comparison.csv", filters, lambda path, _: table.save(path)
        )


def _create_method_list() -> QListWidget:
    view = QListWidget()
    view.setAccessibleName("Methods to compare")
    bold_font = view.font()
    bold_font.setBold(True)
    for group, methods in METHODS_BY_GROUP.items():
        heading = QListWidgetItem(group, view)
        heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
        heading.setFont(bold_font)
        for method in methods:
            item = QListWidgetItem(method.title, view)
            item.setData(_METHOD_NAME_ROLE, method.name)
            item.setToolTip(escape_tooltip(method.summary))
            item.setCheckState(Qt.CheckState.Unchecked)
    view.setFixedWidth(view.sizeHintForColumn(0) + 28)
    return view
