import pickle

import numpy as np
import pytest

from lcpde._utils.cancellation import CancellationToken, Cancelled, check_cancelled
from lcpde.errors import LcpdeError
from lcpde.methods import find_method
from lcpde.model import capabilities
from lcpde.model.capabilities import CAPABILITIES
from lcpde.model.inference import TiledInference
from lcpde.model.multichannel import COLOR_KEY, GRAY_KEY, ModelSet
from support.models import InvertModel, generate_noise

GRAY_IMAGE, COLOR_IMAGE = generate_noise((20, 24)), generate_noise((20, 24, 3))


class AllCapabilitiesModel(InvertModel):
    def __init__(self, coefficients, last_step=None):
        super().__init__()
        self.coefficients, self.last_step = np.array(coefficients), last_step
        self.time_steps = len(coefficients)

    def compute_image_statistics(self, pixels):
        return self.time_steps

    def remove_terms(self, term_indices):
        is_removed = np.isin(range(self.time_steps), list(term_indices))
        return AllCapabilitiesModel(np.where(is_removed, 0, self.coefficients))

    def until(self, step):
        return AllCapabilitiesModel(self.coefficients, step if step < self.time_steps else None)

    def select_stop_step(self, image_statistics, cancel):
        check_cancelled(cancel)
        assert image_statistics == self.time_steps
        return self.time_steps

    def get_components(self):
        return {"negative": AllCapabilitiesModel(-self.coefficients)}

    def trace_convergence(self, pixels, cancel=None):
        check_cancelled(cancel)
        return list(self.coefficients)


@pytest.fixture(params=["original", "unpickled"])
def model_set(request):
    model = ModelSet(
        {GRAY_KEY: AllCapabilitiesModel([1, 2]), COLOR_KEY: AllCapabilitiesModel([3, 4, 5])}
    )
    return model if request.param == "original" else pickle.loads(pickle.dumps(model))


def test_capabilities_lists_every_protocol():
    classes = [value for value in vars(capabilities).values() if isinstance(value, type)]
    assert {cls for cls in classes if cls.__module__ == capabilities.__name__} == set(CAPABILITIES)


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_model_set_has_capability_only_if_all_members_do(model_set, capability):
    assert isinstance(model_set, capability)
    assert not isinstance(InvertModel(), capability)
    assert not isinstance(
        ModelSet({GRAY_KEY: AllCapabilitiesModel([1]), COLOR_KEY: InvertModel()}), capability
    )


def test_model_set_sparse_terms(model_set):
    assert model_set.coefficients.tolist() == [1, 2, 3, 4, 5]
    assert model_set.remove_terms({1, np.int64(2)}).coefficients.tolist() == [1, 0, 0, 4, 5]


def test_model_set_time_stepping(model_set):
    assert (model_set.time_steps, model_set.last_step) == (3, None)
    truncated = model_set.until(step=2)
    assert truncated.last_step == 2
    assert [member.last_step for member in truncated.members.values()] == [None, 2]


def test_model_set_adaptive_stopping(model_set):
    assert TiledInference(model_set, GRAY_IMAGE).select_stop_step() == 2
    inference, cancel = TiledInference(model_set, COLOR_IMAGE), CancellationToken()
    assert inference.select_stop_step(cancel) == 3
    cancel.cancel()
    with pytest.raises(Cancelled):
        inference.select_stop_step(cancel)


def test_model_set_decomposition(model_set):
    [(name, component)] = model_set.get_components().items()
    assert (name, component.coefficients.tolist()) == ("negative", [-1, -2, -3, -4, -5])


def test_model_set_energy_minimization(model_set):
    assert model_set.trace_convergence(GRAY_IMAGE) == [1, 2]
    assert model_set.trace_convergence(COLOR_IMAGE, cancel=None) == [3, 4, 5]


def test_model_set_trace_convergence_requires_one_channel():
    members = {"channel 1": AllCapabilitiesModel([1]), "channel 2": AllCapabilitiesModel([2])}
    with pytest.raises(LcpdeError, match="for_channel"):
        ModelSet(members).trace_convergence(GRAY_IMAGE)


def test_model_set_components_equal_those_of_member():
    member = find_method("chambolle-lions").make_model({}, {})
    components = ModelSet({"channel 1": member}).get_components()
    assert components.keys() == member.get_components().keys()
    for name, expected in member.get_components().items():
        assert components[name].for_channel(0).fingerprint == expected.fingerprint


def test_model_set_without_capabilities_keeps_documented_members():
    model = ModelSet({"channel 1": InvertModel()})
    assert model.until(1) is model
    assert model.heatmaps() == model.equations() == []
