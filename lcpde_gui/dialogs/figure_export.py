"""Prompts for an export path and writes figures on a worker, which imports Matplotlib lazily."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from lcpde._utils.cancellation import CancellationToken
from lcpde.figures.chart import ChartGrid
from lcpde.model.description import Heatmap
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.widgets.file_dialogs import prompt_for_save_path

_FIGURE_FILTERS = "PNG image (*.png);;SVG drawing (*.svg);;CSV table (*.csv)"


def prompt_and_export(
    parent: QWidget,
    file_writer: FileWriter,
    default_name: str,
    filters: str,
    write: Callable[[Path, CancellationToken], object],
) -> None:
    """Prompt for a path and, unless the user cancels, queue `write(path, cancel)`."""
    if path := prompt_for_save_path(parent, "Export", default_name, filters):
        file_writer.write(path, lambda cancel: write(path, cancel))


def export_charts(
    parent: QWidget,
    file_writer: FileWriter,
    file_stem: str,
    charts: ChartGrid,
    get_table: Callable[[], Sequence[Sequence[object]]],
) -> None:
    """Prompt for a path, and save `charts` as PNG or SVG, or the rows of `get_table()` as CSV."""

    def write(path: Path, cancel: CancellationToken) -> None:
        from lcpde.figures.export import save_charts

        save_charts(path, charts, get_table())

    prompt_and_export(parent, file_writer, f"{file_stem}.png", _FIGURE_FILTERS, write)


def export_heatmaps(parent: QWidget, file_writer: FileWriter, heatmaps: Sequence[Heatmap]) -> None:
    """Prompt for a path, and save `heatmaps` as PNG, SVG or CSV."""

    def write(path: Path, cancel: CancellationToken) -> None:
        from lcpde.figures.export import save_heatmaps

        save_heatmaps(path, heatmaps)

    prompt_and_export(parent, file_writer, "coefficients.png", _FIGURE_FILTERS, write)
