"""Runs every Python code block of README.md and docs/*.md on small generated data."""

import re
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import lcpde
import lcpde.sweeps
from lcpde.cli import main

ROOT = next(path for path in Path(__file__).parents if (path / "pyproject.toml").exists())
PDE_SETTINGS = {"minibatch_steps": 8, "iterations": 2, "crops": 4, "time_steps": 2}
OUTPUT_PATH_PATTERN = r"\b(?:save\w*|write_\w+|to_zarr)\(\"([^\"]+)\""


def find_examples():
    """Return the source of each block by "page:index", padded to preserve its line numbers."""
    examples = {}
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text("utf-8")
        for index, match in enumerate(re.finditer(r"```python\n(.*?)```", text, re.S)):
            padding = "\n" * text.count("\n", 0, match.start(1))
            examples[f"{page.relative_to(ROOT).as_posix()}:{index}"] = padding + match[1]
    return examples


EXAMPLES = find_examples()


def generate_pair(seed):
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=(72, 80)), 4)
    clean = 128 + 70 * np.tanh(2 * field / field.std())
    return add_noise(clean, rng), clean.round().astype(np.uint8)


def add_noise(image, rng):
    return (image + rng.normal(0, 15, image.shape)).clip(0, 255).round().astype(np.uint8)


def write_images(directory, images):
    Path(directory).mkdir(parents=True)
    for index, image in enumerate(images):
        lcpde.write_image(f"{directory}/{index}.png", image)


def write_pairs(directory, seeds, has_masks=False):
    inputs, targets = zip(*map(generate_pair, seeds), strict=True)
    if has_masks:
        targets = [np.where(target > 160, 255, 0).astype(np.uint8) for target in targets]
    write_images(f"{directory}/input", inputs)
    write_images(f"{directory}/target", targets)


def write_input_files(source):
    """Create the files that the examples read in the working directory."""
    noisy, _ = generate_pair(0)
    write_pairs("pairs", range(4))
    write_pairs("cells", range(3), has_masks=True)
    write_pairs("unseen", [4], has_masks='"cells/"' in source)
    write_images("noisy", [generate_pair(seed)[0] for seed in range(2)])
    write_images("clean", [generate_pair(seed)[1] for seed in range(2, 4)])
    lcpde.write_image("photo.png", noisy)
    lcpde.write_image("photo.jpg", noisy)
    if 'open("camera.lcpde"' in source:
        lcpde.train("pairs").save("camera.lcpde")
    if "noisy.zarr" in source:
        pytest.importorskip("zarr")
        pytest.importorskip("dask.array").from_array(np.stack([noisy] * 2)).to_zarr("noisy.zarr")


def create_variables():
    """Return the names that the examples use without defining them."""
    (noisy, clean), (noisy2, clean2) = generate_pair(0), generate_pair(1)
    frames = add_noise(np.stack([clean] * 4), np.random.default_rng(0))
    pairs = {"noisy": noisy, "clean": clean, "noisy2": noisy2, "clean2": clean2}
    return {"lcpde": lcpde, "array": noisy, "frames": frames, **pairs}


def run_example(name, monkeypatch):
    module = ModuleType("documentation_example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    vars(module).update(create_variables())
    exec(compile(EXAMPLES[name], ROOT / name.partition(":")[0], "exec"), vars(module))
    return module


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def short_training(monkeypatch):
    """Reduce the default iteration counts. An example's own arguments take precedence."""
    train = lcpde.train

    def train_with_few_iterations(data, method=None, *arguments, **keywords):
        defaults = PDE_SETTINGS if method in (None, "diffusion", "lcpde") else {"iterations": 2}
        return train(data, method, *arguments, **defaults | keywords)

    settings = {"lcpde": PDE_SETTINGS, "rof": {"iterations": 10}}
    monkeypatch.setattr(lcpde, "train", train_with_few_iterations)
    monkeypatch.setattr(lcpde, "compare", partial(lcpde.compare, settings=settings))
    lambda_path = partial(lcpde.sweeps.LambdaPath, settings=PDE_SETTINGS)
    monkeypatch.setattr(lcpde.sweeps, "LambdaPath", lambda_path)


def test_find_examples_includes_readme_and_manual():
    assert {"README.md:0", "docs/command-line.md:0"} <= EXAMPLES.keys()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::lcpde.api.DataWarning")
@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize("name", EXAMPLES)
def test_example_runs_and_produces_outputs(name, monkeypatch):
    source = EXAMPLES[name]
    if "adversarial" in source:
        pytest.importorskip("torch")
    write_input_files(source)

    variables = vars(run_example(name, monkeypatch))

    output_paths = re.findall(OUTPUT_PATH_PATTERN, source)
    assert [path for path in output_paths if not Path(path).exists()] == []
    image = variables["array"]
    for result_name in re.findall(r"^(\w+) = .*\.apply\(", source, re.M):
        assert variables[result_name].shape == image.shape
        assert variables[result_name].dtype == (bool if result_name == "mask" else image.dtype)
    if "model" in variables:
        assert variables["model"].apply(image).shape[:2] == image.shape
    if "comparison" in variables:
        assert all(row.run.model for row in variables["comparison"].rows)
    if "arrays" in variables:
        np.testing.assert_equal(variables["arrays"], lcpde.load("camera.lcpde").arrays)


def test_custom_method_example_trains_saves_and_applies(monkeypatch):
    from lcpde.methods import METHODS

    (name,) = [name for name, source in EXAMPLES.items() if "METHOD = " in source]
    monkeypatch.setitem(METHODS, "heat", run_example(name, monkeypatch).METHOD)
    write_pairs("pairs", range(4))
    assert main(["train", "pairs", "-o", "heat.lcpde", "--method", "heat", "--max-sigma", "2"]) == 0
    scores = lcpde.evaluate(lcpde.load("heat.lcpde"), "pairs")
    assert scores.result.psnr > scores.input.psnr + 3
