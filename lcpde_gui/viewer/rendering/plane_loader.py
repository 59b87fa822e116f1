"""Loads the displayed plane on a worker thread."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken
from lcpde.errors import LcpdeError
from lcpde.preview.planes import Plane, get_file_location, read_file_plane, read_pair_plane
from lcpde.preview.view_data import ViewData
from lcpde_gui.state.images import ImageCollection, ImageItem, PairItem
from lcpde_gui.state.messages import Messages
from lcpde_gui.workers import WorkerPool


@dataclass(frozen=True, kw_only=True)
class ItemPlane(Plane):
    """A plane, and the project item that it was read from."""

    item: ImageItem


class PlaneLoader(QObject):
    """Loads a plane of the current image item. Only that plane is held in memory."""

    changed = Signal()

    def __init__(
        self, jobs: WorkerPool, messages: Messages, images: ImageCollection, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.plane: ItemPlane | None = None
        self.error_message = ""
        """The reason why `plane` is None, if loading failed."""
        self._messages, self._images = messages, images
        self._worker = jobs.get_worker("preview-read")
        self._pending_index: int | None = None
        images.current_changed.connect(self.load_current_item)

    @property
    def is_busy(self) -> bool:
        """Whether a plane is being read."""
        return self._worker.is_busy

    def load_current_item(self) -> None:
        """Load the default plane of the current item, or clear `plane` if there is no item."""
        self._pending_index = None
        if self._images.current is None:
            self._worker.cancel()
            self._set_plane(None)
        else:
            self._start_loading(self._images.current, None)

    def select_plane(self, index: int) -> None:
        """Load plane `index` of the current stack. For a pair, select the pair of that plane."""
        item = self._images.current
        if isinstance(item, PairItem):
            self._select_sibling_pair(item, index)
        elif not self.plane or self.plane.item is not item:
            return
        elif self._worker.is_busy:
            # Cancelling the current read would display no plane until the slider stops.
            self._pending_index = index
        else:
            self._start_loading(self.plane.item, index)

    def _select_sibling_pair(self, item: PairItem, index: int) -> None:
        location = get_file_location(item.pair)[0], index
        for sibling in self._images.pairs:
            if get_file_location(sibling.pair)[:2] == location:
                self._images.set_current(sibling)
                return
        self._messages.show_status("No pair uses that plane.")
        self.changed.emit()

    def _start_loading(self, item: ImageItem, index: int | None) -> None:
        previous = self.plane.view_data if self.plane else None

        def read_plane(cancel: CancellationToken) -> ItemPlane:
            if isinstance(item, PairItem):
                plane = read_pair_plane(item.pair, previous)
            elif item.path:
                plane = read_file_plane(item.path, item.axes, index)
            else:
                assert item.pixels is not None
                plane = Plane(ViewData(item.pixels))
            return ItemPlane(**vars(plane), item=item)

        self._worker.submit(read_plane, self._set_plane, on_error=self._on_read_failed)

    def _set_plane(self, plane: ItemPlane | None, error_message: str = "") -> None:
        self.plane, self.error_message = plane, error_message
        index, self._pending_index = self._pending_index, None
        if plane and index is not None:
            self._start_loading(plane.item, index)
        self.changed.emit()

    def _on_read_failed(self, error: Exception) -> None:
        self._set_plane(None, f"No image: {error}")
        if not isinstance(error, LcpdeError):
            self._messages.report_error(error)
