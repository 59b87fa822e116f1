import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import lcpde
from lcpde.errors import LcpdeError
from lcpde.methods import METHODS
from lcpde.methods.neural.durr.model import StopDecision
from lcpde.methods.neural.durr.policy import Episode
from lcpde.methods.neural.durr.q_learning import QLearning, StoppingEnvironment
from lcpde.methods.neural.durr.restorer import OBSERVATION_SIZE
from lcpde.model.inference import TiledInference
from support.pair_directories import make_array_pairs

pytestmark = pytest.mark.slow


def make_episodes(count, seed):
    """Return episodes whose best stop step varies, and depends on the first two features."""
    rng, steps, episodes = np.random.default_rng(seed), np.arange(9), []
    for best_step in rng.uniform(1, 7, count):
        observations = rng.normal(0, 0.1, (len(steps), OBSERVATION_SIZE)).astype(np.float32)
        observations[:, 0], observations[:, 1] = steps / 2 - 2, best_step / 2 - 2
        episodes.append(Episode(observations, 30 - 0.3 * (steps - best_step) ** 2))
    return episodes


def test_stopping_environment_passes_gymnasium_checks():
    check_env(StoppingEnvironment(make_episodes(5, 0)), skip_render_check=True)


def test_q_learning_outperforms_fixed_stop_step():
    q_learning, test_episodes = QLearning(make_episodes(60, 0), 16, seed=0), make_episodes(50, 1)
    while q_learning.completed_rounds < q_learning.round_count:
        q_learning.train_round()
    psnr = np.array([episode.psnr for episode in test_episodes])
    fixed_stop_regret = psnr.max(1).mean() - psnr.mean(0).max()
    assert q_learning.export_policy().compute_regret(test_episodes) < 0.15 < fixed_stop_regret / 3


def test_apply_returns_state_at_stop_step(get_trained_model):
    model, image = get_trained_model("durr"), make_array_pairs(1, seed=2)[0][0] / np.float32(255)
    images, stop_flags = zip(*model.iterate_states(image[..., None]), strict=True)
    stop_step = TiledInference(model, image).select_stop_step()
    assert model.policy and stop_step == stop_flags.index(True)
    assert np.allclose(model.apply(image), images[stop_step][..., 0], atol=1e-5)
    assert np.allclose(model.until(3).apply(image), images[3][..., 0], atol=1e-5)


def test_stop_decision_pickle_keeps_step_count():
    decision = StopDecision(np.zeros((4, 4, 1), np.float32))
    decision.step_count = 3
    restored = pickle.loads(pickle.dumps(decision))
    assert restored.step_count == 3
    assert restored.pixels is None


def test_select_stop_step_samples_large_image(get_trained_model, monkeypatch):
    model, image = get_trained_model("durr"), np.tile(make_array_pairs(1, seed=2)[0][0], (4, 4))
    stop_step = TiledInference(model, image).select_stop_step()
    monkeypatch.setattr("lcpde.methods.neural.durr.model._MAX_OBSERVED_PIXELS", image.size // 2)
    assert TiledInference(model, image).select_stop_step() == stop_step
    assert np.array_equal(model.apply(image), model.until(stop_step).apply(image))


def test_select_stop_step_without_policy_increases_with_noise(get_trained_model):
    model, rng = get_trained_model("durr"), np.random.default_rng(0)
    arrays = {name: array for name, array in model.arrays.items() if "policy" not in name}
    model_without_policy = METHODS["durr"].make_model(model.settings, arrays)
    noisy = (rng.normal(0.5, level * model.unit, (64, 64)) for level in (0, 0.75, 2.2))
    assert [TiledInference(model_without_policy, image).select_stop_step() for image in noisy] == [
        0,
        1,
        3,
    ]


def test_make_model_rejects_incomplete_policy(get_trained_model):
    model = get_trained_model("durr")
    arrays = {name: array for name, array in model.arrays.items() if name != "policy.1.bias"}
    with pytest.raises(LcpdeError, match=r"policy\.1\.bias"):
        METHODS["durr"].make_model(model.settings, arrays)


def test_train_rejects_images_without_targets():
    with pytest.raises(LcpdeError, match="needs a target"):
        lcpde.train([image for image, _ in make_array_pairs(2)], "durr", targets=False)
