"""Time the pair checks against decoding, and count the injected faults that they detect.

python benchmarks/pair_checks.py PAIR_DIRECTORY
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lcpde._utils.threads import parallel_map
from lcpde.data.checks.inspection import inspect_pair, prepare_pairs
from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def report_time(pairs: list[Pair]) -> None:
    """Print the time to decode `pairs`, and to check them with a cold and a warm cache."""
    pairs[0].load()
    decode_seconds = measure_seconds(
        lambda: parallel_map(lambda pair: len(pair.read_sources()), pairs)
    )
    cold_seconds, warm_seconds = (measure_seconds(lambda: prepare_pairs(pairs)) for _ in range(2))
    print(
        f"{len(pairs)} pairs: decoding {decode_seconds:.2f} s, checking {cold_seconds:.2f} s, "
        f"cached {warm_seconds:.3f} s"
    )


def get_diagnostic_codes(image: np.ndarray, target: np.ndarray) -> set[str]:
    pair = Pair("", ArraySource(image), ArraySource(target))
    return {diagnostic.code for diagnostic in inspect_pair(pair).diagnostics}


def get_accepted_names(pairs: list[Pair]) -> set[str]:
    return {pair.name for pair in prepare_pairs(pairs)[0]}


def report_faults(pairs: list[Pair]) -> None:
    """Inject each fault into each pair in turn, and print the detection counts."""
    detections: dict[str, list[bool]] = defaultdict(list)
    accepted_names = get_accepted_names(pairs)
    for index, pair in enumerate(pairs):
        image, target = pair.read_sources()
        unrelated_target = pairs[(index + len(pairs) // 2) % len(pairs)].read_sources()[1]
        swapped_dataset = [*pairs[:index], pair.swap_sources(), *pairs[index + 1 :]]
        detections["false positives"].append(
            bool(get_diagnostic_codes(image, target)) or pair.name not in accepted_names
        )
        detections["shifted"].append(
            "shifted" in get_diagnostic_codes(image[2:, :-3], target[:-2, 3:])
        )
        detections["swapped, alone"].append("swapped" in get_diagnostic_codes(target, image))
        detections["swapped, among the others"].append(
            pair.name not in get_accepted_names(swapped_dataset)
        )
        if unrelated_target.shape == target.shape:
            detections["unrelated"].append(
                "unrelated" in get_diagnostic_codes(image, unrelated_target)
            )
    print("; ".join(f"{fault} {sum(flags)} of {len(flags)}" for fault, flags in detections.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pair_directory", type=Path)
    pairs = pairs_from(parser.parse_args().pair_directory)
    report_time(pairs)
    report_faults(pairs)


if __name__ == "__main__":
    main()
