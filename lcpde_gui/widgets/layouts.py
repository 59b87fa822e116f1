"""Box layouts that are built from their items in display order."""

from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QVBoxLayout, QWidget

LayoutItem = QWidget | QLayout | None
Margins = tuple[int, int, int, int]
_NO_MARGINS = 0, 0, 0, 0


def create_row(
    *items: LayoutItem, stretch: LayoutItem = None, spacing: int = 4, margins: Margins = _NO_MARGINS
) -> QBoxLayout:
    """Return a horizontal layout of `items`, in which None is a stretchable spacer.

    `stretch` is the item that receives the extra space. `margins` is (left, top, right, bottom).
    """
    return _populate_layout(QHBoxLayout(), items, stretch, spacing, margins)


def create_column(
    *items: LayoutItem, stretch: LayoutItem = None, spacing: int = 4, margins: Margins = _NO_MARGINS
) -> QBoxLayout:
    """Return a vertical layout of `items`. The parameters are those of `create_row`."""
    return _populate_layout(QVBoxLayout(), items, stretch, spacing, margins)


def create_dialog_layout(*items: LayoutItem, stretch: LayoutItem = None) -> QBoxLayout:
    """Return a vertical layout of `items` with the spacing and margins of a dialog."""
    return create_column(*items, stretch=stretch, spacing=8, margins=(12, 12, 12, 12))


def _populate_layout(
    layout: QBoxLayout,
    items: tuple[LayoutItem, ...],
    stretch: LayoutItem,
    spacing: int,
    margins: Margins,
) -> QBoxLayout:
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, item is stretch)
        else:
            layout.addWidget(item, item is stretch)
    return layout
