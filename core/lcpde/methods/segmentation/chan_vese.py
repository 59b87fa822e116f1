"""Method `chan-vese`.

The energy is minimized on a coarse image of at most `MAX_COARSE_PIXELS`, which for most inputs is
the input itself. For a larger input the result is then refined per tile, with fixed region means.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lcpde._utils.cancellation import check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.image.dtypes import drop_alpha, to_kernel_input
from lcpde.kernels.segmentation import ChanVeseSolver
from lcpde.measure.statistics import compute_block_means
from lcpde.measure.thresholds import IntensityStatistics
from lcpde.methods.segmentation.contour import ContourEvolution, Weights
from lcpde.methods.segmentation.initial_shapes import parse_shape, rasterize_shape
from lcpde.methods.segmentation.model import (
    ColorThreshold,
    RegionModel,
    is_concentrated_at_border,
    normalize_intensities,
)
from lcpde.model.tile_processor import TileContext
from lcpde.progress import Progress
from lcpde.settings import Settings

MAX_COARSE_PIXELS = 1 << 20
_REFINEMENT_STEP_COUNT = 24
_BLOCKS_PER_STRIP = 16
_TIME_STEP_ITERATIONS = 0, 1, 2, 3, 4, 6, 9, 14, 24, 50
"""The iteration count for each time step of `until`, except the last, which is convergence."""
_CHECKERBOARD_SQUARE_SIZE = 5
_SHAPE_AMPLITUDE = 0.1
"""Small, because a constant φ evolves slowly and must cross zero at every object."""
_LONG_CONVERGENCE_WINDOW = 30
"""For image-independent initial contours, whose energy changes slowly at first."""
_FOREGROUND_CHECK_ITERATIONS = 2, 8, 24


class _CheckerboardEvolution(ContourEvolution):
    """Evolves a checkerboard. Either region can converge to the object, so it may swap them."""

    def __init__(
        self, planes: np.ndarray, weights: Weights, foreground: str, threshold: ColorThreshold
    ) -> None:
        y_wave, x_wave = (
            np.sin(np.pi / _CHECKERBOARD_SQUARE_SIZE * (np.arange(size) + 0.5))
            for size in planes.shape[1:]
        )
        super().__init__(
            planes, np.outer(y_wave, x_wave), weights, convergence_window=_LONG_CONVERGENCE_WINDOW
        )
        self._foreground, self._axis = foreground, threshold.axis

    def run_iterations(self) -> None:
        super().run_iterations()
        if self.iteration in _FOREGROUND_CHECK_ITERATIONS:
            self.correct_foreground()

    def correct_foreground(self) -> None:
        """Swap the regions if the inside does not match the `foreground` setting."""
        is_inside_darker = self._axis @ (self.means[0] - self.means[1]) < 0
        should_swap = {
            "bright": is_inside_darker,
            "dark": not is_inside_darker,
            "inner": is_concentrated_at_border(self.solver.level_set > 0),
        }
        if should_swap[self._foreground]:
            self.swap_regions()


@dataclass(frozen=True)
class CoarseSolution:
    """The level set of the image downscaled by `downscale_factor`, and its (2, C) region means."""

    level_set: np.ndarray
    downscale_factor: int
    intensity_statistics: IntensityStatistics
    means: np.ndarray


class ChanVeseModel(RegionModel):
    """Segments an image into two regions of constant color: Chan and Vese, 2001."""

    auto_defaults: ClassVar = {"mu": 0.15, "nu": 0.0, "lambda1": 1.0, "lambda2": 1.0}
    formulas = (
        (
            "E = μ Length(φ = 0) + ν Area(φ > 0) + λ_1 ∫_{φ>0} |f − c_1|² + λ_2 ∫_{φ<0} |f − c_2|²",
            r"E = \mu\,\mathrm{Length}(\varphi = 0) + \nu\,\mathrm{Area}(\varphi > 0)"
            r" + \lambda_1 \int_{\varphi > 0} |f - c_1|^2"
            r" + \lambda_2 \int_{\varphi < 0} |f - c_2|^2",
        ),
        (
            "∂φ/∂t = δ(φ) [μ ∇·(∇φ / |∇φ|) − ν − λ_1 |f − c_1|² + λ_2 |f − c_2|²]",
            r"\partial_t \varphi = \delta(\varphi) \left[ \mu \nabla \cdot \frac{\nabla \varphi}"
            r"{|\nabla \varphi|} - \nu - \lambda_1 |f - c_1|^2 + \lambda_2 |f - c_2|^2 \right]",
        ),
    )
    halo = _REFINEMENT_STEP_COUNT
    time_steps = len(_TIME_STEP_ITERATIONS)
    last_step: int | None = None

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self._shape = parse_shape(settings["shape"])
        self._iteration_limit: int | None = None

    def get_tunable_settings(self) -> list[str]:
        """Omit λ₂ if λ₁ is tuned, since scaling all weights together does not change the result."""
        names = super().get_tunable_settings()
        return [name for name in names if name != "lambda2" or "lambda1" not in names]

    def get_discrete_choices(self) -> list[Settings]:
        start = self.settings["start"]
        foreground_choices = [
            choice | {"start": "otsu" if start == "auto" else start}
            for choice in super().get_discrete_choices()
        ]
        shape_choices = [foreground_choices[0] | {"start": "shape"}]
        choices_by_start = {"auto": foreground_choices + shape_choices, "shape": shape_choices}
        return choices_by_start.get(start, foreground_choices)

    def until(self, step: int) -> Self:
        model = copy.copy(self)
        model.last_step = max(step, 0) if step < len(_TIME_STEP_ITERATIONS) else None
        model._iteration_limit = (
            None if model.last_step is None else _TIME_STEP_ITERATIONS[model.last_step]
        )
        return model

    def compute_image_statistics(self, pixels: np.ndarray) -> CoarseSolution:
        contour, downscale_factor, intensity_statistics = self._initialize_contour(pixels)
        max_iterations = self.settings["iterations"]
        if self._iteration_limit is not None:
            max_iterations = min(max_iterations, self._iteration_limit)
        if max_iterations:
            list(contour.iterate_until_converged(self.settings["tolerance"], max_iterations, None))
            if isinstance(contour, _CheckerboardEvolution):
                contour.correct_foreground()
        return CoarseSolution(
            contour.solver.level_set.copy(), downscale_factor, intensity_statistics, contour.means
        )

    def compute_level_set(
        self, tile: np.ndarray, context: TileContext[CoarseSolution]
    ) -> np.ndarray:
        coarse, tile_slices = context.image_statistics, context.input_region.slices
        if coarse.downscale_factor == 1:
            return coarse.level_set[tile_slices][context.output_region.slices]
        rows, columns = (
            np.arange(axis_slice.start, axis_slice.stop) // coarse.downscale_factor
            for axis_slice in tile_slices
        )
        level_set = coarse.level_set[rows].take(columns, axis=1)
        if self._iteration_limit is None:
            solver = ChanVeseSolver(
                normalize_intensities(tile, coarse.intensity_statistics),
                level_set.clip(-1, 1),
                self._get_weights(1),
            )
            for _ in range(_REFINEMENT_STEP_COUNT):
                check_cancelled(context.cancel)
                solver.take_step(coarse.means)
            level_set = solver.level_set
        return level_set[context.output_region.slices]

    def iterate_energy(self, pixels: np.ndarray) -> Iterator[Progress]:
        contour = self._initialize_contour(drop_alpha(pixels))[0]
        return contour.iterate_progress(self.settings["tolerance"], self.settings["iterations"])

    def _get_weights(self, downscale_factor: int) -> Weights:
        """Return the weights for an image that is downscaled by `downscale_factor`."""
        mu, nu, lambda1, lambda2 = self.parameter_values.values()
        return mu / downscale_factor, nu, lambda1, lambda2

    def _initialize_contour(
        self, pixels: np.ndarray
    ) -> tuple[ContourEvolution, int, IntensityStatistics]:
        """Return the initial contour on the coarse image, its downscale factor and statistics."""
        downscale_factor = math.ceil(
            math.sqrt(pixels.shape[0] * pixels.shape[1] / MAX_COARSE_PIXELS)
        )
        threshold = ColorThreshold.from_pixels(pixels)
        planes = _compute_coarse_planes(pixels, downscale_factor, threshold.intensity_statistics)
        weights = self._get_weights(downscale_factor)
        height, width = planes.shape[1:]
        if self.settings["start"] == "checkerboard":
            contour: ContourEvolution = _CheckerboardEvolution(
                planes, weights, self.foreground, threshold
            )
        elif self.settings["start"] == "shape":
            level_set = _SHAPE_AMPLITUDE * (rasterize_shape(self._shape, height, width) - 0.5)
            contour = ContourEvolution(
                planes, level_set, weights, convergence_window=_LONG_CONVERGENCE_WINDOW
            )
        else:
            contour = ContourEvolution(
                planes,
                threshold.compute_signed_distance(planes, self.foreground).clip(-1, 1),
                weights,
            )
        return contour, downscale_factor, threshold.intensity_statistics


def _compute_coarse_planes(
    pixels: np.ndarray, downscale_factor: int, intensity_statistics: IntensityStatistics
) -> np.ndarray:
    """Return normalized planes of block means, padding partial blocks by edge replication."""
    if downscale_factor == 1:
        return normalize_intensities(to_kernel_input(pixels), intensity_statistics)
    strip_height = _BLOCKS_PER_STRIP * downscale_factor

    def downscale_strip(top: int) -> np.ndarray:
        planes = normalize_intensities(
            to_kernel_input(pixels[top : top + strip_height]), intensity_statistics
        )
        padding = [(0, 0), *((0, -size % downscale_factor) for size in planes.shape[1:])]
        return compute_block_means(
            np.pad(planes, padding, "edge"), downscale_factor, downscale_factor
        )

    return np.concatenate(
        parallel_map(downscale_strip, range(0, len(pixels), strip_height)), axis=1
    )
