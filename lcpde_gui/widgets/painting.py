"""Helpers for custom-painted widgets."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QIcon,
    QImage,
    QPainter,
    QPen,
    QPixmap,
    QStaticText,
    QTextOption,
)
from PySide6.QtWidgets import QWidget

from lcpde.model.notation import to_html


def to_qimage(pixels: np.ndarray) -> QImage:
    """Return a copy of the (H, W, 3) uint8 array `pixels` as an RGB image."""
    height, width = pixels.shape[:2]
    return QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def get_small_font(widget: QWidget) -> QFont:
    """Return the font of `widget`, 1.5 points smaller but at least 8 points."""
    font = widget.font()
    font.setPointSizeF(max(font.pointSizeF() - 1.5, 8))
    return font


def typeset_notation(notation: str, font: QFont) -> QStaticText:
    """Return `notation` (see `lcpde.model.notation`) as a single line of rich text."""
    text = QStaticText(f"<nobr>{to_html(notation)}</nobr>")
    text.setTextFormat(Qt.TextFormat.RichText)
    # Despite <nobr>, Qt would wrap after a vertical bar, as in Σ|w|.
    text_option = QTextOption()
    text_option.setWrapMode(QTextOption.WrapMode.NoWrap)
    text.setTextOption(text_option)
    text.prepare(font=font)
    return text


def has_dark_palette(widget: QWidget) -> bool:
    return widget.palette().base().color().lightness() < 128


def draw_placeholder(painter: QPainter, widget: QWidget, text: str) -> None:
    """Draw `text` centered in `widget`, in the placeholder color."""
    painter.setPen(widget.palette().placeholderText().color())
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(widget.rect().adjusted(16, 0, -16, 0), flags, text)


def create_swatch_icon(color: str, is_filled: bool = True) -> QIcon:
    """Return a disk or, unless `is_filled`, a ring of `color`.

    The disk has a white outline, so that it is visible on a selected row of the same color.
    """
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("white" if is_filled else color), 2))
        painter.setBrush(QColor(color) if is_filled else Qt.BrushStyle.NoBrush)
        painter.drawEllipse(4, 4, 24, 24)
    return create_untinted_icon(pixmap)


def create_untinted_icon(pixmap: QPixmap) -> QIcon:
    """Return an icon that Qt does not tint when its item is selected."""
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
