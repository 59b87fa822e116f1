from threading import Barrier

import dask.array as da
import numpy as np
import pytest

import lcpde
from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde._utils.threads import THREADS_VARIABLE
from lcpde.errors import LcpdeError
from lcpde.image.dtypes import from_float, to_float
from lcpde.methods import find_method
from lcpde.model import dask_arrays
from lcpde.model.multichannel import ModelSet
from support.models import InvertModel, generate_noise
from support.pair_directories import run_command

LENGTHS = {"T": 2, "Z": 4, "C": 2, "Y": 9, "X": 11, "S": 3}
AXES = ["YX", "XY", "YXS", "SYX", "ZYX", "YXZ", "YZX", "CYX", "YXC", "zcyx", "TZYXS", "CSXTY"]


class RowRampModel(InvertModel):
    """Depends on the orientation of a plane, on its statistics and on `gain`."""

    def __init__(self, gain=1.0):
        super().__init__()
        self.gain = gain

    def compute_image_statistics(self, pixels):
        return to_float(pixels[:1, :1]).mean()

    def process_tile(self, tile, context, out):
        rows = np.arange(context.input_region.top, context.input_region.bottom)
        values = to_float(tile) * context.image_statistics + rows[:, None, None] / 20
        values *= self.gain * context.strength
        out[:] = from_float(values[context.output_region.slices], out.dtype)


class ColorizeModel(InvertModel):
    channels_in, channels_out = 1, 3


@pytest.fixture(params=["numpy", "dask", "dask_blocks"])
def apply_model(request, monkeypatch):
    if request.param == "dask_blocks":
        monkeypatch.setattr(dask_arrays, "MAX_UNSPLIT_PLANE_PIXELS", 0)
        monkeypatch.setattr(dask_arrays, "MAX_BLOCK_SIZE", 6)

    def apply_model(model, array, *args, **kwargs):
        if request.param == "numpy":
            return model.apply(array, *args, **kwargs)
        lazy_result = model.apply(da.from_array(array, 7), *args, **kwargs)
        result = lazy_result.compute()
        assert (result.shape, result.dtype) == (lazy_result.shape, lazy_result.dtype)
        return result

    return apply_model


def make_stack(axes):
    return generate_noise([LENGTHS[axis] for axis in axes.upper()])


def iterate_planes(array, axes):
    """Yield the position on the stack axes, and the (Y, X) or (Y, X, S) plane."""
    stack_axes = [axis for axis in axes if axis not in "YXS"]
    plane_axes = [axis for axis in "YXS" if axis in axes]
    planes = np.einsum(f"{axes}->{''.join(stack_axes + plane_axes)}", array)
    for index in np.ndindex(planes.shape[: len(stack_axes)]):
        yield dict(zip(stack_axes, index, strict=True)), planes[index]


@pytest.mark.slow
@pytest.mark.parametrize("axes", AXES)
def test_apply_stack_equals_single_planes(apply_model, axes):
    model, stack = RowRampModel(), make_stack(axes)
    if "C" in axes.upper():
        model = ModelSet({"channel 1": RowRampModel(), "channel 2": RowRampModel(0.5)})
    result = apply_model(model, stack, 0.8, axes=axes)
    assert (result.shape, result.dtype) == (stack.shape, stack.dtype)
    planes = iterate_planes(stack, axes.upper()), iterate_planes(result, axes.upper())
    for (position, plane), (_, actual) in zip(*planes, strict=True):
        expected = model.for_channel(position.get("C")).apply(plane, 0.8)
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.slow
@pytest.mark.parametrize("axes", ["YXZ", "ZSYX"])
def test_apply_stack_segmentation_returns_masks(apply_model, axes, monkeypatch):
    monkeypatch.setattr("lcpde.methods.segmentation.chan_vese.MAX_COARSE_PIXELS", 50)
    model, stack = find_method("chan-vese").make_model({}, {}), make_stack(axes)
    masks = apply_model(model, stack, axes=axes)
    assert masks.dtype == bool
    planes = iterate_planes(stack, axes), iterate_planes(masks, axes.replace("S", ""))
    for (_, plane), (_, actual) in zip(*planes, strict=True):
        np.testing.assert_array_equal(actual, model.apply(plane))


@pytest.mark.slow
@pytest.mark.parametrize("sample_count", [1, 2, 4])
def test_apply_stack_preserves_sample_axis_and_alpha(apply_model, sample_count):
    stack = generate_noise((sample_count, 2, 9, 11))
    expected = 255 - stack
    if sample_count > 1:
        expected[-1] = stack[-1]
    np.testing.assert_array_equal(apply_model(InvertModel(), stack, axes="SZYX"), expected)


def test_apply_stack_appends_new_sample_axis(apply_model):
    stack = make_stack("YXZ")
    result = apply_model(ColorizeModel(), stack, axes="YXZ")
    np.testing.assert_array_equal(result, np.stack([255 - stack] * 3, axis=-1))


def test_apply_stack_single_channel_counts_as_no_channel(apply_model):
    stack = generate_noise((1, 9, 11))
    result = apply_model(ModelSet({"channel 2": InvertModel()}), stack, axes="CYX")
    np.testing.assert_array_equal(result, 255 - stack)


@pytest.mark.parametrize(
    ("members", "axes", "message"),
    [
        ({"channel 1": InvertModel()}, "CYX", "not for channel 2"),
        ({"channel 1": InvertModel(), "channel 2": InvertModel()}, "ZYX", "without channels"),
        ({"channel 1": InvertModel(), "channel 2": ColorizeModel()}, "CYX", "output samples"),
    ],
)
def test_apply_stack_rejects_mismatched_channel_models(apply_model, members, axes, message):
    with pytest.raises(LcpdeError, match=message):
        apply_model(ModelSet(members), make_stack(axes), axes=axes)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ("YX", "has 2 letters; expected 3"),
        ("TZYX", "has 4 letters; expected 3"),
        ("WYX", "unknown letter 'W'"),
        ("YXX", "repeats the letter 'X'"),
        ("TZX", "both Y and X"),
        ("", "both Y and X"),
        ("YXS", "11 colour samples"),
        (3, "not a string"),
    ],
)
def test_apply_rejects_invalid_axes(apply_model, axes, message):
    with pytest.raises(LcpdeError, match=f"^axes=.*{message}"):
        apply_model(InvertModel(), make_stack("ZYX"), axes=axes)


@pytest.mark.parametrize("shape", [(), (9,), (0, 9), (3, 9, 11), (9, 11, 5), (2, 9, 11, 3)])
def test_apply_undocumented_shape_error_names_axes(shape):
    with pytest.raises(LcpdeError, match="axes"):
        InvertModel().apply(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("axes", ["YXZ", "ZCYX", "TSYX"])
def test_apply_stack_equals_command_line(tmp_path, axes):
    input_path, output_path = tmp_path / "input.npy", tmp_path / "output.npy"
    stack = generate_noise([{"Y": 40, "X": 50}.get(axis, 3) for axis in axes], np.uint16)
    np.save(input_path, stack)
    assert run_command("apply", "auto", input_path, "-o", output_path, "--axes", axes) == 0
    np.testing.assert_array_equal(lcpde.load("auto").apply(stack, axes=axes), np.load(output_path))


def test_apply_dask_stack_preserves_chunks():
    stack = da.from_array(make_stack("SYXC"), (1, 4, 5, 2))
    model = ModelSet({"channel 1": InvertModel(), "channel 2": RowRampModel()})
    assert model.apply(stack, axes="SYXC").chunks == stack.chunks


def test_apply_stack_processes_small_planes_concurrently(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")
    barrier = Barrier(2, timeout=30)

    class BarrierModel(InvertModel):
        def process_tile(self, tile, context, out):
            barrier.wait()
            super().process_tile(tile, context, out)

    stack = generate_noise((8, 9, 11))
    np.testing.assert_array_equal(BarrierModel().apply(stack, axes="ZYX"), 255 - stack)


def test_apply_stack_raises_when_cancelled():
    cancel = CancellationToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        InvertModel().apply(make_stack("ZYX"), axes="ZYX", cancel=cancel)
