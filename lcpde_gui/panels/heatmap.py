"""The heatmap panel: inspects, selects and disables the coefficients of the current model."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from lcpde.figures.heatmap import format_nonzero_summary, iterate_blocks
from lcpde.model.capabilities import SparseTerms, get_coefficients
from lcpde.model.description import Heatmap
from lcpde.model.notation import to_html, to_plain
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.dialogs.figure_export import export_heatmaps
from lcpde_gui.plots.heatmap_layout import Cell
from lcpde_gui.plots.heatmap_legend import HeatmapLegend
from lcpde_gui.plots.heatmap_view import HeatmapView
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.runs import RunList
from lcpde_gui.widgets.controls import create_action_button, create_button, create_combo_box
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.text import create_status_label
from lcpde_gui.widgets.throttled_panel import ThrottledPanel

_MAX_HEATMAPS_PER_PAGE = 4


class HeatmapPanel(ThrottledPanel):
    """Displays the coefficients of the current model."""

    def __init__(
        self,
        runs: RunList,
        model_selection: ModelSelection,
        file_writer: FileWriter,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._file_writer = file_writer
        self._model_selection = model_selection
        self._overview: Sequence[Heatmap] = ()
        self._pages: dict[str, Sequence[Heatmap]] = {}
        self._selected_term: int | None = None

        self.view, self._legend = HeatmapView(), HeatmapLegend()
        self.status = create_status_label("Coefficients", Qt.TextFormat.RichText)
        self.page_selector = create_combo_box("Heatmap to show", 10)
        self.back_button = create_button(
            "Back", "Return to the overview (Esc)", self._show_overview
        )
        self.back_button.setArrowType(Qt.ArrowType.LeftArrow)
        actions.bind(
            "switch_term",
            lambda: self._toggle_term(self._model_selection.selected_term),
            lambda: self._model_selection.selected_term is not None,
        )
        actions.bind(
            "restore_terms",
            lambda: self._model_selection.set_disabled_terms(()),
            lambda: self._model_selection.disabled_terms,
        )
        actions.bind("export_heatmap", self._export_heatmaps, self._has_coefficients)
        self.toggle_term_button = create_action_button("Switch Off", actions["switch_term"])
        self._export_button = create_action_button("Export…", actions["export_heatmap"])
        buttons = self.toggle_term_button, self._export_button
        button_row = create_row(
            self.back_button,
            self.page_selector,
            self.status,
            self._legend,
            *buttons,
            stretch=self.status,
        )
        self.setLayout(create_column(self.view, button_row, stretch=self.view))

        self.page_selector.activated.connect(self._show_page)
        self.view.cell_activated.connect(self._activate_cell)
        self.view.cell_toggled.connect(lambda cell: self._toggle_term(self._get_term_index(cell)))
        self.view.cursor_moved.connect(self._show_status)
        self.view.resized.connect(self.invalidate_now)
        self._model_selection.model_changed.connect(self.invalidate)
        self._model_selection.terms_changed.connect(self._on_terms_changed)
        runs.current_changed.connect(self.invalidate_now)
        self.redraw()

    def redraw(self) -> None:
        model = self._model_selection.model
        overview = model.heatmaps() if model else []
        self._overview, self._pages = overview, _paginate_heatmaps(overview, self.view.can_fit)
        if list(self._pages) != [
            self.page_selector.itemText(i) for i in range(self.page_selector.count())
        ]:
            current_title = self.page_selector.currentText()
            self.page_selector.clear()
            self.page_selector.addItems(list(self._pages))
            self.page_selector.setCurrentText(current_title)
            self.page_selector.view().setMinimumWidth(
                self.page_selector.view().sizeHintForColumn(0) + 24
            )
        self.page_selector.setVisible(len(self._pages) > 1)
        self._legend.setVisible(bool(overview))
        self.view.placeholder = (
            "This method has no sparse coefficients to show."
            if model
            else "The coefficients appear here as they are learned."
        )
        self._show_page()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Escape, Qt.Key.Key_Backspace):
            event.ignore()
        elif self._model_selection.selected_term is not None:
            self._model_selection.select_term(None)
        else:
            self._show_overview()

    def _has_coefficients(self) -> bool:
        return isinstance(self._model_selection.model, SparseTerms)

    def _export_heatmaps(self) -> None:
        self.redraw()
        heatmaps = self.view.heatmaps if self.page_selector.currentIndex() else self._overview
        export_heatmaps(self, self._file_writer, heatmaps)

    def _show_overview(self) -> None:
        self.page_selector.setCurrentIndex(0)
        self._show_page()

    def _show_page(self) -> None:
        self.back_button.setVisible(self.page_selector.currentIndex() > 0)
        self.view.show_heatmaps(self._pages.get(self.page_selector.currentText(), ()))
        self._legend.show_scale(self.view.scale)
        self._show_terms()

    def _on_terms_changed(self) -> None:
        """Update the marks, and open the page of a newly selected term if it is not displayed."""
        term, previous_term = self._model_selection.selected_term, self._selected_term
        self._selected_term = term
        if (
            term is not None
            and term != previous_term
            and not _contains_term(self.view.heatmaps, term)
        ):
            titles = (title for title, page in self._pages.items() if _contains_term(page, term))
            self.page_selector.setCurrentText(next(titles, self.page_selector.currentText()))
        self._show_page()

    def _show_terms(self) -> None:
        selected_term = self._model_selection.selected_term
        disabled_terms = self._model_selection.disabled_terms
        self.view.mark_terms(selected_term, disabled_terms)
        self.toggle_term_button.setVisible(selected_term is not None)
        self.toggle_term_button.defaultAction().setIconText(
            "Switch On" if selected_term in disabled_terms else "Switch Off"
        )
        self._export_button.setVisible(selected_term is None)
        if layout := self.layout():
            layout.activate()
        self._show_status()

    def _show_status(self) -> None:
        """Describe the cell under the cursor, or else display the longest summary that fits."""
        model, disabled_terms = self._model_selection.model, self._model_selection.disabled_terms
        if cell := self.view.cursor_cell:
            self.status.setText(to_html(self.view.describe_cell(cell)))
        else:
            nonzero_summary = format_nonzero_summary(get_coefficients(model)) if model else ""
            text = (
                f"{len(disabled_terms)} off, {nonzero_summary}"
                if disabled_terms
                else nonzero_summary
            )
            short_text = text.partition(" (")[0]
            summaries = [heatmap for heatmap in self.view.heatmaps if heatmap.details]
            if summaries:
                text = f"{short_text}. Click a {summaries[0].column_title} to open it."
            measure_text = self.status.fontMetrics().horizontalAdvance
            candidates = text, short_text, short_text.replace(" nonzero", " ≠ 0")
            fitting_texts = (
                candidate
                for candidate in candidates
                if measure_text(candidate) <= self.status.width()
            )
            self.status.setText(next(fitting_texts, ""))
            self.status.setToolTip(text)

    def _get_term_index(self, cell: Cell) -> int | None:
        term_indices = self.view.heatmaps[cell.heatmap_index].term_indices
        return None if term_indices is None else int(term_indices[cell.row, cell.column])

    def _activate_cell(self, cell: Cell) -> None:
        """Open the detail page of a summary `cell`, or toggle the selection of its term."""
        if details := self.view.heatmaps[cell.heatmap_index].details:
            self.page_selector.setCurrentText(to_plain(details[cell.column].title))
            self._show_page()
        else:
            term = self._get_term_index(cell)
            self._model_selection.select_term(
                None if term == self._model_selection.selected_term else term
            )

    def _toggle_term(self, term: int | None) -> None:
        if term is not None:
            self._model_selection.set_disabled_terms(self._model_selection.disabled_terms ^ {term})


def _contains_term(heatmaps: Sequence[Heatmap], term: int) -> bool:
    return any(
        heatmap.term_indices is not None and term in heatmap.term_indices for heatmap in heatmaps
    )


def _paginate_heatmaps(
    heatmaps: Sequence[Heatmap], can_fit: Callable[[Sequence[Heatmap]], bool]
) -> dict[str, Sequence[Heatmap]]:
    """Return the pages by title: first the overviews, then one for each coefficient block.

    An overview holds consecutive heatmaps that have equal `rows` or that pass `can_fit`.
    """
    overviews: list[list[Heatmap]] = []
    for heatmap in heatmaps:
        page = overviews[-1] if overviews else []
        if 0 < len(page) < _MAX_HEATMAPS_PER_PAGE and (
            heatmap.rows == page[0].rows or can_fit([*page, heatmap])
        ):
            page.append(heatmap)
        else:
            overviews.append([heatmap])
    pages_by_title: dict[str, Sequence[Heatmap]] = {}
    for page_number, page in enumerate(
        [*overviews, *([block] for block in iterate_blocks(heatmaps))], 1
    ):
        name = f"Overview {page_number}" if page_number > 1 else "Overview"
        pages_by_title[name if page[1:] else to_plain(page[0].title)] = page
    return pages_by_title
