"""Measure the IoU and training time of the neural segmentation methods and of `chan-vese`.

    python benchmarks/neural_segmentation.py DATA_DIRECTORY [--methods NAME ...]

DATA_DIRECTORY contains train/ and test/, each with images and masks.
"""

import argparse
import time
from pathlib import Path

import lcpde
from lcpde.settings import parse_assignment

METHODS = "chan-vese", "learned-chan-vese", "deep-level-sets", "neural-ode"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--set", type=parse_assignment, nargs="+", default=[])
    parser.add_argument("--save", type=Path, help="output directory of the trained models")
    arguments = parser.parse_args()
    for method in arguments.methods:
        start_time = time.process_time()
        model = lcpde.train(arguments.data_directory / "train", method, **dict(arguments.set))
        seconds = time.process_time() - start_time
        if arguments.save:
            model.save(arguments.save / f"{method}.lcpde")
        evaluation = lcpde.evaluate(model, arguments.data_directory / "test")
        print(
            f"{method:18} test IoU {evaluation.result.iou:.3f}, "
            f"validation IoU {model.record['validation']['iou']:.3f}, "
            f"trained in {seconds:.0f} CPU seconds",
            flush=True,
        )


if __name__ == "__main__":
    main()
