"""Runs the manual's commands and Python examples on small crops of the bundled samples."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import lcpde
from lcpde.image.dtypes import from_float
from lcpde.samples import SAMPLES
from lcpde.training import Run
from support.pair_directories import run_command

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
EXAMPLE_PATTERN = re.compile(r"```(sh|python)\n(.*?)```|\| `(lcpde train [^`]*)` \|", re.DOTALL)


def load_sample_crops(sample_name):
    pairs = next(sample for sample in SAMPLES if sample.name == sample_name).pairs()
    crops = [[image[40:120, 40:120] for image in pair.load()] for pair in pairs[:4]]
    return [
        [from_float(crop, np.uint8) if crop.dtype.kind == "f" else crop for crop in pair]
        for pair in crops
    ]


def write_images(directory, images):
    for name, image in zip("abcd", images, strict=False):
        lcpde.write_image(f"{directory}/{name}.png", image)


@pytest.fixture
def prepare_examples(tmp_path, monkeypatch):
    """Limit training to two iterations, and return a function that writes the examples' files."""
    steps = Run.steps
    monkeypatch.setattr(Run, "steps", lambda run, until=None: steps(run, 2))
    monkeypatch.chdir(tmp_path)

    def write_example_files(sample):
        """Write the files of `sample`, and return the variables that the examples assume."""
        inputs, targets = zip(*load_sample_crops(sample), strict=True)
        noise = np.random.default_rng(0).integers(0, 20, (3, *inputs[0].shape), np.uint8)
        frames = inputs[0] // 2 + noise
        for directory in "pairs", "cells", "unseen":
            write_images(f"{directory}/input", inputs)
            write_images(f"{directory}/target", targets)
        for directory, images in ("clean", targets), ("new", inputs), ("frames", frames):
            write_images(directory, images)
        lcpde.write_image("photo.png", inputs[0])
        arrays = {
            "noisy": inputs[0],
            "clean": targets[0],
            "noisy2": inputs[1],
            "clean2": targets[1],
        }
        return arrays | {"lcpde": lcpde, "array": inputs[0], "frames": frames}

    return write_example_files


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::lcpde.api.DataWarning")
@pytest.mark.parametrize(
    ("page", "sample"),
    [("command-line", "denoising"), ("pairs", "microscopy"), ("segmentation", "segmentation")],
)
def test_manual_page_examples_run(prepare_examples, page, sample, capsys):
    variables = prepare_examples(sample)
    examples = EXAMPLE_PATTERN.findall((DOCS_DIRECTORY / f"{page}.md").read_text("utf-8"))
    assert len(examples) >= 2
    for language, block, table_command in examples:
        if language == "python":
            exec(block, variables)
            continue
        for line in (block or table_command).splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert (program, run_command(*arguments)) == ("lcpde", 0), (
                line,
                capsys.readouterr().err,
            )
            assert "-o" not in arguments or Path(arguments[arguments.index("-o") + 1]).exists()
