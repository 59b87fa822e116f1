"""The page that is displayed while the project has no images."""

from functools import partial

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from lcpde.samples import SAMPLES
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.importer import Importer
from lcpde_gui.theme import load_icon
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.text import create_plain_label, create_secondary_label

GETTING_STARTED_HINTS = (
    ("One photograph", "Denoised at once, with the pretrained model"),
    ("A folder of pairs", "input/ and target/, or names like a_noisy and a_clean"),
    ("Repeated frames", "A burst or a time stack of a still field becomes pairs"),
)


class WelcomePage(QWidget):
    """A drop prompt with usage hints, and buttons that open samples or files."""

    def __init__(self, actions: Actions, importer: Importer) -> None:
        super().__init__(accessibleName="Welcome")
        logo = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        logo.setPixmap(load_icon("lcpde").pixmap(52))
        title = create_plain_label("Drop images here")
        title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 1.9)
        title.setFont(font)

        self.sample_button = QPushButton("Try the Sample Pairs", default=True)
        self.sample_button.setToolTip(SAMPLES[0].summary)
        self.sample_button.clicked.connect(partial(importer.open_sample, SAMPLES[0]))
        other_samples_button = QPushButton("Other Samples")
        other_samples_button.setMenu(actions.menus["samples"])
        open_button = QPushButton("Open…")
        open_button.clicked.connect(actions["open"].trigger)
        for button in (self.sample_button, other_samples_button, open_button):
            button.setMinimumHeight(2 * self.fontMetrics().height())
        button_row = create_row(
            None, self.sample_button, other_samples_button, open_button, None, spacing=12
        )
        items = None, logo, title, _create_hint_grid(), button_row, None
        self.setLayout(create_column(*items, spacing=12, margins=(28, 20, 28, 20)))

    def paintEvent(self, event: QEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.palette().mid(), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(self.palette().base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(8, 8, -8, -8), 10, 10)


def _create_hint_grid() -> QGridLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(6)
    grid.setHorizontalSpacing(14)
    for row_index, (input_description, hint) in enumerate(GETTING_STARTED_HINTS):
        grid.addWidget(
            create_plain_label(input_description), row_index, 1, Qt.AlignmentFlag.AlignRight
        )
        grid.addWidget(create_secondary_label(hint, wrap=False), row_index, 2)
    grid.setColumnStretch(0, 1)
    grid.setColumnStretch(3, 1)
    grid.setContentsMargins(0, 0, 0, 8)
    return grid
