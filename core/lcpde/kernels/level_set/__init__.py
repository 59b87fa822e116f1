"""The learned level-set equation: φ evolves with a speed that is a function of invariants.

At each time step H = σ(φ / 2) is downsampled into a pyramid. From the coarsest level to the finest
the speed is F = F↑ + Σₖ αₖ σ(zₖ), where each zₖ is affine in the invariants and F↑ is the upsampled
speed of the coarser level. The finest F is added to φ. σ(z) is z / (1 + |z|).

`weights` is float32 (steps, levels, invariants + 2, reactions); the bias and α follow the weights
of the invariants. φ(0) is `initial_scale` times a saturating function of the luminance.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
