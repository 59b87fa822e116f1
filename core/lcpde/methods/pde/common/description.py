"""Heatmaps and equations for weighted sums of invariants, with one block per step and level."""

from collections.abc import Sequence

import numpy as np

from lcpde.model.description import Equation, Heatmap, Term, build_linear_equation


def format_step_and_level(step: int, level: int) -> str:
    """Return the section title for the zero-based `step` and `level`."""
    return f"Step {step + 1}, scale {level + 1}"


def build_block_heatmaps(
    w: np.ndarray,
    invariants: Sequence[str],
    sum_names: Sequence[str],
    sum_titles: tuple[str, str],
    summarized_w: np.ndarray | None = None,
) -> list[Heatmap]:
    """Return Σ|w| per invariant and per sum, with the blocks of `w` as each column's details.

    `w` has the shape (steps, levels, sums, invariants). `sum_titles` is the term for a sum, in the
    singular and the plural. If `summarized_w` is passed, the summaries add it up instead of `w`.
    """
    invariant_labels, sum_labels = tuple(invariants), tuple(sum_names)
    term_indices = np.arange(w.size).reshape(w.shape)
    block_indices = list(np.ndindex(w.shape[:2]))
    blocks = tuple(
        Heatmap(
            format_step_and_level(*block_index),
            "invariant",
            invariant_labels,
            sum_titles[0],
            sum_labels,
            w[block_index].T,
            term_indices[block_index].T,
        )
        for block_index in block_indices
    )
    column_labels = tuple(f"{step + 1}·{level + 1}" for step, level in block_indices)

    magnitudes = np.abs(w if summarized_w is None else summarized_w)

    def build_summary(title: str, row_title: str, labels: tuple[str, ...], axis: int) -> Heatmap:
        values = magnitudes.sum(axis).reshape(len(block_indices), -1).T
        return Heatmap(
            title, row_title, labels, "step·scale", column_labels, values, details=blocks
        )

    return [
        build_summary("Invariants, Σ|w|", "invariant", invariant_labels, 2),
        build_summary(f"{sum_titles[1]}, Σ|w|", sum_titles[0], sum_labels, 3),
    ]


def build_block_equations(
    w: np.ndarray,
    bias: np.ndarray,
    block_index: tuple[int, ...],
    invariants: Sequence[tuple[str, str]],
    sum_names: Sequence[str],
) -> list[Equation]:
    """Return the equation of each sum at `block_index`, which is (step, level).

    Each of `invariants` is a (text, LaTeX) pair.
    """
    term_indices, equations = np.arange(w.size).reshape(w.shape)[block_index], []
    for sum_index, name in enumerate(sum_names):
        terms = [
            Term(float(weight), *names, int(term_index))
            for weight, names, term_index in zip(
                w[block_index][sum_index], invariants, term_indices[sum_index], strict=True
            )
        ]
        terms.append(Term(float(bias[block_index][sum_index]), "", ""))
        equations.append(
            build_linear_equation(format_step_and_level(*block_index), name, name, terms)
        )
    return equations
