"""Time each method through each interface, on inputs from a thumbnail to a stack.

    python benchmarks/speed.py IMAGE_DIRECTORY [--methods NAME ...] [--sizes NAME ...]

Each cell is "API / command line / window" in seconds, from single runs. The command line's time
includes start-up, and reading and writing an uncompressed TIFF. The window's time is from dropping
that file until it is exported, including the exact preview. Without a display, set
QT_QPA_PLATFORM=offscreen.
"""

import argparse
import multiprocessing
import tempfile
import timeit
import warnings
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from benchmark_utils import add_noise, build_collage, run_cli

import lcpde
from lcpde.methods import METHODS, get_compile_target, parse_compile_target
from lcpde.model.base import Model
from lcpde.training.precompilation import compile_kernels

MEGAPIXELS_BY_SIZE = {"thumbnail": 0.02, "1MP": 1, "24MP": 24, "stack": 0.26}
CHANNELS_BY_COLOR_MODE: dict[str, int | slice] = {"gray": 1, "color": slice(None)}
STACK_PLANE_COUNT = 200
COMPILE_TARGETS = list(
    dict.fromkeys(
        get_compile_target(name, task_type)
        for name, method in METHODS.items()
        for task_type in method.task_types
    )
)
FAST_SETTINGS = {"minibatch_steps": 100, "iterations": 3, "crops": 16}
FAST_NEURAL_SETTINGS = {"iterations": 30, "shrink": 1}


def create_model(compile_target: str, clean: np.ndarray) -> Model:
    """Return a model trained for a few iterations. Inference time barely depends on training."""
    method, task_type = parse_compile_target(compile_target)
    if not method.needs_training:
        return method.make_model({}, {})
    target = np.atleast_3d(clean)[..., 0] > 127 if task_type.has_mask_targets else clean
    overrides = FAST_NEURAL_SETTINGS if method.is_neural else FAST_SETTINGS
    setting_names = {setting.name for setting in method.settings}
    settings = {name: value for name, value in overrides.items() if name in setting_names}
    model = lcpde.train([(add_noise(clean), target)], method.name, **settings)
    # An undertrained `durr` policy stops at random steps. Without a policy, the model takes as many
    # steps as a fully trained one.
    arrays = {key: array for key, array in model.arrays.items() if not key.startswith("policy.")}
    return method.make_model(model.settings, arrays)


def measure_window(model_path: Path, input_path: Path, output_path: Path) -> tuple[float, float]:
    """Return the seconds until the export finishes, and the longest stall in seconds.

    Call it in a separate process, because the window changes the thread switch interval.
    """
    from window_latency import measure_latencies

    seconds = measure_latencies(model_path, input_path, output_path)
    return seconds["exact"] + seconds["export"], seconds["stall"]


def write_input(path: Path, planes: list[np.ndarray]) -> None:
    axes = "Z" * (len(planes) > 1) + "YXS"[: planes[0].ndim]
    tifffile.imwrite(path, np.squeeze(planes), imagej=True, metadata={"axes": axes})


def measure_model(
    model: Model, inputs: list[list[np.ndarray]], window_executor: Executor, directory: Path
) -> list[str]:
    """Return one table cell for each list of planes in `inputs`, then the longest stall in ms."""
    paths = directory / "model.lcpde", directory / "input.tif", directory / "output.tif"
    model_path, input_path, output_path = paths
    model.save(model_path)
    warm_up_image = inputs[0][0][:64, :64]
    model.apply(warm_up_image)
    write_input(input_path, [warm_up_image])
    window_executor.submit(measure_window, *paths).result()
    cells, stalls = [], []
    for planes in inputs:
        write_input(input_path, planes)
        api_seconds = timeit.timeit(partial(list, map(model.apply, planes)), number=1)
        command = "apply", model_path, input_path, "-o", output_path, "--overwrite"
        cli_seconds = timeit.timeit(partial(run_cli, *command), number=1)
        window_seconds, stall = window_executor.submit(measure_window, *paths).result()
        durations = api_seconds, cli_seconds, window_seconds
        cells.append(" / ".join(f"{float(f'{seconds:.2g}'):g}" for seconds in durations))
        stalls.append(stall)
    return [*cells, f"{1000 * max(stalls):.0f}"]


def main() -> None:
    sizes, color_modes = list(MEGAPIXELS_BY_SIZE), list(CHANNELS_BY_COLOR_MODE)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("--methods", nargs="+", choices=COMPILE_TARGETS, default=COMPILE_TARGETS)
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes)
    parser.add_argument("--color-modes", nargs="+", choices=color_modes, default=color_modes)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    images = {
        size: add_noise(build_collage(arguments.image_directory, MEGAPIXELS_BY_SIZE[size]))
        for size in arguments.sizes
    }
    clean = build_collage(arguments.image_directory, 0.2)
    print("| Method |", " | ".join(images), "| Longest stall (ms) |")
    print("|---|" + "--:|" * (len(images) + 1))
    with (
        tempfile.TemporaryDirectory() as directory,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as window_executor,
    ):
        for compile_target in arguments.methods:
            compile_kernels(compile_target)
            for color_mode in arguments.color_modes:
                channels = CHANNELS_BY_COLOR_MODE[color_mode]
                inputs = [
                    [image[..., channels].copy()] * (STACK_PLANE_COUNT if size == "stack" else 1)
                    for size, image in images.items()
                ]
                model = create_model(compile_target, clean[..., channels])
                cells = measure_model(model, inputs, window_executor, Path(directory))
                print(f"| `{compile_target}`, {color_mode} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
