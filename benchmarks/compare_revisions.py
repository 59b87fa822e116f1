"""Time start-up, inference and training of two git revisions in alternating processes.

python benchmarks/compare_revisions.py PAIR_DIRECTORY BASE_REVISION [REVISION]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmark_utils import add_noise, build_collage

import lcpde

ROOT = Path(__file__).resolve().parents[1]

# It uses only documented names, and prints the seconds of one call after a warm-up.
_TIME_APPLY = """
import sys, timeit, lcpde
model, image = lcpde.load("auto"), lcpde.read_image(sys.argv[1]).pixels
model.apply(image)
call_count, seconds = timeit.Timer(lambda: model.apply(image)).autorange()
print(seconds / call_count)
"""
_SHOW_WINDOW = """
import os
from PySide6.QtWidgets import QApplication
from lcpde_gui.app import main
QApplication.exec = lambda: os._exit(0)
main([])
"""


def install_revision(revision: str, directory: Path) -> dict[str, str]:
    """Install `revision` into `directory`, and return the environment variables that select it."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    commit = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
    requirement = f"git+{ROOT.as_uri()}@{commit}"
    subprocess.run([*pip, "--no-deps", "--target", directory / "site", requirement], check=True)
    return os.environ | {
        "PYTHONPATH": str(directory / "site"),
        "LCPDE_CACHE": str(directory / "cache"),
        "LCPDE_STATE": str(directory / "state"),
        "XDG_CONFIG_HOME": str(directory / "config"),
        "QT_QPA_PLATFORM": "offscreen",
    }


def time_process(
    arguments: list[object], environment: dict[str, str], is_self_timed: bool
) -> float:
    """Return the seconds that `python ARGUMENTS` takes or, if `is_self_timed`, prints."""
    command = [sys.executable, "-P", *map(str, arguments)]
    start_time = time.perf_counter()
    process = subprocess.run(command, env=environment, check=True, capture_output=True)
    return float(process.stdout) if is_self_timed else time.perf_counter() - start_time


def build_cases(pair_directory: Path, directory: Path) -> list[tuple[str, list[object], bool]]:
    """Write the input images to `directory`, and return (label, arguments, is_self_timed)."""
    small_path, large_path = directory / "small.tif", directory / "large.tif"
    for path, megapixels in (small_path, 0.25), (large_path, 12):
        lcpde.write_image(path, add_noise(build_collage(pair_directory, megapixels)))
    apply = ["-m", "lcpde", "apply", "auto", "--overwrite", "-o", directory / "output.tif"]
    train = ["-m", "lcpde", "train", pair_directory, "-o", directory / "model.lcpde"]
    return [
        ("lcpde --help", ["-m", "lcpde", "--help"], False),
        ("lcpde apply, 0.25 MP", [*apply, small_path], False),
        ("lcpde apply, 12 MP", [*apply, large_path], False),
        ("lcpde train", train, False),
        ("lcpde train --method lcpde", [*train, "--method", "lcpde"], False),
        ("model.apply, 0.25 MP", ["-c", _TIME_APPLY, small_path], True),
        ("model.apply, 12 MP", ["-c", _TIME_APPLY, large_path], True),
        ("Window displayed", ["-c", _SHOW_WINDOW], False),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pair_directory", type=Path)
    parser.add_argument("base_revision")
    parser.add_argument("revision", nargs="?", default="HEAD")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="a regular expression for the cases' labels")
    arguments = parser.parse_args()
    revisions = [arguments.base_revision, arguments.revision]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        environments = [
            install_revision(revision, directory / str(index))
            for index, revision in enumerate(revisions)
        ]
        print(f"| Median seconds | {revisions[0]} | {revisions[1]} | Ratio |\n|---|--:|--:|--:|")
        for label, command, is_self_timed in build_cases(arguments.pair_directory, directory):
            if not re.search(arguments.only, label):
                continue
            # The first round compiles the kernels, and is discarded.
            _, *rounds = [
                [time_process(command, environment, is_self_timed) for environment in environments]
                for _ in range(1 + arguments.repeats)
            ]
            base, actual = map(median, zip(*rounds, strict=True))
            print(f"| {label} | {base:.3g} | {actual:.3g} | {actual / base:.2f} |", flush=True)


if __name__ == "__main__":
    main()
