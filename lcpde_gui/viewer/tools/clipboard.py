"""The Copy Result and Paste Image commands."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication, QImage

from lcpde._utils.cancellation import CancellationToken
from lcpde.preview.levels import apply_levels
from lcpde_gui.actions import Actions
from lcpde_gui.state.images import ImageCollection, UnpairedImage
from lcpde_gui.state.messages import Messages
from lcpde_gui.viewer.rendering.qimages import array_to_qimage, qimage_to_array
from lcpde_gui.viewer.tools.displayed_result import DisplayedResult, ResultGetter
from lcpde_gui.workers import WorkerPool


class ClipboardCommands(QObject):
    """Copies the displayed result, and adds pasted images to `images`."""

    open_requested = Signal(list)
    """Carries the paths of pasted files."""

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        images: ImageCollection,
        actions: Actions,
        get_result: ResultGetter,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._messages, self._images, self._get_result = messages, images, get_result
        self._copy_worker = jobs.get_worker("copy")
        self._paste_worker = jobs.get_worker("paste")
        actions.bind("copy_result", self._copy_result, get_result)
        actions.bind("paste_image", self._paste_image)

    def _copy_result(self) -> None:
        if result := self._get_result():
            self._messages.show_status("Copying the result…")
            self._copy_worker.submit(partial(_render_result, result), self._set_clipboard_image)

    def _set_clipboard_image(self, image: QImage) -> None:
        QGuiApplication.clipboard().setImage(image)
        self._messages.show_status(f"Copied the result, {image.width()} × {image.height()} pixels.")

    def _paste_image(self) -> None:
        mime_data = QGuiApplication.clipboard().mimeData()
        urls = mime_data.urls() if mime_data else []
        if paths := [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]:
            self.open_requested.emit(paths)
        elif (image := QGuiApplication.clipboard().image()).isNull():
            self._messages.show_status("There is no image on the clipboard.")
        else:
            self._paste_worker.submit(
                lambda cancel: qimage_to_array(image), self._add_image, replace=False
            )

    def _add_image(self, pixels: np.ndarray) -> None:
        self._images.add([UnpairedImage("Pasted image", pixels=pixels)])


def _render_result(result: DisplayedResult, cancel: CancellationToken) -> QImage:
    """Apply the display levels: the clipboard has 8 bits, in which dim data would be black."""
    pixels = result.compute_full_plane(cancel)
    if result.variant.is_segmentation:
        return array_to_qimage(pixels * np.uint8(255))
    levels = result.cache.compute_exposure(result.variant, cancel).map_levels(result.levels)
    return array_to_qimage(apply_levels(pixels, levels), result.plane.view_data.icc_profile)
