import numpy as np
import pytest

import lcpde
from lcpde.api import DataWarning
from lcpde.data.pairs import ArraySource, Pair
from lcpde.errors import LcpdeError
from lcpde.evaluation import compute_mean_scores, score_pair
from lcpde.metrics import psnr
from lcpde.metrics.restoration import RestorationScores
from lcpde.model.multichannel import ModelSet
from support.pair_directories import FAST_SETTINGS, make_array_pairs


@pytest.fixture(scope="module")
def model():
    return lcpde.train(make_array_pairs(), "lcpde", lambda_=0.002, **FAST_SETTINGS)


@pytest.mark.slow
def test_evaluate_aligns_shifted_pair_unless_disabled(model):
    noisy, clean = make_array_pairs(1)[0]
    with pytest.warns(DataWarning, match="shifted"):
        aligned = lcpde.evaluate(model, [(noisy[3:], clean[:-3])])
    assert aligned.input.psnr == psnr(noisy[3:-3], clean[3:-3])
    unaligned = lcpde.evaluate(model, [(noisy[3:], clean[:-3])], align=False)
    assert unaligned.input.psnr == psnr(noisy[3:], clean[:-3])


def test_evaluate_peak_is_in_stored_values(model):
    pairs = [tuple(image * np.uint16(16) for image in make_array_pairs(1)[0])]
    default_peak, explicit_peak = (
        lcpde.evaluate(model, pairs),
        lcpde.evaluate(model, pairs, peak=40950),
    )
    assert default_peak.images[0].peak == 4095
    assert explicit_peak.result.psnr == pytest.approx(default_peak.result.psnr + 20)


def test_score_pair_selects_channel_model(model):
    model_set = ModelSet({"channel 1": model, "channel 2": model.until(0)})
    sources = [ArraySource(image) for image in make_array_pairs(1)[0]]
    first, second = (
        score_pair(model_set, Pair("cells", *sources, channel=index)) for index in (0, 1)
    )
    assert first.result.psnr > second.result.psnr + 2
    with pytest.raises(LcpdeError, match=r"cells: .*channel 3"):
        score_pair(model_set, Pair("cells", *sources, channel=2))


def test_evaluate_mosaic_against_color_target(model):
    clean = make_array_pairs(1, (40, 40, 3))[0][1]
    evaluation = lcpde.evaluate(model, [clean], "bayer")
    assert 5 < evaluation.input.psnr < 25


def test_compute_mean_scores_excludes_infinite_psnr():
    assert compute_mean_scores(
        [RestorationScores(np.inf, 1, 0), RestorationScores(30, 0.5, 0)]
    ) == RestorationScores(30, 0.75, 0)
    assert compute_mean_scores([RestorationScores(np.inf, 1, 0)]).psnr == np.inf


def test_evaluate_input_and_result_means_cover_same_pairs(model):
    (noisy, clean), (_, other_clean) = make_array_pairs(2)
    with pytest.warns(DataWarning, match="identical"):
        both_pairs = lcpde.evaluate(model, [(noisy, clean), (other_clean, other_clean)])
    first_pair = lcpde.evaluate(model, [(noisy, clean)])
    assert np.isfinite(both_pairs.images[1].result.psnr)
    assert (both_pairs.input.psnr, both_pairs.result.psnr) == (
        first_pair.input.psnr,
        first_pair.result.psnr,
    )


def test_evaluate_restoration_model_warns_of_mask_target(model):
    noisy, _ = make_array_pairs(1)[0]
    disc = np.hypot(*np.indices(noisy.shape[:2]) - 20) < 12
    with pytest.warns(DataWarning) as warnings:
        lcpde.evaluate(model, [(noisy, disc.astype(np.uint8) * 255)])
    assert any("looks like a mask" in str(warning.message) for warning in warnings)
