"""Measure the mean IoU and the training time of segmentation methods.

    python benchmarks/segmentation.py DATA_DIRECTORY [--methods A,B] [--skimage]

DATA_DIRECTORY contains train/ and test/. With --skimage, compare the speed and IoU of `chan-vese`
with scikit-image's implementation instead. Both are tuned on train/.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
from skimage.color import rgb2gray
from skimage.segmentation import chan_vese

import lcpde
from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import Pair
from lcpde.measure.masks import as_mask
from lcpde.measure.thresholds import compute_otsu_mask
from lcpde.metrics.segmentation import compute_segmentation_scores

MaskPair = tuple[np.ndarray, np.ndarray]
TUNING_IMAGE_COUNT = 4


def load_mask_pairs(directory: Path) -> list[MaskPair]:
    return [(image, as_mask(mask)) for image, mask in map(Pair.load, pairs_from(directory))]


def segment_with_skimage(
    image: np.ndarray, mu: float, initialization: str, is_foreground_bright: bool
) -> np.ndarray:
    """Return scikit-image's Chan–Vese mask, with the brighter or darker phase as foreground."""
    gray = rgb2gray(image) if image.ndim == 3 else image / image.max()
    level_set = compute_otsu_mask(image) - 0.5 if initialization == "otsu" else initialization
    mask = chan_vese(gray, mu, init_level_set=level_set)
    if mask.all() or not mask.any():
        return mask
    return mask if (gray[mask].mean() > gray[~mask].mean()) == is_foreground_bright else ~mask


def tune_skimage(pairs: list[MaskPair]) -> tuple[float, str, bool]:
    """Return the parameters of `segment_with_skimage` with the best IoU on a subset of `pairs`."""
    subset = pairs[:: max(1, len(pairs) // TUNING_IMAGE_COUNT)][:TUNING_IMAGE_COUNT]
    scores = {}
    for mu, initialization in product((0.01, 0.1), ("otsu", "checkerboard")):
        results = [
            (segment_with_skimage(image, mu, initialization, True), target)
            for image, target in subset
        ]
        for is_foreground_bright in True, False:
            scores[mu, initialization, is_foreground_bright] = fmean(
                compute_segmentation_scores(mask == is_foreground_bright, target).iou
                for mask, target in results
            )
    return max(scores, key=scores.__getitem__)


def compare_with_skimage(data_directory: Path, stride: int) -> None:
    """Print the IoU and speed of both implementations on every `stride`-th test image."""
    test_pairs = load_mask_pairs(data_directory / "test")[::stride]
    parameters = tune_skimage(load_mask_pairs(data_directory / "train"))
    segmenters = {
        "chan-vese": lcpde.train(data_directory / "train", "chan-vese").apply,
        "scikit-image": lambda image: segment_with_skimage(image, *parameters),
    }
    megapixels = sum(target.size for _, target in test_pairs) / 1e6
    print(f"{len(test_pairs)} images")
    print(f"scikit-image's mu, initialization and is_foreground_bright: {parameters}")
    for name, segment_image in segmenters.items():
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        results = [(segment_image(image), target) for image, target in test_pairs]
        seconds = (time.perf_counter() - start_time) / megapixels
        cpu_seconds = (time.process_time() - start_cpu_time) / megapixels
        iou = fmean(compute_segmentation_scores(mask, target).iou for mask, target in results)
        print(f"{name:14}IoU {iou:.3f}  {seconds:.3f} s/megapixel ({cpu_seconds:.3f} CPU s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--methods", default="diffusion,chan-vese,mumford-shah")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skimage", action="store_true", help="only compare with scikit-image")
    parser.add_argument("--stride", type=int, default=1, help="with --skimage, use every Nth image")
    arguments = parser.parse_args()
    if arguments.skimage:
        compare_with_skimage(arguments.data_directory, arguments.stride)
        return
    directories = arguments.data_directory / "train", arguments.data_directory / "test"
    comparison = lcpde.compare(*directories, arguments.methods.split(","), seed=arguments.seed)
    print(comparison.table().as_text())


if __name__ == "__main__":
    main()
