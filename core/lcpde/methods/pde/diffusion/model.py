"""Applies a learned diffusion."""

from functools import partial

import numpy as np

from lcpde._utils.threads import get_thread_count
from lcpde.errors import LcpdeError
from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.kernels.diffusion import compute_halo, evolve_in_batches
from lcpde.kernels.planes import from_planes
from lcpde.measure.noise import measure_noise, sample_noise_patches
from lcpde.methods.pde.common.model import RestorationPdeModel
from lcpde.methods.pde.diffusion import calibration, description
from lcpde.methods.pde.diffusion.calibration import Calibration, NoiseParameters
from lcpde.methods.pde.diffusion.coefficients import CoefficientLayout
from lcpde.model.description import Equation, Heatmap
from lcpde.model.tile_processor import TileContext
from lcpde.settings import Settings

_MAX_TILE_WIDTH = 1800
_MAX_CONCURRENT_COLUMNS = 16_000
"""The limit on tile columns across all threads, including halos. Each needs about 40 kB."""


class DiffusionModel(RestorationPdeModel):
    """∂u/∂t = −Σₛ Σ_b Dᵀ[rate · D u / (1 + z²)²] + fidelity, with z = bias + Σⱼ wⱼ invⱼ."""

    sparse_array_name = "w"

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self.layout = CoefficientLayout(self.channel_count, self.time_steps, settings["levels"])
        self.check_array_shapes(self.layout.shapes | calibration.ARRAY_SHAPES)
        if min(arrays["units"][0], *arrays["limits"]) <= 0 or arrays["units"][1] < 0:
            raise LcpdeError(
                f"model arrays 'units' and 'limits' are {arrays['units']} and {arrays['limits']}; "
                "expected positive values, except that units[1] may be 0"
            )
        self.calibration = Calibration.from_arrays(arrays)
        self.alignment = max(2 ** (settings["levels"] - 1), self.initial_condition.period)
        self.halo = compute_halo(self.time_steps, settings["levels"]) + self.initial_condition.halo
        tile_size = min(
            _MAX_TILE_WIDTH, _MAX_CONCURRENT_COLUMNS // get_thread_count() - 2 * self.halo
        )
        self.tile_pixels = max(tile_size, self.halo) ** 2
        key_arrays = *self.calibration.to_arrays().values(), *self.initial_condition.arrays.values()
        self.statistics_key = method, *(array.tobytes() for array in key_arrays)

    def compute_image_statistics(self, pixels: np.ndarray) -> NoiseParameters:
        if not self.calibration.is_adaptive:
            return self.calibration.compute_noise_parameters(None)
        basis = get_opponent_basis(self.channel_count)
        patch_planes = (
            self.initial_condition.compute_planes(patch, basis)
            for patch in sample_noise_patches(pixels)
        )
        return self.calibration.compute_noise_parameters(measure_noise(patch_planes))

    def process_tile(
        self, tile: np.ndarray, context: TileContext[NoiseParameters], out: np.ndarray
    ) -> None:
        noise_parameters, output_region = context.image_statistics, context.output_region
        strength = context.strength
        channel_count, step_count = self.channel_count, self.active_step_count
        basis = get_opponent_basis(channel_count)
        if not (noise_parameters.unit and strength and step_count):
            planes = self.initial_condition.compute_planes(tile, np.eye(channel_count))
            from_planes(planes[:, *output_region.slices], out)
            return
        invariant_scales = self.layout.compute_invariant_scales(
            self.arrays["exponents"], noise_parameters
        )
        invariant_scales /= max(strength, 1)
        coefficients = self.layout.pack_coefficients(self.arrays, invariant_scales)[:step_count]
        height, width, _ = tile.shape
        read_rows = partial(
            self.initial_condition.compute_planes, tile, basis / noise_parameters.unit
        )
        output_transform = to_affine(basis.T * noise_parameters.unit)
        for region, initial_state, result in evolve_in_batches(
            read_rows,
            (channel_count, height, width),
            coefficients,
            noise_parameters.curve,
            output_region,
        ):
            if strength < 1:
                result = initial_state + np.float32(strength) * (result - initial_state)
            from_planes(result, out[region.relative_to(output_region).slices], output_transform)

    def heatmaps(self) -> list[Heatmap]:
        return description.build_heatmaps(self.coefficients, self.calibration.is_adaptive)

    def equations(self) -> list[Equation]:
        return description.build_equations(self.arrays, self.calibration, self.initial_condition)
