import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.image.region import Region
from lcpde.kernels.diffusion import BAND_NORMS, compute_squared_error, evolve_in_batches
from lcpde.kernels.diffusion.adjoint import MAX_PATCH_WIDTH, count_training_planes
from lcpde.kernels.diffusion.forward import run_forward
from lcpde.kernels.diffusion.layout import INPUT_PLANE, get_state_plane
from lcpde.kernels.diffusion.prepare import prepare_input
from lcpde.kernels.diffusion.strip import ENERGY_FLOOR
from lcpde.kernels.diffusion.sweep import ALL_ROWS
from lcpde.kernels.grid import get_workspace
from lcpde.kernels.planes import from_planes, to_planes
from lcpde.measure.noise import SPECTRUM_SIZE
from lcpde.methods import find_method
from lcpde.methods.pde.diffusion.calibration import Calibration, NoiseParameters
from lcpde.methods.pde.diffusion.coefficients import CoefficientLayout
from lcpde.model.tile_processor import TileContext
from reference import diffusion

BORDER = 2
KNOTS, VALUES = np.array([-0.5, 0.2, 1.0]), np.array([0.4, -0.2, 0.1])
CURVE = np.float32([KNOTS, VALUES, [*np.diff(VALUES) / np.diff(KNOTS), 0]]).T.copy()
SPECTRUM = np.linspace(-0.5, 0.5, SPECTRUM_SIZE)
structures = st.builds(
    CoefficientLayout, st.sampled_from([1, 3]), st.integers(1, 3), st.integers(1, 4)
)


def make_problem(structure, shape, seed):
    """Return random model arrays, and an input and a target, both (C, *shape)."""
    rng = np.random.default_rng(seed)
    means = structure.create_arrays(
        0, {"rate": 0.7, "fidelity": 0.5, "pull": 0.5, "q": 0.5, "bias": 0.2}
    )
    arrays = {name: rng.normal(array, 0.1) for name, array in means.items()}
    arrays["w"] *= rng.random(arrays["w"].shape) < 0.4
    f, target = rng.normal(size=(2, structure.channel_count, *shape)).astype(np.float32)
    return arrays, f, target


def evolve_reference(f, arrays):
    """Evolve `f` (C, H, W) with the NumPy reference."""
    energy_floors = ENERGY_FLOOR * (BAND_NORMS / 4) ** 2
    return diffusion.evolve(f.astype(float), arrays, SPECTRUM, KNOTS, VALUES, energy_floors)


def pack_coefficients(structure, arrays):
    """Return the kernels' coefficients (steps, levels, count), and the factors applied to w."""
    factors = structure.compute_invariant_scales(arrays["exponents"], NoiseParameters(1, SPECTRUM))
    return structure.pack_coefficients(arrays, factors), factors


def evolve_all_rows(structure, f, arrays):
    """Evolve `f` (C, H, W) in a single batch, as training does."""
    channel_count, step_count = structure.channel_count, structure.step_count
    coefficients, _ = pack_coefficients(structure, arrays)
    plane_counts = [count_training_planes(channel_count, step_count)] * structure.level_count
    workspace = get_workspace(*f.shape[1:], plane_counts, "training")
    workspace.get_planes(INPUT_PLANE, channel_count)[:] = f
    common_arguments = workspace.memory, workspace.layout, channel_count
    prepare_input(*common_arguments, CURVE, ALL_ROWS)
    bounds = np.array([0, 0, *f.shape[1:]])
    run_forward(*common_arguments, coefficients, step_count + 1, bounds, ALL_ROWS)
    result_plane = get_state_plane(channel_count, step_count, step_count + 1)
    return workspace.get_planes(result_plane, channel_count).copy()


def test_bands_and_blur_form_tight_frame():
    stencils = [*diffusion.STENCILS, diffusion.BINOMIAL]
    power = sum(np.abs(np.fft.fft2(stencil, (16, 16))) ** 2 for stencil in stencils)
    np.testing.assert_allclose(power, 1)


@pytest.mark.slow
@given(structures, st.tuples(st.integers(1, 30), st.integers(1, 170)), st.integers(0, 99))
def test_forward_steps_match_reference(structure, shape, seed):
    arrays, f, _ = make_problem(structure, shape, seed)
    np.testing.assert_allclose(
        evolve_all_rows(structure, f, arrays), evolve_reference(f, arrays), atol=2e-3
    )


@pytest.mark.slow
@settings(max_examples=12)
@given(
    structures, st.tuples(st.integers(6, 24), st.integers(6, MAX_PATCH_WIDTH)), st.integers(0, 99)
)
def test_squared_error_gradient_matches_finite_differences(structure, shape, seed):
    arrays, f, target = make_problem(structure, shape, seed)
    coefficients, factors = pack_coefficients(structure, arrays)
    squared_error, packed = compute_squared_error(
        f, target, coefficients, CURVE, border=BORDER, with_gradient=True
    )
    gradient = structure.unflatten(
        structure.backpropagate_gradient(arrays, packed, factors, SPECTRUM)
    )

    def compute_loss(**overrides):
        return (
            np.sum(
                (evolve_reference(f, arrays | overrides) - target)[
                    :, BORDER:-BORDER, BORDER:-BORDER
                ]
                ** 2
            )
            / 2
        )

    assert squared_error / 2 == pytest.approx(compute_loss(), rel=1e-4)
    for name, array in arrays.items():
        delta = 1e-6 * np.random.default_rng(seed + 1).normal(size=array.shape)
        expected = (
            compute_loss(**{name: array + delta}) - compute_loss(**{name: array - delta})
        ) / 2
        tolerance = 1e-9 * np.linalg.norm(gradient[name]) + 1e-11
        assert np.sum(gradient[name] * delta) == pytest.approx(expected, abs=tolerance), name


@given(structures, st.integers(0, 3), st.booleans())
def test_forward_steps_commute_with_flips_and_rotations_at_odd_sizes(structure, turn_count, flip):
    def transform(planes):
        return np.rot90(planes[..., ::-1] if flip else planes, turn_count, (1, 2))

    arrays, f, _ = make_problem(structure, (25, 41), 0)
    actual = evolve_all_rows(structure, transform(f), arrays)
    np.testing.assert_allclose(actual, transform(evolve_all_rows(structure, f, arrays)), atol=2e-3)


@given(
    st.builds(CoefficientLayout, st.sampled_from([1, 3]), st.integers(1, 6), st.integers(1, 5)),
    st.integers(1, 1200),
    st.floats(0, 0.99),
    st.sampled_from([0.5, 1]),
)
@example(CoefficientLayout(1, 2, 5), 128, 0.875, 1)
@example(CoefficientLayout(1, 2, 4), 128, 0.995, 1)
def test_batched_inference_is_bit_identical_to_single_batch(
    structure, height, skipped_fraction, strength
):
    arrays, f, _ = make_problem(structure, (height, 21), height)
    channel_count, top = structure.channel_count, int(skipped_fraction * height)
    model_settings = {"time_steps": structure.step_count, "levels": structure.level_count}
    stored = (
        arrays
        | {"colours": np.eye(channel_count, channel_count + 1)}
        | Calibration.from_fixed_unit(1.0).to_arrays()
    )
    model = find_method("diffusion").make_model(model_settings, stored)
    image, basis = f.transpose(1, 2, 0), get_opponent_basis(channel_count)
    initial = to_planes(image, to_affine(basis))
    result = evolve_all_rows(structure, initial, arrays)
    if strength < 1:
        result = initial + np.float32(strength) * (result - initial)
    expected, actual = np.empty((2, height - top, 21, channel_count), np.float32)
    from_planes(result[:, top:], expected, to_affine(basis.T))
    get_workspace(1, 1, [1], "inference").memory[:] = np.nan
    conditions = NoiseParameters(1, SPECTRUM, curve=CURVE)
    context = TileContext(
        Region((top, 0), (height, 21)), Region.from_shape((height, 21)), conditions, strength
    )
    model.process_tile(image, context, actual)
    assert np.isfinite(actual).all()
    np.testing.assert_array_equal(actual, expected)


def test_evolve_in_batches_covers_output_region_once():
    structure = CoefficientLayout(1, 2, 3)
    arrays, f, _ = make_problem(structure, (300, 40), 0)
    coefficients, _ = pack_coefficients(structure, arrays)
    expected = evolve_all_rows(structure, f, arrays)
    output_region, counts = Region((50, 8), (290, 30)), np.zeros(f.shape[1:])
    for region, initial, result in evolve_in_batches(
        lambda out, rows: np.copyto(out, f[:, rows]), f.shape, coefficients, CURVE, output_region
    ):
        np.testing.assert_array_equal(initial, f[:, *region.slices])
        np.testing.assert_array_equal(result, expected[:, *region.slices])
        counts[region.slices] += 1
    assert (counts[output_region.slices] == 1).all()
    assert counts.sum() == output_region.size


def test_squared_error_recovers_after_divergence():
    structure = CoefficientLayout(1, 2, 2)
    arrays, f, target = make_problem(structure, (12, 20), 0)
    coefficients, _ = pack_coefficients(structure, arrays)

    def evaluate(planes):
        return compute_squared_error(
            planes, target, coefficients, CURVE, border=BORDER, with_gradient=True
        )

    expected = evaluate(f)
    assert evaluate(f * np.nan) == (math.inf, None)
    np.testing.assert_equal(evaluate(f), expected)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((1, 8, MAX_PATCH_WIDTH + 1), "planes has width"), ((3, 8, 8), "coefficients has shape")],
)
def test_squared_error_rejects_invalid_shape(shape, message):
    structure = CoefficientLayout(1, 2, 2)
    coefficients, _ = pack_coefficients(structure, make_problem(structure, (8, 8), 0)[0])
    planes = np.zeros(shape, np.float32)
    with pytest.raises(ValueError, match=message):
        compute_squared_error(planes, planes, coefficients, CURVE, border=0, with_gradient=False)
