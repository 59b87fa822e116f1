"""Formats all equations of a model as plain text or LaTeX."""

import textwrap
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from lcpde._utils.text import escape_latex
from lcpde.model.base import Model
from lcpde.model.description import Equation

_TERMS_PER_LINE = 4


def format_model_text(model: Model, width: int = 100) -> str:
    """Return the equations of `model` by section, wrapped to `width` characters."""
    return "\n\n".join(
        "\n".join([section, *(_wrap_equation(equation, width) for equation in equations)])
        for section, equations in groupby(model.equations(), lambda equation: equation.section)
    )


def format_model_latex(model: Model) -> str:
    """Return the equations of `model` as in `format_equations_latex`."""
    return format_equations_latex(model.equations())


def format_equations_latex(equations: list[Equation]) -> str:
    """Return one paragraph per section, for a document that uses amsmath. Long sums are wrapped."""
    lines = []
    for section, section_equations in groupby(equations, lambda equation: equation.section):
        rows = " \\\\\n".join(
            row for equation in section_equations for row in _format_latex_rows(equation)
        )
        lines += [
            rf"\paragraph{{{escape_latex(section)}}}",
            r"\begin{align*}",
            rows,
            r"\end{align*}",
        ]
    return "\n".join([r"\allowdisplaybreaks", *lines])


def _format_summands(equation: Equation, format_equation: Callable[[Equation], str]) -> list[str]:
    """Return the left-hand side with the first term, then each further term with its sign."""
    summands = [format_equation(replace(equation, terms=equation.terms[:1]))]
    for term in equation.terms[1:]:
        sign = "" if term.coefficient < 0 else "+ "
        summands.append(sign + format_equation(Equation("", "", "", (term,))).lstrip())
    return summands


def _wrap_equation(equation: Equation, width: int) -> str:
    """Return `equation` as text of `width` columns, with line breaks only between terms."""
    no_break_space = "\N{NO-BREAK SPACE}"
    line = " ".join(
        summand.replace(" ", no_break_space)
        for summand in _format_summands(equation, Equation.as_text)
    )
    wrapper = textwrap.TextWrapper(
        width, "  ", "      ", break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(line).replace(no_break_space, " ")


def _format_latex_rows(equation: Equation) -> list[str]:
    summands = _format_summands(equation, Equation.as_latex)
    starts = range(0, len(summands), _TERMS_PER_LINE)
    return [
        (r"&\qquad " if start else "&") + " ".join(summands[start : start + _TERMS_PER_LINE])
        for start in starts
    ]
