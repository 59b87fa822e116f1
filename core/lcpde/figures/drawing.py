"""Charts and heatmaps as Matplotlib figures, for files and reports."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lcpde.figures.chart import Chart, ChartGrid
from lcpde.figures.heatmap import ColorScale
from lcpde.model.description import Heatmap
from lcpde.model.notation import format_number, tokenize_notation

_CELL_INCHES = 0.21
_MAX_HEATMAPS_PER_ROW = 4


def create_chart_figure(grid: ChartGrid) -> Figure:
    """Return a figure with one subplot for each chart of `grid`, and a shared legend."""
    row_count, column_count = len(grid), len(grid[0])
    figure = Figure((3 + 3.5 * column_count, 2.2 + 1.4 * row_count), layout="constrained")
    all_axes = figure.subplots(row_count, column_count, sharex="col", squeeze=False)
    lines: dict[tuple[str, str], Line2D] = {}
    for row, charts in enumerate(grid):
        for chart, axes in zip(charts, all_axes[row], strict=True):
            axes.set_visible(bool(chart.series))
            lines |= _draw_chart(axes, chart, should_label_markers=row == 0)
    for chart, column in zip(grid[0], all_axes.T, strict=True):
        for axes in [axes for axes in column if axes.get_visible()][-1:]:
            axes.set_xlabel(chart.x_title)
            axes.tick_params(labelbottom=True)
    # Labels are set afterwards, because `legend` drops a label that starts with "_" and parses "$".
    legend = figure.legend(
        list(lines.values()), ["-"] * len(lines), loc="outside lower center", ncols=3, frameon=False
    )
    for text, (name, _) in zip(legend.get_texts(), lines, strict=True):
        text.set(text=name, parse_math=False)
    return figure


def _draw_chart(
    axes: Axes, chart: Chart, should_label_markers: bool
) -> dict[tuple[str, str], Line2D]:
    """Draw `chart` on `axes`, and return its lines by (series name, color)."""
    lines = {}
    for series in chart.series:
        (lines[series.name, series.color],) = axes.plot(
            series.x,
            series.y,
            color=series.color,
            linestyle=(0, series.dashes) if series.dashes else "-",
            linewidth=1.8 if series.is_bold else 1.2,
            marker="o" if series.show_markers else "",
            markersize=4,
        )
        for x, y, label in zip(series.x, series.y, series.labels, strict=False):
            axes.annotate(label, (x, y), (4, -10), textcoords="offset points", fontsize=7)
    for marker in chart.markers:
        axes.axvline(marker.x, color=marker.color, linestyle=":", linewidth=1)
        if should_label_markers:
            transform = axes.get_xaxis_transform()
            axes.text(
                marker.x, 0.97, marker.text, transform=transform, rotation=90, ha="right", va="top"
            )
    axes.set(ylabel=chart.y_title, yscale="log" if chart.has_log_y else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=chart.has_integer_x, steps=[1, 2, 5, 10]))
    if not chart.has_log_y:
        axes.ticklabel_format(useOffset=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return lines


def create_heatmap_figure(heatmaps: Sequence[Heatmap]) -> Figure:
    """Return a figure with one subplot for each of `heatmaps`, and a shared color bar."""
    scale = ColorScale.from_heatmaps(heatmaps)
    column_count = min(len(heatmaps), _MAX_HEATMAPS_PER_ROW)
    row_count = -(-len(heatmaps) // column_count)
    height, width = np.max([heatmap.values.shape for heatmap in heatmaps], axis=0) * _CELL_INCHES
    figure = Figure(
        (column_count * (width + 1.4) + 1, row_count * (height + 1.6)), layout="constrained"
    )
    outer_grid = figure.add_gridspec(1, 2, width_ratios=(column_count * width, 0.18))
    heatmap_grid = outer_grid[0].subgridspec(row_count, column_count)
    for index, heatmap in enumerate(heatmaps):
        axes = figure.add_subplot(heatmap_grid[index])
        axes.imshow(scale.map_to_rgb(heatmap.values), aspect="auto", interpolation="none")
        axes.set_yticks(range(len(heatmap.rows)), map(_to_mathtext, heatmap.rows), fontsize=9)
        has_short_labels = max(map(len, heatmap.columns)) <= 2
        column_labels = map(_to_mathtext, heatmap.columns)
        axes.set_xticks(
            range(len(heatmap.columns)),
            column_labels,
            fontsize=9,
            rotation=90 * (not has_short_labels),
        )
        axes.set(xlabel=heatmap.column_title, ylabel=heatmap.row_title)
        axes.set_title(_to_mathtext(heatmap.title), fontsize=10)
    _draw_color_bar(figure.add_subplot(outer_grid[1]), scale)
    return figure


def _draw_color_bar(axes: Axes, scale: ColorScale) -> None:
    values = scale.get_legend_values(65)
    axes.imshow(scale.map_to_rgb(values[:, None]), aspect="auto", interpolation="none")
    axes.set_xticks([])
    axes.set_yticks(
        range(0, 65, 16), [format_number(value) if value else "exactly 0" for value in values[::16]]
    )
    axes.yaxis.tick_right()


def _to_mathtext(text: str) -> str:
    """Convert the subscripts and superscripts of `text` to Matplotlib's mathtext."""
    return "".join(
        rf"${level}{{\mathregular{{{token}}}}}$" if level else token
        for level, token in tokenize_notation(text)
    ).replace("$$^", "^")
