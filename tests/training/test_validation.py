import numpy as np
import pytest

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.pairing import pairs_from
from lcpde.evaluation import evaluate_pairs
from lcpde.model.task_types import RESTORE
from lcpde.training.validation import Validator
from support.models import InvertModel
from support.pair_directories import make_array_pairs


@pytest.mark.parametrize("full_images", [False, True])
def test_validator_matches_evaluation_on_small_images(full_images):
    pairs, model = pairs_from(make_array_pairs(2)), InvertModel()
    validator = Validator(pairs, RESTORE, CancellationToken())
    expected = evaluate_pairs(model, pairs).get_mean_scores()
    assert validator.score_model(model, full_images) == expected
    assert validator.score_checkpoint(model) == expected["psnr"]


def test_validator_without_pairs_returns_none():
    validator = Validator([], RESTORE, CancellationToken())
    assert validator.score_checkpoint(InvertModel()) is None
    assert validator.score_model(InvertModel(), full_images=True) is None


def test_score_checkpoint_uses_center_crop():
    image = np.zeros((1000, 1000), np.uint8)
    target = np.zeros_like(image)
    target[150:850, 150:850] = 254
    validator = Validator(pairs_from([(image, target)]), RESTORE, CancellationToken())
    assert validator.score_checkpoint(InvertModel()) == pytest.approx(20 * np.log10(255), abs=1e-3)
