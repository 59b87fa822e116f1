"""The project's pairs and unpaired images, and the item that is displayed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from lcpde.data.pairs import Pair
from lcpde.image.axes import join_axes_hints
from lcpde.image.region import Region
from lcpde.project.contents import PairItem, UnpairedImage, split_pair_by_regions
from lcpde_gui.state.undo import UndoStack

__all__ = ["ImageCollection", "ImageItem", "PairItem", "UnpairedImage"]

ImageItem = PairItem | UnpairedImage


class ImageCollection(QObject):
    """The pairs, the unpaired images and the current item."""

    items_changed = Signal()
    """Items were added or removed, or `skipped_channels` changed."""
    edited = Signal()
    """The `pair` or `regions` of at least one item changed."""
    current_changed = Signal()
    """`current` is a different item, or its pixels changed."""

    def __init__(self, undo_stack: UndoStack, parent: QObject) -> None:
        super().__init__(parent)
        self._undo_stack = undo_stack
        self.pairs: list[PairItem] = []
        self.unpaired_images: list[UnpairedImage] = []
        self.current: ImageItem | None = None
        self.skipped_channels: frozenset[int] = frozenset()
        self.errors: dict[ImageItem, str] = {}
        """The error message of each unusable item that `DataChecker` has found so far."""

    @property
    def all_items(self) -> list[ImageItem]:
        return [*self.pairs, *self.unpaired_images]

    @property
    def usable_pairs(self) -> list[PairItem]:
        """The pairs that are not in `skipped_channels` and have no entry in `errors`."""
        candidates = (item for item in self.pairs if item.pair.channel not in self.skipped_channels)
        return [item for item in candidates if item not in self.errors]

    @property
    def axes(self) -> str | None:
        """The joined axes hints that the user gave for files without axis metadata, or None."""
        sources = [
            *self.unpaired_images,
            *(source for item in self.pairs for source in item.pair.sources),
        ]
        return join_axes_hints(*(getattr(source, "axes", None) for source in sources)) or None

    def set_current(self, item: ImageItem | None) -> None:
        if item is not self.current:
            self.current = item
            self.current_changed.emit()

    def add(
        self,
        items: Sequence[ImageItem],
        replaced_items: Iterable[ImageItem] = (),
        keep_current: bool = False,
    ) -> None:
        """Add `items` and remove `replaced_items`, as one undoable edit.

        `items[0]` becomes current, unless `keep_current` is True and the current item remains.
        """
        removed_items = set(replaced_items)
        remaining_items = [item for item in self.all_items if item not in removed_items]
        current = self.current if keep_current and self.current in remaining_items else items[0]
        self._replace_items("Add Images", [*remaining_items, *items], current)

    def remove(self, items: Iterable[ImageItem]) -> None:
        """Remove `items`, undoably. If `current` is removed, the item at its index replaces it."""
        removed_items, old_items = set(items), self.all_items
        remaining_items = [item for item in old_items if item not in removed_items]
        current = self.current
        if current is not None and current in removed_items:
            current = (
                remaining_items[min(old_items.index(current), len(remaining_items) - 1)]
                if remaining_items
                else None
            )
        self._replace_items("Remove Images", remaining_items, current)

    def replace_pairs(self, undo_text: str, pairs: Mapping[PairItem, Pair]) -> None:
        """Assign each item in `pairs` its new `Pair`, as one undoable edit named `undo_text`."""
        self._undo_stack.push_assignment(
            undo_text, self._set_pairs, pairs, {item: item.pair for item in pairs}
        )

    def set_regions(self, item: ImageItem, regions: Iterable[Region]) -> None:
        """Set the training regions of `item`, as an undoable edit."""

        def assign_regions(value: tuple[Region, ...]) -> None:
            item.regions = value
            self.edited.emit()

        self._undo_stack.push_assignment(
            "Change Regions", assign_regions, tuple(regions), item.regions
        )

    def set_skipped_channels(self, channels: Iterable[int]) -> None:
        """Set `skipped_channels` to `channels`, as an undoable edit."""

        def assign_channels(value: frozenset[int]) -> None:
            self.skipped_channels = value
            self.items_changed.emit()

        self._undo_stack.push_assignment(
            "Choose Channels", assign_channels, frozenset(channels), self.skipped_channels
        )

    def get_training_pairs(self) -> dict[PairItem, list[Pair]]:
        """Return the training pairs of each usable item, split by the item's regions."""
        return {item: split_pair_by_regions(item.pair, item.regions) for item in self.usable_pairs}

    def reset(self, items: Sequence[ImageItem], current: ImageItem | None) -> None:
        """Replace all items and the current item, bypassing the undo stack."""
        self.pairs = [item for item in items if isinstance(item, PairItem)]
        self.unpaired_images = [item for item in items if isinstance(item, UnpairedImage)]
        self.items_changed.emit()
        self.set_current(current)

    def _replace_items(
        self, undo_text: str, items: list[ImageItem], current: ImageItem | None
    ) -> None:
        old_state = self.all_items, self.current
        self._undo_stack.push_callbacks(
            undo_text, lambda: self.reset(items, current), lambda: self.reset(*old_state)
        )

    def _set_pairs(self, pairs: Mapping[PairItem, Pair]) -> None:
        has_current_changed = any(
            item is self.current and replace(item.pair, validation=pair.validation) != pair
            for item, pair in pairs.items()
        )
        for item, pair in pairs.items():
            item.pair = pair
        self.edited.emit()
        if has_current_changed:
            self.current_changed.emit()
