"""Measure the mean PSNR of the learned PDEs on the public test sets, with default settings.

    python benchmarks/quality.py DATA_DIRECTORY [CASE ...]

DATA_DIRECTORY contains polyu/, microscopy/ and bsds/. Each case yields its lines of output.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import lcpde
from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import Pair
from lcpde.metrics import psnr
from lcpde.model.base import Model
from lcpde.model.capabilities import get_coefficients
from lcpde.training import Run

SIGMAS = 15, 25, 50
REAL_NOISE_DATASETS = "polyu", "microscopy"


def compute_mean_psnr(model: Model, pairs: list[Pair]) -> float:
    return fmean(psnr(model.apply(image), target) for image, target in map(Pair.load, pairs))


def train_model(directory: Path, **options: Any) -> tuple[Model, str]:
    """Return the model, and a summary of its sparsity and training time."""
    start_time = time.perf_counter()
    model = lcpde.train(directory, **options)
    sparsity = np.mean(get_coefficients(model) == 0)
    return model, f"{sparsity:.0%} zeros, trained in {time.perf_counter() - start_time:.1f} s"


def evaluate_real_noise(dataset: str, data_directory: Path, **options: Any) -> Iterator[str]:
    model, summary = train_model(data_directory / dataset / "train", **options)
    pairs = pairs_from(data_directory / dataset / "test")
    yield f"{compute_mean_psnr(model, pairs):.2f} dB, {summary}"


def evaluate_degradation(
    degradation: str, data_directory: Path, stride: int = 1, **options: Any
) -> Iterator[str]:
    """Train on degraded BSDS images, and score every `stride`-th CBSD68 image."""
    model, summary = train_model(data_directory / "bsds" / "train", degrade=degradation, **options)
    pairs = pairs_from(data_directory / "bsds" / "cbsd68", degradation)[::stride]
    yield f"{compute_mean_psnr(model, pairs):.2f} dB, {summary}"
    if degradation == "gaussian:25" and not options:
        yield from evaluate_noise_levels(model, data_directory)


def evaluate_noise_levels(model: Model, data_directory: Path) -> Iterator[str]:
    for sigma in SIGMAS:
        pairs = pairs_from(data_directory / "bsds" / "cbsd68", f"gaussian:{sigma}")
        yield f"{compute_mean_psnr(model, pairs):.2f} dB at sigma {sigma}"


def evaluate_pretrained(data_directory: Path) -> Iterator[str]:
    model = lcpde.load("auto")
    for dataset in REAL_NOISE_DATASETS:
        pairs = pairs_from(data_directory / dataset / "test")
        yield f"{compute_mean_psnr(model, pairs):.2f} dB on {dataset}"
    yield from evaluate_noise_levels(model, data_directory)


def evaluate_clean_inputs(data_directory: Path) -> Iterator[str]:
    """Score the pretrained model's results on noise-free images against those images."""
    model, paths = lcpde.load("auto"), (data_directory / "bsds" / "cbsd68").glob("*.jpg")
    color_images = [lcpde.read_image(path).pixels for path in paths]
    gray_images = [image.mean(2).round().astype(np.uint8) for image in color_images]
    for color_mode, images in {"color": color_images, "gray": gray_images}.items():
        scores = [psnr(model.apply(image), image) for image in images]
        yield f"{color_mode}: median {np.median(scores):.1f} dB, minimum {min(scores):.1f}"


def evaluate_self_supervised(data_directory: Path) -> Iterator[str]:
    """Train a draft model on each test input without its target, and score it on that pair."""

    def train_and_score(pair: Pair) -> float:
        run = Run([replace(pair, target=None)], settings={"effort": "draft"})
        for _ in run.steps():
            pass
        assert run.model
        return compute_mean_psnr(run.model, [pair])

    for dataset in REAL_NOISE_DATASETS:
        pairs = pairs_from(data_directory / dataset / "test")
        yield f"{fmean(map(train_and_score, pairs)):.2f} dB on {dataset}"


CASES: dict[str, Callable[[Path], Iterator[str]]] = {
    "polyu": partial(evaluate_real_noise, "polyu"),
    "microscopy": partial(evaluate_real_noise, "microscopy"),
    **{f"sigma{sigma}": partial(evaluate_degradation, f"gaussian:{sigma}") for sigma in SIGMAS},
    "deblur": partial(evaluate_degradation, "blur:1.6+gaussian:2", stride=4),
    "demosaic": partial(evaluate_degradation, "bayer", stride=4),
    "jpeg": partial(evaluate_degradation, "jpeg:20", stride=4),
    "lcpde": partial(evaluate_real_noise, "polyu", method="lcpde"),
    "lcpde-ista": partial(evaluate_real_noise, "polyu", method="lcpde", solver="ista"),
    "pretrained": evaluate_pretrained,
    "clean": evaluate_clean_inputs,
    "self-supervised": evaluate_self_supervised,
    "polyu-best": partial(evaluate_real_noise, "polyu", effort="best"),
    "sigma25-best": partial(evaluate_degradation, "gaussian:25", effort="best"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for case in arguments.cases:
        for line in CASES[case](arguments.data_directory):
            print(f"{case}: {line}", flush=True)


if __name__ == "__main__":
    main()
