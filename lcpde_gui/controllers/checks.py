"""Computes the thumbnails, scores, diagnostics and validation split in the background."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from threading import Event
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.text import to_sentence_case
from lcpde.data.pairs import Pair
from lcpde.errors import LcpdeError
from lcpde.model.task_types import TASK_SETTING, TASK_TYPES, TaskType, infer_task_type
from lcpde.project.contents import PairItem, UnpairedImage
from lcpde_gui.state.images import ImageCollection, ImageItem
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.workers import POLL_SECONDS, WorkerPool

if TYPE_CHECKING:
    from lcpde.data.checks.inspection import Inspection
    from lcpde.project.split import Split

PairFactory = Callable[[CancellationToken], list[Pair]]
"""Returns pairs. It may block, so call it on a worker thread, with the job's cancellation token."""
ItemVersion = Pair | UnpairedImage
"""The contents of an item at the time of its inspection."""

_RESULT_POLL_INTERVAL_MS = 250
_get_pixel_fields = attrgetter("input", "target", "degrade", "shift")


class DataChecker(QObject):
    """Inspects every image in the background and computes the validation split."""

    changed = Signal()

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        images: ImageCollection,
        run_config: RunConfig,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._run_config = run_config
        self._images = images
        self._worker = jobs.get_worker("checks")
        self.inspections: dict[ImageItem, Inspection] = {}
        self.unchecked_items: dict[ImageItem, None] = {}
        """The items that await inspection, as an ordered set in list order."""
        self.splits: dict[PairItem, Split] = {}
        self.channel_names: dict[int, str] = {}
        """The name of each fluorescence channel by index, if any stack has several channels."""
        self._versions: dict[ImageItem, ItemVersion] = {}
        self._pending_results: deque[tuple[ImageItem, ItemVersion, Inspection | LcpdeError]] = (
            deque()
        )
        self._pairs_checked = Event()
        self._pairs_checked.set()
        self._timer = QTimer(self, interval=_RESULT_POLL_INTERVAL_MS)
        self._timer.timeout.connect(self._collect_results)
        self._images.items_changed.connect(self._start_inspection)
        self._images.edited.connect(self._start_inspection)
        self._worker.busy_changed.connect(self._on_busy_changed)

    @property
    def task_type(self) -> TaskType:
        """The task type in the settings, or else the one inferred from the inspected targets."""
        target_type_counts = Counter(
            inspection.target_type for inspection in self.inspections.values()
        )
        task_name = self._run_config.values.get(TASK_SETTING.name, "")
        return TASK_TYPES.get(task_name) or infer_task_type(target_type_counts)

    @property
    def items_with_warnings(self) -> list[ImageItem]:
        """The items that have diagnostics or an error, in list order."""
        items_with_diagnostics = {
            item for item, inspection in self.inspections.items() if inspection.diagnostics
        }
        return [
            item
            for item in self._versions
            if item in items_with_diagnostics or item in self._images.errors
        ]

    def get_split(self, item: PairItem) -> Split | None:
        """Return the split that the user set, else the computed one, or None if it is pending."""
        if item.pair.validation is None:
            return self.splits.get(item)
        return "validation" if item.pair.validation else "training"

    def get_warnings(self, item: ImageItem) -> list[str]:
        """Return the error message of `item` if it has one, and else its diagnostic messages."""
        if item in self._images.errors:
            return [self._images.errors[item]]
        diagnostics = self.inspections[item].diagnostics if item in self.inspections else ()
        return [f"{to_sentence_case(diagnostic.message)}." for diagnostic in diagnostics]

    def get_usable_pair_factory(self) -> PairFactory:
        """Return a factory for a snapshot of the current training pairs.

        The factory blocks until every pair has been inspected, and omits the pairs with errors.
        """
        pairs_by_item, errors = self._images.get_training_pairs(), self._images.errors

        def get_usable_pairs(cancel: CancellationToken) -> list[Pair]:
            while not self._pairs_checked.wait(POLL_SECONDS):
                check_cancelled(cancel)
            return [
                pair
                for item, pairs in pairs_by_item.items()
                if item not in errors
                for pair in pairs
            ]

        return get_usable_pairs

    def _start_inspection(self) -> None:
        old_versions = self._versions
        self._versions = {item: _get_version(item) for item in self._images.all_items}
        for item, version in old_versions.items():
            if not _has_same_pixels(version, self._versions.get(item)):
                for table in self.inspections, self._images.errors:
                    table.pop(item, None)
        checked_items = self.inspections.keys() | self._images.errors.keys()
        self.unchecked_items = {item: None for item in self._versions if item not in checked_items}
        self._publish_progress()
        tasks = [(item, self._versions[item]) for item in self.unchecked_items]
        self._worker.submit(partial(self._inspect_items, tasks), self._start_split_assignment)

    def _inspect_items(
        self, tasks: Sequence[tuple[ImageItem, ItemVersion]], cancel: CancellationToken
    ) -> None:
        """Inspect `tasks` in parallel, on the worker. Each result is queued once it is ready.

        Queuing results individually avoids a barrier at which threads would wait for each other.
        """
        from lcpde.data.checks.inspection import inspect_pair
        from lcpde.data.loading import cancellable_map
        from lcpde.project.unpaired import get_first_plane

        def inspect_item(task: tuple[ImageItem, ItemVersion]) -> None:
            _, version = task
            try:
                pair = get_first_plane(version) if isinstance(version, UnpairedImage) else version
                self._pending_results.append((*task, inspect_pair(pair)))
            except LcpdeError as error:
                self._pending_results.append((*task, error.with_traceback(None)))

        cancellable_map(inspect_item, tasks, cancel)

    def _collect_results(self) -> None:
        results = [self._pending_results.popleft() for _ in range(len(self._pending_results))]
        for item, version, result in results:
            if item in self.unchecked_items and _has_same_pixels(version, self._versions[item]):
                del self.unchecked_items[item]
                if isinstance(result, LcpdeError):
                    self._images.errors[item] = str(result)
                    self._messages.report_error(result)
                else:
                    self.inspections[item] = result
        if results:
            self._publish_progress()

    def _publish_progress(self) -> None:
        has_unchecked_pairs = any(isinstance(item, PairItem) for item in self.unchecked_items)
        (self._pairs_checked.clear if has_unchecked_pairs else self._pairs_checked.set)()
        self.changed.emit()

    def _on_busy_changed(self, is_busy: bool) -> None:
        if is_busy:
            self._timer.start()
        else:
            self._timer.stop()
            # Release the waiting threads even if the inspection job failed.
            self._pairs_checked.set()

    def _start_split_assignment(self, _: None) -> None:
        self._collect_results()
        pairs_by_item = self._images.get_training_pairs()
        items = [item for item in self._images.all_items if item not in self._images.errors]

        def compute_splits(
            cancel: CancellationToken,
        ) -> tuple[dict[PairItem, Split], dict[int, str]]:
            from lcpde.project.split import assign_splits
            from lcpde.project.unpaired import get_channel_names

            return assign_splits(pairs_by_item, cancel), get_channel_names(items)

        def store_splits(result: tuple[dict[PairItem, Split], dict[int, str]]) -> None:
            self.splits, self.channel_names = result
            self.changed.emit()

        self._worker.submit(compute_splits, store_splits)


def _get_version(item: ImageItem) -> ItemVersion:
    return item.pair if isinstance(item, PairItem) else item


def _has_same_pixels(first: ItemVersion, second: ItemVersion | None) -> bool:
    """Return whether both versions have the same pixels, regardless of their split."""
    if first is second:
        return True
    are_pairs = isinstance(first, Pair) and isinstance(second, Pair)
    return are_pairs and _get_pixel_fields(first) == _get_pixel_fields(second)
