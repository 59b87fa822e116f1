"""Converts the diffusion coefficients between named arrays, a flat vector and the kernel layout."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcpde.kernels.diffusion import BAND_COUNT, BAND_NORMS, PARENT_BANDS, PARENT_COUNT, count_fluxes
from lcpde.measure.noise import SPECTRUM_SIZE
from lcpde.methods.pde.diffusion.calibration import NoiseParameters

Arrays = dict[str, np.ndarray]

MIN_DIAGONAL_WEIGHT = 0.3
"""A denoiser's minimum weight of each flux's own magnitude in that flux's conductance."""


@dataclass(frozen=True)
class CoefficientLayout:
    """The shapes and the order of the coefficient arrays.

    The flux is rate · (d + fidelity · r) / (1 + z²)² − pull · r, and the update is −Dᵀ flux.
    """

    channel_count: int
    step_count: int
    level_count: int

    @cached_property
    def flux_count(self) -> int:
        return count_fluxes(self.channel_count)

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each named array, in the order of the flat vector."""
        block_shape = self.step_count, self.level_count
        return {
            "w": (*block_shape, self.flux_count, self.flux_count + PARENT_COUNT),
            "bias": (*block_shape, self.flux_count),
            "rate": (*block_shape, self.channel_count, BAND_COUNT),
            "fidelity": (*block_shape, self.channel_count, BAND_COUNT),
            "pull": (*block_shape, self.channel_count, BAND_COUNT),
            "q": block_shape,
            "exponents": (self.level_count, self.flux_count // BAND_COUNT, SPECTRUM_SIZE),
        }

    def create_arrays(self, default_value: float, values: dict[str, float]) -> Arrays:
        """Return constant arrays, each filled with its entry in `values` or `default_value`."""
        return {
            name: np.full(shape, values.get(name, default_value), float)
            for name, shape in self.shapes.items()
        }

    def flatten(self, arrays: Arrays) -> np.ndarray:
        return np.concatenate([arrays[name].ravel() for name in self.shapes])

    def unflatten(self, x: np.ndarray) -> Arrays:
        """Return the named arrays as views of the flat vector `x`."""
        arrays, offset = {}, 0
        for name, shape in self.shapes.items():
            size = math.prod(shape)
            arrays[name] = x[offset : offset + size].reshape(shape)
            offset += size
        return arrays

    def compute_invariant_scales(
        self, exponents: np.ndarray, noise_parameters: NoiseParameters
    ) -> np.ndarray:
        """Return (level, 1, invariant) factors that scale the kernels' invariants to about 1."""
        log_attenuation = noise_parameters.log_attenuation.take(
            range(self.level_count), mode="clip"
        )[:, None]
        gains = np.exp(log_attenuation - (exponents * noise_parameters.spectrum).sum(-1)).ravel()
        return (self._base_scales * gains[self._gain_indices])[:, None]

    def pack_coefficients(
        self, arrays: Arrays, invariant_scales: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Return the kernels' float32 array of shape (step, level, coefficient)."""
        rate = arrays["rate"]
        flux = np.stack([-rate, -rate * arrays["fidelity"], arrays["pull"]], axis=3) * BAND_NORMS**2
        sections = arrays["w"] * invariant_scales, arrays["bias"], flux, arrays["q"]
        block_shape = self.step_count, self.level_count, -1
        return np.concatenate(
            [section.reshape(block_shape) for section in sections], axis=2, dtype=np.float32
        )

    def get_packed_w(self, packed: np.ndarray) -> np.ndarray:
        """Return a view of w in the result of `pack_coefficients`."""
        shape = self.shapes["w"]
        return packed[..., : shape[2] * shape[3]].reshape(shape)

    def backpropagate_gradient(
        self,
        arrays: Arrays,
        packed_gradient: np.ndarray,
        invariant_scales: np.ndarray,
        spectrum: np.ndarray,
    ) -> np.ndarray:
        """Convert the gradient for the packed coefficients to the gradient for the flat vector."""
        w_gradient = self.get_packed_w(packed_gradient) * invariant_scales
        bias_offset = w_gradient[0, 0].size
        flux_gradient = packed_gradient[..., bias_offset + self.flux_count : -1].reshape(
            *self.shapes["rate"][:3], 3, BAND_COUNT
        )
        flux_gradient = flux_gradient * BAND_NORMS**2
        scale_gradient = np.einsum("tsij,tsij->sj", w_gradient, arrays["w"])
        gain_gradient = np.bincount(self._gain_indices.ravel(), scale_gradient.ravel())
        return self.flatten(
            {
                "w": w_gradient,
                "bias": packed_gradient[..., bias_offset : bias_offset + self.flux_count],
                "rate": -flux_gradient[..., 0, :] - arrays["fidelity"] * flux_gradient[..., 1, :],
                "fidelity": -arrays["rate"] * flux_gradient[..., 1, :],
                "pull": flux_gradient[..., 2, :],
                "q": packed_gradient[..., -1],
                "exponents": -gain_gradient[:, None] * spectrum,
            }
        )

    @cached_property
    def _base_scales(self) -> np.ndarray:
        """Scales for white noise, whose amplitude halves per level, and falls more at the first."""
        level = np.arange(self.level_count + 1)[:, None]
        scales = BAND_NORMS / 4 * 2.0**level * np.where(level, 1.6, 1) / 0.3
        current_level_scales = np.tile(scales[:-1], self.flux_count // BAND_COUNT)
        return np.hstack([current_level_scales, scales[1:, PARENT_BANDS] / 4])

    @cached_property
    def _gain_indices(self) -> np.ndarray:
        """The flat index of the (level, luminance or chroma) gain of each invariant."""
        group_count = self.flux_count // BAND_COUNT
        level = np.arange(self.level_count)[:, None]
        current_level_indices = level * group_count + np.arange(self.flux_count) // BAND_COUNT
        parent_indices = (
            np.minimum(level + 1, self.level_count - 1).repeat(PARENT_COUNT, 1) * group_count
        )
        return np.hstack([current_level_indices, parent_indices])
