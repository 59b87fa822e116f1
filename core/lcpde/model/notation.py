"""Typesets the plain notation of terms and heatmaps, such as `u_w` and `|u_{ww}^{Y}|`."""

import html
import re

from lcpde.model.description import Equation, Term

_SCRIPT_PATTERN = re.compile(r"([_^])(?:\{((?:[^{}]|\{[^{}]*\})*)\}|([^\s{}]))")
_TAG_BY_LEVEL = {"_": "sub", "^": "sup"}


def tokenize_notation(text: str) -> list[tuple[str, str]]:
    """Split `text` into (level, characters). The level is "_", "^", or "" for the baseline."""
    tokens, end = [], 0
    for match in _SCRIPT_PATTERN.finditer(text):
        tokens += [("", text[end : match.start()]), (match[1], match[2] or match[3] or "")]
        end = match.end()
    return [token for token in [*tokens, ("", text[end:])] if token[1]]


def to_html(text: str) -> str:
    """Return `text` as escaped HTML with `sub` and `sup` elements."""
    return "".join(
        f"<{_TAG_BY_LEVEL[level]}>{to_html(characters)}</{_TAG_BY_LEVEL[level]}>"
        if level
        else html.escape(characters)
        for level, characters in tokenize_notation(text)
    )


def to_plain(text: str) -> str:
    """Return `text` without braces, for a widget without rich text, such as a menu."""
    return text.replace("{", "").replace("}", "")


def to_speech(text: str) -> str:
    """Return `text` for screen readers, such as "u sub ww" for `u_{ww}`."""
    return "".join(
        f" {_TAG_BY_LEVEL[level]} {to_speech(characters)} " if level else characters
        for level, characters in tokenize_notation(text)
    ).strip()


def format_number(value: float, digits: int = 3) -> str:
    """Format `value` to `digits` significant digits, with a Unicode minus sign.

    Only a very small or very large magnitude has an exponent.
    """
    return f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}".replace("-", "−")


def format_term_html(term: Term, is_first: bool) -> str:
    """Return `term` with its sign as non-breaking HTML. A first term has no plus sign."""
    sign = "− " if term.coefficient < 0 else "" if is_first else "+ "
    magnitude = re.sub(
        r"e\+?(−?)0*(\d+)", r"×10<sup>\1\2</sup>", format_number(abs(term.coefficient))
    )
    text = f"{sign}{magnitude} {to_html(term.text)}"
    return text.strip().replace(" ", "&nbsp;")


def format_equation_html(equation: Equation) -> str:
    """Return `equation` as HTML that wraps only between terms."""
    terms = [format_term_html(term, index == 0) for index, term in enumerate(equation.terms)]
    return " ".join([to_html(equation.text), *terms])
