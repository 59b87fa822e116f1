"""Method `mumford-shah`.

Strekalovskiy and Cremers, "Real-time minimization of the piecewise smooth Mumford-Shah
functional", 2014.
"""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from lcpde.image.dtypes import from_float
from lcpde.image.region import Region
from lcpde.kernels.variational import PrimalDualSolver, PrimalDualStep
from lcpde.measure.thresholds import IntensityStatistics
from lcpde.methods.segmentation.model import ColorThreshold, RegionModel, normalize_intensities
from lcpde.methods.variational.minimizer import EnergyStatus, Minimizer
from lcpde.methods.variational.model import VariationalModel, VariationalStatistics
from lcpde.methods.variational.primal_dual import SaddlePointMinimizer
from lcpde.model.description import Equation
from lcpde.model.tile_processor import TileContext
from lcpde.progress import Progress

_FORMULAS = (
    (
        "E(u, K) = ‖u − f‖² + α ∫_{outside K} |∇u|² + λ Length(K)",
        r"E(u, K) = \|u - f\|^2 + \alpha \int_{\Omega \setminus K} |\nabla u|^2"
        r" + \lambda\,\mathrm{Length}(K)",
    ),
    ("K = {α |∇u|² > λ}", r"K = \{ \alpha |\nabla u|^2 > \lambda \}"),
)
_DEFAULT_ALPHA, _DEFAULT_LAMBDA = 20.0, 0.1
_LEVEL_SET_GAIN = 16.0


class MumfordShahMinimizer(SaddlePointMinimizer):
    """Minimizes Σ |u − f|² + min(α |∇u|², λ), where λ is `edge_weight`.

    The kernels use half of this energy.
    """

    def __init__(self, pixels: np.ndarray, alpha: float, edge_weight: float) -> None:
        super().__init__(pixels, math.sqrt(edge_weight))
        self._alpha, self._edge_weight = max(alpha, 1e-12), min(edge_weight / self.unit**2, 1e24)
        radii = self._alpha / 2, self._edge_weight / 2
        self.solver = PrimalDualSolver(self.shape, radii, joint=True, truncated=True)
        self.load_pixels(pixels, self.solver.input, self.solver.solution)
        self._tau, self._energy = 0.5, math.inf
        # This scheme begins with a dual step.
        self.solver.take_steps([PrimalDualStep(0.0, 1 / (8 * self._tau), extrapolation=0.0)])

    def run_iterations(self) -> None:
        steps = []
        for _ in range(self.iterations_per_check):
            tau, theta = self._tau, 1 / math.sqrt(1 + 2 * self._tau)
            self._tau *= theta
            steps.append(PrimalDualStep(tau, 1 / (8 * self._tau), extrapolation=theta))
        self.solver.take_steps(steps)
        self.iteration += self.iterations_per_check

    def get_status(self) -> EnergyStatus:
        """Return the status. The energy is not convex, so `gap` is its last change, not a bound."""
        sums = self.solver.compute_sums()
        data_loss = float(2 * sums.data_loss.sum())
        penalty = float(self._alpha * sums.variation.sum())
        energy_change, self._energy = abs(self._energy - data_loss - penalty), data_loss + penalty
        return EnergyStatus(data_loss, penalty, energy_change)

    def compute_edge_mask(self) -> np.ndarray:
        """Return the (H, W) edge set, where α |∇u|² > λ."""
        squared_gradient = np.zeros(self.shape[:2], np.float32)
        for plane in self.get_solution():
            squared_gradient[:, :-1] += np.square(np.diff(plane, axis=1))
            squared_gradient[:-1] += np.square(np.diff(plane, axis=0))
        return self._alpha * squared_gradient > self._edge_weight


class MumfordShahModel(VariationalModel):
    """Outputs the piecewise smooth image, or its edge set in white."""

    auto_weight_factors: ClassVar = {"alpha": _DEFAULT_ALPHA, "lambda": _DEFAULT_LAMBDA}
    buffer_count = PrimalDualSolver.count_fields()
    formulas = _FORMULAS

    def compute_weights(
        self, statistics: VariationalStatistics, strength: float = 1.0
    ) -> dict[str, float]:
        """Return α and λ. For visible smoothing, auto derives λ from the value range."""
        alpha, edge_weight = self.settings["alpha"], self.settings["lambda"]
        if edge_weight is None:
            edge_weight = (
                _DEFAULT_LAMBDA * float(np.ptp(np.percentile(statistics.sample, (0.1, 99.9)))) ** 2
            )
        return {
            "alpha": strength * (_DEFAULT_ALPHA if alpha is None else alpha),
            "lambda": strength * edge_weight,
        }

    def create_minimizer(self, pixels: np.ndarray, weights: dict[str, float]) -> Minimizer:
        return MumfordShahMinimizer(pixels, weights["alpha"], weights["lambda"])

    def get_components(self) -> dict[str, Self]:
        components = {"Smooth image": "smooth", "Edge set": "edges"}
        return {
            title: self.with_settings({"component": name}) for title, name in components.items()
        }

    def describe_parameters(self) -> list[Equation]:
        alpha, edge_weight = self.settings["alpha"], self.settings["lambda"]
        lambda_text = (
            f"{_DEFAULT_LAMBDA} (max f - min f)^2" if edge_weight is None else f"{edge_weight:.3g}"
        )
        value_texts = f"{_DEFAULT_ALPHA if alpha is None else alpha:.3g}", lambda_text
        return [
            Equation("Parameters", f"α = {value_texts[0]}", rf"\alpha = {value_texts[0]}"),
            Equation("Parameters", f"λ = {value_texts[1]}", rf"\lambda = {value_texts[1]}"),
        ]

    def _write_result(
        self,
        minimizer: Minimizer,
        region: Region,
        statistics: VariationalStatistics,
        out: np.ndarray,
    ) -> None:
        if self.settings["component"] == "edges" and isinstance(minimizer, MumfordShahMinimizer):
            out[:] = from_float(
                minimizer.compute_edge_mask()[region.slices][..., None].astype("f4"), out.dtype
            )
        else:
            super()._write_result(minimizer, region, statistics, out)


class _ContrastStatistics(VariationalStatistics):
    """Adds the squared contrast, summed over the channels, which is the unit of λ."""

    def __init__(self, pixels: np.ndarray, intensity_statistics: IntensityStatistics) -> None:
        super().__init__(pixels)
        self.squared_contrast = pixels.shape[2] * intensity_statistics.unit**2


class _ContrastRelativeModel(MumfordShahModel):
    """A `MumfordShahModel` whose λ is relative to the image's squared contrast."""

    statistics_key = "contrast"

    def compute_image_statistics(self, pixels: np.ndarray) -> VariationalStatistics:
        return _ContrastStatistics(pixels, IntensityStatistics.from_pixels(pixels))

    def compute_weights(
        self, statistics: VariationalStatistics, strength: float = 1.0
    ) -> dict[str, float]:
        assert isinstance(statistics, _ContrastStatistics)
        edge_weight = self.settings["lambda"] * statistics.squared_contrast
        return {"alpha": self.settings["alpha"], "lambda": edge_weight}


class MumfordShahSegmentationModel(RegionModel):
    """Thresholds the piecewise smooth image. λ is relative to the squared contrast."""

    auto_defaults: ClassVar = {"alpha": 4.0, "lambda": 0.3, "level": 0.0}
    formulas = _FORMULAS
    statistics_key = "split"

    def compute_image_statistics(self, pixels: np.ndarray) -> ColorThreshold:
        return ColorThreshold.from_pixels(pixels)

    def compute_level_set(
        self, tile: np.ndarray, context: TileContext[ColorThreshold]
    ) -> np.ndarray:
        threshold, output_region = context.image_statistics, context.output_region
        smoother = self._create_smoother()
        statistics = _ContrastStatistics(tile, threshold.intensity_statistics)
        level_set = np.empty(output_region.shape, np.float32)
        for subtile in smoother.split_by_memory(output_region, tile.shape):
            region = subtile.output_region
            smooth = np.empty((*region.shape, tile.shape[2]), np.float32)
            subtile_context = TileContext(
                region, context.input_region, statistics, 1.0, context.cancel
            )
            smoother.process_tile(tile, subtile_context, smooth)
            level_set[region.relative_to(output_region).slices] = self._convert_to_level_set(
                smooth, threshold
            )
        return level_set

    def _convert_to_level_set(self, smooth: np.ndarray, threshold: ColorThreshold) -> np.ndarray:
        """Return the (H, W) level set for `smooth`, the (H, W, C) output of the smoother."""
        if self.settings["component"] == "edges":
            return 8 * smooth[..., 0] - 4
        distance = threshold.compute_signed_distance(
            normalize_intensities(smooth, threshold.intensity_statistics), self.foreground
        )
        return _LEVEL_SET_GAIN * (distance - self.parameter_values["level"])

    def iterate_energy(self, pixels: np.ndarray) -> Iterator[Progress]:
        return self._create_smoother().iterate_energy(pixels)

    def get_components(self) -> dict[str, Any]:
        return self._create_smoother().get_components()

    def _create_smoother(self) -> MumfordShahModel:
        return _ContrastRelativeModel(self.method, self.settings | self.parameter_values, {})
