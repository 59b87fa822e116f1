"""The pairs panel: lists of pairs and unpaired images, with the actions that edit them."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QToolButton, QWidget

from lcpde._utils.text import format_count
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.controllers.importer import Importer
from lcpde_gui.dialogs.degradation import DegradationDialog
from lcpde_gui.panels.image_list import ImageList
from lcpde_gui.state.images import ImageCollection, ImageItem, PairItem, UnpairedImage
from lcpde_gui.widgets.controls import create_menu_button
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.text import WarningLabel, create_secondary_label, escape_menu_text
from lcpde_gui.workers import WorkerPool


class PairsPanel(QWidget):
    """Lists and edits the pairs and the unpaired images."""

    def __init__(
        self,
        jobs: WorkerPool,
        images: ImageCollection,
        checker: DataChecker,
        importer: Importer,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._jobs = jobs
        self._importer = importer
        self._images = images
        self.checker = checker
        self.pairs = ImageList("Pairs", images, self.checker)
        self.unpaired = ImageList("Unpaired images", images, self.checker)
        self.summary = create_secondary_label()
        self._unpaired_title = create_secondary_label(wrap=False)
        self.warning = WarningLabel()
        self.next_warning_button = QToolButton(autoRaise=True)
        self.next_warning_button.setToolTip("Go to the next image that has a warning")
        self.next_warning_button.clicked.connect(self._show_next_warning)
        self.channels_button = create_menu_button(
            "Channels", "Choose the channels to learn and to process"
        )
        self._make_pairs_button = create_menu_button("Make Pairs", "Make pairs from these images")
        self._bind_actions(actions)
        self._create_layout(actions)

        images.items_changed.connect(self._show_lists)
        images.current_changed.connect(self._show_summary)
        self.checker.changed.connect(self._show_summary)
        self.checker.changed.connect(actions.refresh)
        self.pairs.split_toggled.connect(lambda item: self._toggle_split([item]))
        self.channels_button.menu().triggered.connect(self._skip_channels)
        for view in (self.pairs, self.unpaired):
            view.selection_changed.connect(actions.refresh)
        self._show_lists()

    def _bind_actions(self, actions: Actions) -> None:
        images, importer = self._images, self._importer
        bind = actions.bind
        bind(
            "toggle_validation",
            lambda: self._toggle_split(self._get_selected_pairs()),
            lambda: self.pairs.selected,
        )
        bind("swap_pairs", self._swap_sources, self._get_swappable_pairs)
        bind(
            "remove_pairs",
            lambda: images.remove(self._get_selected_items()),
            self._get_selected_items,
        )
        bind(
            "pair_by_hand",
            self._pair_manually,
            lambda: len(self.unpaired.selected) == 2 == len(self._get_images_to_pair()),
        )
        bind(
            "burst",
            lambda: importer.create_burst_pairs(self._get_images_to_pair()),
            self._get_images_to_pair,
        )
        bind("degrade", self._open_degradation_dialog, self._get_images_to_pair)
        remove_action = actions["remove_pairs"]
        remove_action.setShortcuts(
            [QKeySequence(QKeySequence.StandardKey.Delete), QKeySequence("Backspace")]
        )
        remove_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        pairing_actions = [actions[name] for name in ("pair_by_hand", "burst", "degrade")]
        self._make_pairs_button.menu().addActions(pairing_actions)
        self.unpaired.addActions([*pairing_actions, remove_action])
        self.pairs.addActions([actions["toggle_validation"], actions["swap_pairs"], remove_action])

    def _create_layout(self, actions: Actions) -> None:
        edit_buttons = QToolButton(autoRaise=True), QToolButton(autoRaise=True)
        for button, name in zip(edit_buttons, ("swap_pairs", "remove_pairs"), strict=True):
            button.setDefaultAction(actions[name])
        summary_row = create_row(
            self.summary, self.next_warning_button, *edit_buttons, stretch=self.summary, spacing=0
        )
        unpaired_row = create_row(
            self._unpaired_title, self._make_pairs_button, stretch=self._unpaired_title
        )
        items = (
            summary_row,
            self.channels_button,
            self.pairs,
            unpaired_row,
            self.unpaired,
            self.warning,
        )
        layout = create_column(*items, stretch=self.unpaired, margins=(6, 4, 4, 4))
        layout.setStretchFactor(self.pairs, 2)
        self.setLayout(layout)

    def _get_selected_items(self) -> list[ImageItem]:
        return self.pairs.selected + self.unpaired.selected

    def _get_selected_pairs(self) -> list[PairItem]:
        return [item for item in self.pairs.selected if isinstance(item, PairItem)]

    def _get_swappable_pairs(self) -> list[PairItem]:
        return [item for item in self._get_selected_pairs() if len(item.pair.sources) == 2]

    def _get_images_to_pair(self) -> list[UnpairedImage]:
        """Return the usable unpaired images: the selection if it has at least two, otherwise all.

        The displayed image is always selected, so a selection of one does not restrict the result.
        """
        selected_images = [
            item for item in self.unpaired.selected if isinstance(item, UnpairedImage)
        ]
        unpaired_images = (
            selected_images if len(selected_images) > 1 else self._images.unpaired_images
        )
        return [image for image in unpaired_images if image not in self._images.errors]

    def _toggle_split(self, items: Sequence[PairItem]) -> None:
        """Move all `items` to the split that the first item is not in."""
        is_validation = self.checker.get_split(items[0]) != "validation"
        pairs = {item: replace(item.pair, validation=is_validation) for item in items}
        self._images.replace_pairs(
            "Use for Validation" if is_validation else "Use for Training", pairs
        )

    def _swap_sources(self) -> None:
        self._images.replace_pairs(
            "Swap", {item: item.pair.swap_sources() for item in self._get_swappable_pairs()}
        )

    def _pair_manually(self) -> None:
        self._importer.pair_manually(*self._get_images_to_pair())

    def _open_degradation_dialog(self) -> None:
        unpaired_images, current = self._get_images_to_pair(), self._images.current
        preview_image = next(
            (image for image in unpaired_images if image is current), unpaired_images[0]
        )
        dialog = DegradationDialog(self._jobs, preview_image, len(unpaired_images), self)
        dialog.accepted.connect(
            lambda: self._importer.apply_degradation(unpaired_images, dialog.spec)
        )
        dialog.open()

    def _skip_channels(self) -> None:
        channel_actions = self.channels_button.menu().actions()
        self._images.set_skipped_channels(
            action.data() for action in channel_actions if not action.isChecked()
        )

    def _show_next_warning(self) -> None:
        items, current = self.checker.items_with_warnings, self._images.current
        next_index = items.index(current) + 1 if current and current in items else 0
        self._images.set_current(items[next_index % len(items)])

    def _show_lists(self) -> None:
        pairs, unpaired_images = self._images.pairs, self._images.unpaired_images
        self.pairs.show_items(pairs)
        self.unpaired.show_items(unpaired_images)
        self.pairs.setVisible(bool(pairs) or not unpaired_images)
        self._unpaired_title.setText(f"{len(unpaired_images)} unpaired")
        for widget in (self.unpaired, self._unpaired_title, self._make_pairs_button):
            widget.setVisible(bool(unpaired_images))
        self._show_summary()

    def _show_summary(self) -> None:
        images, checker = self._images, self.checker
        validation_count = sum(
            checker.get_split(item) == "validation" for item in images.usable_pairs
        )
        text = format_count(len(images.pairs), "pair") if images.pairs else "No pairs yet"
        if unchecked_count := len(checker.unchecked_items):
            text += f", checking {unchecked_count}…"
        elif validation_count:
            text += f", {validation_count} for validation"
        self.summary.setText(text)
        warning_count = len(self.checker.items_with_warnings)
        self.next_warning_button.setText(f"⚠ {warning_count}")
        self.next_warning_button.setAccessibleName(
            f"{format_count(warning_count, 'warning')}: go to the next"
        )
        self.next_warning_button.setVisible(bool(warning_count))
        warnings = checker.get_warnings(images.current) if images.current else []
        self.warning.show_message("\n".join(warnings))
        self._show_channels()

    def _show_channels(self) -> None:
        names, skipped_channels = self.checker.channel_names, self._images.skipped_channels
        menu = self.channels_button.menu()
        if [(action.data(), action.iconText()) for action in menu.actions()] != list(names.items()):
            for action in menu.actions():
                menu.removeAction(action)
                action.deleteLater()
            for channel, name in names.items():
                menu.addAction(escape_menu_text(name)).setData(channel)
        for action in menu.actions():
            action.setCheckable(True)
            action.setChecked(action.data() not in skipped_channels)
        self.channels_button.setText(
            f"Channels: {len(names.keys() - skipped_channels)} of {len(names)} "
        )
        self.channels_button.setVisible(bool(names))
