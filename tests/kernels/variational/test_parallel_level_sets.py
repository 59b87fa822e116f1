import numpy as np
import pytest

from lcpde.kernels.variational import ParallelLevelSetsEnergy
from lcpde.methods.variational.parallel_level_sets import ParallelLevelSetsMinimizer
from lcpde.optim.lbfgs import Lbfgs
from reference.lbfgs import ArrayObjective
from reference.variational import compute_parallel_level_sets_energy


def denormalize(minimizer, planes, offset=None):
    """Convert `planes` (C, H, W) from the units of `minimizer` to an image (H, W, C)."""
    image = np.empty(minimizer.shape, np.float32)
    minimizer.store_pixels(planes, image, offset)
    return image


@pytest.mark.parametrize("shape", [(7, 19, 3), (6, 16, 1), (1, 5, 3), (4, 1, 3)])
def test_energy_and_gradient_match_reference(shape):
    f, direction = np.random.default_rng(3).random((2, *shape), np.float32)
    minimizer = ParallelLevelSetsMinimizer(f, 0.2, 0.1)
    minimizer.run_iterations()
    u = denormalize(minimizer, minimizer.get_solution())
    gradient = denormalize(minimizer, minimizer.energy.get_gradient(minimizer.search.best_slot), 0)

    def compute_energy(step):
        return compute_parallel_level_sets_energy(u + step * direction.astype(float), f, 0.2, 0.1)

    actual_energy = minimizer.get_status().energy * minimizer.unit**2
    assert actual_energy == pytest.approx(compute_energy(0), rel=1e-5)
    expected = (compute_energy(1e-6) - compute_energy(-1e-6)) / 2e-6
    assert np.vdot(gradient, direction) == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("shape", [(4, 3, 3), (2, 17, 1)])
def test_lbfgs_iterates_match_reference(shape):
    f = np.random.default_rng(3).random(shape, np.float32)
    minimizer = ParallelLevelSetsMinimizer(f, 0.05, 0.3)

    def compute_energy(u):
        return compute_parallel_level_sets_energy(u.reshape(shape), f, 0.05, 0.3)

    def compute_energy_and_gradient(u):
        gradient = [compute_energy(u + 1e-20j * e).imag * 1e20 for e in np.eye(f.size)]
        return compute_energy(u), np.array(gradient)

    objective = ArrayObjective(compute_energy_and_gradient, f.ravel())
    optimizer = Lbfgs(objective)
    for _ in range(5):
        optimizer.step()
        minimizer.run_iterations()
    actual = denormalize(minimizer, minimizer.get_solution())
    np.testing.assert_allclose(actual.ravel(), objective.points[optimizer.best_slot], atol=1e-4)


def test_data_loss_is_that_of_last_evaluated_point():
    energy = ParallelLevelSetsEnergy((4, 5, 1), 0.1, 0.1)
    energy.input[:] = 2
    Lbfgs(energy.evaluate)
    assert energy.data_loss == 4 * 5 * 2**2 / 2
