"""Reproduce tables 2 and 3 of the LCPDE paper on PolyU, because its own images are not public.

    python benchmarks/paper_tables.py POLYU_DIRECTORY

The paper is "Learning compact partial differential equations for color images with efficiency".
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lcpde._utils.tables import CellValue, Column, Table
from lcpde.comparison import Comparison, ComparisonRow
from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import Pair
from lcpde.errors import DivergedError
from lcpde.evaluation import compute_mean_scores
from lcpde.image.dtypes import to_float
from lcpde.metrics.restoration import compute_restoration_scores
from lcpde.model.base import Model
from lcpde.model.capabilities import get_coefficients

TRAINING_PAIR_COUNT = 60
METHODS_BY_FORMULATION = {
    "published form, the papers' solvers": ("lpde:preset=paper", "lcpde:preset=paper"),
    "damped form, the papers' solvers": ("lpde:solver=cg", "lcpde:solver=ista:time_steps=10"),
    "damped form, default solvers": ("lpde", "lcpde:time_steps=10"),
}


def apply_with_fallback(model: Model, image: np.ndarray) -> np.ndarray:
    """Return the result, or `image` itself if the PDE diverges, so that a mean is still defined."""
    try:
        return model.apply(image)
    except DivergedError:
        return image


def compute_training_error(model: Model | None, pairs: list[Pair]) -> tuple[float, int]:
    """Return equation 1 over full images on the 0..1 scale, and the count of diverged images."""
    error, diverged_count = 0.0, 0
    for pair in pairs:
        image, target = map(to_float, pair.load())
        result = apply_with_fallback(model, image) if model else image
        error += float(np.square(result - target).sum(dtype=float)) / 2
        diverged_count += result is image
    return error, diverged_count


def build_quality_table(comparison: Comparison) -> Table:
    """Return table 2. Unlike `Comparison.table`, it also scores the methods that diverge."""
    pairs = [pair.load() for pair in comparison.test_pairs]
    input_scores = compute_mean_scores([compute_restoration_scores(*pair) for pair in pairs])
    rows: list[list[CellValue]] = [["input", input_scores.psnr, input_scores.ssim, None, None]]
    for row in comparison.rows:
        model = row.run.model
        if row.evaluation or not model:
            rows.append([row.method, row.psnr, row.ssim, row.terms, row.error or 0])
            continue
        results = [(apply_with_fallback(model, image), image, target) for image, target in pairs]
        scores = compute_mean_scores(
            [compute_restoration_scores(result, target) for result, _, target in results]
        )
        term_count = int(np.count_nonzero(get_coefficients(model)))
        diverged_count = sum(result is image for result, image, _ in results)
        rows.append([row.method, scores.psnr, scores.ssim, term_count, diverged_count])
    columns = Column("Method"), Column("PSNR (dB)", ".2f"), Column("SSIM", ".4f")
    return Table([*columns, Column("Terms", "d"), Column("Diverged")], rows)


def get_seconds_to_match(row: ComparisonRow, other_row: ComparisonRow) -> float | None:
    """Return the time at which `row` first reached the final data term of `other_row`.

    Only full-batch iterations count, because both runs evaluate those on the same fixed crops.
    """
    target_loss = other_row.run.history[-1].data_term or 0.0
    for progress in row.run.history:
        if progress.phase != "mini-batch" and (progress.data_term or 0.0) <= target_loss:
            return progress.seconds
    return None


def build_training_table(comparison: Comparison) -> Table:
    """Return table 3: the training error and time of LPDE and LCPDE in each formulation."""
    rows_by_method = {row.method: row for row in comparison.rows}
    input_error, _ = compute_training_error(None, comparison.train_pairs)
    rows: list[list[CellValue]] = [["", "input", input_error, *[None] * 4]]
    for formulation, methods in METHODS_BY_FORMULATION.items():
        method_rows = [rows_by_method[method] for method in methods]
        for row, other_row in zip(method_rows, reversed(method_rows), strict=True):
            run = row.run
            if run.model and other_row.run.history:
                errors = compute_training_error(run.model, comparison.train_pairs)
                seconds = run.history[-1].seconds, get_seconds_to_match(row, other_row)
                rows.append([formulation, run.method.name, *errors, *seconds, run.stop_reason])
    columns = [Column("Form"), Column("Method"), Column("Error", ".0f"), Column("Diverged", "d")]
    columns += Column("Time (s)", ".1f"), Column("To the other method's loss (s)", ".1f")
    return Table([*columns, Column("Stop reason")], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains train/ and test/, with pairs")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    training_pairs = [
        replace(pair, validation=False)
        for pair in pairs_from(arguments.data_directory / "train")[:TRAINING_PAIR_COUNT]
    ]
    test_pairs = pairs_from(arguments.data_directory / "test")
    methods = ["ctv", "pl", *(name for names in METHODS_BY_FORMULATION.values() for name in names)]
    comparison = Comparison(training_pairs, test_pairs, methods, seed=arguments.seed)
    with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:
        for progress in comparison.steps():
            bar.set_description_str(progress.method, refresh=False)
            bar.update(progress.fraction - bar.n)
    print(f"Table 2: {len(test_pairs)} test pairs\n")
    print(build_quality_table(comparison).as_markdown())
    print(f"Table 3: {len(comparison.train_pairs)} training pairs\n")
    print(build_training_table(comparison).as_markdown())


if __name__ == "__main__":
    main()
