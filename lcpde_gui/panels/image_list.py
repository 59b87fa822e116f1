"""A list of pairs or unpaired images. Only visible rows are painted, so it scales to thousands."""

import math
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import (
    QModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFocusEvent, QMouseEvent, QPainter, QPalette
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from lcpde._utils.text import format_count
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.state.images import ImageCollection, ImageItem, PairItem
from lcpde_gui.theme import WARNING_ROLE
from lcpde_gui.widgets.painting import to_qimage
from lcpde_gui.widgets.tables import Index, ItemTableModel
from lcpde_gui.widgets.text import escape_tooltip

MARGIN = 4
_SPLIT_LABELS = {"training": "train", "validation": "val", "both": "both"}
_SPLIT_TOOLTIPS = {
    "training": "Used for training. Click “train” to use it for validation.",
    "validation": "Used for validation. Click “val” to use it for training.",
    "both": "A strip is used for validation, and the rest for training.",
}


class _ImageListModel(ItemTableModel):
    items: list[ImageItem]

    def __init__(self, images: ImageCollection, checker: DataChecker, parent: QListView) -> None:
        super().__init__(["Name"], parent)
        self._images, self.checker = images, checker

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        item = self.items[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return item.name
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return f"{item.name}, {self.get_caption(item)[0]}, {self.get_split(item) or 'no split'}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return escape_tooltip("\n".join(self.get_tooltip_lines(item)))
        return None

    def get_split(self, item: ImageItem) -> str | None:
        """Return the split of `item`, or None if it is unpaired, unusable or skipped."""
        if not isinstance(item, PairItem) or item in self._images.errors:
            return None
        return (
            None
            if item.pair.channel in self._images.skipped_channels
            else self.checker.get_split(item)
        )

    def get_caption(self, item: ImageItem) -> tuple[str, bool]:
        """Return the second line of the row of `item`, and whether it is a warning."""
        inspection = self.checker.inspections.get(item)
        if item in self._images.errors:
            return "⚠ cannot be used", True
        if isinstance(item, PairItem) and item.pair.channel in self._images.skipped_channels:
            return "channel skipped", False
        if inspection is None:
            return "…", False
        if inspection.coverage is not None:
            fragments = [f"mask {inspection.coverage:.0%}"]
        elif inspection.psnr is None:
            fragments = [f"{inspection.shape[1]} × {inspection.shape[0]}"]
        else:
            fragments = [f"{inspection.psnr:.1f} dB"] if math.isfinite(inspection.psnr) else []
        if item.regions:
            fragments.append(format_count(len(item.regions), "region"))
        warnings = [f"⚠ {diagnostic.code}" for diagnostic in inspection.diagnostics]
        return " · ".join(warnings + fragments), bool(warnings)

    def get_tooltip_lines(self, item: ImageItem) -> list[str]:
        """Return the tooltip lines of `item`: its sources, warnings and split."""
        if isinstance(item, PairItem):
            pair = item.pair
            lines = [item.name, f"Input: {pair.input.label if pair.input else pair.degrade}"]
            lines += [f"Target: {pair.target.label}"] if pair.target else []
        else:
            lines = [str(item.path or item.name)]
        split = self.get_split(item)
        return [
            *lines,
            *self.checker.get_warnings(item),
            _SPLIT_TOOLTIPS.get(split or "", ""),
        ]


class _ImageItemDelegate(QStyledItemDelegate):
    """Paints the thumbnail, name, caption and split badge of a row."""

    def __init__(self, rows: _ImageListModel, parent: QListView) -> None:
        super().__init__(parent)
        self._model, self._view = rows, parent

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 2 * self._view.fontMetrics().height() + 4 * MARGIN)

    def get_split_badge_rect(self, row_rect: QRect) -> QRect:
        """Return the rectangle of the clickable train/val badge within `row_rect`."""
        metrics = self._view.fontMetrics()
        width, height = metrics.horizontalAdvance("train") + 3 * MARGIN, metrics.height() + 2
        return QRect(row_rect.right() - width - MARGIN, row_rect.center().y() + 2, width, height)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item, row_rect, palette = self._model.items[index.row()], option.rect, self._view.palette()
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if option.state & QStyle.StateFlag.State_Selected:
            selection_color = palette.highlight().color()
            selection_color.setAlpha(80 if self._view.hasFocus() else 50)
            painter.fillRect(row_rect, selection_color)
        thumbnail_size = row_rect.height() - 2 * MARGIN
        self._paint_thumbnail(
            painter,
            item,
            QRect(row_rect.x() + MARGIN, row_rect.y() + MARGIN, thumbnail_size, thumbnail_size),
        )
        text_rect = row_rect.adjusted(
            thumbnail_size + 3 * MARGIN, 2 * MARGIN - 1, -MARGIN, 1 - 2 * MARGIN
        )
        elide_text = self._view.fontMetrics().elidedText
        painter.setPen(palette.text().color())
        painter.drawText(
            text_rect, elide_text(item.name, Qt.TextElideMode.ElideMiddle, text_rect.width())
        )
        if label := _SPLIT_LABELS.get(self._model.get_split(item) or ""):
            self._paint_split_badge(painter, label, self.get_split_badge_rect(row_rect))
            text_rect.setRight(self.get_split_badge_rect(row_rect).left() - MARGIN)
        caption, is_warning = self._model.get_caption(item)
        painter.setPen(
            palette.color(WARNING_ROLE if is_warning else QPalette.ColorRole.PlaceholderText)
        )
        caption = elide_text(caption, Qt.TextElideMode.ElideRight, text_rect.width())
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignBottom, caption)
        painter.restore()

    def _paint_thumbnail(self, painter: QPainter, item: ImageItem, rect: QRect) -> None:
        inspection = self._model.checker.inspections.get(item)
        if inspection is None:
            painter.fillRect(rect, self._view.palette().mid())
            return
        image = to_qimage(inspection.thumbnail)
        height, width = image.height(), image.width()
        crop_size = min(height, width)
        painter.drawImage(
            rect,
            image,
            QRect((width - crop_size) // 2, (height - crop_size) // 2, crop_size, crop_size),
        )

    def _paint_split_badge(self, painter: QPainter, label: str, rect: QRect) -> None:
        palette, is_validation = self._view.palette(), label == "val"
        painter.setPen((palette.highlight() if is_validation else palette.mid()).color())
        painter.setBrush(palette.highlight() if is_validation else QColor(0, 0, 0, 0))
        painter.drawRoundedRect(rect, MARGIN, MARGIN)
        painter.setPen(
            (palette.highlightedText() if is_validation else palette.placeholderText()).color()
        )
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, label)


class ImageList(QListView):
    """A list view whose current row is synchronized with `images.current`."""

    split_toggled = Signal(object)
    selection_changed = Signal()

    def __init__(self, accessible_name: str, images: ImageCollection, checker: DataChecker) -> None:
        super().__init__(uniformItemSizes=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName(accessible_name)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setMinimumHeight(self.fontMetrics().height() * 3)
        self._images = images
        self.selected: list[ImageItem] = []
        """The selected items, in selection order."""
        self.rows = _ImageListModel(images, checker, self)
        self.delegate = _ImageItemDelegate(self.rows, self)
        self.setModel(self.rows)
        self.setItemDelegate(self.delegate)
        self.selectionModel().currentChanged.connect(self._on_current_row_changed)
        self.selectionModel().selectionChanged.connect(self._update_selection)
        images.current_changed.connect(self._select_current_image)
        checker.changed.connect(self.viewport().update)

    def show_items(self, items: Sequence[ImageItem]) -> None:
        self.rows.show_items(items)
        self._update_selection()
        self._select_current_image()

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Prevent Qt from making the first row current, which would change the displayed image."""
        if self.currentIndex().isValid():
            super().focusInEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        is_on_badge = self.delegate.get_split_badge_rect(self.visualRect(index)).contains(point)
        is_left_click = index.isValid() and event.button() == Qt.MouseButton.LeftButton
        if is_left_click and is_on_badge and self.rows.get_split(self.rows.items[index.row()]):
            self.split_toggled.emit(self.rows.items[index.row()])
        else:
            super().mousePressEvent(event)

    def _update_selection(self) -> None:
        self.selected = [self.rows.items[index.row()] for index in self.selectedIndexes()]
        self.selection_changed.emit()

    def _on_current_row_changed(self, index: QModelIndex) -> None:
        if index.isValid():
            self._images.set_current(self.rows.items[index.row()])

    def _select_current_image(self) -> None:
        current = self._images.current
        if current is None or current not in self.rows.items:
            self.selectionModel().clear()
        elif self.currentIndex().row() != self.rows.items.index(current):
            self.setCurrentIndex(self.rows.index(self.rows.items.index(current), 0))
