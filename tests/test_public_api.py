"""The documented import paths, parameter names and defaults."""

import inspect
from enum import Enum
from pkgutil import resolve_name

import pytest

import lcpde

EXPECTED_SIGNATURES = {
    "lcpde:train": (
        "(data, method=None, degrade=None, seed=0, *, start=None, progress=None, targets=True, "
        "validate=None, bursts=False, align=True, axes=None, skip_channels=(), **settings)"
    ),
    "lcpde:load": "(path)",
    "lcpde:evaluate": "(model, data, degrade=None, *, strength=1.0, peak=None, **pair_options)",
    "lcpde:compare": (
        "(train_data, test_data=None, methods=None, degrade=None, seed=0, *, settings=None, "
        "scheduler=None, **pair_options)"
    ),
    "lcpde:read_image": "(path, axes=None)",
    "lcpde:write_image": "(path, image, *, overwrite=True)",
    "lcpde.metrics:psnr": "(result, target, peak=None)",
    "lcpde.metrics:ssim": "(result, target, peak=None, cancel=None)",
    "lcpde.metrics:bias": "(result, target, peak=None)",
    "lcpde.training:Run": (
        "(pairs, method='diffusion', settings=None, *, seed=0, start=None, replay=())"
    ),
    "lcpde.batch:export": "(recipe, source, output, overwrite=False, cancel=None, progress=None)",
    "lcpde.batch:Recipe": (
        "(model, strength=1.0, axes=None, skip_channels=(), output_type='mask', split=False)"
    ),
    "lcpde.batch:run_batch": "(plan, cancel=None, scheduler=None)",
    "lcpde.sweeps:LambdaPath": (
        "(pairs, method='diffusion', settings=None, *, lambdas=None, seed=0, warm=True, "
        "scheduler=None)"
    ),
    "lcpde.sweeps:StepGrid": (
        "(pairs, method='diffusion', settings=None, *, l0s=(0.001, 0.1, 10.0), "
        "etas=(1.2, 2.0, 5.0), iterations=15, seed=0, scheduler=None)"
    ),
    "lcpde.methods:find_method": "(name)",
    "lcpde.data.pairing:pairs_from": (
        "(data, degrade=None, *, targets=True, bursts=False, align=True, axes=None, "
        "skip_channels=(), split='train', notify=None)"
    ),
    "lcpde.figures.export:save_charts": "(path, charts, table)",
    "lcpde.figures.export:save_heatmaps": "(path, heatmaps)",
    "lcpde.figures.sweeps:path_chart": "(points)",
    "lcpde.figures.sweeps:sweep_table": "(points)",
    "lcpde.report:write_report": (
        "(path, model, *, name='LCPDE run', history=(), changes=(), pairs=(), cancel=None)"
    ),
}


def format_signature(function):
    """Return the signature without annotations, and with the value of each enum default."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        default = default.value if isinstance(default, Enum) else default
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))


@pytest.mark.parametrize(("name", "expected"), EXPECTED_SIGNATURES.items(), ids=EXPECTED_SIGNATURES)
def test_documented_callable_signature(name, expected):
    assert format_signature(resolve_name(name)) == expected


@pytest.mark.parametrize(
    ("name", "base_class"),
    [("lcpde:LcpdeError", ValueError), ("lcpde.api:DataWarning", UserWarning)],
)
def test_documented_exception_base_class(name, base_class):
    assert issubclass(resolve_name(name), base_class)


def test_samples_provide_pairs():
    assert [bool(sample.pairs()) for sample in resolve_name("lcpde.samples:SAMPLES")] == [True] * 7


def test_metrics_is_package_attribute():
    assert lcpde.metrics.psnr is resolve_name("lcpde.metrics:psnr")
