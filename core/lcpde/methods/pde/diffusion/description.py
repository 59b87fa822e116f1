"""Builds the heatmaps and equations of a learned diffusion."""

import numpy as np

from lcpde.image.color import OPPONENT_NAMES
from lcpde.kernels.diffusion import BAND_COUNT, PARENT_BANDS
from lcpde.methods.pde.common.description import (
    build_block_equations,
    build_block_heatmaps,
    format_step_and_level,
)
from lcpde.methods.pde.common.initial_condition import InitialCondition
from lcpde.methods.pde.diffusion.calibration import Calibration
from lcpde.methods.pde.diffusion.coefficients import MIN_DIAGONAL_WEIGHT, Arrays
from lcpde.model.description import Equation, Heatmap, build_basis_equations, build_definition

_BAND_NAMES = "w", "v", "ww", "wv", "vv", "wvv", "wwv", "wwvv"
_COEFFICIENT_SYMBOLS = {
    "rate": ("α", r"\alpha"),
    "fidelity": ("β", r"\beta"),
    "pull": ("γ", r"\gamma"),
}


def build_heatmaps(w: np.ndarray, is_denoiser: bool) -> list[Heatmap]:
    """Return the summaries of `w`. For a denoiser they exclude its lower bound, which λ ignores."""
    flux_count = w.shape[2]
    invariants = [text for text, _ in _get_invariant_names(flux_count)]
    constrained_w = is_denoiser * np.minimum(w, MIN_DIAGONAL_WEIGHT * np.eye(*w.shape[2:]))
    return build_block_heatmaps(
        w, invariants, _get_derivative_names(flux_count), ("flux", "Fluxes"), w - constrained_w
    )


def build_equations(
    arrays: Arrays, calibration: Calibration, initial_condition: InitialCondition
) -> list[Equation]:
    """Return the definitions, the initial condition, and the coefficients per step and level."""
    step_count, level_count, flux_count, _ = arrays["w"].shape
    equations = (
        _build_definitions(calibration, initial_condition.channels_out)
        + initial_condition.build_equations()
    )
    sum_names = [f"z[{flux}]" for flux in _get_derivative_names(flux_count)]
    for block_index in np.ndindex(step_count, level_count):
        equations += build_block_equations(
            arrays["w"], arrays["bias"], block_index, _get_invariant_names(flux_count), sum_names
        )
        for name, symbols in _COEFFICIENT_SYMBOLS.items():
            for channel, values in zip(
                _get_channel_names(initial_condition.channels_out),
                arrays[name][block_index],
                strict=True,
            ):
                values_text = ", ".join(f"{value:.2f}" for value in values)
                text, latex = (f"{symbol}_{{{channel}}} = ({values_text})" for symbol in symbols)
                equations.append(Equation(format_step_and_level(*block_index), text, latex))
    return equations


def _get_channel_names(channel_count: int) -> tuple[str, ...]:
    return OPPONENT_NAMES if channel_count == 3 else ("u",)


def _get_derivative_names(flux_count: int) -> list[str]:
    """Return the name of each flux. Y is luminance, and C is both chroma channels together."""
    return [
        f"{name}_{{{band}}}"
        for name in ("u" if flux_count == BAND_COUNT else "YC")
        for band in _BAND_NAMES
    ]


def _get_invariant_names(flux_count: int) -> list[tuple[str, str]]:
    """Return a (text, LaTeX) pair for each invariant, in the kernels' order."""
    names = _get_derivative_names(flux_count)
    current_level = [(f"⟨{name}⟩", rf"\langle {name} \rangle") for name in names]
    parent_level = [
        (current_level[band_index][0] + "↑", current_level[band_index][1] + r"{\uparrow}")
        for band_index in PARENT_BANDS
    ]
    return [*current_level, *parent_level]


def _build_definitions(calibration: Calibration, channel_count: int) -> list[Equation]:
    section = "Definitions"
    unit_text = "the local noise level, estimated from the image"
    if not calibration.is_adaptive:
        unit_text = f"the typical error in training, {calibration.units[0]:.3g}"
    bands_text = ", ".join(_BAND_NAMES)
    return [
        Equation(
            section,
            "∂u/∂t = −Σ_s Σ_b D_b^T [α (D_b u + β r) / (1 + z²)² − γ r],  r = D_b (u(0) − u)",
            r"\partial_t u = -\sum_s \sum_b D_b^T \left[ \alpha \frac{D_b u + \beta r}{(1 + z^2)^2}"
            r" - \gamma r \right], \quad r = D_b (u(0) - u)",
        ),
        build_definition(
            "D_b", "D_b", f"the derivatives {bands_text} at scale s; w runs across edges, v along"
        ),
        build_definition("⟨·⟩", r"\langle \cdot \rangle", f"the local RMS, over {unit_text}"),
        build_definition("↑", r"\uparrow", "taken at the next coarser scale"),
        *build_basis_equations(section, channel_count),
        *([build_definition("C", "C", "U and V together")] if channel_count == 3 else []),
    ]
