"""Renders the sections of a report, and writes the page."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from os import PathLike

from matplotlib.figure import Figure

from lcpde._utils.atomic_write import atomic_write
from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.data.loading import cancellable_map
from lcpde.data.pairs import Pair
from lcpde.evaluation import Evaluation, score_pairs
from lcpde.figures.chart import COLORS
from lcpde.figures.convergence import Trace, build_convergence_charts
from lcpde.figures.drawing import create_chart_figure, create_heatmap_figure
from lcpde.figures.export import encode_figure
from lcpde.figures.heatmap import format_nonzero_summary
from lcpde.methods import find_method
from lcpde.model.base import Model
from lcpde.model.capabilities import get_coefficients
from lcpde.model.notation import format_equation_html
from lcpde.progress import Change, Progress
from lcpde.report.image_strip import render_image_strip
from lcpde.report.markup import (
    render_document,
    render_element,
    render_image,
    render_section,
    render_table,
)
from lcpde.version import __version__

MAX_SCORED_PAIRS = 50
_SCORED_MEGAPIXEL_BUDGET = 40
_SAMPLE_COUNT = 3


def write_report(
    path: str | PathLike[str],
    model: Model,
    *,
    name: str = "LCPDE run",
    history: Sequence[Progress] = (),
    changes: Sequence[Change] = (),
    pairs: Sequence[Pair] = (),
    cancel: CancellationToken | None = None,
) -> None:
    """Write a self-contained HTML report of a model and its training run.

    The sections are scores, sample crops, settings, convergence, coefficients and equations. A
    section whose data is not passed is omitted.

    Parameters
    ----------
    path : str or os.PathLike
        The output file. An existing file is replaced atomically.
    model : Model
        The model to describe.
    name : str, default "LCPDE run"
        The title of the report.
    history : sequence of Progress, optional
        `Run.history`, for the convergence charts.
    changes : sequence of Change, optional
        `Run.changes`, which are listed and marked on the charts.
    pairs : sequence of Pair, optional
        `Run.pairs`. The validation pairs are used, or all pairs if there are none. Scoring stops
        after 50 pairs or 40 megapixels.
    cancel : CancellationToken, optional
        Interrupts the report, which then raises `Cancelled` and writes nothing.

    Raises
    ------
    LcpdeError
        If a pair cannot be read or scored, or if the file cannot be written.

    Examples
    --------
    >>> from pathlib import Path
    >>> from lcpde.methods import find_method
    >>> from lcpde.report import write_report
    >>> write_report("rof.html", find_method("rof").make_model({}, {}), name="ROF defaults")
    >>> "<h1>ROF defaults</h1>" in Path("rof.html").read_text("utf-8")
    True
    """
    displayed_pairs = [pair for pair in pairs if pair.validation] or list(pairs)
    trace = Trace(name, COLORS[0], model.method, history, changes)
    render_strip = partial(render_image_strip, model, cancel=cancel)
    body = [
        render_element("p", _format_summary(model, history)),
        render_section("Scores", _render_scores(model, displayed_pairs, cancel)),
        render_section(
            "Samples",
            cancellable_map(render_strip, _subsample_pairs(displayed_pairs, _SAMPLE_COUNT), cancel),
        ),
        render_section("Settings", _render_settings(model, changes)),
        render_section("Convergence", _render_convergence(trace)),
        render_section("Coefficients", _render_coefficients(model)),
        render_section("Equations", _render_equations(model)),
        render_element("footer", f"LCPDE {__version__}, model {model.fingerprint}"),
    ]
    check_cancelled(cancel)
    with atomic_write(path) as file:
        file.write(render_document(name, body).encode(errors="replace"))


def _subsample_pairs(pairs: Sequence[Pair], max_count: int) -> Sequence[Pair]:
    """Return at most `max_count` of `pairs`, at a constant stride."""
    return pairs[:: max(len(pairs) // max_count, 1)][:max_count]


def _format_summary(model: Model, history: Sequence[Progress]) -> str:
    sentences, record = [f"{find_method(model.method).title}."], model.record
    if "training_pairs" in record:
        sentences.append(
            f"Pairs for training: {record['training_pairs']}; "
            f"for validation: {record.get('validation_pairs', 0)}; seed: {record.get('seed')}."
        )
    if history:
        sentences.append(
            f"Training took {len(history):,} iterations and {history[-1].seconds:.1f} s."
        )
    if record.get("stop_reason"):
        sentences.append(f"Stop reason: {record['stop_reason']}.")
    return " ".join(sentences)


def _render_scores(
    model: Model, pairs: Sequence[Pair], cancel: CancellationToken | None
) -> list[str]:
    """Render the score table of the pairs with targets, up to the pair and megapixel limits."""
    target_pairs = [pair for pair in pairs if pair.target is not None]
    if not target_pairs:
        return []
    pair_scores = []
    for event in score_pairs(
        model, _subsample_pairs(target_pairs, MAX_SCORED_PAIRS), cancel=cancel
    ):
        pair_scores.append(event.get_scores())
        if sum(image.megapixels for image in pair_scores) > _SCORED_MEGAPIXEL_BUDGET:
            break
    table = Evaluation(model.task_type, tuple(pair_scores)).table()
    description = (
        "validation pairs" if target_pairs[0].validation else "pairs; none is a validation pair"
    )
    note = f"On {len(pair_scores)} of the {len(target_pairs)} {description}."
    note += "".join(
        f" {metric.label} is in {metric.unit}." for metric in model.task_type.metrics if metric.unit
    )
    return [render_element("p", note), render_table(table.headers, table.cells)]


def _render_settings(model: Model, changes: Sequence[Change]) -> list[str]:
    rows = []
    for setting in find_method(model.method).settings:
        value = model.settings[setting.name]
        displayed_value = (
            "auto" if value is None else f"{value:.6g}" if isinstance(value, float) else value
        )
        rows.append([setting.title, displayed_value, setting.help])
    fragments = [render_table(("Setting", "Value", "Description"), rows)]
    if changes:
        change_rows = [(change.iteration, change.name, change.value) for change in changes]
        fragments += [
            render_element("h3", "Changes during training"),
            render_table(("Iteration", "Setting", "New value"), change_rows),
        ]
    return fragments


def _render_convergence(trace: Trace) -> list[str]:
    charts = build_convergence_charts([trace], max_points=512)
    return [_render_svg(create_chart_figure(charts), "Convergence plots")] if charts else []


def _render_coefficients(model: Model) -> list[str]:
    if not (heatmaps := model.heatmaps()):
        return []
    summary = render_element("p", format_nonzero_summary(get_coefficients(model)))
    return [summary, _render_svg(create_heatmap_figure(heatmaps), "Heatmap of the coefficients")]


def _render_equations(model: Model) -> list[str]:
    fragments: list[str] = []
    for title, equations in groupby(model.equations(), lambda equation: equation.section):
        lines = "\n".join(
            f'<p class="equation">{format_equation_html(equation)}</p>' for equation in equations
        )
        open_attribute = " open" if len(fragments) < 2 else ""
        fragments.append(
            f"<details{open_attribute}>{render_element('summary', title)}{lines}</details>"
        )
    return fragments


def _render_svg(figure: Figure, description: str) -> str:
    return render_image(encode_figure(figure, "svg"), "image/svg+xml", description)
