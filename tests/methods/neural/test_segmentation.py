import numpy as np
import pytest
import torch
from scipy.special import expit

from lcpde._utils.cancellation import CancellationToken
from lcpde.methods.base import TrainingContext
from lcpde.methods.neural.network import batch_to_planes, to_batch
from lcpde.methods.neural.segmentation.base import compute_mask_loss
from lcpde.methods.neural.segmentation.dataset import SegmentationDataset
from lcpde.methods.neural.segmentation.deep_level_sets import compute_chan_vese_energy
from lcpde.methods.neural.segmentation.learned_chan_vese import ChanVeseFlow
from lcpde.methods.neural.segmentation.unet import WIDTHS
from lcpde.model.inference import TiledInference
from lcpde.model.task_types import SEGMENT
from lcpde.project.datasets import load_pairs


def make_disk_level_set(size, radius):
    return radius - np.hypot(*(np.indices((size, size)) - size / 2))


def make_dataset(image, mask, downscale_factor=None):
    pairs = SEGMENT.configure_pairs(load_pairs([(image, mask)]))
    return SegmentationDataset(
        TrainingContext("deep-level-sets", pairs, {}, 0, None, CancellationToken()),
        downscale_factor,
    )


@pytest.mark.parametrize(("radius", "expected_factor"), [(8, 1), (27, 3), (120, 4)])
def test_downscale_factor_depends_on_object_and_image_size(radius, expected_factor):
    mask = make_disk_level_set(300, radius) > 0
    assert make_dataset(mask * 0.5, mask).downscale_factor == expected_factor


def test_sample_batch_keeps_mask_aligned():
    mask = np.pad(make_disk_level_set(60, 20) > 0, ((3, 30), (90, 11)))
    batch = make_dataset(mask * 0.5, mask, 2).sample_batch(np.random.default_rng(0), 16)
    assert batch.compute_mean(batch.target) > 0.02
    assert batch.compute_mean(((batch.image > 0) != (batch.target > 0.5)).float()) < 0.005


def test_mask_loss_ignores_unlabeled_pixels():
    strokes = np.full((64, 64), -1, np.int8)
    strokes[30:34, 20:40], strokes[5:9, 20:40] = 1, 0
    batch = make_dataset(make_disk_level_set(64, 20), strokes).sample_batch(
        np.random.default_rng(0), 4
    )
    phi = torch.zeros_like(batch.target, requires_grad=True)
    compute_mask_loss(phi, batch).backward()
    assert torch.equal(phi.grad != 0, batch.weight > 0)
    assert 0 < (batch.weight > 0).float().mean() < 0.1


def test_chan_vese_energy_of_noisy_disk():
    distance = make_disk_level_set(101, 30)
    image = np.random.default_rng(0).normal(distance > 0, 0.5)
    smooth, sharp = (to_batch([inside[None]]) for inside in (expit(distance), distance > 0))
    length, _ = compute_chan_vese_energy(to_batch([image[None]]), smooth)
    _, variance = compute_chan_vese_energy(to_batch([image[None]]), sharp)
    assert float(length) * 100**2 == pytest.approx(2 * np.pi * 30, rel=0.02)
    assert float(variance) == pytest.approx(0.25, rel=0.04)


def test_untrained_flow_matches_chan_vese_step():
    rng = np.random.default_rng(0)
    image, lambdas = rng.normal(size=(3, 20, 24)), rng.uniform(0.1, 1, (2, 3))
    flow = ChanVeseFlow(3).initialize_weights(0).requires_grad_(False)
    flow.log_lambdas.copy_(torch.tensor(np.log(lambdas)).reshape(2, 3, 1, 1))
    states = flow.evolve(to_batch([image]))
    initial_phi, actual = (batch_to_planes(next(states)[0])[0] for _ in range(2))
    expected = initial_phi.copy()
    for sign, weights in zip((-1, 1), lambdas, strict=True):
        for plane, weight in zip(image, weights, strict=True):
            mean = np.average(plane, weights=expit(-sign * initial_phi))
            expected += sign * weight * (plane - mean) ** 2
    assert np.allclose(actual, expected, atol=1e-3)


def test_fused_batch_norm_matches_unfused(get_trained_model):
    layer = get_trained_model("deep-level-sets").network.features.encoder[-1][1]
    features = to_batch(np.random.default_rng(0).normal(size=(1, WIDTHS[-1], 7, 8)))
    assert torch.allclose(layer(features), torch.nn.Sequential(*layer)(features), atol=1e-4)


@pytest.mark.parametrize("method", ["learned-chan-vese", "neural-ode"])
def test_time_steps_reduce_error_rate(method, get_trained_model, make_method_pairs):
    model, [(image, mask)] = get_trained_model(method), make_method_pairs(method, 1, seed=7)
    error_rates = [
        (model.until(step).apply(image) != mask).mean() for step in (0, model.time_steps)
    ]
    assert error_rates[1] < error_rates[0] / 2


@pytest.mark.parametrize("method", ["learned-chan-vese", "deep-level-sets", "neural-ode"])
def test_level_set_invariant_to_exposure(method, get_trained_model, make_method_pairs):
    model, [(image, _)] = get_trained_model(method), make_method_pairs(method, 1)
    bright, dim = (
        TiledInference(model, image * gain + 0.1).compute_level_set() for gain in (0.004, 0.0002)
    )
    assert np.allclose(bright, dim, atol=0.05)
