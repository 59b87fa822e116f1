"""The four restoration energies. f is the input on the 0..1 scale; sums are over pixels."""

from typing import ClassVar, Self

import numpy as np

from lcpde.image.region import Region
from lcpde.kernels.variational import ParallelLevelSetsEnergy, PrimalDualSolver
from lcpde.methods.variational import parallel_level_sets
from lcpde.methods.variational.minimizer import Minimizer
from lcpde.methods.variational.model import VariationalModel, VariationalStatistics
from lcpde.methods.variational.primal_dual import ColorTvMinimizer, TotalVariationMinimizer
from lcpde.model.description import Equation, Term

_SYMBOLS = {
    "lambda": ("λ", r"\lambda"),
    "beta": ("β", r"\beta"),
    "nu1": ("ν_1", r"\nu_1"),
    "nu2": ("ν_2", r"\nu_2"),
}


class _DescribedModel(VariationalModel):
    """Describes its blur operator and its weights as equations."""

    def describe_parameters(self) -> list[Equation]:
        equations = []
        if "blur" in self.settings:
            equations.append(Equation("Parameters", *self._format_blur_operator()))
        for name, factor in self.auto_weight_factors.items():
            text, latex = _SYMBOLS[name]
            value = Term(self.settings[name], "", "")
            if self.settings[name] is None:
                value = Term(factor, "σ_{noise}", r"\sigma_{\mathrm{noise}}")
                if self.kernel is not None:
                    value = Term(factor, value.text + " ‖k‖", value.latex + r"\,\|k\|")
            equations.append(Equation("Parameters", f"{text} =", f"{latex} =", (value,)))
        return equations

    def _format_blur_operator(self) -> tuple[str, str]:
        """Return the definition of the blur operator A, as text and as LaTeX."""
        if self.kernel is None:
            return "A u = u", "A u = u"
        height, width = self.kernel.shape
        description = f"a kernel of {width} x {height} pixels"
        if not self.arrays:
            description = f"a Gaussian of standard deviation {self.settings['blur']:.3g}"
        return f"A u = k ∗ u, k {description}", rf"A u = k \ast u,\quad k\ \text{{{description}}}"


class RofModel(_DescribedModel):
    """λ Σ|∇u| + ½‖Au - f‖²: Rudin, Osher and Fatemi, 1992."""

    auto_weight_factors: ClassVar = {"lambda": 0.9}
    formulas = (
        (
            "E(u) = λ ∫|∇u| + ½ ‖A u − f‖²",
            r"E(u) = \lambda \int |\nabla u| + \frac{1}{2} \|A u - f\|^2",
        ),
    )

    @property
    def buffer_count(self) -> int:
        return PrimalDualSolver.count_fields(blurred=self.kernel is not None)

    def create_minimizer(self, pixels: np.ndarray, weights: dict[str, float]) -> Minimizer:
        is_joint = self.settings["coupling"] == "joint"
        return TotalVariationMinimizer(pixels, weights["lambda"], None, self.kernel, is_joint)


class ChambolleLionsModel(_DescribedModel):
    """Σ ν₁|∇u₁| + ν₂|∇²u₂| + ½‖A(u₁ + u₂) - f‖²: Chambolle and Lions, 1997."""

    is_slow = True
    auto_weight_factors: ClassVar = {"nu1": 0.9, "nu2": 1.4}
    formulas = (
        (
            "E(u_1, u_2) = ∫ ν_1 |∇u_1| + ν_2 |∇²u_2| + ½ ‖A u − f‖²",
            r"E(u_1, u_2) = \int \nu_1 |\nabla u_1| + \nu_2 |\nabla^2 u_2|"
            r" + \frac{1}{2} \|A u - f\|^2",
        ),
        ("u = u_1 + u_2", "u = u_1 + u_2"),
        (
            "|∇²u|² = u_{xx}² + 2 u_{xy}² + u_{yy}²",
            r"|\nabla^2 u|^2 = u_{xx}^2 + 2 u_{xy}^2 + u_{yy}^2",
        ),
    )

    @property
    def buffer_count(self) -> int:
        return PrimalDualSolver.count_fields(True, self.kernel is not None) + 2

    def create_minimizer(self, pixels: np.ndarray, weights: dict[str, float]) -> Minimizer:
        is_joint = self.settings["coupling"] == "joint"
        return TotalVariationMinimizer(
            pixels, weights["nu1"], weights["nu2"], self.kernel, is_joint
        )

    def get_components(self) -> dict[str, Self]:
        components = {"Edges u₁": "edges", "Smooth u₂": "smooth"}
        return {
            title: self.with_settings({"component": component})
            for title, component in components.items()
        }

    def _write_result(
        self,
        minimizer: Minimizer,
        region: Region,
        statistics: VariationalStatistics,
        out: np.ndarray,
    ) -> None:
        """Write the selected component. u₁ is signed, so it is offset by the image's mean."""
        assert isinstance(minimizer, TotalVariationMinimizer)
        solution = minimizer.get_solution()[:, *region.slices]
        smooth = minimizer.solver.smooth_component[:, *region.slices]
        if self.settings["component"] != "sum":
            # The components are unique only up to a constant, so assign the mean to u₂.
            mean = (solution - smooth).mean(axis=(1, 2), keepdims=True, dtype=np.float64)
            smooth += mean.astype(np.float32)
        if self.settings["component"] == "edges":
            solution -= smooth
            minimizer.store_pixels(solution, out, zero_level=float(statistics.sample.mean()))
        else:
            minimizer.store_pixels(
                smooth if self.settings["component"] == "smooth" else solution, out
            )


class ColorTvModel(_DescribedModel):
    """λ √(Σᶜ (Σ|∇uᶜ|)²) + ½‖u - f‖²: Blomgren and Chan, 1998."""

    auto_weight_factors: ClassVar = {"lambda": 1.0}
    formulas = (
        (
            "E(u) = λ √(Σ_c (∫|∇u^c|)²) + ½ ‖u − f‖²",
            r"E(u) = \lambda \sqrt{\sum_c \left(\int |\nabla u^c|\right)^2}"
            r" + \frac{1}{2} \|u - f\|^2",
        ),
    )

    @property
    def buffer_count(self) -> int:
        return PrimalDualSolver.count_fields()

    def create_minimizer(self, pixels: np.ndarray, weights: dict[str, float]) -> Minimizer:
        return ColorTvMinimizer(pixels, weights["lambda"])


class ParallelLevelSetsModel(_DescribedModel):
    """Ehrhardt and Arridge, 2014. A grayscale image is paired with a constant channel."""

    auto_weight_factors: ClassVar = {"lambda": 0.7, "beta": 0.8}
    formulas = (
        (
            "E(u) = λ β Σ_{c<d} ∫ P(∇u^c / β, ∇u^d / β) + ½ ‖u − f‖²",
            r"E(u) = \lambda \beta \sum_{c<d} \int P(\nabla u^c / \beta, \nabla u^d / \beta)"
            r" + \frac{1}{2} \|u - f\|^2",
        ),
        (
            "P(a, b) = √(1 + |a|²) √(1 + |b|²) − √(1 + ⟨a, b⟩²)",
            r"P(a, b) = \sqrt{1 + |a|^2} \sqrt{1 + |b|^2} - \sqrt{1 + \langle a, b \rangle^2}",
        ),
    )

    @property
    def buffer_count(self) -> int:
        return ParallelLevelSetsEnergy.FIELD_COUNT

    def create_minimizer(self, pixels: np.ndarray, weights: dict[str, float]) -> Minimizer:
        return parallel_level_sets.ParallelLevelSetsMinimizer(
            pixels, weights["lambda"], weights["beta"]
        )
