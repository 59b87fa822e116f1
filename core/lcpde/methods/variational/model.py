"""The base class of the restoration models whose result minimizes an energy."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from lcpde.errors import DivergedError, LcpdeError
from lcpde.image.dtypes import drop_alpha, to_float, to_kernel_input
from lcpde.image.region import Region
from lcpde.image.tiles import Tile, split_region
from lcpde.kernels.variational import count_padded_pixels
from lcpde.measure.noise import estimate_noise_profile
from lcpde.methods import find_method
from lcpde.methods.energy_model import EnergyModel
from lcpde.methods.variational.blur import check_kernel, create_gaussian_kernel, read_kernel
from lcpde.methods.variational.minimizer import Minimizer
from lcpde.model.tile_processor import TileContext
from lcpde.progress import Progress
from lcpde.settings import Settings

WORKING_BYTES = 1 << 30
"""The solver's memory limit. A larger problem is solved in overlapping tiles."""
_TILE_OVERLAP = 96
_CONVERGENCE_REGION_SIZE = 384
"""The size in pixels of the center region on which `iterate_energy` runs."""
_WHITE_NOISE_FINEST_BAND = -0.2
_CORRELATED_NOISE_THRESHOLD, _MAX_CORRELATION_GAIN = 0.78, 3.0
_MIN_DEBLURRING_NOISE = 0.005
"""Relative to the image's standard deviation. Deblurring needs a penalty even without noise."""


class VariationalStatistics:
    """Noise statistics of an (H, W, C) image. They are lazy: only weights on auto need them."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._pixels = pixels

    @cached_property
    def _noise_estimate(self) -> tuple[float, float]:
        """The noise's standard deviation, and the finest band's level relative to white noise."""
        if not (profile := estimate_noise_profile(self._pixels)):
            return 0.0, 1.0
        log_ratio = np.nan_to_num(profile.spectrum[1] - _WHITE_NOISE_FINEST_BAND)
        return profile.level, float(np.exp(log_ratio))

    @property
    def noise(self) -> float:
        """The noise level, increased for correlated (camera) noise, which needs more smoothing."""
        level, finest_band_ratio = self._noise_estimate
        return level * min(
            max(_CORRELATED_NOISE_THRESHOLD / finest_band_ratio, 1.0), _MAX_CORRELATION_GAIN
        )

    @property
    def deblurring_noise(self) -> float:
        """The noise level in the finest band, which in a blurred image contains only noise."""
        level, finest_band_ratio = self._noise_estimate
        return max(level * finest_band_ratio, _MIN_DEBLURRING_NOISE * float(self.sample.std()))

    @cached_property
    def sample(self) -> np.ndarray:
        """The image subsampled to at most 128 × 128 pixels, as float64 with white at 1."""
        height, width, _ = self._pixels.shape
        subsampled = self._pixels[:: 1 + height // 128, :: 1 + width // 128]
        return to_float(to_kernel_input(subsampled)).astype(np.float64)


class VariationalModel(EnergyModel):
    """Restores an image by minimizing a data term, optionally with a blur, plus a penalty."""

    auto_weight_factors: ClassVar[dict[str, float]]
    """For each weight of the energy, its value on auto as a multiple of the noise level."""
    statistics_key = "variational"

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        if unexpected_names := set(arrays) - ({"kernel"} & set(settings)):
            raise LcpdeError(f"unexpected array {min(unexpected_names)!r} in a {method} model")
        if settings.get("kernel") and not arrays:
            arrays = {"kernel": read_kernel(settings["kernel"])}
        super().__init__(method, settings, arrays)
        self.kernel = create_gaussian_kernel(settings.get("blur") or 0.0)
        if arrays:
            check_kernel(arrays["kernel"], "of the model")
            self.kernel = arrays["kernel"].astype(np.float64) / arrays["kernel"].sum()
        self.is_slow = self.is_slow or self.kernel is not None

    @property
    @abstractmethod
    def buffer_count(self) -> int:
        """The number of float32 values that the solver stores for each sample."""

    @abstractmethod
    def create_minimizer(self, pixels: np.ndarray, weights: dict[str, float]) -> Minimizer:
        """Return the solver for the finite (H, W, C) `pixels` and the energy's `weights`."""

    def compute_image_statistics(self, pixels: np.ndarray) -> VariationalStatistics:
        return VariationalStatistics(pixels)

    def compute_weights(
        self, statistics: VariationalStatistics, strength: float = 1.0
    ) -> dict[str, float]:
        """Return each weight times `strength`. Weights on auto are derived from `statistics`."""
        weights = {}
        for name, factor in self.auto_weight_factors.items():
            explicit_weight = self.settings[name]
            weights[name] = strength * (
                factor * self._compute_effective_noise(statistics)
                if explicit_weight is None
                else explicit_weight
            )
        return weights

    def _compute_effective_noise(self, statistics: VariationalStatistics) -> float:
        """Return the level of the noise after the adjoint of the blur, if there is a blur."""
        if self.kernel is None:
            return statistics.noise
        return statistics.deblurring_noise * float(np.linalg.norm(self.kernel))

    def process_tile(
        self, tile: np.ndarray, context: TileContext[VariationalStatistics], out: np.ndarray
    ) -> None:
        statistics, strength = context.image_statistics, context.strength
        # With a blur, a lower weight sharpens more, so `strength` < 1 blends with the input.
        blend_fraction = min(strength, 1.0) if self.kernel is not None or not strength else 1.0
        weights = self.compute_weights(
            statistics, max(strength, 1.0) if blend_fraction < 1 else strength
        )
        for subtile in self.split_by_memory(context.output_region, tile.shape):
            minimizer = self.create_minimizer(tile[subtile.input_region.slices], weights)
            if blend_fraction:
                *_, last_iterate = minimizer.iterate_until_converged(
                    *self._stopping_criteria, context.cancel
                )
                if not math.isfinite(last_iterate.status.energy):
                    title = find_method(self.method).title
                    raise DivergedError(f"the energy of {title} overflowed on this image")
            if blend_fraction < 1:
                minimizer.blend_with_input(blend_fraction)
            subtile_out = out[subtile.output_region.relative_to(context.output_region).slices]
            self._write_result(minimizer, subtile.local_output_region, statistics, subtile_out)
            del minimizer

    def _write_result(
        self,
        minimizer: Minimizer,
        region: Region,
        statistics: VariationalStatistics,
        out: np.ndarray,
    ) -> None:
        """Write `region` of the solution of `minimizer` into the (H, W, C) array `out`."""
        minimizer.store_pixels(minimizer.get_solution()[:, *region.slices], out)

    def split_by_memory(self, region: Region, input_shape: tuple[int, ...]) -> list[Tile]:
        """Split `region` of an (H, W, C) input into tiles whose solver fits `WORKING_BYTES`."""
        max_pixels = WORKING_BYTES // (4 * self.buffer_count * input_shape[2])
        height, width = region.shape
        padded_pixels = count_padded_pixels(height, width)
        column_count = math.ceil(width / math.sqrt(max_pixels)) if padded_pixels > max_pixels else 1
        row_count = math.ceil(padded_pixels / column_count / max_pixels)
        bounds = Region.from_shape(input_shape[:2])
        return split_region(region, (row_count, column_count), bounds, _TILE_OVERLAP)

    @property
    def _stopping_criteria(self) -> tuple[float, int]:
        return self.settings["tolerance"], self.settings["iterations"]

    def iterate_energy(self, pixels: np.ndarray) -> Iterator[Progress]:
        """Return the progress of the minimization on the center region of `pixels`."""
        image = drop_alpha(pixels)
        y, x = len(image) // 2, image.shape[1] // 2
        center_region = (
            Region((y, x), (y, x))
            .expand(_CONVERGENCE_REGION_SIZE // 2)
            .intersect(Region.from_shape(image.shape[:2]))
        )
        weights = self.compute_weights(self.compute_image_statistics(image))
        minimizer = self.create_minimizer(to_kernel_input(image[center_region.slices]), weights)
        minimizer.iterations_per_check = 2
        return minimizer.iterate_progress(*self._stopping_criteria)
