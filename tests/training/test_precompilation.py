import os
from threading import Timer

import pytest

import lcpde
from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde.kernels.diffusion.adjoint import compile_adjoint, run_adjoint
from lcpde.model.task_types import RESTORE
from lcpde.training import precompilation


@pytest.mark.parametrize("channel_count", [1, 3])
def test_train_minimal_model_channel_count(channel_count):
    model = precompilation.train_minimal_model("lcpde", RESTORE, channel_count)
    assert model.channels_in == channel_count


def test_adjoint_target_signature_matches_training(monkeypatch):
    """Numba keys its disk cache by the exact signature."""
    precompilation.train_minimal_model("diffusion", RESTORE, 3)
    requested_signatures = []
    monkeypatch.setattr(run_adjoint, "compile", requested_signatures.append)
    compile_adjoint()
    assert requested_signatures == run_adjoint.signatures


def test_inference_target_excludes_training_kernels(tmp_path, monkeypatch):
    target = precompilation.get_inference_target(lcpde.load("auto"))
    monkeypatch.setenv("LCPDE_CACHE", str(tmp_path))
    precompilation.compile_kernels(target)
    assert precompilation.is_compiled(target)
    assert not precompilation.is_compiled("diffusion")


def test_compile_in_subprocess_cancellation(tmp_path, monkeypatch):
    monkeypatch.setenv("LCPDE_CACHE", str(tmp_path))
    cancel = CancellationToken()
    Timer(0.1, cancel.cancel).start()
    with pytest.raises(Cancelled):
        precompilation.compile_in_subprocess("diffusion", cancel)
    assert not precompilation.is_compiled("diffusion")


def test_is_compiled_false_after_kernel_change(tmp_path, monkeypatch):
    assert any(precompilation._KERNEL_DIRECTORY.rglob("*.py"))
    source_path = tmp_path / "kernel.py"
    source_path.touch()
    compute_cache_key = precompilation._compute_cache_key.__wrapped__
    monkeypatch.setattr(precompilation, "_compute_cache_key", lambda: compute_cache_key(tmp_path))
    monkeypatch.setenv("LCPDE_CACHE", str(tmp_path))
    precompilation.compile_kernels("rof")
    assert precompilation.is_compiled("rof")
    os.utime(source_path, (0, 0))
    assert not precompilation.is_compiled("rof")
