"""Multi-scale anisotropic diffusion with a learned conductance, and its adjoint.

One step at one level is, for each channel and each of eight derivatives D_b in edge coordinates,

    update = Σ_b D_bᵀ [ (α d + β r) / (1 + z²)² + δ r ],   d = D_b u,   r = D_b f − d,
    z = bias + (1 + q · noise_gain) Σ_j w_j inv_j.

`coefficients` is float32 (steps, levels, count). Its last axis concatenates w (fluxes, invariants),
bias (fluxes,), the rates α, β and δ (channels, 3, bands), and q. The derivatives are not
normalized, so the coefficients must include `BAND_NORMS`.

`noise_curve` is float32 (knots, 3) and defines noise_gain as a piecewise linear function of the
luminance: the position, value and slope at each knot.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
