"""The commands that export the displayed result or a painted mask."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from lcpde._utils.cancellation import CancellationToken
from lcpde.batch.output_types import OutputType, is_table_path
from lcpde.errors import LcpdeError
from lcpde.image.image import Image
from lcpde.io.discovery import get_image_stem
from lcpde.io.registry import get_input_format, get_output_format, get_writable_formats
from lcpde.measure.masks import as_mask
from lcpde.preview.cache import ProgressCallback
from lcpde.preview.planes import Plane
from lcpde.preview.view_data import are_pixels_equal
from lcpde_gui.actions import Actions
from lcpde_gui.state.images import ImageCollection, PairItem, UnpairedImage
from lcpde_gui.state.messages import Messages
from lcpde_gui.viewer.rendering.plane_loader import PlaneLoader
from lcpde_gui.viewer.tools.displayed_result import DisplayedResult, ResultGetter
from lcpde_gui.widgets.banner import Banner
from lcpde_gui.widgets.file_dialogs import prompt_for_save_path
from lcpde_gui.workers import WorkerPool

BANNER_DELAY_MS = 1000
"""The progress banner appears only for an export that takes longer than this."""

_WriteFunction = Callable[[Path, CancellationToken, ProgressCallback], str | None]
"""Writes the output path, and returns a warning or None."""


class Exporter(QObject):
    """Runs exports on a worker. `banner` displays their progress and a Stop button."""

    _progress_text_changed = Signal(str)

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        images: ImageCollection,
        actions: Actions,
        plane_loader: PlaneLoader,
        get_result: ResultGetter,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.banner = Banner(is_busy=True)
        self._messages, self._images, self._dialog_parent = messages, images, parent
        self._plane_loader, self._get_result = plane_loader, get_result
        self._worker = jobs.get_worker("export")
        self._banner_timer = QTimer(self, singleShot=True, interval=BANNER_DELAY_MS)
        self._banner_timer.timeout.connect(self._show_banner)
        self._worker.busy_changed.connect(self._on_busy_changed)
        self._progress_text_changed.connect(self.banner.label.setText)
        for action_name, output_type, is_enabled in (
            ("export_result", OutputType.MASK, get_result),
            ("export_labels", OutputType.LABELS, self._has_segmentation),
            ("export_areas", OutputType.AREAS, self._has_segmentation),
        ):
            actions.bind(action_name, partial(self._export_result, output_type), is_enabled)
        actions.bind("export_painted", self._export_painted_mask, self._has_mask)
        self._split_action = actions.bind("split_objects", lambda: None, self._has_segmentation)

    def _has_segmentation(self) -> bool:
        return bool((result := self._get_result()) and result.variant.is_segmentation)

    def _has_mask(self) -> bool:
        return bool((plane := self._plane_loader.plane) and plane.view_data.mask)

    def _export_result(self, output_type: OutputType) -> None:
        if not (result := self._get_result()):
            return
        if result.variant.is_segmentation:
            file_name = _suggest_mask_name(result.plane, output_type)
            split_objects = self._split_action.isChecked()
        else:
            file_name, split_objects = _suggest_result_name(result.plane), False
        skipped_channels = self._images.skipped_channels
        write_file = partial(_write_result, result, skipped_channels, output_type, split_objects)
        self._start_export("Export Result", file_name, write_file)

    def _export_painted_mask(self) -> None:
        plane = self._plane_loader.plane
        if not (plane and isinstance(plane.item, PairItem) and (target := plane.item.pair.target)):
            return

        def write_mask(path: Path, cancel: CancellationToken, on_progress: object) -> None:
            from lcpde.io.writing import write_image

            write_image(path, as_mask(target.read()))

        self._start_export(
            "Export Painted Mask", _suggest_mask_name(plane, OutputType.MASK), write_mask
        )

    def _start_export(self, title: str, file_name: str, write_file: _WriteFunction) -> None:
        """Ask for the output path, suggesting `file_name`, and queue `write_file`."""
        path = prompt_for_save_path(
            self._dialog_parent, title, file_name, _build_name_filters(file_name)
        )
        if path is None:
            return
        source_paths = [source for item in self._images.pairs for source in item.pair.paths]
        source_paths += [image.path for image in self._images.unpaired_images if image.path]
        progress_text = f"Exporting {path.name}…"

        def report_progress(fraction: float) -> None:
            self._progress_text_changed.emit(f"{progress_text} {fraction:.0%}")

        def run_export(cancel: CancellationToken) -> str | None:
            self._progress_text_changed.emit(progress_text)
            _check_output_path(path, source_paths)
            return write_file(path, cancel, report_progress)

        def report_completion(warning: str | None) -> None:
            self._messages.show_status(f"Exported {path}")
            if warning:
                self._messages.show_banner(f"{path.name}: {warning}")

        self._worker.submit(run_export, report_completion, replace=False)

    def _on_busy_changed(self, is_busy: bool) -> None:
        (self._banner_timer.start if is_busy else self._banner_timer.stop)()
        self.banner.hide()

    def _show_banner(self) -> None:
        self.banner.show_message(
            self.banner.label.text() or "Exporting…", {"Stop": self._worker.cancel}
        )


def _write_result(
    displayed: DisplayedResult,
    skipped_channels: frozenset[int],
    output_type: OutputType,
    split_objects: bool,
    output_path: Path,
    cancel: CancellationToken,
    on_progress: ProgressCallback,
) -> str | None:
    """Export all planes of an unpaired file, or the displayed plane of any other item."""
    from lcpde.batch import Recipe, export

    plane, variant, image = displayed.plane, displayed.variant, displayed.plane.input_image

    class CachedRecipe(Recipe):
        """Reuses the preview's result, unless the file has changed since it was loaded."""

        def process_plane(
            self, pixels: np.ndarray, channel: int | None, _: CancellationToken | None
        ) -> np.ndarray:
            if are_pixels_equal(pixels, image.pixels):
                return Image.from_array(displayed.compute_full_plane(cancel, on_progress)).pixels
            return super().process_plane(pixels, channel, cancel)

    displayed.compiler.ensure_model_compiled(variant.model, cancel)
    model = variant.build_model()
    source: Path | Image
    if isinstance(plane.item, UnpairedImage) and plane.path:
        source, recipe_class = plane.path, Recipe if plane.is_in_stack else CachedRecipe
        recipe = recipe_class(
            model, variant.strength, plane.item.axes, skipped_channels, output_type, split_objects
        )
    else:
        source, model = image, model.for_channel(plane.view_data.channel)
        recipe = CachedRecipe(model, variant.strength, output_type=output_type, split=split_objects)
    return export(recipe, source, output_path, overwrite=True, cancel=cancel, progress=on_progress)


def _suggest_result_name(plane: Plane) -> str:
    if plane.path and (input_format := get_input_format(plane.path)):
        stem = get_image_stem(plane.path)
        return f"{stem}_result{input_format.default_output_suffix or plane.path.name[len(stem) :]}"
    return "result.tif" if plane.view_data.input.pixels.dtype.kind == "f" else "result.png"


def _suggest_mask_name(plane: Plane, output_type: OutputType) -> str:
    source = plane.path or Path("image.png")
    stem = get_image_stem(source)
    return (
        f"{stem}_{output_type}{output_type.get_output_suffix(source) or source.name[len(stem) :]}"
    )


def _build_name_filters(file_name: str) -> str:
    """Return the file dialog's filters, with the format of `file_name` first."""
    if is_table_path(Path(file_name)):
        return "Spreadsheet (*.csv)"
    suggested_format = get_output_format(file_name)
    formats = sorted(get_writable_formats(), key=lambda item: item is not suggested_format)
    return ";;".join(f"{item.name.upper()} (*{' *'.join(item.suffixes)})" for item in formats)


def _check_output_path(path: Path, source_paths: list[Path]) -> None:
    if path.exists() and any(source.exists() and source.samefile(path) for source in source_paths):
        raise LcpdeError(f"output path {path} is an image of the project; choose another file name")
