"""Plane indices in the workspace, and the layout of the weights."""

from lcpde.kernels.jit import jitable

REACTION_COUNT = 4
"""The number of terms αₖ σ(zₖ) in the speed of each step and level."""
LEVEL_SET_INVARIANT_COUNT = 5
"""H, ΔH, |∇H|², ∇v·∇H and F↑. They follow the image invariants and precede the bias and α."""

PHI_PLANE = 0
"""Holds φ. In the adjoint it holds the gradient with respect to F, at every level."""
IMAGE_PLANE = 1
"""The first image invariant. Those that are downsampled come first: u, v, t, U, V."""

GRAD_COARSE_SPEED, GRAD_HEAVISIDE, GRAD_JET = 0, 1, 2
"""Plane offsets of the gradients with respect to F↑, to H, and to the jet (H, ∂xH, ∂yH, ΔH)."""
GRADIENT_PLANE_COUNT = 6


@jitable
def count_image_invariants(channel_count: int) -> int:
    """Return the number of invariants that depend on the image only."""
    return 13 if channel_count == 3 else 8


@jitable
def get_heaviside_plane(channel_count: int, slot: int) -> int:
    """Return the plane index of H in `slot`; the next plane holds F.

    Training uses one slot for each step, followed by the gradient planes.
    """
    return IMAGE_PLANE + count_image_invariants(channel_count) + 2 * slot


def count_invariants(channel_count: int) -> int:
    """Return the number of invariants of the image and of the level set together."""
    return count_image_invariants(channel_count) + LEVEL_SET_INVARIANT_COUNT
