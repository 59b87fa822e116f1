"""The blur operator A: convolution with a kernel that sums to 1, with mirrored borders."""

import math
from pathlib import Path

import numpy as np

from lcpde.errors import SettingError
from lcpde.image.dtypes import ensure_channel_axis
from lcpde.io.reading import read_image

MAX_KERNEL_SIZE = 129
MIN_GAUSSIAN_SIGMA = 0.27
"""In pixels. Below it, a sampled Gaussian weights the adjacent pixels by less than 0.001."""


def create_gaussian_kernel(sigma: float) -> np.ndarray | None:
    """Return the 2-D kernel for `sigma` in pixels, or None if it is below `MIN_GAUSSIAN_SIGMA`."""
    if sigma < MIN_GAUSSIAN_SIGMA:
        return None
    radius = math.ceil(3.5 * sigma)
    profile = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.outer(profile, profile) / profile.sum() ** 2


def read_kernel(path: str) -> np.ndarray:
    """Read a point spread function centered at (H // 2, W // 2) as a normalized odd-size kernel."""
    image = read_image(Path(path))
    if image.stack_axes:
        raise SettingError(f"kernel {path} is a stack; expected a single plane")
    _check_size(image.pixels.shape[:2], path)
    gray = ensure_channel_axis(image.pixels).mean(axis=2, dtype=np.float64)
    kernel = np.pad(gray, [(0, 1 - size % 2) for size in gray.shape])
    check_kernel(kernel, path)
    return kernel / kernel.sum()


def check_kernel(kernel: np.ndarray, name: str) -> None:
    """Raise `SettingError` if `kernel` is not a valid blur kernel. `name` identifies it."""
    if kernel.ndim != 2 or kernel.dtype.kind != "f" or not all(size % 2 for size in kernel.shape):
        raise SettingError(
            f"kernel {name} has shape {kernel.shape} and dtype {kernel.dtype}; "
            "expected a 2-D float array of odd height and width"
        )
    _check_size(kernel.shape, name)
    if not np.isfinite(kernel).all() or kernel.sum() <= 1e-3 * np.abs(kernel).sum():
        raise SettingError(f"kernel {name} must have finite values with a sum above 0")


def _check_size(shape: tuple[int, ...], name: str) -> None:
    if max(shape) > MAX_KERNEL_SIZE:
        raise SettingError(
            f"kernel {name} is {shape[1]} x {shape[0]} pixels, and the limit is "
            f"{MAX_KERNEL_SIZE} x {MAX_KERNEL_SIZE}; crop it around its centre"
        )


def compute_squared_norm_bound(kernel: np.ndarray) -> float:
    """Return an upper bound on ‖A‖².

    Along each axis on which `kernel` is asymmetric, border mirroring can count a pixel twice.
    """
    asymmetric_axis_count = sum(not np.allclose(kernel, np.flip(kernel, axis)) for axis in (0, 1))
    return float(np.abs(kernel).sum()) ** 2 * 2**asymmetric_axis_count
