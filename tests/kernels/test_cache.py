"""The disk cache and the lazy loading of kernels."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import hashlib, lcpde, numpy, sys
image = numpy.random.default_rng(0).normal(0.5, 0.1, (90, 90, 3)).astype("f4")
print(hashlib.sha256(lcpde.load("auto").apply(image).tobytes()).hexdigest())
print("numba.np.arraymath" in sys.modules)
print(*(name for name in sys.modules if name.startswith("lcpde.kernels.")))
"""


def run_script(environment):
    """Return the result's hash, whether the compiler was imported, and the kernel modules."""
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    digest, imported_compiler, *modules = output.split()
    return digest, imported_compiler, modules


@pytest.mark.slow
def test_kernel_cache_is_bit_identical_and_skips_compiler_import(tmp_path):
    environment = os.environ | {"LCPDE_CACHE": str(tmp_path)}
    cold_run, warm_run = run_script(environment), run_script(environment)
    assert cold_run[0] == warm_run[0]
    assert (cold_run[1], warm_run[1]) == ("True", "False")
    assert any(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
def test_default_model_inference_imports_no_adjoint():
    _, _, modules = run_script(os.environ)
    assert "lcpde.kernels.diffusion.forward" in modules
    assert [name for name in modules if "adjoint" in name] == []
