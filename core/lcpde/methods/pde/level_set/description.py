"""Builds the heatmaps and equations of a learned level-set equation."""

import numpy as np

from lcpde.kernels.level_set import REACTION_COUNT
from lcpde.methods.pde.common.description import (
    build_block_equations,
    build_block_heatmaps,
    format_step_and_level,
)
from lcpde.model.description import Equation, Heatmap, Term, build_definition, build_linear_equation

_SUM_NAMES = [f"z_{k + 1}" for k in range(REACTION_COUNT)]
_LATEX_SYMBOLS = {"∇": r"\nabla ", "Δ": r"\Delta ", "·": r"\cdot ", "²": "^2", "↑": r"{\uparrow}"}


def build_heatmaps(w: np.ndarray, channel_count: int) -> list[Heatmap]:
    """Return the summaries of `w`, which has the shape (steps, levels, reactions, invariants)."""
    return build_block_heatmaps(
        w, _get_invariant_names(channel_count), _SUM_NAMES, ("reaction", "Reactions")
    )


def build_equations(arrays: dict[str, np.ndarray], channel_count: int) -> list[Equation]:
    """Return the definitions, followed by the speed and its sums for each step and level."""
    equations = _build_definitions(float(arrays["start"][0]), channel_count)
    invariants = [
        (name, name.translate(str.maketrans(_LATEX_SYMBOLS)))
        for name in _get_invariant_names(channel_count)
    ]
    for block_index in np.ndindex(arrays["w"].shape[:2]):
        terms = [
            Term(float(rate), f"σ({name})", rf"\sigma({name})")
            for rate, name in zip(arrays["rate"][block_index], _SUM_NAMES, strict=True)
        ]
        equations.append(
            build_linear_equation(
                format_step_and_level(*block_index), "F − F↑", r"F - F{\uparrow}", terms
            )
        )
        equations += build_block_equations(
            arrays["w"], arrays["bias"], block_index, invariants, _SUM_NAMES
        )
    return equations


def _get_invariant_names(channel_count: int) -> list[str]:
    """Return the names of the invariants, in the kernels' order."""
    is_color = channel_count == 3
    return [
        *("u", "v", "t"),
        *("U", "V") * is_color,
        *("|∇u|", "Δu", "R", "|∇v|", "Δv"),
        *("|∇C|", "ΔU", "ΔV") * is_color,
        *("H", "ΔH", "|∇H|²", "∇v·∇H", "F↑"),
    ]


def _build_definitions(initial_scale: float, channel_count: int) -> list[Equation]:
    section = "Definitions"
    equations = [
        Equation(
            section,
            f"∂φ/∂t = F at scale 1,  F = F↑ + Σ_k α_k σ(z_k),  φ(0) = {initial_scale:.2f} u",
            r"\partial_t \varphi = F \text{ at scale 1}, \quad F = F{\uparrow} + \sum_k \alpha_k"
            rf" \sigma(z_k), \quad \varphi(0) = {initial_scale:.2f}\,u",
        ),
        Equation(
            section,
            "H = σ(φ/2),  σ(z) = z / (1 + |z|)",
            r"H = \sigma(\varphi/2), \quad \sigma(z) = z / (1 + |z|)",
        ),
        Equation(
            section,
            "u = 4σ(I/2 − 1/4),  v = 2σ(4I) − 1,  t = 2σ(|∇I|)",
            r"u = 4\sigma(I/2 - 1/4), \quad v = 2\sigma(4I) - 1, \quad t = 2\sigma(|\nabla I|)",
        ),
        build_definition("φ", r"\varphi", "the level-set function, positive on the objects"),
        build_definition(
            "I", "I", "brightness, 0 and 1 at the means of the image's two Otsu classes"
        ),
        build_definition(
            "R", "R", "ridge strength, the difference of the principal curvatures of u"
        ),
        build_definition("∇", r"\nabla", "differences across two pixels of that scale"),
        build_definition("↑", r"\uparrow", "taken at the next coarser scale"),
    ]
    if channel_count == 3:
        equations.append(
            build_definition("C", "C", "U and V, red against blue and green against both")
        )
    return equations
