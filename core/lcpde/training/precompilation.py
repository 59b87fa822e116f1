"""Compiles Numba kernels into the disk cache. Run as a module, it takes one compile target.

Compilation holds the GIL and cannot be cancelled, so the GUI runs it in a subprocess.
"""

import hashlib
import logging
import platform
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.directories import get_cache_directory
from lcpde.image.dtypes import from_float
from lcpde.methods import DEFAULT_METHOD, find_method, get_compile_target, parse_compile_target
from lcpde.model.base import Model
from lcpde.model.task_types import TaskType

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.05
_KERNEL_DIRECTORY = Path(__file__).parents[1] / "kernels"
_MINIMAL_SETTINGS = {"iterations": 1, "minibatch_steps": 1, "crops": 2}
_INFERENCE_TARGET, _ADJOINT_TARGET = f"{DEFAULT_METHOD}:inference", f"{DEFAULT_METHOD}:adjoint"
"""The default method's kernels are the slowest to compile, so they are split into two targets."""


def get_inference_target(model: Model) -> str:
    """Return the compile target that `model.apply` needs."""
    target = get_compile_target(model.method, model.task_type)
    return _INFERENCE_TARGET if target == DEFAULT_METHOD else target


def is_compiled(target: str) -> bool:
    """Return whether `compile_kernels(target)` has completed for the installed kernels."""
    return _get_marker_path(target).exists()


def compile_in_subprocess(target: str, cancel: CancellationToken) -> None:
    """Run `compile_kernels(target)` in a subprocess. Raise `RuntimeError` if it fails."""
    parse_compile_target(target)[0].check_installed()
    if target == DEFAULT_METHOD:
        subtargets = [_INFERENCE_TARGET, _ADJOINT_TARGET]
        if not any(map(is_compiled, subtargets)):
            _run_subprocesses(subtargets, cancel)
    _run_subprocesses([target], cancel)


def _run_subprocesses(targets: list[str], cancel: CancellationToken) -> None:
    logger.info("Compiling %s in subprocesses", ", ".join(targets))
    command = sys.executable, "-P", "-m", "lcpde.training.precompilation"
    with tempfile.TemporaryFile() as log, ExitStack() as exit_stack:
        start_process = partial(subprocess.Popen, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        processes = [exit_stack.enter_context(start_process([*command, name])) for name in targets]
        for process in processes:
            exit_stack.callback(process.kill)
        while any(process.poll() is None for process in processes):
            cancel.wait(_POLL_INTERVAL_SECONDS)
            check_cancelled(cancel)
        check_cancelled(cancel)
        if any(process.returncode for process in processes):
            log.seek(0)
            output = log.read().decode(errors="replace")
            raise RuntimeError(f"compiling {', '.join(targets)} failed:\n{output}")
    logger.info("Compiled %s", ", ".join(targets))


def compile_kernels(target: str) -> None:
    """Compile or load the kernels of `target` by running them on small gray and color images."""
    method, task_type = parse_compile_target(target)
    if target == _ADJOINT_TARGET:
        from lcpde.kernels.diffusion import compile_adjoint

        compile_adjoint()
    elif target == _INFERENCE_TARGET:
        from lcpde.methods.loading import load_pretrained_model

        _compile_inference(load_pretrained_model(), 3)
    else:
        for channel_count in 3, 1:
            model = train_minimal_model(method.name, task_type, channel_count)
            _compile_inference(model, channel_count)
    for completed in (target, _INFERENCE_TARGET) if target == DEFAULT_METHOD else (target,):
        marker_path = _get_marker_path(completed)
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()


def train_minimal_model(method: str, task_type: TaskType, channel_count: int) -> Model:
    """Train for two iterations on a synthetic pair, which calls every training kernel."""
    from lcpde.data.pairs import ArraySource, Pair
    from lcpde.training.run import Run

    setting_names = {setting.name for setting in find_method(method).settings}
    settings = {name: value for name, value in _MINIMAL_SETTINGS.items() if name in setting_names}
    noisy, clean = _create_synthetic_pair(channel_count)
    target = np.tri(len(clean), dtype=bool) if task_type.has_mask_targets else clean
    sources = ArraySource(noisy), ArraySource(target)
    pairs = [
        Pair("", *sources, validation=is_validation, shift=(0, 0))
        for is_validation in (False, True)
    ]
    run = Run(pairs, method, settings)
    list(run.steps(until=2))
    assert run.model
    return run.model


def _compile_inference(model: Model, channel_count: int) -> None:
    """Apply `model` and compute its metrics for each dtype that the kernels specialize on."""
    noisy = _create_synthetic_pair(channel_count)[0]
    for dtype in np.uint8, np.uint16, np.float32:
        result = model.apply(from_float(noisy, dtype))
        model.task_type.compute_scores(result, result)


def _create_synthetic_pair(channel_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a noisy and a clean image. The channels differ, or they would be detected as gray."""
    color = (0.4, 0.5, 0.6)[:channel_count]
    clean = np.full((48, 48, channel_count), color, np.float32).squeeze()
    return np.random.default_rng(0).normal(clean, 0.1).astype(np.float32), clean


@cache
def _compute_cache_key(kernel_directory: Path = _KERNEL_DIRECTORY) -> str:
    """Return a hash of everything that invalidates Numba's disk cache."""
    digest = hashlib.sha256(f"{sys.version}{version('numba')}{platform.machine()}".encode())
    for path in sorted(kernel_directory.rglob("*.py")):
        digest.update(f"{path}{path.stat().st_mtime}".encode())
    return digest.hexdigest()[:16]


def _get_marker_path(target: str) -> Path:
    return get_cache_directory() / "compiled" / f"{target.replace(':', '-')}-{_compute_cache_key()}"


if __name__ == "__main__":
    compile_kernels(sys.argv[1])
