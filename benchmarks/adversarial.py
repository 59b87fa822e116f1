"""Compare the PSNR and CPU time of `adversarial` and tuned `rof`.

    python benchmarks/adversarial.py BSDS_DIRECTORY [--degrade SPEC]

BSDS_DIRECTORY contains train/ and cbsd68/. Half of train/ is degraded and the other half is the
clean set, so no image is in both of the critic's sets. `rof` is tuned on pairs of all of train/.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from statistics import fmean

import lcpde
from lcpde.io.discovery import list_images
from lcpde.metrics import psnr
from lcpde.project.datasets import load_pairs
from lcpde.settings import parse_assignment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds_directory", type=Path)
    parser.add_argument("--degrade", default="gaussian:25")
    parser.add_argument("--set", type=parse_assignment, nargs="+", default=[])
    parser.add_argument("--save", type=Path, help="output path of the trained model")
    arguments = parser.parse_args()
    training_paths, degradation = list_images(arguments.bsds_directory / "train"), arguments.degrade

    degraded_images = [pair.load()[0] for pair in load_pairs(training_paths[1::2], degradation)]
    with tempfile.TemporaryDirectory() as clean_directory:
        for path in training_paths[::2]:
            shutil.copy(path, clean_directory)
        start_time = time.process_time()
        adversarial_model = lcpde.train(
            degraded_images, "adversarial", clean=clean_directory, **dict(arguments.set)
        )
        print(f"training took {time.process_time() - start_time:.0f} CPU seconds")
    if arguments.save:
        adversarial_model.save(arguments.save)

    test_paths = list_images(arguments.bsds_directory / "cbsd68")[::4]
    test_pairs = [pair.load() for pair in load_pairs(test_paths, degradation)]
    megapixels = sum(image[..., 0].size for image, _ in test_pairs) / 1e6
    print(f"input        {fmean(psnr(*pair) for pair in test_pairs):.2f} dB")
    for model in lcpde.train(training_paths, "rof", degradation), adversarial_model:
        start_time = time.process_time()
        score = fmean(psnr(model.apply(image).clip(0, 1), target) for image, target in test_pairs)
        seconds = (time.process_time() - start_time) / megapixels
        print(f"{model.method:12} {score:.2f} dB, {seconds:.1f} CPU seconds per megapixel")


if __name__ == "__main__":
    main()
