import pytest

import lcpde
from lcpde.image.image import Image
from lcpde.methods import find_method
from lcpde.model import base
from lcpde.model.capabilities import (
    CAPABILITIES,
    Decomposition,
    EnergyMinimization,
    SparseTerms,
    TimeStepping,
)


def test_package_exports_model_and_image():
    assert (lcpde.Model, lcpde.Image) == (base.Model, Image)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("auto", {SparseTerms, TimeStepping}),
        ("rof", {EnergyMinimization}),
        ("chambolle-lions", {EnergyMinimization, Decomposition}),
        ("mumford-shah", {EnergyMinimization, Decomposition}),
        ("chan-vese", {EnergyMinimization, TimeStepping}),
    ],
)
def test_model_capabilities_by_method(name, expected):
    model = lcpde.load(name) if name == "auto" else find_method(name).make_model({}, {})
    assert {capability for capability in CAPABILITIES if isinstance(model, capability)} == expected
