"""The equations panel: one section of the model's equations, with clickable terms."""

from itertools import groupby

from PySide6.QtCore import QEvent, QUrl
from PySide6.QtWidgets import QApplication, QFrame, QTextBrowser

from lcpde.model.base import Model
from lcpde.model.description import Equation, Term
from lcpde.model.notation import format_term_html, to_html, to_plain
from lcpde.model.typesetting import format_equations_latex, format_model_latex
from lcpde_gui.actions import Actions
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.runs import RunList
from lcpde_gui.widgets.controls import create_action_button, create_button, create_combo_box
from lcpde_gui.widgets.layouts import create_column, create_row
from lcpde_gui.widgets.throttled_panel import ThrottledPanel
from lcpde_gui.workers import WorkerPool

_MAX_TERMS_PER_PAGE = 160
"""Typesetting many more terms at once would block the GUI thread."""


class EquationsPanel(ThrottledPanel):
    """Displays the equations of the current model."""

    interval_ms = 1500

    def __init__(
        self,
        jobs: WorkerPool,
        messages: Messages,
        runs: RunList,
        model_selection: ModelSelection,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._messages = messages
        self._model_selection = model_selection
        self._latex_worker = jobs.get_worker("latex")
        self._model: Model | None = None
        self._sections: dict[str, list[Equation]] = {}
        self._expanded_indices: set[int] = set()
        self._pending_term_index: int | None = None
        """The index of a term that another panel selected; the next redraw scrolls to it."""

        self.text = QTextBrowser(openLinks=False)
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.setAccessibleName("Equations")
        self.text.setPlaceholderText("The learned equations appear here.")
        font = self.text.font()
        font.setPointSizeF(font.pointSizeF() + 2)
        self.text.setFont(font)
        self.section_selector = create_combo_box("Section of the equations", 12)
        self.copy_section_button = create_button(
            "Copy Section", "Copy this section as LaTeX", self._copy_section
        )
        actions.bind("copy_latex", self._copy_all_sections, lambda: self._model_selection.model)
        copy_all_button = create_action_button("Copy All as LaTeX", actions["copy_latex"])
        button_row = create_row(
            self.section_selector,
            self.copy_section_button,
            copy_all_button,
            stretch=self.section_selector,
        )
        self.setLayout(create_column(self.text, button_row, stretch=self.text))

        self.section_selector.activated.connect(self._on_section_activated)
        self.text.anchorClicked.connect(self._follow_link)
        self._model_selection.model_changed.connect(self.invalidate)
        self._model_selection.terms_changed.connect(self._reveal_selected_term)
        runs.current_changed.connect(self.invalidate_now)

    def redraw(self) -> None:
        if self._model is not self._model_selection.model:
            self._load_sections(self._model_selection.model)
        if self._pending_term_index is not None:
            for index, equations in enumerate(self._sections.values()):
                if any(
                    term.term_index == self._pending_term_index
                    for equation in equations
                    for term in equation.terms
                ):
                    self.section_selector.setCurrentIndex(index)
        equations = self._get_displayed_equations()
        scroll_position = self.text.verticalScrollBar().value()
        equation_count = sum(bool(equation.terms) for equation in equations)
        max_term_count = max(_MAX_TERMS_PER_PAGE // max(equation_count, 1), 3)
        self.text.setHtml(
            "".join(
                self._format_equation(index, equation, max_term_count)
                for index, equation in enumerate(equations)
            )
        )
        self.text.verticalScrollBar().setValue(scroll_position)
        if self._pending_term_index is not None:
            self.text.scrollToAnchor("selected")
        self._pending_term_index = None

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.invalidate_now()

    def _load_sections(self, model: Model | None) -> None:
        """Group the equations of `model` by section, and update the section selector."""
        titles = list(self._sections)
        groups = groupby(model.equations() if model else (), lambda equation: equation.section)
        self._model, self._sections = model, {title: list(group) for title, group in groups}
        if titles != list(self._sections):
            self.section_selector.clear()
            self.section_selector.addItems([to_plain(title) for title in self._sections])
            has_learned_terms = [
                any(term.term_index is not None for equation in section for term in equation.terms)
                for section in self._sections.values()
            ]
            self.section_selector.setCurrentIndex(
                has_learned_terms.index(True) if any(has_learned_terms) else 0
            )
            self._expanded_indices.clear()
        self.copy_section_button.setEnabled(bool(self._sections))

    def _get_displayed_equations(self) -> list[Equation]:
        return (
            list(self._sections.values())[self.section_selector.currentIndex()]
            if self._sections
            else []
        )

    def _format_equation(self, index: int, equation: Equation, max_term_count: int) -> str:
        """Return `equation` as HTML, truncated to `max_term_count` terms unless it is expanded.

        An equation that contains the selected term is never truncated.
        """
        selected_term = self._model_selection.selected_term
        has_selected_term = selected_term is not None and any(
            term.term_index == selected_term for term in equation.terms
        )
        is_expanded = (
            has_selected_term
            or index in self._expanded_indices
            or len(equation.terms) <= max_term_count + 1
        )
        terms = equation.terms if is_expanded else equation.terms[:max_term_count]
        fragments = [
            to_html(equation.text),
            *(self._format_term(term, term is terms[0]) for term in terms),
        ]
        if not is_expanded:
            hidden_count = len(equation.terms) - max_term_count
            fragments.append(f"<a href='more:{index}'>+&nbsp;{hidden_count}&nbsp;smaller</a>")
        anchor = "<a name='selected'></a>" * has_selected_term
        style = "margin: 2px 0 6px 28px; text-indent: -24px"
        return f"<p style='{style}'>{anchor}{' '.join(fragments)}</p>"

    def _format_term(self, term: Term, is_first: bool) -> str:
        """Return `term` as HTML: a "term:INDEX" link if it has a learned coefficient."""
        text, palette = format_term_html(term, is_first), self.palette()
        if term.term_index is None:
            return text
        is_disabled = term.term_index in self._model_selection.disabled_terms
        is_selected = term.term_index == self._model_selection.selected_term
        text_brush = palette.highlightedText() if is_selected else palette.text()
        decoration = "line-through" if is_disabled else "none"
        style = f"color: {text_brush.color().name()}; text-decoration: {decoration}"
        if is_selected:
            style += f"; background: {palette.highlight().color().name()}"
        return f"<a href='term:{term.term_index}' style='{style}'>{text}</a>"

    def _on_section_activated(self) -> None:
        self._expanded_indices.clear()
        self.text.verticalScrollBar().setValue(0)
        self.invalidate_now()

    def _reveal_selected_term(self) -> None:
        self._pending_term_index = self._model_selection.selected_term
        self.invalidate_now()

    def _follow_link(self, link: QUrl) -> None:
        """Expand an equation for "more:INDEX", or toggle a term's selection for "term:INDEX"."""
        index = int(link.path())
        if link.scheme() == "more":
            self._expanded_indices.add(index)
            self.invalidate_now()
        else:
            self._model_selection.select_term(
                None if index == self._model_selection.selected_term else index
            )
            self._pending_term_index = None

    def _copy_section(self) -> None:
        model = self._model_selection.effective_model
        title = self._get_displayed_equations()[0].section
        assert model
        self._copy_to_clipboard(
            format_equations_latex(
                [equation for equation in model.equations() if equation.section == title]
            )
        )

    def _copy_all_sections(self) -> None:
        model = self._model_selection.effective_model
        assert model
        self._latex_worker.submit(lambda cancel: format_model_latex(model), self._copy_to_clipboard)

    def _copy_to_clipboard(self, latex: str) -> None:
        QApplication.clipboard().setText(latex)
        self._messages.show_status("Copied as LaTeX. It needs the package amsmath.")
