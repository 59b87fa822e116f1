"""Explicit Euler steps of u_t = Σ aᵢ(t) invᵢ(u), and their adjoint, for one to four channels.

The invariants are in the order of the paper's Table 1: 1; uᵖ; ∇uᵖ·∇u^q; Δuᵖ; ∇uᵖ·H(uʳ)∇u^q;
tr(H(uᵖ)H(u^q)), over p ≤ q, with r varying slowest. Those with derivatives are multiplied by
g = 1 / (1 + e + e²/20), where e is `damping` times the energy of the derivatives.

`coefficients` is float32 (steps, channels, invariants) and includes Δt. With `zero_border`, u is
zero outside the image; otherwise it is mirrored.

The compiled functions take the channel count as the length of the tuple `channel_indices`, so that
Numba specializes them for each count and unrolls their loops.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
