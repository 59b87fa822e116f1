"""Tests of L-BFGS, against SciPy."""

import numpy as np
from scipy.optimize import LbfgsInvHessProduct, rosen, rosen_der

from lcpde.kernels.variational import HISTORY_SIZE
from lcpde.optim.lbfgs import Lbfgs
from reference.lbfgs import ArrayObjective


def test_lbfgs_minimizes_rosenbrock_function():
    objective = ArrayObjective(lambda x: (rosen(x), rosen_der(x)), np.zeros(32))
    optimizer = Lbfgs(objective)
    for _ in range(600):
        previous_value = optimizer.value
        if not optimizer.step():
            break
        assert optimizer.value < previous_value
    np.testing.assert_allclose(objective.points[optimizer.best_slot], 1, atol=1e-2)


def test_lbfgs_step_matches_scipy_inverse_hessian():
    hessian_diagonal = np.linspace(0.2, 1.5, 20)
    objective = ArrayObjective(
        lambda x: (hessian_diagonal @ x**2 / 2, hessian_diagonal * x), np.ones(20)
    )
    optimizer, points = Lbfgs(objective), []
    for _ in range(HISTORY_SIZE + 4):
        optimizer.step()
        points.append(objective.points[optimizer.best_slot].copy())
    *steps, last_step = np.diff(points[-HISTORY_SIZE - 2 :], axis=0)
    gradient_differences = hessian_diagonal * steps
    scale = (
        steps[-1] @ gradient_differences[-1] / (gradient_differences[-1] @ gradient_differences[-1])
    )
    inverse_hessian = LbfgsInvHessProduct(np.array(steps), scale * gradient_differences)
    np.testing.assert_allclose(
        last_step, -scale * inverse_hessian.matvec(hessian_diagonal * points[-2])
    )
