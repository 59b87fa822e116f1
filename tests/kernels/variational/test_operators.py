"""Each operator of the compiled iteration against its matrix and against its adjoint."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator, eigs

from lcpde.kernels.variational import PrimalDualSolver, PrimalDualStep
from lcpde.kernels.variational import problem as fields
from lcpde.methods.variational.blur import compute_squared_norm_bound, create_gaussian_kernel
from lcpde.methods.variational.primal_dual import compute_stiffness
from reference import variational as reference
from reference.variational import build_gradient_matrices, build_hessian_matrices

shapes = st.tuples(st.integers(1, 12), st.integers(1, 160), st.sampled_from([1, 3]))
P, Q = (fields.PX, fields.PY), (fields.QXX, fields.QXY, fields.QYY)
BLUR_DUAL = -1
STIFFNESS = compute_stiffness(1.0, 1.0)


def make_random_kernel(height, width):
    """Return a normalized blur kernel (height, width) without symmetry."""
    kernel = np.random.default_rng(0).random((height, width)) ** 4
    return kernel / kernel.sum()


blur_kernels = st.sampled_from(
    [
        create_gaussian_kernel(1.6),
        make_random_kernel(3, 7),
        make_random_kernel(9, 1),
        np.eye(5)[::-1] / 5,
    ]
)


def make_solver(shape, initial_fields, **options):
    """Return a solver with f = 0 whose radii are too large for the projection to be active.

    `initial_fields` maps field indices to images of `shape` (H, W, C).
    """
    solver = PrimalDualSolver(shape, (1e6, 1e6), **options)
    for index, image in initial_fields.items():
        solver._get_field(index)[:] = image.transpose(2, 0, 1)
    return solver


def take_step(shape, initial_fields, tau=0, sigma=0, **options):
    """Take one step, and return a function that maps a field index to its image (H, W, C)."""
    solver = make_solver(shape, initial_fields, **options)
    solver.take_steps([PrimalDualStep(tau, sigma, sigma, sigma)])
    return lambda index: solver._get_field(index).transpose(1, 2, 0).astype(float)


def compute_w_force(shape, duals):
    """Return the force on w (H, W, C) for the images `duals` of p and q."""
    solver = make_solver(shape, dict(zip(P + Q, duals, strict=True)), stiffness=STIFFNESS)
    solver.take_steps([PrimalDualStep(0, 1, relaxation=0, extrapolation=0)])
    return solver._workspace.get_planes(0, shape[2]).transpose(1, 2, 0)


def apply_matrices(matrices, image):
    """Return the product of each of `matrices` (H · W, H · W) with `image` (H, W, C)."""
    return [
        (matrix @ image.reshape(-1, image.shape[2])).reshape(image.shape) for matrix in matrices
    ]


def assert_operator_matches(shape, matrices, forward, adjoint):
    """Assert that `forward` equals `matrices`, and that `adjoint` is its adjoint."""
    x, z = np.random.default_rng(1).standard_normal((2, *shape))
    y = apply_matrices(matrices, z)
    np.testing.assert_allclose(forward(x), apply_matrices(matrices, x), atol=2e-5)
    assert np.vdot(forward(x), y) == pytest.approx(np.vdot(x, adjoint(y)), rel=1e-4, abs=1e-3)


@given(shapes, st.booleans())
def test_gradient_matches_matrices_and_adjoint(shape, joint):
    assert_operator_matches(
        shape,
        build_gradient_matrices(*shape[:2]),
        lambda u: [*map(take_step(shape, {fields.U: u}, sigma=1, joint=joint), P)],
        lambda p: -2 * take_step(shape, dict(zip(P, p, strict=True)), tau=1)(fields.U),
    )


@given(shapes, st.booleans())
def test_smooth_component_derivatives_match_matrices_and_adjoint(shape, joint):
    negative_gradient = [-matrix for matrix in build_gradient_matrices(*shape[:2])]
    options = {"stiffness": STIFFNESS, "joint": joint}
    assert_operator_matches(
        shape,
        negative_gradient + build_hessian_matrices(*shape[:2]),
        lambda w: [*map(take_step(shape, {fields.W: w}, sigma=1, **options), P + Q)],
        lambda y: -compute_w_force(shape, y),
    )


@given(shapes, blur_kernels)
def test_blur_matches_reference_and_adjoint(shape, kernel):
    u, y = np.random.default_rng(2).standard_normal((2, *shape))
    blurred = 2 * take_step(shape, {fields.U: u}, sigma=1, blur_kernel=kernel)(BLUR_DUAL)
    back_projection = -take_step(shape, {BLUR_DUAL: y}, tau=1, blur_kernel=kernel)(fields.U)
    np.testing.assert_allclose(blurred, reference.apply_blur(u, kernel), atol=1e-5)
    assert np.vdot(blurred, y) == pytest.approx(np.vdot(u, back_projection), abs=1e-3)


@given(blur_kernels, st.integers(1, 9), st.integers(1, 9))
def test_blur_norm_is_within_bound(kernel, height, width):
    matrix = reference.build_blur_matrix(kernel, height, width).toarray()
    assert np.linalg.norm(matrix, 2) ** 2 <= compute_squared_norm_bound(kernel) + 1e-9


@given(shapes)
def test_multilevel_update_matches_reference(shape):
    force = np.random.default_rng(3).standard_normal(shape)
    solver = make_solver(shape, {}, stiffness=STIFFNESS)
    solver._workspace.get_planes(0, shape[2])[:] = force.transpose(2, 0, 1)
    solver.take_steps([PrimalDualStep(0, 1, extrapolation=0)])
    actual = solver.smooth_component.transpose(1, 2, 0).reshape(-1, shape[2])
    preconditioner = reference.build_multilevel_operator(*shape[:2], solver._pyramid.gains)
    expected = preconditioner @ force.reshape(-1, shape[2])
    np.testing.assert_allclose(actual, expected, atol=1e-5 * abs(actual).max())


@pytest.mark.parametrize("second_radius", [0.01, 0.3, 1, 100])
def test_multilevel_update_is_near_stability_limit(second_radius):
    stiffness = compute_stiffness(1.0, second_radius)
    gains = make_solver((70, 64, 1), {}, stiffness=stiffness)._pyramid.gains
    system = sum(m.T @ m for m in build_gradient_matrices(70, 64))
    system += (stiffness + 1 / 8) * sum(m.T @ m for m in build_hessian_matrices(70, 64))
    step = reference.build_multilevel_operator(70, 64, gains) @ aslinearoperator(system)
    assert 0.9 < abs(eigs(step, 1, v0=np.sin(np.arange(70 * 64) ** 2), tol=1e-3)[0]) <= 1
