"""Compare the time and memory of PSNR and SSIM with scikit-image's, on random 8-bit RGB images."""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lcpde.metrics import psnr, ssim

METRICS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "PSNR": psnr,
    "SSIM": ssim,
    "scikit-image PSNR": peak_signal_noise_ratio,
    "scikit-image SSIM": partial(structural_similarity, channel_axis=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=int, default=24)
    rng = np.random.default_rng(0)
    target = rng.integers(0, 200, (parser.parse_args().megapixels * 200, 5000, 3), np.uint8)
    result = target + rng.integers(0, 50, target.shape, np.uint8)
    for name, metric in METRICS.items():
        metric(result[:16], target[:16])
        tracemalloc.start()
        start_time = time.perf_counter()
        value = metric(result, target)
        seconds, peak_bytes = time.perf_counter() - start_time, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name:18} {value:11.7f} {seconds:6.2f} s {peak_bytes / 1e6:6.0f} MB")


if __name__ == "__main__":
    main()
