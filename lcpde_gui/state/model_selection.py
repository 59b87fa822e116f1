"""The current model, and the user's adjustments to its strength and terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from lcpde.model.capabilities import SparseTerms
from lcpde.training.record import RunEntry
from lcpde_gui.state.runs import RunList

if TYPE_CHECKING:
    from lcpde.model.base import Model


class ModelSelection(QObject):
    """The current run's model, its strength, and its selected and disabled terms."""

    model_changed = Signal()
    """The current run changed, or its model was replaced."""
    terms_changed = Signal()
    """`selected_term` or `disabled_terms` changed."""
    strength_changed = Signal()
    plane_displayed = Signal(object)
    """Carries the pixels of the displayed input plane, or None, once the viewer has read it."""

    def __init__(self, runs: RunList, parent: QObject) -> None:
        super().__init__(parent)
        self._runs = runs
        self.model: Model | None = None
        self.selected_term: int | None = None
        self.disabled_terms: frozenset[int] = frozenset()
        self.strength = 1.0
        runs.current_changed.connect(self._on_current_run_changed)
        runs.updated.connect(self._on_run_updated)

    @property
    def effective_model(self) -> Model | None:
        """`model` without `disabled_terms`. This model is displayed, exported and saved."""
        if isinstance(self.model, SparseTerms) and self.disabled_terms:
            return self.model.remove_terms(self.disabled_terms)
        return self.model

    def select_term(self, term: int | None) -> None:
        """Select the term with the index `term`, or clear the selection if it is None."""
        if term != self.selected_term:
            self.selected_term = term
            self.terms_changed.emit()

    def set_disabled_terms(self, terms: Iterable[int]) -> None:
        """Disable the terms with the indices `terms`, and enable all others."""
        if (disabled_terms := frozenset(terms)) != self.disabled_terms:
            self.disabled_terms = disabled_terms
            self.terms_changed.emit()

    def set_strength(self, strength: float) -> None:
        if strength != self.strength:
            self.strength = strength
            self.strength_changed.emit()

    def _on_current_run_changed(self) -> None:
        had_term_state = self.selected_term is not None or self.disabled_terms
        self.selected_term, self.disabled_terms = None, frozenset()
        self.model = self._runs.current.model if self._runs.current else None
        self.model_changed.emit()
        if had_term_state:
            self.terms_changed.emit()

    def _on_run_updated(self, entry: RunEntry) -> None:
        if entry is self._runs.current and entry.model is not self.model:
            self.model = entry.model
            self.model_changed.emit()
