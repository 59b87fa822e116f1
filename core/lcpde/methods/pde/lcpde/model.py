"""Applies and describes a compact PDE."""

import numpy as np

from lcpde.errors import DivergedError, LcpdeError
from lcpde.image.color import to_affine
from lcpde.kernels.invariants import evolve, get_input_buffer
from lcpde.kernels.planes import from_planes
from lcpde.methods.pde.common.model import RestorationPdeModel
from lcpde.methods.pde.lcpde.formulation import EDGE_THRESHOLD, Formulation
from lcpde.model.description import (
    Equation,
    Heatmap,
    Term,
    build_basis_equations,
    build_linear_equation,
)
from lcpde.model.tile_processor import TileContext
from lcpde.settings import Settings

_DIVERGENCE_RATIO = 100
"""A result whose magnitude exceeds the input's by this factor has diverged."""


class LcpdeModel(RestorationPdeModel):
    """∂uᶜ/∂t = Σᵢ aᵢᶜ(t) invᵢ(u) for t in 0..1, by explicit Euler steps."""

    sparse_array_name = "a"
    has_indicator = False
    tile_pixels = 320 * 320

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self.check_array_shapes({"units": (2,)})
        if arrays["units"].min() <= 0:
            raise LcpdeError(f"model array 'units' is {arrays['units']}; expected positive values")
        unit, brightness = arrays["units"].tolist()
        is_undamped = settings["preset"] == "paper"
        self.formulation = Formulation(
            is_undamped, self.channel_count, unit, brightness, self.has_indicator
        )
        self.check_array_shapes(
            {"a": (self.time_steps, self.formulation.unknown_count, len(self.formulation.scales))}
        )
        self.halo = self.time_steps + self.initial_condition.halo
        self.alignment = self.initial_condition.period
        step_coefficients = arrays["a"] * self.formulation.scales / self.time_steps
        self._step_coefficients = step_coefficients.astype(np.float32)

    def process_tile(self, tile: np.ndarray, context: TileContext, out: np.ndarray) -> None:
        formulation, strength = self.formulation, context.strength
        coefficients = self._step_coefficients[: self.active_step_count]
        unit = formulation.unit * max(strength, 1)
        u = get_input_buffer((formulation.unknown_count, tile.shape[0], tile.shape[1]))
        output_slices = (slice(None), *context.output_region.slices)
        initial_state = self.initial_condition.compute_planes(
            tile, formulation.basis / unit, u[: self.channel_count]
        )
        initial_values = initial_state[output_slices].copy()
        formulation.initialize_indicator(u)
        final_state = evolve(u, coefficients, formulation.damping, formulation.is_undamped)
        result = final_state[: self.channel_count][output_slices]
        max_magnitude = _DIVERGENCE_RATIO * max(
            formulation.brightness, initial_values.max(), -initial_values.min()
        )
        if not -max_magnitude <= result.min() <= result.max() <= max_magnitude:
            raise DivergedError("the PDE diverged on this image, so there is no result")
        if strength < 1:
            result = initial_values + np.float32(strength) * (result - initial_values)
        from_planes(result, out, to_affine(formulation.basis.T * unit))

    def heatmaps(self) -> list[Heatmap]:
        row_labels = tuple(invariant.text for invariant in self.formulation.invariants)
        column_labels = tuple(f"{t / self.time_steps:.2g}" for t in range(self.time_steps))
        a = self.coefficients
        term_indices = np.arange(a.size).reshape(a.shape)
        return [
            Heatmap(
                f"∂{u}/∂t",
                "invariant",
                row_labels,
                "t",
                column_labels,
                a[:, unknown_index].T,
                term_indices[:, unknown_index].T,
            )
            for unknown_index, u in enumerate(self._unknown_names)
        ]

    def equations(self) -> list[Equation]:
        equations = self._build_definitions() + self.initial_condition.build_equations()
        a, invariants = self.coefficients * self.formulation.scales, self.formulation.invariants
        for t, unknown_index in np.ndindex(a.shape[:2]):
            terms = []
            for invariant_index, invariant in enumerate(invariants):
                g = "g " if invariant.has_derivatives and not self.formulation.is_undamped else ""
                text, latex = (
                    (g + invariant.text, g + invariant.latex) if invariant_index else ("", "")
                )
                term_index = int(np.ravel_multi_index((t, unknown_index, invariant_index), a.shape))
                terms.append(
                    Term(float(a[t, unknown_index, invariant_index]), text, latex, term_index)
                )
            section = f"t from {t / len(a):.3g} to {(t + 1) / len(a):.3g}"
            u = self._unknown_names[unknown_index]
            equations.append(build_linear_equation(section, f"∂{u}/∂t", rf"\partial_t {u}", terms))
        return equations

    @property
    def _unknown_names(self) -> list[str]:
        return [
            invariant.text
            for invariant in self.formulation.invariants[1 : 1 + self.formulation.unknown_count]
        ]

    def _build_definitions(self) -> list[Equation]:
        section = "Definitions"
        hessian = Equation(section, "H = ∇²u", r"H = \nabla^2 u")
        if self.formulation.is_undamped:
            return [hessian]
        unit, squared_threshold = f"{self.formulation.unit:.3g}", f"{EDGE_THRESHOLD**2:g}"
        return [
            Equation(section, f"u = image / {unit}", rf"u = \mathrm{{image}} / {unit}"),
            *build_basis_equations(section, self.channel_count),
            hessian,
            Equation(
                section,
                f"g = 1 / (1 + e + e²/20),  e = Σ_c (|∇u^c|² + |H^c|²/16) / {squared_threshold}",
                r"g = 1 / (1 + e + e^2 / 20), \quad "
                rf"e = \sum_c (|\nabla u^c|^2 + |H^c|^2 / 16) / {squared_threshold}",
            ),
        ]
