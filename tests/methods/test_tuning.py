import math

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.pairs import ArraySource, Pair
from lcpde.data.patch_dataset import Patch
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.tuning import SearchSpace, Tuner, TuningObjective
from lcpde.optim.compass_search import CompassSearch

IMAGE = np.random.default_rng(0).random((16, 16, 1), np.float32)


class QuadraticObjective(TuningObjective):
    """The minimum is at lambda = 4 and coupling = "separate"."""

    patches = (Patch(IMAGE, IMAGE),)
    independent_settings = ("tolerance",)

    def create_search_space(self, model):
        choices = [{"coupling": "joint"}, {"coupling": "separate"}]
        return SearchSpace({"blur": 0.0}, {"lambda": 1.0}, CompassSearch(np.eye(1), 1, 1), choices)

    def offset_setting(self, name, value, octaves):
        return value * 2**octaves

    def compute_loss(self, model):
        choice_loss = 0.5 * (model.settings["coupling"] == "joint")
        return math.log2(model.settings["lambda"] / 4) ** 2 + choice_loss


def run_search(objective):
    pairs = [Pair("", ArraySource(IMAGE[..., 0]), None)]
    settings = find_method("rof").resolve_settings({})
    context = TrainingContext("rof", pairs, settings, 0, None, CancellationToken())
    tuner = Tuner(context, lambda context, model: objective)
    while tuner.step().phase == "tuning":
        pass
    return tuner


def test_tuner_minimizes_choices_and_weights():
    settings = run_search(QuadraticObjective()).build_model().settings
    assert (settings["coupling"], settings["lambda"], settings["blur"]) == ("separate", 4, 0)


def test_tuner_rejects_small_improvements():
    objective = QuadraticObjective()
    objective.min_choice_improvement, objective.min_step_improvement = 0.6, 1.5
    settings = run_search(objective).build_model().settings
    assert (settings["coupling"], settings["lambda"]) == ("joint", 2)


def test_tuner_change_restarts_search_unless_independent():
    tuner = run_search(QuadraticObjective())
    tuner.change_setting("tolerance", 1e-3)
    assert tuner.step().phase == "energy"
    tuner.change_setting("blur", None)
    assert tuner.step().phase == "tuning"
