"""Table models and views with the style that all panels use."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QTableView, QTableWidget, QTableWidgetItem

from lcpde._utils.tables import Table

Index = QModelIndex | QPersistentModelIndex
ROOT_INDEX = QModelIndex()
NUMBER_ALIGNMENT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def style_table(view: QTableView, accessible_name: str) -> None:
    """Configure `view` to select full rows, hide its grid and pass Tab to the next widget."""
    view.setAccessibleName(accessible_name)
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 6)
    view.horizontalHeader().setHighlightSections(False)


class ItemTableModel(QAbstractTableModel):
    """A table model with one row for each element of `items`. Subclasses implement `data`."""

    def __init__(self, headers: Sequence[str], parent: QObject) -> None:
        super().__init__(parent)
        self._headers = headers
        self.items: list[Any] = []

    def show_items(self, items: Sequence[Any]) -> None:
        """Reset the model to `items`."""
        self.beginResetModel()
        self.items = list(items)
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.items)

    def columnCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self._headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_column_header = (
            role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        )
        return self._headers[section] if is_column_header else None


class ResultTable(QTableWidget):
    """A read-only view of a `Table`."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        style_table(self, accessible_name)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)

    def show_table(self, table: Table, icons: Mapping[int, QIcon]) -> None:
        """Display `table`. `icons` maps a row index to the icon of its first cell."""
        self.setColumnCount(len(table.columns))
        self.setHorizontalHeaderLabels(table.headers)
        self.setRowCount(len(table.rows))
        for row_index, cells in enumerate(table.cells):
            for column_index, (text, column) in enumerate(zip(cells, table.columns, strict=True)):
                item = QTableWidgetItem(text)
                if column.format_spec:
                    item.setTextAlignment(NUMBER_ALIGNMENT)
                if column_index == 0 and row_index in icons:
                    item.setIcon(icons[row_index])
                self.setItem(row_index, column_index, item)
        self.resizeColumnsToContents()
        for column_index in range(self.columnCount()):
            self.setColumnWidth(
                column_index, self.columnWidth(column_index) + self.fontMetrics().height()
            )
