"""Compare the stopping step that the `durr` policy selects with the optimal and a fixed step.

    python benchmarks/durr.py BSDS_DIRECTORY [--model FILE]

BSDS_DIRECTORY contains train/ and cbsd68/. One model is trained for noise up to sigma 55 and saved
to FILE. If FILE exists, it is loaded instead.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import lcpde
from lcpde._utils.tables import Column, Table
from lcpde._utils.threads import parallel_map
from lcpde.data.pairs import Pair
from lcpde.methods.neural.durr.model import DurrModel
from lcpde.metrics import psnr
from lcpde.project.datasets import load_pairs

SIGMAS = 15, 25, 35, 45, 55, 65
TOLERANCE_DB = 0.15


def score_steps(model: DurrModel, directory: Path, sigma: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the PSNR, of shape (images, steps), and each image's stopping step."""

    def score_pair(pair: Pair) -> tuple[list[float], int]:
        noisy, clean = pair.load()
        steps = [
            (psnr(image.clip(0, 1), clean), should_stop)
            for image, should_stop in model.iterate_states(noisy)
        ]
        scores, stop_flags = zip(*steps, strict=True)
        return list(scores), stop_flags.index(True)

    pairs = load_pairs(directory, f"gaussian:{sigma}")
    scores, stop_steps = zip(*parallel_map(score_pair, pairs), strict=True)
    return np.array(scores), np.array(stop_steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds_directory", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    if arguments.model and arguments.model.exists():
        model = lcpde.load(arguments.model)
    else:
        start_time = time.process_time()
        model = lcpde.train(arguments.bsds_directory / "train", "durr", "gaussian:25")
        print(f"training took {time.process_time() - start_time:.0f} CPU seconds", flush=True)
        if arguments.model:
            model.save(arguments.model)

    test_directory = arguments.bsds_directory / "cbsd68"
    results = {str(sigma): score_steps(model, test_directory, sigma) for sigma in SIGMAS}
    results["all"] = tuple(map(np.concatenate, zip(*results.values(), strict=True)))
    fixed_step = int(results["all"][0].mean(axis=0).argmax())
    rows = []
    for label, (scores, stop_steps) in results.items():
        policy_scores = scores[np.arange(len(stop_steps)), stop_steps]
        best_scores = scores.max(axis=1)
        losses = best_scores - policy_scores
        mean_scores = policy_scores.mean(), best_scores.mean(), scores[:, fixed_step].mean()
        within_tolerance = f"{(losses <= TOLERANCE_DB).sum()} of {len(stop_steps)}"
        rows.append((label, stop_steps.mean(), *mean_scores, losses.max(), within_tolerance))
    titles = "policy", "best step", f"{fixed_step} steps", "max loss"
    columns = [Column("sigma"), Column("steps", ".1f"), *(Column(title, ".2f") for title in titles)]
    print(Table([*columns, Column(f"within {TOLERANCE_DB} dB")], rows).as_markdown())


if __name__ == "__main__":
    main()
