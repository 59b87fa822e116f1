"""Measure the time and peak memory of the commands that read pairs, from thumbnails to stacks.

    python benchmarks/dataset_commands.py IMAGE_DIRECTORY [--jobs NAME ...] [--sizes NAME ...]

Each job runs in a separate process, so its time includes start-up and reading. Training runs for
one step, because the time of later steps does not depend on the image size.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from benchmark_utils import add_noise, build_collage, measure_time_and_memory

import lcpde
from lcpde._utils.tables import Column, Table

DATASET_SIZES = {"thumbnail": (8, 0.02, "png"), "1MP": (8, 1, "png"), "24MP": (4, 24, "jpg")}
"""The pair count, megapixels and file suffix of each color dataset."""
STACK_PLANE_COUNT, STACK_PLANE_SIZE = 200, 512

REPORT_SCRIPT = """
import lcpde
from lcpde.project.datasets import load_pairs
from lcpde.report import write_report
write_report("report.html", lcpde.load("auto"), pairs=load_pairs("pairs"))
"""
SWEEP_SCRIPT = """
from lcpde.project.datasets import load_pairs
from lcpde.sweeps import StepGrid
StepGrid(load_pairs("pairs"), settings={"effort": "draft"}, iterations=1).finish()
"""
COMMANDS = {
    "train": "train pairs -o m.lcpde --until 1",
    "train-degrade": "train pairs/target -o m.lcpde --until 1 --degrade gaussian:25",
    "train-bursts": "train burst -o m.lcpde --until 1 --bursts",
    "evaluate": "evaluate auto pairs",
    "evaluate-degrade": "evaluate auto pairs/target --degrade gaussian:25",
    "compare": "compare pairs pairs --methods diffusion,lcpde --set minibatch_steps=1 iterations=1",
    "show": "show auto",
    "methods": "methods",
}
JOBS = {name: ["-m", "lcpde", *command.split()] for name, command in COMMANDS.items()}
JOBS |= {"report": ["-c", REPORT_SCRIPT], "sweep": ["-c", SWEEP_SCRIPT]}


def write_color_dataset(image_directory: Path, size: str, output_directory: Path) -> None:
    """Write pairs/input/, pairs/target/ and burst/ for the entry `size` of `DATASET_SIZES`."""
    pair_count, megapixels, suffix = DATASET_SIZES[size]
    collage = build_collage(image_directory, max(megapixels, 4))
    height, width = build_collage(image_directory, megapixels).shape[:2]
    for index, stem in enumerate("abcdefgh"[:pair_count]):
        clean, name = np.roll(collage, 517 * index, (0, 1))[:height, :width], f"{stem}.{suffix}"
        lcpde.write_image(output_directory / "pairs/target" / name, clean)
        lcpde.write_image(output_directory / "pairs/input" / name, add_noise(clean, index))
        frame = add_noise(collage[:height, :width], index)
        lcpde.write_image(output_directory / f"burst/frame{index}.{suffix}", frame)


def write_stack_dataset(image_directory: Path, output_directory: Path) -> None:
    """Write one 16-bit grayscale stack to each of pairs/input/, pairs/target/ and burst/."""
    collage = build_collage(image_directory, 4)[..., 1] * np.uint16(257)
    clean_planes = [
        collage[3 * z :, 7 * z :][:STACK_PLANE_SIZE, :STACK_PLANE_SIZE]
        for z in range(STACK_PLANE_COUNT)
    ]
    for subdirectory, axes, planes in (
        ("pairs/target", "ZYX", clean_planes),
        ("pairs/input", "ZYX", [add_noise(plane, z) for z, plane in enumerate(clean_planes)]),
        ("burst", "TYX", [add_noise(clean_planes[0], t) for t in range(STACK_PLANE_COUNT)]),
    ):
        path = output_directory / subdirectory / "a.tif"
        path.parent.mkdir(parents=True)
        tifffile.imwrite(path, np.stack(planes), imagej=True, metadata={"axes": axes})


def measure_job(job: str, dataset_directory: Path) -> str:
    seconds, peak_mb = measure_time_and_memory(*JOBS[job], working_directory=dataset_directory)
    return f"{seconds:.1f} s, {peak_mb:.0f} MB"


def main() -> None:
    sizes = [*DATASET_SIZES, "stack"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes)
    parser.add_argument("--cache", type=Path, help="a directory that keeps the generated datasets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = arguments.cache or Path(temporary_directory)
        for size in arguments.sizes:
            if (root / size).exists():
                continue
            if size == "stack":
                write_stack_dataset(arguments.image_directory, root / size)
            else:
                write_color_dataset(arguments.image_directory, size, root / size)
        rows = [
            [job, *(measure_job(job, root / size) for size in arguments.sizes)]
            for job in arguments.jobs
        ]
    print(Table([*map(Column, ["Job", *arguments.sizes])], rows).as_markdown())


if __name__ == "__main__":
    main()
