"""Add a small model of each method to tests/model_files, with its result on a test image.

    python scripts/write_model_fixtures.py [METHOD ...]

Later releases must still load these files, so an existing file is never overwritten.
"""

import sys
from pathlib import Path

import numpy as np

import lcpde
from lcpde.methods import METHODS, find_method
from lcpde.methods.base import Method
from lcpde.model.serialization import FORMAT_VERSION, SUFFIX
from lcpde.model.task_types import RESTORE, SEGMENT, TaskType

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "tests" / "model_files"
FAST_SETTINGS = {"minibatch_steps": 40, "iterations": 3, "crops": 4, "time_steps": 2, "levels": 2}
FAST_NEURAL_SETTINGS = {
    RESTORE: {"iterations": 60, "rate": 0.01, "time_steps": 3},
    SEGMENT: {"iterations": 60, "rate": 0.03, "time_steps": 3},
}


def generate_pair(seed: int, block_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a noisy and a clean uint8 RGB image, with `block_count` 8-pixel blocks per axis."""
    rng = np.random.default_rng(seed)
    clean = np.kron(rng.integers(50, 200, (block_count, block_count, 3)), np.ones((8, 8, 1)))
    noisy = rng.normal(clean, 12).clip(0, 255).round()
    return noisy.astype(np.uint8), clean.astype(np.uint8)


def write_fixture(method: Method, task_type: TaskType) -> None:
    """Write the model file and its .npz of test input and result, unless the model file exists."""
    task_suffix = "" if task_type is method.task_type else f"-{task_type.name}"
    path = FIXTURE_DIRECTORY / f"version-{FORMAT_VERSION}-{method.name}{task_suffix}{SUFFIX}"
    if path.exists():
        return
    pairs = [generate_pair(seed, 10) for seed in range(3)]
    if task_type.has_mask_targets:
        pairs = [(noisy, clean.mean(2) > 125) for noisy, clean in pairs]
    overrides = FAST_NEURAL_SETTINGS[task_type] if method.is_neural else FAST_SETTINGS
    setting_names = {setting.name for setting in method.settings}
    settings = {name: value for name, value in overrides.items() if name in setting_names}
    model = lcpde.train(pairs, method.name, **(settings if method.needs_training else {}))
    model.save(path)
    image = generate_pair(3, 3)[0]
    np.savez_compressed(path.with_suffix(".npz"), image=image, result=model.apply(image))
    print(path)


def main(method_names: list[str]) -> None:
    for method in map(find_method, method_names):
        for task_type in method.task_types:
            write_fixture(method, task_type)


if __name__ == "__main__":
    main(sys.argv[1:] or list(METHODS))
