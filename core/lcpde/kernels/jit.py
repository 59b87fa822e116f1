"""Numba decorators, compiler options and the disk cache."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from lcpde._utils.directories import get_cache_directory

Function = TypeVar("Function", bound=Callable[..., Any])

# `nnan` and `ninf` are omitted so that divergence remains detectable.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},
    "no_cfunc_wrapper": True,
}


class _LightweightCache(FunctionCache):
    """A function cache that loads machine code without importing Numba's compiler and SciPy."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load the cached overload for `signature`, initializing only Numba's runtime."""
        context.refresh = partial(rtsys.initialize, context)
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` as an entry point for Python: serial, without the GIL, cached on disk."""
    previous_cache_directory = numba.config.CACHE_DIR
    version = _hash_sources(Path(inspect.getfile(function)).parent)
    numba.config.CACHE_DIR = str(get_cache_directory() / version)
    try:
        compiled = numba.njit(function, cache=True, nogil=True, **_OPTIONS)
        compiled._cache = _LightweightCache(function)
        return compiled
    finally:
        numba.config.CACHE_DIR = previous_cache_directory


def inline_jit(function: Callable[..., Any]) -> Any:
    """Compile `function` for use by kernels only, and force it to be inlined.

    A call that is not inlined resolves to one copy of `function` after compilation and to another
    after loading from the cache. The copies contract different multiply-adds, so the first run
    would round differently from later runs.
    """
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def jitable(function: Function) -> Function:
    """Make the Python `function` also callable from kernels, which inline it."""
    return register_jitable(forceinline=True)(function)


@cache
def _hash_sources(package: Path) -> str:
    """Return the cache key of the kernels in the directory `package`.

    Numba detects changes only to a kernel's own file. The key covers all files from which a kernel
    may inline functions: those in `package` and those directly in `lcpde.kernels`.
    """
    files = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
