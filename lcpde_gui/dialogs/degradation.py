"""The dialog that creates pairs from clean images, with a preview of the degraded input."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLabel,
    QWidget,
)

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.text import format_count
from lcpde.data.degradations import DEGRADATION_TYPES, Degradation
from lcpde.errors import SettingError
from lcpde.image.dtypes import ensure_channel_axis, from_float, to_float
from lcpde.project.contents import UnpairedImage
from lcpde_gui.widgets.dialogs import remove_button_icons
from lcpde_gui.widgets.layouts import create_dialog_layout
from lcpde_gui.widgets.painting import to_qimage
from lcpde_gui.widgets.setting_row import SettingRow
from lcpde_gui.widgets.text import WarningLabel, create_plain_label, create_secondary_label
from lcpde_gui.workers import WorkerPool

PREVIEW_SIZE = 288


class DegradationDialog(QDialog):
    """Edits a degradation and previews it on one image."""

    def __init__(
        self, jobs: WorkerPool, preview_image: UnpairedImage, image_count: int, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Make Pairs by Degrading")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._worker = jobs.get_worker("degradation")
        self._preview_image = preview_image
        self._clean_crop: np.ndarray | None = None
        self._white_level = 1.0
        self._levels = {
            name: degradation_type.level.default if degradation_type.level else 0
            for name, degradation_type in DEGRADATION_TYPES.items()
        }
        self.checkboxes = {
            name: QCheckBox(degradation_type.title)
            for name, degradation_type in DEGRADATION_TYPES.items()
        }
        self.checkboxes["gaussian"].setChecked(True)
        self.rows: dict[str, SettingRow] = {}
        self.original_preview = _create_preview_label("Clean image")
        self.degraded_preview = _create_preview_label("Degraded image")
        self.caption, self.error_label = create_plain_label(), WarningLabel()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        title = f"Use {format_count(image_count, 'Image')}"
        self.use_button = buttons.addButton(title, QDialogButtonBox.ButtonRole.AcceptRole)
        remove_button_icons(buttons.buttons())
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._worker.cancel)

        preview_grid = QGridLayout()
        for index, widget in enumerate(
            (
                create_plain_label("Target: clean"),
                self.caption,
                self.original_preview,
                self.degraded_preview,
            )
        ):
            preview_grid.addWidget(widget, *divmod(index, 2))
        note = create_secondary_label("Training draws fresh noise for every crop.")
        self.setLayout(
            create_dialog_layout(
                preview_grid, self._create_controls(), note, self.error_label, buttons
            )
        )
        self._update_preview()

    @property
    def spec(self) -> str:
        """The degradation as a specification string, such as "blur:1.6+gaussian:5"."""
        return str(self._build_degradation())

    def _create_controls(self) -> QGridLayout:
        grid = QGridLayout()
        label_width = self.fontMetrics().horizontalAdvance("photons ")
        for row_index, (name, degradation_type) in enumerate(DEGRADATION_TYPES.items()):
            self.checkboxes[name].toggled.connect(self._update_preview)
            grid.addWidget(self.checkboxes[name], row_index, 0)
            if degradation_type.level:
                row = self.rows[name] = SettingRow(degradation_type.level, label_width)
                row.value_entered.connect(partial(self._set_level, name))
                row.reset_requested.connect(
                    partial(self._set_level, name, degradation_type.level.default)
                )
                grid.addWidget(row, row_index, 1)
        grid.setColumnStretch(1, 1)
        return grid

    def _build_degradation(self) -> Degradation:
        checked_names = (name for name, checkbox in self.checkboxes.items() if checkbox.isChecked())
        return Degradation(tuple((name, float(self._levels[name] or 0)) for name in checked_names))

    def _set_level(self, name: str, value: Any) -> None:
        try:
            self._levels[name] = self.rows[name].setting.parse(value)
            self.error_label.show_message("")
        except SettingError as error:
            self.error_label.show_message(str(error))
        self._update_preview()

    def _update_preview(self) -> None:
        for name, row in self.rows.items():
            row.show_value(self._levels[name], self._levels[name] != row.setting.default)
            row.setEnabled(self.checkboxes[name].isChecked())
        self.use_button.setEnabled(bool(self.spec))
        self.caption.setText(f"Input: {self.spec or 'choose a degradation'}")
        self._worker.submit(
            partial(self._render_previews, self._build_degradation()), self._show_previews
        )

    def _render_previews(
        self, degradation: Degradation, cancel: CancellationToken
    ) -> list[np.ndarray]:
        """Return the clean and the degraded center crop, as uint8 arrays of shape (H, W, 3).

        The crop is not resized, because downscaling attenuates noise.
        """
        from lcpde.project.unpaired import get_first_plane

        if self._clean_crop is None:
            pixels = get_first_plane(self._preview_image).load()[0]
            top, left = (max(0, size - PREVIEW_SIZE) // 2 for size in pixels.shape[:2])
            center_crop = pixels[top : top + PREVIEW_SIZE, left : left + PREVIEW_SIZE]
            self._clean_crop = np.nan_to_num(ensure_channel_axis(to_float(center_crop)))
            self._white_level = (
                1.0 if pixels.dtype == np.uint8 else float(self._clean_crop.max()) or 1.0
            )
        images = self._clean_crop, degradation(self._clean_crop, np.random.default_rng(0))
        shape = (*self._clean_crop.shape[:2], 3)
        return [
            from_float(np.broadcast_to(image / self._white_level, shape), np.uint8)
            for image in images
        ]

    def _show_previews(self, images: list[np.ndarray]) -> None:
        for label, pixels in zip(
            (self.original_preview, self.degraded_preview), images, strict=True
        ):
            label.setPixmap(QPixmap.fromImage(to_qimage(pixels)))


def _create_preview_label(accessible_name: str) -> QLabel:
    label = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
    label.setAccessibleName(accessible_name)
    label.setFixedSize(PREVIEW_SIZE, PREVIEW_SIZE)
    return label
