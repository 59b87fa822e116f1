"""The adversarial model: restores an image by gradient descent on ‖Au − y‖² + λΨ(u)."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from torch import Tensor

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.kernels.planes import from_planes, to_planes
from lcpde.methods.neural.adversarial.critic import Critic
from lcpde.methods.neural.adversarial.observation import (
    Observation,
    compute_gain_and_radius,
    create_observation,
)
from lcpde.methods.neural.model import NetworkModel
from lcpde.methods.neural.network import batch_to_planes, upsample_nearest
from lcpde.methods.variational.blur import check_kernel
from lcpde.model.description import Equation
from lcpde.model.tile_processor import TileContext
from lcpde.settings import Settings

_DENOISING_STEP_COUNT, _DEBLURRING_STEP_COUNT = 6, 10
_MAX_DESCENT_RADIUS = 40
"""In pixels. Beyond it, a pixel's influence is negligible for any number of steps."""
_TILE_PIXEL_LIMITS, _TILE_TO_HALO_RATIO = (1 << 17, 1 << 20), 14
_MOMENTUM = 0.7


class AdversarialModel(NetworkModel):
    """Minimizes a data term plus the learned regularizer Ψ, which is a `Critic`."""

    network: Critic

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self.channels_in = self.channels_out = channel_count = self.get_stored_channel_count()
        self.load_weights(Critic(channel_count))
        self.kernel, self.damping = arrays.get("kernel"), self.get_positive_scalar("damping")
        kernel_norm = 1.0
        if self.kernel is not None:
            check_kernel(self.kernel, "of the model")
            kernel_norm = float(np.linalg.norm(self.kernel))
        gain, inverse_radius = compute_gain_and_radius(self.kernel, self.damping)
        self.unit = self.get_positive_scalar("noise") * gain
        """The RMS of the noise in A†y. The critic's input is the image divided by it."""
        self.weight = (2 * kernel_norm if settings["lambda"] is None else settings["lambda"]) / gain
        default_step_count = (
            _DENOISING_STEP_COUNT if self.kernel is None else _DEBLURRING_STEP_COUNT
        )
        self.time_steps = self.active_step_count = settings["time_steps"] or default_step_count
        self.halo = min(6 + 2 * self.time_steps, _MAX_DESCENT_RADIUS) + inverse_radius
        self.alignment = 2
        self.tile_pixels = int(np.clip((_TILE_TO_HALO_RATIO * self.halo) ** 2, *_TILE_PIXEL_LIMITS))
        self._basis = get_opponent_basis(channel_count)
        with limit_torch_threads():
            self._spectral_bound = self.network.compute_spectral_bound()

    def compute_image_statistics(self, pixels: np.ndarray) -> float:
        """Return `unit`, times √C if the channels are equal, as their noise is then correlated."""
        sample = pixels[:: 1 + len(pixels) // 64, :: 1 + pixels.shape[1] // 64]
        is_gray = np.array_equal(sample.min(axis=2), sample.max(axis=2), equal_nan=True)
        return self.unit * (math.sqrt(pixels.shape[2]) if is_gray else 1)

    def process_tile(self, tile: np.ndarray, context: TileContext[float], out: np.ndarray) -> None:
        strength, output_slices = context.strength, (slice(None), *context.output_region.slices)
        unit = context.image_statistics * max(strength, 1)
        planes = to_planes(tile, to_affine(self._basis / unit))
        result = planes[output_slices]
        if strength and self.active_step_count:
            with limit_torch_threads():
                observation = create_observation(planes, self.kernel, self.damping)
                iterates = self.iterate_descent(observation, context.cancel)
                final_iterate = next(islice(iterates, self.active_step_count - 1, None))
                restored = batch_to_planes(observation.remove_padding(final_iterate))
                result += np.float32(min(strength, 1)) * (restored[output_slices] - result)
        from_planes(result, out, to_affine(self._basis.T * unit))

    def iterate_descent(
        self, observation: Observation, cancel: CancellationToken | None = None
    ) -> Iterator[Tensor]:
        """Yield the iterates of Nesterov's method indefinitely, starting from A†y.

        The curvature of Ψ is much higher in smooth regions than in noise or at edges, so the step
        size is computed for each pixel and channel.
        """
        u = extrapolated = observation.initial_estimate
        while True:
            check_cancelled(cancel)
            gradient, weights = self.network.compute_gradient(extrapolated)
            gradient = observation.compute_data_gradient(extrapolated).add_(
                gradient, alpha=self.weight
            )
            block_curvature = self._spectral_bound * self.network.compute_hessian_diagonal(weights)
            curvature = upsample_nearest(block_curvature, like=u)
            previous_u = u
            u = extrapolated - observation.precondition_gradient(gradient, curvature, self.weight)
            extrapolated = previous_u.lerp(u, 1 + _MOMENTUM)
            yield u

    def equations(self) -> list[Equation]:
        section = f"Energy: Ψ is a network of {self.network.parameter_count:,} weights"
        operator, weight = "" if self.kernel is None else "A", f"{self.weight * self.unit:.3g}"
        return [
            Equation(
                section,
                f"E(u) = ‖{operator}u − y‖² + {weight} Ψ(u)",
                rf"E(u) = \|{operator}u - y\|^2 + {weight}\,\Psi(u)",
            ),
            Equation(section, "∂u/∂t = −∇E(u)", r"\partial u / \partial t = -\nabla E(u)"),
        ]
