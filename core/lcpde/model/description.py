"""Descriptions of a model for display: heatmaps of its coefficients, and its equations."""

from dataclasses import dataclass

import numpy as np

from lcpde.image.color import OPPONENT_NAMES


@dataclass(frozen=True)
class Heatmap:
    """A labeled matrix: a block of coefficients, or a summary of several blocks."""

    title: str
    row_title: str
    rows: tuple[str, ...]
    """The row labels, in the plain notation of `lcpde.model.notation`."""
    column_title: str
    columns: tuple[str, ...]
    values: np.ndarray
    """Of the shape (rows, columns). An exact zero is a term that the penalty removed."""
    term_indices: np.ndarray | None = None
    """The index of each cell for `SparseTerms.remove_terms`; None in a summary."""
    details: tuple["Heatmap", ...] = ()
    """In a summary, the block that each column aggregates."""

    def get_column_location(self, column: int) -> str:
        """Return the title and the label of the column at index `column`, as one phrase."""
        return f"{self.title}, {self.column_title} {self.columns[column]}"


@dataclass(frozen=True)
class Term:
    """One summand of an `Equation`."""

    coefficient: float
    text: str
    """The factor that `coefficient` multiplies; empty for a constant."""
    latex: str
    term_index: int | None = None
    """The index for `SparseTerms.remove_terms`."""


@dataclass(frozen=True)
class Equation:
    """`text`, followed by the sum of the terms, if there are any."""

    section: str
    text: str
    latex: str
    terms: tuple[Term, ...] = ()
    """The nonzero terms, in descending order of magnitude."""

    def as_text(self) -> str:
        return self.text + self._format_sum([term.text for term in self.terms], " ")

    def as_latex(self) -> str:
        return self.latex + self._format_sum([term.latex for term in self.terms], r"\,")

    def _format_sum(self, factors: list[str], separator: str) -> str:
        summands: list[str] = []
        for term, factor in zip(self.terms, factors, strict=True):
            magnitude = np.format_float_positional(abs(term.coefficient), 3, False, False, "-")
            sign = " - " if term.coefficient < 0 else " + " if summands else " "
            summands.append(sign + magnitude + (separator + factor if factor else ""))
        return "".join(summands)


def build_linear_equation(section: str, text: str, latex: str, terms: list[Term]) -> Equation:
    """Return the equation `text` = the sum of the nonzero `terms`, in descending magnitude."""
    nonzero_terms = sorted(
        (term for term in terms if term.coefficient), key=lambda term: -abs(term.coefficient)
    )
    equals = " =" if nonzero_terms else " = 0"
    return Equation(section, text + equals, latex + equals, tuple(nonzero_terms))


def build_definition(symbol: str, latex: str, description: str) -> Equation:
    """Return an entry of the "Definitions" section that explains `symbol`."""
    return Equation("Definitions", f"{symbol}: {description}", rf"{latex}: \text{{{description}}}")


def build_basis_equations(section: str, channel_count: int) -> list[Equation]:
    """Return the equations of the opponent color basis; none if `channel_count` is 1."""
    if channel_count == 1:
        return []
    components = ("(R + G + B)", 3), ("(R - B)", 2), ("(R - 2G + B)", 6)
    return [
        Equation(
            section,
            f"{name} = {numerator} / √{squared_norm}",
            rf"{name} = {numerator} / \sqrt{{{squared_norm}}}",
        )
        for name, (numerator, squared_norm) in zip(OPPONENT_NAMES, components, strict=True)
    ]
