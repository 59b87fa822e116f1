"""Writes charts and heatmaps as PNG or SVG, and their data as CSV."""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from lcpde._utils.atomic_write import atomic_write
from lcpde._utils.tables import write_csv
from lcpde.errors import LcpdeError
from lcpde.figures.chart import ChartGrid
from lcpde.figures.drawing import create_chart_figure, create_heatmap_figure
from lcpde.figures.heatmap import build_heatmap_table
from lcpde.model.description import Heatmap

_DOTS_PER_INCH = 200


def encode_figure(figure: Figure, file_format: str) -> bytes:
    """Encode `figure` as "png" or "svg". An SVG stores glyphs as paths, so it needs no font."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=_DOTS_PER_INCH)
    return buffer.getvalue()


def save_charts(
    path: str | PathLike[str], charts: ChartGrid, table: Sequence[Sequence[object]]
) -> None:
    """Write a grid of charts as an image, or their data as CSV.

    Parameters
    ----------
    path : str or os.PathLike
        The output file, which is replaced if it exists. Its suffix selects the format: ``.png``
        (200 dpi), ``.svg`` or ``.csv``.
    charts : sequence of sequence of Chart
        The rows of charts, for PNG and SVG. The charts in a column share their x axis.
    table : sequence of sequence
        The header and the data rows, for CSV.

    Raises
    ------
    LcpdeError
        If the suffix is not supported, or if the file cannot be written.

    Examples
    --------
    >>> from lcpde.figures.export import save_charts
    >>> from lcpde.figures.sweeps import path_chart, sweep_table
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.sweeps import LambdaPath
    >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> sweep = LambdaPath(SAMPLES[1].pairs()[:2], "lcpde", settings, lambdas=[0.001, 0.1])
    >>> points = sweep.finish()
    >>> save_charts("path.svg", [[path_chart(points)]], sweep_table(points))
    """
    if _get_file_format(path) == "csv":
        _save_table(path, table)
    else:
        _save_figure(path, create_chart_figure(charts))


def save_heatmaps(path: str | PathLike[str], heatmaps: Sequence[Heatmap]) -> None:
    """Write the heatmaps of a model's coefficients as an image, or their values as CSV.

    Parameters
    ----------
    path : str or os.PathLike
        The output file, which is replaced if it exists. Its suffix selects the format: ``.png``
        (200 dpi), ``.svg`` or ``.csv``. A CSV file also holds the coefficient blocks that a summary
        heatmap aggregates.
    heatmaps : sequence of Heatmap
        The result of `Model.heatmaps`.

    Raises
    ------
    LcpdeError
        If `heatmaps` is empty, the suffix is not supported, or the file cannot be written.

    Examples
    --------
    >>> from pathlib import Path
    >>> import lcpde
    >>> from lcpde.figures.export import save_heatmaps
    >>> save_heatmaps("coefficients.csv", lcpde.load("auto").heatmaps())
    >>> Path("coefficients.csv").read_text("utf-8-sig").splitlines()[0]
    'map,row,column,value'
    """
    if not heatmaps:
        raise LcpdeError(f"{path}: this model has no coefficients to show")
    if _get_file_format(path) == "csv":
        _save_table(path, build_heatmap_table(heatmaps))
    else:
        _save_figure(path, create_heatmap_figure(heatmaps))


def _get_file_format(path: str | PathLike[str]) -> str:
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in ("png", "svg", "csv"):
        raise LcpdeError(f"{path}: the file name must end in .png, .svg or .csv")
    return file_format


def _save_table(path: str | PathLike[str], table: Sequence[Sequence[object]]) -> None:
    write_csv(path, [str(name) for name in table[0]], table[1:])


def _save_figure(path: str | PathLike[str], figure: Figure) -> None:
    with atomic_write(path) as file:
        file.write(encode_figure(figure, _get_file_format(path)))
