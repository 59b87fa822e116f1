"""Time the preview and the export of any model and file in the main window.

    python benchmarks/window_latency.py MODEL IMAGE_OR_STACK...

Without a display, use xvfb-run or QT_QPA_PLATFORM=offscreen. The kernels must already be compiled.
"""

import argparse
import tempfile
from pathlib import Path

from window_driver import get_driver


def measure_latencies(model_path: Path, input_path: Path, output_path: Path) -> dict[str, float]:
    """Return these durations in seconds, in a window that has already loaded the model.

    - `first`, `exact`: from opening `input_path` until the first and the exact result are painted.
    - `export`: to export the full result to `output_path`.
    - `stall`: the longest gap in the event loop.

    The first call for a method in a process includes loading its kernels.
    """
    driver = get_driver()
    driver.open_in_new_project(model_path)
    driver.max_stall_seconds = 0.0
    driver.window.files.open([input_path])
    first_seconds = exact_seconds = driver.wait_until_painted(driver.has_result)
    if not driver.has_exact_result():
        exact_seconds += driver.wait_until_painted(driver.has_exact_result)
    driver.wait_until_idle()
    latencies = {
        "first": first_seconds,
        "exact": exact_seconds,
        "export": driver.export_result(output_path),
        "stall": driver.max_stall_seconds,
    }
    driver.open_in_new_project()
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("images", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as output_directory:
        for path in arguments.images:
            latencies = measure_latencies(arguments.model, path, Path(output_directory, path.name))
            print(path.name, *(f"{name} {seconds:.3f} s" for name, seconds in latencies.items()))


if __name__ == "__main__":
    main()
