from functools import partial
from itertools import islice

import imageio.v3 as iio
import numpy as np
import pytest
import torch
from scipy.ndimage import convolve, correlate, gaussian_filter
from scipy.optimize import minimize

import lcpde
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.methods import METHODS
from lcpde.methods.neural.adversarial.critic import Critic
from lcpde.methods.neural.adversarial.observation import create_observation
from lcpde.methods.neural.network import batch_to_planes, to_batch
from lcpde.methods.variational.blur import create_gaussian_kernel
from lcpde.metrics import psnr
from lcpde.model.inference import TiledInference
from lcpde.project.datasets import load_pairs
from lcpde.training import Run
from support.pair_directories import make_array_pairs, run_command

pytestmark = pytest.mark.slow

ASYMMETRIC_KERNEL = np.array([[0, 0, 1, 0, 0], [0, 1, 9, 3, 1], [0, 0, 0, 1, 0]]) / 16


def write_images(directory, images):
    directory.mkdir()
    for index, image in enumerate(images):
        iio.imwrite(directory / f"{directory.name} {'abcd'[index]}.png", image)
    return directory


def test_train_on_unpaired_directories_deblurs(tmp_path):
    rng = np.random.default_rng(0)

    def make_checker_image(shape):
        return np.kron(rng.integers(60, 200, shape), np.ones((9, 9))).astype(np.uint8)

    def degrade(clean):
        blurred = convolve(clean.astype(float), create_gaussian_kernel(1.2))
        return rng.normal(blurred, 3).round().astype(np.uint8)

    blurred = write_images(
        tmp_path / "blurred", [degrade(make_checker_image((8, 9))) for _ in range(4)]
    )
    sharp = write_images(tmp_path / "sharp", [make_checker_image((10, 7)) for _ in range(3)])
    flags = "--method", "adversarial", "--blur", 1.2, "--iterations", 50, "--rate", 0.02
    assert run_command("train", blurred, "--clean", sharp, "-o", tmp_path / "m.lcpde", *flags) == 0
    model, clean = lcpde.load(tmp_path / "m.lcpde"), make_checker_image((8, 8))
    image = degrade(clean)
    assert psnr(model.apply(image), clean) > psnr(image, clean) + 1.5


def test_critic_scores_clean_below_noisy(get_trained_model):
    model, pairs = get_trained_model("adversarial"), make_array_pairs(4, seed=3)
    noisy, clean = (
        model.network(to_batch([pair[index][None] / 255 / model.unit for pair in pairs]))
        for index in (0, 1)
    )
    assert clean.max() < noisy.min()


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 12, 17), (3, 9, 10)])
def test_critic_gradient_matches_autograd(shape):
    critic = Critic(shape[0]).initialize_weights(0).double()
    u = to_batch(np.random.default_rng(0).normal(size=(2, *shape))).double().requires_grad_()
    [expected] = torch.autograd.grad(critic(u).sum(), u)
    assert torch.allclose(critic.compute_gradient(u)[0], expected)
    assert torch.allclose(critic.requires_grad_(False).compute_gradient(u.detach())[0], expected)


def test_critic_matches_scipy_reference():
    critic, u = Critic(3).initialize_weights(0), np.random.default_rng(0).normal(size=(3, 10, 14))
    filters, groups, *penalty_weights = critic.to_arrays().values()
    filters = filters - filters.mean((2, 3), keepdims=True)
    responses = [sum(map(partial(correlate, mode="nearest"), u, kernels)) for kernels in filters]
    energies = np.square(responses).reshape(-1, 5, 2, 7, 2).mean((2, 4))
    grouped = [
        sum(map(partial(correlate, mode="constant"), energies, group**2)) for group in groups
    ]
    penalties = (
        np.log1p(np.sqrt(np.add(energy, 0.01))).sum((1, 2)) for energy in (energies, grouped)
    )
    expected = 4 * sum(
        penalty @ np.abs(weights).ravel()
        for penalty, weights in zip(penalties, penalty_weights, strict=True)
    )
    assert critic(to_batch([u])).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("weight", [0.3, None, 8.0])
def test_iterate_descent_converges_to_lbfgs_minimum(get_trained_model, weight):
    model = get_trained_model("adversarial")
    model = METHODS["adversarial"].make_model(model.settings | {"lambda": weight}, model.arrays)
    observation = create_observation(
        make_array_pairs(1, (24, 24))[0][0][None] / 255 / model.unit, None, 1.0
    )

    def compute_energy(u):
        return (u - observation.initial_estimate).square().sum() + model.weight * model.network(
            u
        ).sum()

    def compute_value_and_gradient(x):
        u = (
            observation.initial_estimate.new_tensor(x)
            .reshape(observation.initial_estimate.shape)
            .requires_grad_()
        )
        value = compute_energy(u)
        return value.item(), torch.autograd.grad(value, u)[0].double().cpu().numpy().ravel()

    reference = minimize(
        compute_value_and_gradient,
        batch_to_planes(observation.initial_estimate).ravel(),
        jac=True,
        method="L-BFGS-B",
    )
    iterates = islice(model.iterate_descent(observation), 40)
    relative_gaps = [
        (compute_energy(u).item() - reference.fun)
        / (compute_energy(observation.initial_estimate).item() - reference.fun)
        for u in iterates
    ]
    assert relative_gaps[model.time_steps - 1] < 0.1 and relative_gaps[-1] < 0.005


def test_data_gradient_matches_spatial_convolution():
    y = np.random.default_rng(0).normal(size=(1, 30, 41)).astype(np.float32)
    observation = create_observation(y, ASYMMETRIC_KERNEL, 0.1)
    u = torch.rand(observation.initial_estimate.shape, generator=torch.Generator().manual_seed(0))
    residual = convolve(batch_to_planes(observation.remove_padding(u))[0], ASYMMETRIC_KERNEL) - y[0]
    expected = 2 * convolve(residual, ASYMMETRIC_KERNEL[::-1, ::-1])
    actual = batch_to_planes(
        observation.remove_padding(
            observation.compute_data_gradient(u.to(observation.initial_estimate.device))
        )
    )[0]
    assert np.allclose(actual[4:-4, 4:-4], expected[4:-4, 4:-4], atol=1e-4)


def test_initial_estimate_inverts_blur_at_border():
    kernel = create_gaussian_kernel(0.8)
    sharp = make_array_pairs(1, (41, 50))[0][1] / 255 + np.linspace(0, 2, 50)
    observation = create_observation(convolve(sharp, kernel)[None].astype(np.float32), kernel, 1e-6)
    assert (
        np.abs(
            batch_to_planes(observation.remove_padding(observation.initial_estimate))[0] - sharp
        ).max()
        < 0.01
    )


def test_initial_estimate_motion_blur_has_no_ringing():
    kernel = np.eye(9) / 9
    full_image = gaussian_filter(np.random.default_rng(0).normal(size=(99, 99)), 2)
    sharp, blurred = full_image[10:-10, 10:-10], convolve(full_image, kernel)[10:-10, 10:-10]
    observation = create_observation(blurred[None].astype(np.float32), kernel, 1e-3)
    assert (
        batch_to_planes(observation.remove_padding(observation.initial_estimate))[0] - sharp
    ).std() < 0.7 * (blurred - sharp).std()


def test_deblurred_region_matches_full_image(get_trained_model):
    model, kernel = get_trained_model("adversarial"), create_gaussian_kernel(1.2).astype(np.float32)
    model = METHODS["adversarial"].make_model(model.settings, model.arrays | {"kernel": kernel})
    inference = TiledInference(model, make_array_pairs(1, (40, 200))[0][0] / np.float32(255))
    region = Region((5, 91), (30, 110))
    assert model.halo < region.left
    assert (
        np.abs(inference.compute_result(region) - inference.compute_result()[region.slices]).max()
        < 1e-3
    )


def test_train_reports_missing_clean_images(tmp_path):
    noisy = [image for image, _ in make_array_pairs(2)]
    with pytest.raises(LcpdeError, match="needs clean images"):
        lcpde.train(noisy, "adversarial", targets=False)
    with pytest.raises(LcpdeError, match="no images in"):
        lcpde.train(noisy, "adversarial", clean=tmp_path)
    with pytest.raises(LcpdeError, match="no such file or folder"):
        lcpde.train(noisy, "adversarial", clean=tmp_path / "missing")


def test_unit_scales_for_gray_input_to_color_model():
    pairs = make_array_pairs(shape=(40, 40, 3))
    model, color = lcpde.train(pairs, "adversarial", iterations=1), pairs[0][0]
    gray = color[..., :1].repeat(3, axis=2)
    clean = pairs[0][1].astype(float)
    luminance_noise = [
        (image - target).sum(axis=2).std()
        for image, target in ((gray, clean[..., :1]), (color, clean))
    ]
    ratio = model.compute_image_statistics(gray) / model.compute_image_statistics(color)
    assert ratio == pytest.approx(luminance_noise[0] / luminance_noise[1], rel=0.1)


def test_change_lambda_keeps_trained_critic():
    pairs = make_array_pairs(2)
    run = Run(load_pairs(pairs), "adversarial", {"iterations": 3})
    list(run.steps())
    original_model, image = run.model, pairs[0][0]
    run.change("lambda", 0)
    assert len(list(run.steps())) == 1
    assert all(
        np.array_equal(run.model.arrays[name], array)
        for name, array in original_model.arrays.items()
    )
    assert np.array_equal(run.model.apply(image), image)
    assert not np.array_equal(original_model.apply(image), image)
