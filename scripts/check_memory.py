"""Run every method's kernels under Valgrind, because they have no bounds checks.

    python scripts/check_memory.py

It needs Linux and `valgrind`, which supports AVX2 but not AVX-512, and takes about 11 minutes.
"""

import os
import subprocess
import sys
import tempfile
import warnings

import numpy as np

from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource
from lcpde.methods import METHODS
from lcpde.metrics import ssim
from lcpde.training import Run
from lcpde.training.precompilation import train_minimal_model

IMAGE_SHAPES = (1, 1), (2, 33), (17, 3), (16, 16), (31, 48), (64, 65), (130, 79), (450, 40)
VALGRIND_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "PYTHONMALLOC": "malloc",
}
VALGRIND_COMMAND = (
    "valgrind",
    "-q",
    "--undef-value-errors=no",
    "--redzone-size=1024",
    "--error-exitcode=1",
)
LOADER_SUPPRESSION = "{\n loader\n Memcheck:Addr8\n ...\n fun:_dl_map_object*\n}\n"


def run_kernels() -> None:
    """Train each non-neural method, and apply its model to images of `IMAGE_SHAPES`."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    for channel_count in 1, 3:
        models = [
            train_minimal_model(method.name, task_type, channel_count)
            for method in METHODS.values()
            for task_type in method.task_types
            if not method.is_neural
        ]
        models += [
            METHODS[name].make_model({"blur": 1.5, "iterations": 8}, {})
            for name in ("rof", "chambolle-lions")
        ]
        clean = ArraySource(
            rng.random((12, 12, channel_count), np.float32).repeat(8, 0).repeat(8, 1)
        )
        for degradation in "blur:1.6", "bayer":
            if channel_count == 3 or degradation != "bayer":
                settings = {"minibatch_steps": 1, "iterations": 1, "crops": 2}
                run = Run([Pair.from_single_image("", clean, degradation)], settings=settings)
                list(run.steps())
                models += [run.model] if run.model else []
        for model in models:
            for shape in IMAGE_SHAPES:
                image = rng.random((*shape, model.channels_in or channel_count), np.float32)
                result = model.apply(image)
                if not model.task_type.outputs_mask:
                    ssim(result, result)


def main() -> int:
    if sys.argv[1:] == ["--run-kernels"]:
        run_kernels()
        return 0
    with (
        tempfile.TemporaryDirectory() as cache_directory,
        tempfile.NamedTemporaryFile("w") as suppression_file,
    ):
        print(LOADER_SUPPRESSION, file=suppression_file, flush=True)
        environment = os.environ | VALGRIND_ENVIRONMENT | {"LCPDE_CACHE": cache_directory}
        command = sys.executable, __file__, "--run-kernels"
        # Fill the kernel cache first: compiling under Valgrind would take hours.
        subprocess.run(command, env=environment, check=True)
        return subprocess.call(
            [*VALGRIND_COMMAND, f"--suppressions={suppression_file.name}", *command],
            env=environment,
        )


if __name__ == "__main__":
    sys.exit(main())
