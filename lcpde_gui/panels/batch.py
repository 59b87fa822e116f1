"""The batch panel: input and output directories, output options and the status of each file."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QFormLayout,
    QPushButton,
    QTableView,
    QWidget,
)

from lcpde.batch.output_types import OutputType
from lcpde.io.discovery import is_plain_directory
from lcpde.io.registry import get_writable_formats
from lcpde.progress import ProgressEvent
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.batch_queue import BatchQueue, QueuedFile
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.runs import RunList
from lcpde_gui.theme import WARNING_ROLE
from lcpde_gui.widgets.controls import ProgressBar
from lcpde_gui.widgets.directory_entry import DirectoryEntry
from lcpde_gui.widgets.drag_drop import accept_files, get_dropped_paths
from lcpde_gui.widgets.file_dialogs import prompt_for_save_path
from lcpde_gui.widgets.layouts import create_dialog_layout, create_row
from lcpde_gui.widgets.tables import Index, ItemTableModel, style_table
from lcpde_gui.widgets.text import create_plain_label, escape_tooltip

_HEADERS = ("File", "Status", "Note")


class _QueuedFileModel(ItemTableModel):
    items: list[QueuedFile]

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        file = self.items[index.row()]
        message = file.outcome.message if file.outcome else ""
        if role == Qt.ItemDataRole.DisplayRole:
            short_message = message.replace(str(file.source), file.source.name)
            return (file.source.name, file.status, short_message)[index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return escape_tooltip(f"{file.source}\n→ {file.output}\n{message}".strip())
        if role == Qt.ItemDataRole.ForegroundRole and file.status == "failed":
            return QApplication.palette().color(WARNING_ROLE)
        return None


class BatchPanel(QWidget):
    """Adds batches to `queue` and displays the status of each file."""

    raise_requested = Signal()

    def __init__(
        self, runs: RunList, model_selection: ModelSelection, queue: BatchQueue, actions: Actions
    ) -> None:
        super().__init__(acceptDrops=True)
        self._runs = runs
        self._model_selection = model_selection
        self.queue = queue
        self.source = DirectoryEntry("Folder of images", "Drop a folder or files here")
        self.output = DirectoryEntry("Folder for the results")
        self.format = QComboBox()
        self.format.setAccessibleName("Format of the results")
        self.format.addItem("Same as input", None)
        for file_format in get_writable_formats():
            self.format.addItem(file_format.name.upper(), file_format.name)
        self.output_type = QComboBox()
        self.output_type.setAccessibleName("Output type")
        self.output_type.addItems([output_type.capitalize() for output_type in OutputType])
        self.split = QCheckBox("Split touching objects")
        self.split.toggled.connect(actions["split_objects"].setChecked)
        actions["split_objects"].toggled.connect(self.split.setChecked)
        self.overwrite = QCheckBox("Replace existing results")
        self.overwrite.setToolTip("Inputs are never replaced. Finished files are skipped.")
        self.model_name, self.status = create_plain_label(wrap=True), create_plain_label()
        self.start_button, self.cancel_button = QPushButton("Start"), QPushButton("Cancel")
        self.report_button = QPushButton("Save Report…")
        self.progress_bar = ProgressBar("Batch progress")
        self.table = self._create_table()
        self._create_layout()

        actions.bind("batch", self.raise_requested.emit, lambda: model_selection.model)
        self.start_button.clicked.connect(self._add_batch)
        self.cancel_button.clicked.connect(self.queue.cancel)
        self.report_button.clicked.connect(self._save_report)
        self.source.changed.connect(self._suggest_output)
        for signal in (self.queue.progress_changed, self.queue.files_changed):
            signal.connect(self._show_progress)
        for signal in (
            self.output_type.currentIndexChanged,
            self.output.changed,
            self.source.changed,
            runs.updated,
            model_selection.model_changed,
            model_selection.strength_changed,
        ):
            signal.connect(self._update_controls)
        self._show_progress()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.source.set_paths(get_dropped_paths(event))

    def _create_table(self) -> QTableView:
        table, table_model = QTableView(), _QueuedFileModel(_HEADERS, self)
        style_table(table, "Files in the batch")
        table.setModel(table_model)
        self.queue.files_changed.connect(lambda: table_model.show_items(self.queue.files))
        table.horizontalHeader().setStretchLastSection(True)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        table.setColumnWidth(0, 14 * self.fontMetrics().height())
        return table

    def _create_layout(self) -> None:
        self._form_layout = QFormLayout()
        self._mask_options_row = create_row(self.output_type, self.split, stretch=self.split)
        self._form_layout.addRow("Model", self.model_name)
        self._form_layout.addRow("From", self.source)
        self._form_layout.addRow("To", self.output)
        self._form_layout.addRow("Save", self._mask_options_row)
        self._form_layout.addRow(
            "Format", create_row(self.format, self.overwrite, stretch=self.overwrite)
        )
        buttons = self.report_button, self.cancel_button, self.start_button
        button_row = create_row(self.status, *buttons, stretch=self.status)
        self.setLayout(
            create_dialog_layout(
                self._form_layout, self.table, self.progress_bar, button_row, stretch=self.table
            )
        )

    def _suggest_output(self) -> None:
        for first_path in self.source.paths[:1]:
            directory = first_path if is_plain_directory(first_path) else first_path.parent
            self.output.suggest_path(Path(f"{directory} results"))

    def _add_batch(self) -> None:
        self.queue.add_batch(
            self.source.paths,
            self.output.paths[0],
            None if self._selected_output_type is OutputType.AREAS else self.format.currentData(),
            self.overwrite.isChecked(),
            self._selected_output_type,
            self._is_segmentation and self.split.isChecked(),
        )

    @property
    def _is_segmentation(self) -> bool:
        model = self._model_selection.model
        return model is not None and model.task_type.outputs_mask

    @property
    def _selected_output_type(self) -> OutputType:
        return (
            list(OutputType)[self.output_type.currentIndex()]
            if self._is_segmentation
            else OutputType.MASK
        )

    def _save_report(self) -> None:
        if path := prompt_for_save_path(self, "Save Report", "report.csv", "Spreadsheet (*.csv)"):
            self.queue.save_report(path)

    def _update_controls(self) -> None:
        """Update the model name, and enable the controls that apply to the current inputs."""
        model_selection, run = self._model_selection, self._runs.current
        name = (
            f"{run.name}, at strength {model_selection.strength:.0%}"
            if run
            else "Train or open one first"
        )
        self.model_name.setText(name)
        self._form_layout.setRowVisible(self._mask_options_row, self._is_segmentation)
        self.format.setEnabled(self._selected_output_type is not OutputType.AREAS)
        self.start_button.setEnabled(
            bool(model_selection.model and self.source.paths and self.output.paths)
        )
        self.start_button.setText("Add to Queue" if self.queue.is_running else "Start")

    def _show_progress(self) -> None:
        progress, counts = self.queue.progress, self.queue.status_counts
        summaries = [f"{count:,} {status}" for status, count in sorted(counts.items())]
        if self.queue.is_running and progress and progress.remaining_seconds is not None:
            summaries.append(f"{timedelta(seconds=round(progress.remaining_seconds))} left")
        self.status.setText(
            ", ".join(summaries) or ("Listing the files…" if self.queue.is_running else "")
        )
        self.progress_bar.show_progress(progress or ProgressEvent())
        self.cancel_button.setEnabled(self.queue.is_running)
        self.report_button.setEnabled(any(file.outcome for file in self.queue.files))
        self.table.viewport().update()
        self._update_controls()
