import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcpde.model.description import Term, build_linear_equation
from lcpde.model.notation import format_equation_html, to_html, to_speech


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u_w", "u<sub>w</sub>"),
        ("|u_{ww}^{Y}|", "|u<sub>ww</sub><sup>Y</sup>|"),
        ("∇u^a·∇u^b", "∇u<sup>a</sup>·∇u<sup>b</sup>"),
        ("u^{C_1}", "u<sup>C<sub>1</sub></sup>"),
        ("a < b & c_", "a &lt; b &amp; c_"),
    ],
)
def test_to_html_converts_scripts_to_tags(text, expected):
    assert to_html(text) == expected


@given(st.text("_^{}<>&ub/ "))
def test_to_html_preserves_text_and_escapes_tags(text):
    untagged = re.sub(r"</?su[bp]>", "", to_html(text))
    assert "<" not in untagged
    assert re.sub(r"[_^{}]", "", html.unescape(untagged)) == re.sub(r"[_^{}]", "", text)


def test_to_speech_names_subscript():
    assert to_speech("u_{ww}") == "u sub ww"


def test_format_equation_html_signs_and_exponents():
    terms = [Term(2e-5, "u", ""), Term(-0.5, "u_w", ""), Term(0, "removed", "")]
    actual = format_equation_html(build_linear_equation("", "z", "", terms)).replace("&nbsp;", " ")
    assert actual == "z = − 0.5 u<sub>w</sub> + 2×10<sup>−5</sup> u"
