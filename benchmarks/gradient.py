"""Time the loss and gradient of the compact PDE against PyTorch's autograd on the same cores.

    python benchmarks/gradient.py PAIR_DIRECTORY REFERENCE_FILE

REFERENCE_FILE defines the damped model as the PyTorch module `Lcpde(noise, steps)`.
"""

import argparse
import runpy
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.threads import get_thread_count
from lcpde.data.pairing import pairs_from
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.loss import CropLoss
from lcpde.methods.pde.lcpde.trainer import LcpdeProblem

CROP_COUNT = 32
AUTOGRAD_BATCH_SIZES = 2, 8, 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pair_directory", type=Path)
    parser.add_argument("reference_file")
    arguments = parser.parse_args()
    pairs = pairs_from(arguments.pair_directory)
    settings = find_method("lcpde").resolve_settings({})
    problem = LcpdeProblem(TrainingContext("lcpde", pairs, settings, 0, None, CancellationToken()))
    loss = CropLoss(problem, CROP_COUNT, 0, CancellationToken())
    coefficients = problem.initialize_coefficients(loss.crops)
    run_adjoint = partial(loss.compute_value_and_gradient, coefficients)

    torch.set_num_threads(get_thread_count())
    reference_class = runpy.run_path(arguments.reference_file)["Lcpde"]
    module = reference_class(problem.formulation.unit, settings["time_steps"])
    crops = np.array([(crop.input, crop.target) for crop in loss.crops])
    inputs, targets = torch.tensor(crops).unbind(1)

    def run_autograd(batch_size: int) -> None:
        for batch, target in zip(inputs.split(batch_size), targets.split(batch_size), strict=True):
            (module(batch) - target).square().mean((1, 2, 3)).add(0.05).log().sum().backward()

    adjoint_seconds = min(timeit.repeat(run_adjoint, number=1, repeat=10))
    autograd_seconds = min(
        min(timeit.repeat(partial(run_autograd, batch_size), number=1, repeat=2))
        for batch_size in AUTOGRAD_BATCH_SIZES
    )
    megapixel_steps = inputs[:, 0].numel() * settings["time_steps"] / 1e6
    print(
        f"million pixel-steps per second: adjoint {megapixel_steps / adjoint_seconds:.1f}, "
        f"autograd {megapixel_steps / autograd_seconds:.1f}"
    )
    print(f"speed-up: {autograd_seconds / adjoint_seconds:.0f}")


if __name__ == "__main__":
    main()
