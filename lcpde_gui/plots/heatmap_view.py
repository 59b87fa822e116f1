"""A scrollable view of heatmaps, with cell selection by mouse and keyboard."""

from collections.abc import Collection, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QStaticText,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip, QWidget

from lcpde.figures.heatmap import ColorScale
from lcpde.model.description import Heatmap
from lcpde.model.notation import format_number, to_html, to_speech
from lcpde_gui.plots.heatmap_layout import (
    Block,
    Cell,
    HeatmapLayout,
    Label,
    LayoutConstraints,
    compute_layout,
)
from lcpde_gui.widgets.painting import (
    draw_placeholder,
    get_small_font,
    has_dark_palette,
    to_qimage,
    typeset_notation,
)

_PIXMAP_PADDING = QSize(60, 4)


class LabelRenderer:
    """Renders labels and grid lines in the font, color and pixel ratio of `widget`.

    It reads these properties once, so it must be replaced when they change.
    """

    def __init__(self, widget: QWidget) -> None:
        self._font, self._text_color = get_small_font(widget), widget.palette().text().color()
        self._pixel_ratio = widget.devicePixelRatioF()
        self._text_cache: dict[str, QStaticText] = {}
        self._cached_layout: HeatmapLayout | None = None
        self._pixmap = QPixmap()

    @property
    def line_height(self) -> int:
        return round(self._typeset_text("X").size().height()) - 1

    def measure_text(self, text: str) -> int:
        return round(self._typeset_text(text).size().width())

    def render_pixmap(self, layout: HeatmapLayout) -> QPixmap:
        """Return a transparent overlay for `layout`, cached until another layout is passed."""
        if layout is not self._cached_layout:
            self._cached_layout = layout
            self._pixmap = QPixmap((layout.size + _PIXMAP_PADDING) * self._pixel_ratio)
            self._pixmap.setDevicePixelRatio(self._pixel_ratio)
            self._pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(self._pixmap) as painter:
                for block in layout.blocks:
                    _paint_grid(painter, block)
                painter.setFont(self._font)
                painter.setPen(self._text_color)
                for label in layout.labels:
                    _paint_label(painter, label, self._typeset_text(label.text))
        return self._pixmap

    def _typeset_text(self, text: str) -> QStaticText:
        if text not in self._text_cache:
            self._text_cache[text] = typeset_notation(text, self._font)
        return self._text_cache[text]


def _paint_grid(painter: QPainter, block: Block) -> None:
    rect, cell_width, cell_height = block.rect, block.cell_size.width(), block.cell_size.height()
    painter.setPen(QColor(128, 128, 128, 45))
    for x in range(rect.left() + cell_width, rect.right(), cell_width) if cell_width > 5 else ():
        painter.drawLine(x, rect.top(), x, rect.bottom())
    for y in range(rect.top() + cell_height, rect.bottom(), cell_height) if cell_height > 5 else ():
        painter.drawLine(rect.left(), y, rect.right(), y)
    painter.setPen(QColor(128, 128, 128, 160))
    painter.drawRect(QRect(rect).adjusted(-1, -1, 0, 0))


def _paint_label(painter: QPainter, label: Label, text: QStaticText) -> None:
    width, height = text.size().width(), text.size().height()
    offsets = {
        "left": (-width - 3, -height / 2),
        "rotated": (-width - 3, -height / 2),
        "above": (max(-width / 2, -label.anchor.x()), -height - 2),
        "below": (-width / 2, 2),
    }
    painter.translate(label.anchor)
    painter.rotate(-90 if label.placement == "rotated" else 0)
    painter.drawStaticText(QPointF(*offsets[label.placement]), text)
    painter.resetTransform()


_STYLE_EVENT_TYPES = (
    QEvent.Type.PaletteChange,
    QEvent.Type.FontChange,
    QEvent.Type.DevicePixelRatioChange,
)
_OFFSETS_BY_KEY = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}


class HeatmapView(QAbstractScrollArea):
    """Paints heatmaps with a common color scale, and marks selected and disabled terms."""

    cell_activated = Signal(object)
    """Emitted with the `Cell` on a click or Enter."""
    cell_toggled = Signal(object)
    """Emitted with the `Cell` on a right click or Space."""
    cursor_moved = Signal()
    """Emitted when the mouse or an arrow key changes `cursor_cell`."""
    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.heatmaps: Sequence[Heatmap] = ()
        self.heatmap_layout = HeatmapLayout()
        self.scale = ColorScale(1.0, True)
        self.placeholder = ""
        self._selected_cells: list[Cell] = []
        self._disabled_cells: list[Cell] = []
        self.cursor_cell: Cell | None = None
        self._label_renderer = LabelRenderer(self)
        self.setAccessibleName("Coefficient heatmap")
        self.setMouseTracking(True)

    def sizeHint(self) -> QSize:
        return QSize(560, 170)

    def show_heatmaps(self, heatmaps: Sequence[Heatmap]) -> None:
        """Display `heatmaps`. If their labels changed, reset the cursor, marks and layout."""
        previous_heatmaps, self.heatmaps = self.heatmaps, heatmaps
        self.scale = ColorScale.from_heatmaps(heatmaps)
        if _get_labels(previous_heatmaps) != _get_labels(heatmaps):
            self.cursor_cell, self._selected_cells, self._disabled_cells = None, [], []
            self._update_layout()
        self.viewport().update()

    def can_fit(self, heatmaps: Sequence[Heatmap]) -> bool:
        """Return whether `heatmaps` would fit the viewport without scrolling."""
        constraints = self._get_constraints()
        return constraints.can_fit(compute_layout(heatmaps, constraints).size)

    def mark_terms(self, selected_term: int | None, disabled_terms: Collection[int]) -> None:
        """Outline the cells of `selected_term`, and cross out those of `disabled_terms`."""
        self._selected_cells = self._find_term_cells(
            [] if selected_term is None else [selected_term]
        )
        self._disabled_cells = self._find_term_cells(disabled_terms)
        self.viewport().update()

    def describe_cell(self, cell: Cell) -> str:
        """Return the term, value and location of `cell` in the syntax of `lcpde.model.notation`."""
        heatmap = self.heatmaps[cell.heatmap_index]
        value = heatmap.values[cell.row, cell.column]
        value_text = format_number(value, 4) if value else "exactly 0"
        return (
            f"{heatmap.rows[cell.row]}: {value_text}  ({heatmap.get_column_location(cell.column)})"
        )

    def get_cell_center(self, cell: Cell) -> QPoint:
        """Return the center of `cell` in viewport coordinates."""
        return self.heatmap_layout.get_cell_rect(cell).center() - self._get_scroll_offset()

    def _find_term_cells(self, term_indices: Collection[int]) -> list[Cell]:
        cells = []
        for index, heatmap in enumerate(self.heatmaps if term_indices else ()):
            if heatmap.term_indices is not None:
                positions = np.argwhere(np.isin(heatmap.term_indices, list(term_indices))).tolist()
                cells += [Cell(index, row, column) for row, column in positions]
        return cells

    def _get_constraints(self, reserved_height: int = 0) -> LayoutConstraints:
        available_size, renderer = self.maximumViewportSize(), self._label_renderer
        return LayoutConstraints(
            available_size.width(),
            available_size.height() - reserved_height,
            renderer.line_height,
            renderer.measure_text,
        )

    def _update_layout(self) -> None:
        """Recompute the layout, reserving space for the horizontal scroll bar if it is needed."""
        for constraints in (
            self._get_constraints(),
            self._get_constraints(reserved_height=self.horizontalScrollBar().sizeHint().height()),
        ):
            self.heatmap_layout = compute_layout(self.heatmaps, constraints)
            if self.heatmap_layout.size.width() <= constraints.width:
                break
        overflow = self.heatmap_layout.size - QSize(constraints.width, constraints.height)
        self.horizontalScrollBar().setRange(0, max(0, overflow.width()))
        self.horizontalScrollBar().setPageStep(constraints.width)
        self.verticalScrollBar().setRange(0, max(0, overflow.height()))
        self.verticalScrollBar().setPageStep(constraints.height)

    def _get_scroll_offset(self) -> QPoint:
        return QPoint(self.horizontalScrollBar().value(), self.verticalScrollBar().value())

    def _get_cell_at(self, position: QPoint) -> Cell | None:
        return self.heatmap_layout.get_cell_at(position + self._get_scroll_offset())

    def _set_cursor_cell(self, cell: Cell | None) -> None:
        if cell != self.cursor_cell:
            self.cursor_cell = cell
            self.setAccessibleDescription(to_speech(self.describe_cell(cell)) if cell else "")
            self.cursor_moved.emit()
            self.viewport().update()

    def _move_cursor(self, row_offset: int, column_offset: int) -> None:
        """Move the cursor and scroll to it. From an edge column it enters the adjacent heatmap."""
        heatmap_index, row, column = self.cursor_cell or Cell(0, -row_offset, -column_offset)
        column += column_offset
        if column < 0 and heatmap_index > 0:
            heatmap_index, column = (
                heatmap_index - 1,
                len(self.heatmaps[heatmap_index - 1].columns) - 1,
            )
        elif column == len(self.heatmaps[heatmap_index].columns) and heatmap_index + 1 < len(
            self.heatmaps
        ):
            heatmap_index, column = heatmap_index + 1, 0
        max_indices = np.subtract(self.heatmaps[heatmap_index].values.shape, 1)
        cell = Cell(heatmap_index, *np.clip((row + row_offset, column), 0, max_indices).tolist())
        self._set_cursor_cell(cell)
        scroll_offset = (
            self.heatmap_layout.get_cell_rect(cell).center() - self.viewport().rect().center()
        )
        self.horizontalScrollBar().setValue(scroll_offset.x())
        self.verticalScrollBar().setValue(scroll_offset.y())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            if not self.heatmaps:
                draw_placeholder(painter, self.viewport(), self.placeholder)
                return
            painter.translate(-self._get_scroll_offset())
            for block in self.heatmap_layout.blocks:
                colors = self.scale.map_to_rgb(
                    self.heatmaps[block.heatmap_index].values, has_dark_palette(self)
                )
                colors = colors[block.rows.start : block.rows.stop]
                is_transposed = self.heatmap_layout.is_transposed
                painter.drawImage(block.rect, to_qimage(colors.swapaxes(0, is_transposed)))
            painter.drawPixmap(0, 0, self._label_renderer.render_pixmap(self.heatmap_layout))
            self._paint_marks(painter)

    def _paint_marks(self, painter: QPainter) -> None:
        text_color, background_color = self.palette().text().color(), self.palette().base().color()
        for rect in map(self.heatmap_layout.get_cell_rect, self._disabled_cells):
            painter.fillRect(rect, background_color)
            painter.setPen(text_color)
            painter.drawLine(rect.topLeft(), rect.bottomRight())
            painter.drawLine(rect.bottomLeft(), rect.topRight())
        for cell, width in [
            *((selected_cell, 2) for selected_cell in self._selected_cells),
            (self.cursor_cell, 1),
        ]:
            if cell:
                painter.setPen(QPen(text_color, width))
                painter.drawRect(self.heatmap_layout.get_cell_rect(cell).adjusted(-1, -1, 0, 0))

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            cell = self._get_cell_at(event.pos())
            text = (
                f"<p style='white-space: pre'>{to_html(self.describe_cell(cell))}</p>"
                if cell
                else ""
            )
            QToolTip.showText(event.globalPos(), text, self)
            return True
        if event.type() == QEvent.Type.Leave:
            self._set_cursor_cell(None)
        return super().viewportEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_cursor_cell(self._get_cell_at(event.position().toPoint()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if cell := self._get_cell_at(event.position().toPoint()):
            is_right_click = event.button() == Qt.MouseButton.RightButton
            (self.cell_toggled if is_right_click else self.cell_activated).emit(cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _OFFSETS_BY_KEY and self.heatmaps:
            dy, dx = _OFFSETS_BY_KEY[key]
            self._move_cursor(*((dx, dy) if self.heatmap_layout.is_transposed else (dy, dx)))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.cursor_cell:
            self.cell_activated.emit(self.cursor_cell)
        elif key == Qt.Key.Key_Space and self.cursor_cell:
            self.cell_toggled.emit(self.cursor_cell)
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()
        self.resized.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() in _STYLE_EVENT_TYPES:
            self._label_renderer = LabelRenderer(self)
            self._update_layout()
        return super().event(event)


def _get_labels(heatmaps: Sequence[Heatmap]) -> list[object]:
    return [(heatmap.title, heatmap.rows, heatmap.columns) for heatmap in heatmaps]
