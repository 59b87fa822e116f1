"""Record the results of short seeded runs, to verify that a refactoring changes none of them.

    python scripts/record_outputs.py baseline.json
    python scripts/record_outputs.py actual.json --only diffusion --compare baseline.json

The script uses only the documented API and command line, so it runs against any revision. It
omits durations and message text. Hashes are comparable only on the same machine and libraries.
"""

import argparse
import csv
import hashlib
import io
import json
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter

import lcpde
from lcpde.cli import main as run_cli

Result = dict[str, Any]
Case = Callable[[], Result]

FIXTURE_DIRECTORY = Path(__file__).resolve().parents[1] / "tests" / "model_files"
SEED = 1
TRAINING_SHAPE = 136, 152  # Larger than the patches, so that their positions affect the result.
TEST_SHAPE = 45, 58
FILE_SUFFIXES = "png", "jpg", "tif", "ome.tif", "webp", "bmp", "pnm", "npy"

PDE_SETTINGS = {"minibatch_steps": 8, "iterations": 3, "crops": 4, "time_steps": 2}
METHOD_SETTINGS: dict[str, dict[str, Any]] = {
    "diffusion": PDE_SETTINGS,
    "lcpde": PDE_SETTINGS,
    "lpde": PDE_SETTINGS,
    "rof": {"iterations": 20},
    "chambolle-lions": {"iterations": 10},
    "ctv": {"iterations": 20},
    "pl": {"iterations": 10},
    "chan-vese": {"iterations": 10},
    "mumford-shah": {"iterations": 5},
    "adversarial": {"iterations": 3, "time_steps": 2},
    "durr": {"iterations": 3, "time_steps": 3},
    "learned-chan-vese": {"iterations": 3, "time_steps": 2},
    "deep-level-sets": {"iterations": 3},
    "neural-ode": {"iterations": 3, "time_steps": 1},
}
SOLVERS = {
    "diffusion": ("ista", "fista", "learned"),
    "lcpde": ("ista", "fista", "learned"),
    "lpde": ("cg", "pcg", "learned"),
}
NEURAL_SEGMENTERS = "learned-chan-vese", "deep-level-sets", "neural-ode"
SEGMENTERS = "diffusion", "chan-vese", "mumford-shah", *NEURAL_SEGMENTERS
RESTORERS = tuple(name for name in METHOD_SETTINGS if name not in ("chan-vese", *NEURAL_SEGMENTERS))
DEGRADATIONS = {
    "blur": "blur:1.6+gaussian:2",
    "mosaic": "bayer",
    "jpeg": "jpeg:20",
    "poisson": "poisson:30+gaussian:4",
}


# Synthetic data


def quantize_image(image: np.ndarray) -> np.ndarray:
    return image.clip(0, 255).round().astype(np.uint8)


def add_noise(image: np.ndarray, seed: int) -> np.ndarray:
    return quantize_image(image + np.random.default_rng([seed, 1]).normal(0, 15, image.shape))


def generate_clean_image(shape: tuple[int, ...], seed: int) -> np.ndarray:
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4, axes=(0, 1))
    return quantize_image(128 + 70 * np.tanh(2 * field / field.std()))


@cache
def generate_noisy_image(shape: tuple[int, ...], seed: int = 99) -> np.ndarray:
    return add_noise(generate_clean_image(shape, seed), seed)


def generate_stack(plane_counts: tuple[int, ...]) -> np.ndarray:
    planes = [generate_noisy_image(TEST_SHAPE, seed) for seed in range(np.prod(plane_counts))]
    return np.reshape(planes, (*plane_counts, *TEST_SHAPE)).astype(np.uint16) * 257


def write_datasets() -> None:
    """Write each dataset to a subdirectory of the working directory."""
    for index in range(3):
        gray = generate_clean_image(TRAINING_SHAPE, index)
        color = generate_clean_image((*TRAINING_SHAPE, 3), index)
        mask = np.where(gray > 160, 255, 0).astype(np.uint8)
        sparse_mask = np.full_like(mask, 128)
        sparse_mask[::6] = mask[::6]
        pairs = {
            "gray": (add_noise(gray, index), gray),
            "color": (add_noise(color, index), color),
            "luminance": (color, quantize_image(color @ [0.3, 0.6, 0.1])),
            "masks": (add_noise(gray, index), mask),
            "sparse-masks": (add_noise(gray, index), sparse_mask),
            "shifted": (np.roll(add_noise(gray, index), (2, -1), (0, 1)), gray),
        }
        for name, pair in pairs.items():
            for role, image in zip(("input", "target"), pair, strict=True):
                Path(name, role).mkdir(parents=True, exist_ok=True)
                lcpde.write_image(f"{name}/{role}/{index}.png", image)
        channels = np.stack([gray, gray[::-1] // 2])
        for role, stack in (("input", add_noise(channels, index)), ("target", channels)):
            Path("channels", role).mkdir(parents=True, exist_ok=True)
            write_stack(f"channels/{role}/{index}.tif", stack.astype(np.uint16) * 257, "CYX")
        Path("unpaired").mkdir(exist_ok=True)
        lcpde.write_image(f"unpaired/{index}.png", generate_clean_image(gray.shape, index + 10))


def write_stack(path: str, stack: np.ndarray, axes: str) -> None:
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": axes})


# Summaries of results


def hash_array(array: np.ndarray) -> str:
    """Return the dtype, shape and SHA-256 of `array`. All NaN bit patterns hash equally."""
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), array.dtype.type("nan"), array)
    return f"{array.dtype} {array.shape} {hashlib.sha256(array.tobytes()).hexdigest()}"


def hash_image_file(path: str) -> str:
    is_tiff = path.endswith(".tif")  # `read_image` does not return every plane of a stack.
    return hash_array(tifffile.imread(path) if is_tiff else lcpde.read_image(path).pixels)


def summarize_json(value: Any, key: str = "") -> Any:
    """Return `value` with its strings and durations replaced by their type names."""
    if isinstance(value, dict):
        return {name: summarize_json(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [summarize_json(item, key) for item in value]
        return hash_array(np.array(items)) if len(items) > 20 and is_numeric(items) else items
    if isinstance(value, str) or "seconds" in key:
        return type(value).__name__
    return value


def is_numeric(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def summarize_model(model: Any) -> Result:
    """Return the fingerprint of `model` and the header and array hash of its saved file."""
    model.save("summary.lcpde")
    _, header_line, payload = Path("summary.lcpde").read_bytes().split(b"\n", 2)
    header = json.loads(header_line)
    for entry in (header, *header.get("members", {}).values()):
        entry["record"] = summarize_json(entry.get("record"))
    return {
        "fingerprint": model.fingerprint,
        "reloaded_fingerprint": lcpde.load("summary.lcpde").fingerprint,
        "header": header,
        "arrays": hashlib.sha256(payload[:-32]).hexdigest(),  # Without the trailing checksum.
    }


def hash_outputs(model: Any) -> Result:
    """Apply `model` to each dtype and channel layout. A rejected input records the error type."""
    gray, color = generate_noisy_image(TEST_SHAPE), generate_noisy_image((*TEST_SHAPE, 3))
    inputs = {"alpha": np.dstack([color, gray])}
    for name, image in (("gray", gray), ("color", color)):
        with_nan = image.astype(np.float32) / 255
        with_nan[10:14, 20:25] = np.nan
        inputs[f"{name}-uint8"] = image
        inputs[f"{name}-uint16"] = image.astype(np.uint16) * 257
        inputs[f"{name}-float32-nan"] = with_nan
    outputs = {"strength": hash_array(model.apply(gray, strength=0.6))}
    for name, image in inputs.items():
        try:
            outputs[name] = hash_array(model.apply(image))
        except lcpde.LcpdeError:
            outputs[name] = "LcpdeError"
    return outputs


def run_command(command: str) -> str:
    """Run `lcpde COMMAND` in this process and return its stdout."""
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        exit_status = run_cli(command.split())
    if exit_status:
        raise RuntimeError(f"`lcpde {command}` exited with {exit_status}: {stderr.getvalue()}")
    return stdout.getvalue()


def read_csv(path: str) -> list[list[str]]:
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


# Cases


@cache
def train_model(method: str, data: str, **options: Any) -> Any:
    return lcpde.train(data, method, seed=SEED, **METHOD_SETTINGS[method] | options)


def save_model(method: str, data: str) -> str:
    path = f"{method}-{data}.lcpde"
    train_model(method, data).save(path)
    return path


def record_model(model: Any) -> Result:
    return summarize_model(model) | {"outputs": hash_outputs(model)}


def record_training(method: str, data: str, **options: Any) -> Result:
    return record_model(train_model(method, data, **options))


def record_continuation(method: str, data: str) -> Result:
    return record_model(lcpde.train(data, seed=SEED + 1, start=train_model(method, data)))


def record_bursts(method: str) -> Result:
    images = [generate_clean_image(TRAINING_SHAPE, index) for index in range(2)]
    bursts = [
        np.stack([add_noise(image, 4 * index + frame) for frame in range(4)])
        for index, image in enumerate(images)
    ]
    return record_model(
        lcpde.train(bursts, method, seed=SEED, bursts=True, **METHOD_SETTINGS[method])
    )


def record_multichannel(method: str) -> Result:
    model = train_model(method, "channels")
    write_stack("channels.tif", generate_stack((2, 2)), "ZCYX")
    run_command(f"apply {save_model(method, 'channels')} channels.tif -o out.tif --overwrite")
    outputs = {str(channel): hash_outputs(model.for_channel(channel)) for channel in range(2)}
    return summarize_model(model) | {"outputs": outputs, "stack": hash_image_file("out.tif")}


def record_tiled_output(method: str, data: str) -> Result:
    """Apply the model to an image that exceeds its maximum tile size."""
    is_neural = method in ("adversarial", "durr", *NEURAL_SEGMENTERS)
    shape = (760, 710) if is_neural else (1100, 1000)
    if (method, data) == ("diffusion", "masks"):
        shape = 1500, 1420
    return {"output": hash_array(train_model(method, data).apply(generate_noisy_image(shape)))}


def record_memory_limited_output() -> Result:
    """Apply a variational model to an image whose solver state exceeds the 1 GiB limit."""
    image = np.tile(generate_noisy_image((*TRAINING_SHAPE, 3)), (21, 19, 1))
    model = train_model("chambolle-lions", "color", iterations=2)
    return {"output": hash_array(model.apply(image))}


def record_patch_tuning(method: str, segments: bool) -> Result:
    """Tune a classical method on pairs that exceed its pixel budget, so that it uses patches."""
    pairs = []
    for seed in range(3):
        clean = generate_clean_image((1000, 1100), seed)
        pairs.append((add_noise(clean, seed), clean > 160 if segments else clean))
    return record_model(lcpde.train(pairs, method, seed=SEED, **METHOD_SETTINGS[method]))


def record_dask_output(method: str, data: str) -> Result:
    import dask.array as da

    volume = np.stack([generate_noisy_image((150, 170), seed) for seed in range(2)])
    output = train_model(method, data).apply(da.from_array(volume, chunks=(1, 80, 100)))
    return {"output": hash_array(output.compute()), "chunks": output.chunks}


def record_pretrained() -> Result:
    model = lcpde.load("auto")
    tiled_output = model.apply(generate_noisy_image((1100, 1000, 3)))
    return record_model(model) | {"tiled": hash_array(tiled_output)}


def record_fixture(path: Path) -> Result:
    model = lcpde.load(path)
    with np.load(path.with_suffix(".npz")) as arrays:
        return record_model(model) | {"fixture": hash_array(model.apply(arrays["image"]))}


def record_format_exports() -> Result:
    model_path, result = save_model("diffusion", "color"), {}
    for suffix in FILE_SUFFIXES:
        lcpde.write_image(f"source.{suffix}", generate_noisy_image((*TEST_SHAPE, 3)))
        run_command(f"apply {model_path} source.{suffix} -o exported.{suffix}")
        result[suffix] = hash_image_file(f"exported.{suffix}")
    return result


def record_stack_exports() -> Result:
    model_path = save_model("diffusion", "gray")
    write_stack("stack.tif", generate_stack((3, 2)), "ZCYX")
    np.save("stack.npy", generate_stack((5,)))
    run_command(f"apply {model_path} stack.tif -o stack-out.tif --skip-channel 2 --strength 0.8")
    run_command(f"apply {model_path} stack.npy -o stack-out.npy --axes ZYX")
    run_command(f"apply {model_path} gray/input -o batch --report report.csv")
    return {
        "tif": hash_image_file("stack-out.tif"),
        "npy": hash_array(np.load("stack-out.npy")),
        "directory": [hash_image_file(f"batch/{index}.png") for index in range(3)],
        "report_header": read_csv("report.csv")[0],
    }


def record_mask_exports() -> Result:
    command = f"apply {save_model('chan-vese', 'masks')} masks/input/0.png"
    run_command(f"{command} -o mask.png")
    run_command(f"{command} -o labels.png --as labels --split")
    run_command(f"{command} -o areas.csv")
    result: Result = {name: hash_image_file(f"{name}.png") for name in ("mask", "labels")}
    return result | {"areas": read_csv("areas.csv")}


def record_command(command: str, has_table: bool = False) -> Result:
    """Return the JSON keys and numbers of `command` and, if `has_table`, its CSV header."""
    Path("table.csv").unlink(missing_ok=True)
    stdout = run_command(f"{command} --json" + (" -o table.csv" if has_table else ""))
    csv_header = read_csv("table.csv")[0] if has_table else None
    return {"json": summarize_json(json.loads(stdout)), "csv_header": csv_header}


def record_model_commands(method: str, data: str, flags: str = "") -> Result:
    settings = " ".join(f"{name}={value}" for name, value in METHOD_SETTINGS[method].items())
    options = f"--method {method} --seed {SEED} {flags} --set {settings}"
    return {
        "train": record_command(f"train {data} -o cli.lcpde {options}"),
        "model": summarize_model(lcpde.load("cli.lcpde")),
        "evaluate": record_command(f"evaluate cli.lcpde {data}", has_table=True),
        "show": record_command("show cli.lcpde"),
    }


def generate_cases() -> Iterator[tuple[str, Case]]:
    """Yield each case with its name, which starts with the method or command name."""
    for data, methods in (("gray", RESTORERS), ("masks", SEGMENTERS)):
        for method in methods:
            yield f"{method}/{data}", partial(record_training, method, data)
            yield f"{method}/{data}/tiled", partial(record_tiled_output, method, data)
    for method in RESTORERS:
        yield f"{method}/color", partial(record_training, method, "color")
    for method in SEGMENTERS:
        yield f"{method}/sparse-masks", partial(record_training, method, "sparse-masks")
    for method, solvers in SOLVERS.items():
        for solver in solvers:
            case = partial(record_training, method, "gray", solver=solver)
            yield f"{method}/solver-{solver}", case
    for method in ("lcpde", "lpde"):
        yield f"{method}/preset-paper", partial(record_training, method, "color", preset="paper")
    for method in SOLVERS:
        yield f"{method}/no-targets", partial(record_training, method, "gray/input", targets=False)
    for method in ("diffusion", "lcpde"):
        yield f"{method}/bursts", partial(record_bursts, method)
        yield f"{method}/color-to-gray", partial(record_training, method, "luminance")
        for name, degradation in DEGRADATIONS.items():
            case = partial(record_training, method, "color/target", degrade=degradation)
            yield f"{method}/degrade-{name}", case
    for method in ("rof", "adversarial"):
        case = partial(record_training, method, "gray/target", degrade=DEGRADATIONS["blur"])
        yield f"{method}/degrade-blur", case
    for method in ("diffusion", "rof"):
        yield f"{method}/multichannel", partial(record_multichannel, method)
    for method in ("diffusion", "lcpde", "lpde", "adversarial", "durr"):
        yield f"{method}/gray/continued", partial(record_continuation, method, "gray")
    for method in ("diffusion", "deep-level-sets"):
        yield f"{method}/masks/continued", partial(record_continuation, method, "masks")
    for method, data in (("diffusion", "gray"), ("diffusion", "masks"), ("rof", "gray")):
        yield f"{method}/{data}/dask", partial(record_dask_output, method, data)
        yield f"{method}/{data}/commands", partial(record_model_commands, method, data)
    case = partial(record_training, "adversarial", "gray/input", clean="unpaired")
    yield "adversarial/unpaired", case
    yield "chambolle-lions/memory-limit", record_memory_limited_output
    yield "rof/patch-tuning", partial(record_patch_tuning, "rof", segments=False)
    yield "chan-vese/patch-tuning", partial(record_patch_tuning, "chan-vese", segments=True)
    yield "diffusion/shifted", partial(record_training, "diffusion", "shifted")
    yield "diffusion/pretrained-auto", record_pretrained
    yield "diffusion/export-formats", record_format_exports
    yield "diffusion/export-stacks", record_stack_exports
    yield "chan-vese/export-masks", record_mask_exports
    flags = "--solver ista --change 2:lambda=0.002 --until 4"
    yield "lcpde/live-change/commands", partial(record_model_commands, "lcpde", "gray", flags)
    for path in sorted(FIXTURE_DIRECTORY.glob("version-1-*.lcpde")):
        yield f"{path.stem.removeprefix('version-1-')}/fixture", partial(record_fixture, path)
    for data, method in (("gray", "rof"), ("masks", "chan-vese")):
        command = f"compare {data} --methods diffusion,{method}"
        command += " --set iterations=3 minibatch_steps=8 crops=4"
        yield f"compare/{data}", partial(record_command, command, has_table=True)
    yield "methods/json", partial(record_command, "methods")
    command = "scheme --cells 40 --time 0.1 --refinement 4"
    yield "scheme/burgers", partial(record_command, command, has_table=True)


# Recording and comparison


def is_selected(name: str, substrings: list[str]) -> bool:
    return not substrings or any(substring in name for substring in substrings)


def run_cases(substrings: list[str]) -> dict[str, Result]:
    """Run the selected cases in a temporary directory. A failed case records an `error`."""
    results = {}
    with TemporaryDirectory() as directory, chdir(directory):
        write_datasets()
        for name, case in generate_cases():
            if not is_selected(name, substrings):
                continue
            start_time = time.process_time()
            try:
                results[name] = json.loads(json.dumps(case()))
            except Exception as error:
                traceback.print_exc()
                results[name] = {"error": repr(error)}
            print(f"{name}: {time.process_time() - start_time:.1f} CPU s", file=sys.stderr)
    return results


def find_differences(actual: Any, expected: Any, path: str = "") -> Iterator[str]:
    """Yield one line for each JSON value that differs between `actual` and `expected`."""
    if isinstance(actual, list) and isinstance(expected, list):
        actual, expected = dict(enumerate(actual)), dict(enumerate(expected))
    if isinstance(actual, dict) and isinstance(expected, dict):
        for key in expected | actual:
            values = actual.get(key, "<missing>"), expected.get(key, "<missing>")
            yield from find_differences(*values, f"{path}[{key}]")
    elif json.dumps(actual) != json.dumps(expected):
        yield f"{path}: {actual!r:.200}; expected {expected!r:.200}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path, metavar="OUTPUT.json")
    parser.add_argument("--only", nargs="+", action="extend", default=[], metavar="NAME_SUBSTRING")
    parser.add_argument("--compare", type=Path, metavar="BASELINE.json")
    arguments = parser.parse_args()
    if not any(is_selected(name, arguments.only) for name, _ in generate_cases()):
        parser.error(f"no case name contains any of --only {arguments.only}")
    baseline = json.loads(arguments.compare.read_text("utf-8")) if arguments.compare else None

    warnings.simplefilter("ignore", UserWarning)
    print(f"Recording {Path(lcpde.__file__).parent}", file=sys.stderr)
    results = run_cases(arguments.only)
    arguments.output.write_text(json.dumps(results, indent=1) + "\n", "utf-8")

    failures = [f"[{name}]: {case['error']}" for name, case in results.items() if "error" in case]
    if baseline is not None:
        expected = {name: baseline[name] for name in baseline if is_selected(name, arguments.only)}
        failures += find_differences(results, expected)
    print(*failures, f"{len(results)} cases, {len(failures)} errors or differences", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
