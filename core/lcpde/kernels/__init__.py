"""Numba kernels behind functions and solver objects that take and return arrays.

The public interface is the modules `planes`, `similarity` and `stencil`, and the names that each
subpackage exports. Everything else, including all scratch memory, is internal.

Compiled functions are serial and release the GIL, so the thread pool can run them concurrently.
"""
