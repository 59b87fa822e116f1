from lcpde.model.description import Equation, Term
from lcpde.model.typesetting import format_equations_latex


def test_format_equations_latex_wraps_between_terms():
    terms = tuple(
        Term(coefficient, "", r"\frac{1}{1 + 2u}") for coefficient in (6, -5, 4, -3, 2, -1)
    )
    rows = format_equations_latex([Equation("Step #1", "", "u_t =", terms)]).splitlines()
    assert rows[1] == r"\paragraph{Step \#1}"
    assert rows[3].count(r"\frac") == 4 and rows[3].startswith("&u_t = 6")
    assert rows[4] == r"&\qquad + 2\,\frac{1}{1 + 2u} - 1\,\frac{1}{1 + 2u}"
