"""`lcpde show`: print a model's equations."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from lcpde.cli.console import EXIT_SUCCESS, escape_control_characters, print_json
from lcpde.cli.options import add_json_option, add_model_argument

if TYPE_CHECKING:
    from lcpde.model.base import Model
    from lcpde.model.description import Equation


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    format_group = parser.add_mutually_exclusive_group()
    format_group.add_argument(
        "--latex", action="store_true", help="print LaTeX, for use with amsmath"
    )
    add_json_option(format_group)


def run(arguments: Namespace) -> int:
    from lcpde.api import load
    from lcpde.model.typesetting import format_model_latex, format_model_text

    model = load(arguments.model)
    if arguments.json:
        equations = [_serialize_equation(equation) for equation in model.equations()]
        print_json(get_model_info(model) | {"record": model.record, "equations": equations})
    elif arguments.latex:
        print(format_model_latex(model))
    else:
        settings = " ".join(f"{name}={value}" for name, value in model.settings.items())
        print(
            escape_control_characters(
                f"{format_summary(model)}\nSettings: {settings}\n\n{format_model_text(model)}"
            )
        )
    return EXIT_SUCCESS


def _serialize_equation(equation: "Equation") -> dict[str, Any]:
    terms = [
        {
            "coefficient": term.coefficient,
            "text": term.text,
            "latex": term.latex,
            "number": term.term_index,
        }
        for term in equation.terms
    ]
    return {
        "section": equation.section,
        "text": equation.as_text(),
        "latex": equation.as_latex(),
        "terms": terms,
    }


def get_model_info(model: "Model") -> dict[str, Any]:
    """Return the `--json` fields that identify `model` and count its coefficients."""
    from lcpde.model.capabilities import get_coefficients

    coefficients = get_coefficients(model)
    coefficient_count, nonzero_count = coefficients.size, int((coefficients != 0).sum())
    return {
        "method": model.method,
        "task": model.task_type.name,
        "fingerprint": model.fingerprint,
        "settings": model.settings,
        "coefficients": coefficient_count,
        "nonzero": nonzero_count,
        "share_of_zeros": 1 - nonzero_count / coefficient_count if coefficient_count else None,
    }


def format_summary(model: "Model") -> str:
    """Return one line with the method, the fingerprint and the sparsity of `model`."""
    info = get_model_info(model)
    counts_template = (
        ": {nonzero:,} of {coefficients:,} coefficients in use, {share_of_zeros:.0%} zero"
    )
    return (
        "{method} model {fingerprint}" + (counts_template if info["coefficients"] else "")
    ).format(**info)
