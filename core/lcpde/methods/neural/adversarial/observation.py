"""The operator A, its adjoint and its regularized inverse A†, with periodic padding."""

import numpy as np
import torch
from scipy.fft import irfft2, next_fast_len, rfft2
from torch import Tensor

from lcpde.methods.neural.network import get_device, to_batch

_MARGIN_PER_RADIUS = 3
_MARGIN_FIT_ITERATIONS, _EPSILON = 10, 1e-20
_MIN_PEAK_BLEND, _PEAK_BLEND_PER_WEIGHT = 0.02, 2.0
_MAX_RADIUS_IN_MARGINS, _NEGLIGIBLE_ENERGY_FRACTION = 3, 1e-5


class Observation:
    """An observed image y = u + noise, for which A is the identity."""

    def __init__(self, planes: np.ndarray) -> None:
        self.initial_estimate = self._y = to_batch([planes])
        """A†y, the starting point of the gradient descent."""

    def compute_data_gradient(self, u: Tensor) -> Tensor:
        """Return ∇‖Au − y‖²."""
        return 2 * (u - self._y)

    def precondition_gradient(
        self, gradient: Tensor, penalty_curvature: Tensor, weight: float
    ) -> Tensor:
        """Divide `gradient` by the data term's curvature plus `weight * penalty_curvature`."""
        return gradient / (2 + weight * penalty_curvature)

    def remove_padding(self, u: Tensor) -> Tensor:
        """Return the view of `u` that corresponds to the unpadded image."""
        return u


class BlurredObservation(Observation):
    """An observed image y = Au + noise, padded with a margin that makes it periodic."""

    def __init__(self, planes: np.ndarray, kernel: np.ndarray, damping: float) -> None:
        self._image_shape, self._margin = planes.shape[1:], _get_margin(kernel)
        shape = [next_fast_len(size + 2 * self._margin, real=True) for size in self._image_shape]
        for axis, length in enumerate(shape, 1):
            planes = _pad_periodically(planes, axis, length, self._margin)
        blur, inverse = (
            torch.tensor(response, dtype=torch.complex64, device=get_device())
            for response in _compute_frequency_responses(kernel, damping, shape)
        )
        y = self._fit_margin(to_batch([planes]), 1 - (blur * inverse).real)
        self._data_hessian = 2 * blur.abs() ** 2
        self._backprojection = _apply_filter(y, 2 * blur.conj())
        self.initial_estimate = _apply_filter(y, inverse)

    def compute_data_gradient(self, u: Tensor) -> Tensor:
        return _apply_filter(u, self._data_hessian) - self._backprojection

    def precondition_gradient(
        self, gradient: Tensor, penalty_curvature: Tensor, weight: float
    ) -> Tensor:
        """Precondition by frequency for the data term, and by position for Ψ.

        The data term's curvature is interpolated toward its peak. Otherwise the step size would be
        unbounded at the frequencies that the blur removes.
        """
        peak = self._data_hessian.max()
        peak_blend = min(_MIN_PEAK_BLEND + _PEAK_BLEND_PER_WEIGHT * weight, 1)
        spatial_scale = (1 + weight / (peak_blend * peak) * penalty_curvature).rsqrt()
        return spatial_scale * _apply_filter(
            spatial_scale * gradient, 1 / self._data_hessian.lerp(peak, peak_blend)
        )

    def remove_padding(self, u: Tensor) -> Tensor:
        (height, width), offset = self._image_shape, self._margin
        return u[..., offset : offset + height, offset : offset + width]

    def _fit_margin(self, y: Tensor, residual_response: Tensor) -> Tensor:
        """Fit the margin of `y` by conjugate gradients, so that `y` is consistent with the blur.

        `residual_response` is the frequency response of I − AA†. Mirror padding is inconsistent
        with the blur, and A† would spread the error over the image as ringing.
        """

        def apply_margin_operator(u: Tensor) -> Tensor:
            filtered = _apply_filter(u, residual_response)
            self.remove_padding(filtered).zero_()
            return filtered

        direction = residual = -apply_margin_operator(y)
        squared_norm = residual.square().sum()
        for _ in range(_MARGIN_FIT_ITERATIONS):
            filtered_direction = apply_margin_operator(direction)
            step_size = squared_norm / ((direction * filtered_direction).sum() + _EPSILON)
            y = y.addcmul(step_size, direction)
            residual = residual.addcmul(-step_size, filtered_direction)
            previous_squared_norm, squared_norm = squared_norm, residual.square().sum()
            direction = residual.addcmul(
                squared_norm / (previous_squared_norm + _EPSILON), direction
            )
        return y


def create_observation(
    planes: np.ndarray, kernel: np.ndarray | None, damping: float
) -> Observation:
    """Return the observation of the (C, H, W) `planes`. `kernel` is None if there is no blur."""
    return Observation(planes) if kernel is None else BlurredObservation(planes, kernel, damping)


def compute_gain_and_radius(kernel: np.ndarray | None, damping: float) -> tuple[float, int]:
    """Return the white-noise gain of A†, and the radius in pixels of its impulse response.

    The inverse of a motion or disk blur rings for hundreds of pixels, so the radius is limited.
    """
    if kernel is None:
        return 1.0, 0
    max_radius = _MAX_RADIUS_IN_MARGINS * _get_margin(kernel)
    energies = irfft2(_compute_frequency_responses(kernel, damping, [2 * max_radius] * 2)[1]) ** 2
    offsets = np.abs(np.fft.ifftshift(np.arange(-max_radius, max_radius)))
    ring_energies = np.bincount(np.maximum.outer(offsets, offsets).ravel(), energies.ravel())
    tail_energies = ring_energies[::-1].cumsum()
    radius = int((tail_energies > _NEGLIGIBLE_ENERGY_FRACTION * tail_energies[-1]).sum())
    return float(np.sqrt(tail_energies[-1])), radius


def _get_margin(kernel: np.ndarray) -> int:
    """Return the padding in pixels, which is even to keep the critic's blocks aligned."""
    return 2 * (_MARGIN_PER_RADIUS * max(kernel.shape) // 4 + 4)


def _compute_frequency_responses(
    kernel: np.ndarray, damping: float, shape: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequency responses of A and of A† = (AᵀA + damping · ∇ᵀ∇)⁻¹Aᵀ."""
    y_frequencies, x_frequencies = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    phase_shift = np.exp(
        2j * np.pi * (y_frequencies * (len(kernel) // 2) + x_frequencies * (kernel.shape[1] // 2))
    )
    blur = rfft2(kernel, shape) * phase_shift
    laplacian = 4 * (np.sin(np.pi * y_frequencies) ** 2 + np.sin(np.pi * x_frequencies) ** 2)
    return blur, blur.conj() / (np.abs(blur) ** 2 + damping * laplacian)


def _pad_periodically(planes: np.ndarray, axis: int, length: int, offset: int) -> np.ndarray:
    """Pad `axis` to `length` by cross-fading the reflections at its two borders.

    `offset` is the number of padding pixels before the image.
    """
    size = planes.shape[axis]
    gap = length - size
    mirror_indices = np.pad(np.arange(size), gap, "symmetric")
    lines = np.moveaxis(planes, axis, -1)
    fade = np.sin(np.pi / 2 * (np.arange(gap, dtype=np.float32) + 0.5) / gap) ** 2
    padding = (
        lines[..., mirror_indices[-gap:]] * (1 - fade) + lines[..., mirror_indices[:gap]] * fade
    )
    padded = np.concatenate([padding[..., -offset:], lines, padding[..., :-offset]], axis=-1)
    return np.moveaxis(padded, -1, axis)


def _apply_filter(u: Tensor, response: Tensor) -> Tensor:
    filtered = torch.fft.irfft2(torch.fft.rfft2(u).mul_(response), u.shape[2:])
    return filtered.contiguous(memory_format=torch.channels_last)
