"""Imports images and models, and creates pairs from unpaired images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.pairs import Pair
from lcpde.diagnostics import get_messages
from lcpde.errors import LcpdeError
from lcpde.image.axes import join_axes_hints
from lcpde.project.contents import PairItem, UnpairedImage
from lcpde.training.record import RunEntry
from lcpde_gui.controllers.axes_resolver import AxesResolver
from lcpde_gui.state.images import ImageCollection, ImageItem
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.runs import RunList
from lcpde_gui.workers import WorkerPool

if TYPE_CHECKING:
    from lcpde.data.discovery import PairingResult
    from lcpde.project.importing import ImportResult
    from lcpde.samples import Sample


class Importer(QObject):
    """Reads files in the background and adds their contents to `images` and `runs`."""

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        axes_resolver: AxesResolver,
        images: ImageCollection,
        runs: RunList,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._axes_resolver = axes_resolver
        self._runs = runs
        self._images = images
        self.worker = jobs.get_worker("importing")
        self._sample_items: set[PairItem] = set()

    def open(self, paths: Sequence[Path]) -> None:
        """Import the images, pairs and models at `paths`, in the background."""

        def import_files(axes: str | None, cancel: CancellationToken) -> ImportResult:
            from lcpde.project.importing import import_paths

            # Read on the worker, so that it includes a drop that was queued before this one.
            unpaired_paths = [
                image.path
                for image in self._images.unpaired_images
                if image.path and image.axes == axes
            ]
            return import_paths(paths, unpaired_paths, axes, cancel)

        self._axes_resolver.submit(self.worker, import_files, self._add_import_result)

    def open_sample(self, sample: Sample) -> None:
        """Add the pairs of `sample`. They are removed when other pairs are added."""

        def add_sample_pairs(pairs: list[Pair]) -> None:
            items = [PairItem(pair) for pair in pairs]
            self._add_items(items)
            self._sample_items.update(items)
            self._messages.show_banner(f"{sample.title}. {sample.summary}", ("train",))

        self._submit_job(lambda cancel: sample.pairs(), add_sample_pairs)

    def pair_manually(self, input_image: UnpairedImage, target_image: UnpairedImage) -> None:
        """Replace the two unpaired images with the pairs that they form."""

        def create_pairs(cancel: CancellationToken) -> list[Pair]:
            from lcpde.project.unpaired import pair_images

            return pair_images(input_image, target_image)

        def add_pairs(pairs: list[Pair]) -> None:
            self._add_items(
                [PairItem(pair, input_image.regions) for pair in pairs], (input_image, target_image)
            )
            self._messages.show_status(
                f"{input_image.name} is the input, and {target_image.name} the target."
            )

        self._submit_job(create_pairs, add_pairs)

    def apply_degradation(self, images: Sequence[UnpairedImage], spec: str) -> None:
        """Replace the clean `images` with pairs whose inputs are degraded according to `spec`."""

        def create_items(cancel: CancellationToken) -> list[PairItem]:
            from lcpde.project.unpaired import create_plane_pairs

            return [
                PairItem(pair, image.regions)
                for image in images
                for pair in create_plane_pairs(image, spec)
            ]

        self._submit_job(create_items, lambda items: self._add_items(items, images))

    def create_burst_pairs(
        self, images: Sequence[UnpairedImage], user_requested: bool = True
    ) -> None:
        """Pair `images` as burst frames. Finding no burst is an error only if `user_requested`."""
        images_by_path = {image.path: image for image in images if image.path}
        axes = join_axes_hints(*(image.axes for image in images)) or None

        def pair_frames(cancel: CancellationToken) -> PairingResult:
            from lcpde.data.bursts.pairing import pair_burst_files

            return pair_burst_files(list(images_by_path), axes, cancel=cancel)

        def handle_result(result: PairingResult) -> None:
            unpaired_images = set(self._images.unpaired_images)
            if result.pairs and unpaired_images.issuperset(images):
                self._add_burst_pairs(result, images_by_path)
            elif user_requested:
                message = "A burst needs two or more frames of the same still field."
                self._messages.report_error(
                    LcpdeError(" ".join([message, *get_messages(result.diagnostics[:3])]))
                )

        self._submit_job(pair_frames, handle_result)

    def _submit_job(
        self, work: Callable[[CancellationToken], Any], on_success: Callable[[Any], None]
    ) -> None:
        self.worker.submit(work, on_success, replace=False)

    def _add_items(
        self,
        items: Sequence[ImageItem],
        replaced_items: Iterable[ImageItem] = (),
        keep_current: bool = False,
    ) -> None:
        """Add `items`. New pairs replace the sample pairs, to exclude those from training."""
        if any(isinstance(item, PairItem) for item in items):
            replaced_items = [*replaced_items, *self._sample_items]
        self._images.add(items, replaced_items, keep_current)

    def _add_import_result(self, result: ImportResult) -> None:
        for name, model in result.models:
            self._runs.add(RunEntry.from_model(name, model))
        pairs = self._create_new_items(result.pairs)
        images_by_path = {image.path: image for image in self._images.unpaired_images}
        new_images = [image for image in result.unpaired_images if image.path not in images_by_path]
        paired_paths = {path for item in pairs for path in item.pair.paths}
        if pairs or new_images:
            self._add_items(
                [*pairs, *new_images],
                [images_by_path[path] for path in paired_paths & images_by_path.keys()],
            )
        elif result.unpaired_images:
            self._images.set_current(images_by_path[result.unpaired_images[0].path])
        elif result.pairs:
            self._messages.show_status("These pairs are already in the list.")
        self._show_import_banner(result)
        if result.may_be_burst and new_images:
            self.create_burst_pairs(new_images, user_requested=False)
        for error in result.errors:
            self._messages.report_error(error)

    def _show_import_banner(self, result: ImportResult) -> None:
        lines = get_messages(result.diagnostics)
        commands: tuple[str, ...] = ()
        has_no_pairs_or_runs = not self._images.pairs and all(
            entry.origin == "ready" for entry in self._runs.entries
        )
        if len(result.unpaired_images) > 1 and has_no_pairs_or_runs:
            lines.insert(0, f"These {len(result.unpaired_images)} images do not pair up by name.")
            commands = ("burst", "degrade")
        elif result.models and self._images.current is None:
            lines.append(f"{result.models[-1][0]} is open. Drop an image to apply it.")
        self._messages.show_banner("\n".join(lines), commands)

    def _add_burst_pairs(
        self, result: PairingResult, images_by_path: dict[Path, UnpairedImage]
    ) -> None:
        """Replace single frames with their pairs. A stack stays listed, for its axis sliders."""
        use_counts = Counter(path for pair in result.pairs for path in pair.sources[0].paths)
        if items := self._create_new_items(result.pairs):
            frames = [
                images_by_path[path] for path, use_count in use_counts.items() if use_count == 1
            ]
            self._add_items(items, frames, keep_current=True)
        summary = (
            f"A burst: {len(result.pairs)} pairs, each a frame against the mean of the others."
        )
        self._messages.show_banner(
            "\n".join([summary, *get_messages(result.diagnostics)]), ("train",)
        )

    def _create_new_items(self, pairs: Iterable[Pair]) -> list[PairItem]:
        """Return an item for each of `pairs` whose sources are not in the list yet."""
        existing_sources = {frozenset(item.pair.sources) for item in self._images.pairs}
        return [PairItem(pair) for pair in pairs if frozenset(pair.sources) not in existing_sources]
