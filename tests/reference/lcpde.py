"""The compact PDE in float64 NumPy, from the paper's Table 1."""

from itertools import combinations_with_replacement

import numpy as np


def compute_invariants(u, damping, zero_border):
    """Return the damped invariants (invariants, H, W) of `u` (C, H, W)."""
    p = np.pad(u, ((0, 0), (1, 1), (1, 1)), "constant" if zero_border else "reflect")
    left, right, above, below = p[:, 1:-1, :-2], p[:, 1:-1, 2:], p[:, :-2, 1:-1], p[:, 2:, 1:-1]
    xy = (p[:, 2:, 2:] + p[:, :-2, :-2] - p[:, 2:, :-2] - p[:, :-2, 2:]) / 4
    gradient = np.stack([right - left, below - above], 1) / 2
    hessian = np.array([[left + right - 2 * u, xy], [xy, above + below - 2 * u]])
    hessian = np.moveaxis(hessian, 2, 0)
    pairs = list(combinations_with_replacement(range(len(u)), 2))
    derivatives = [
        *((gradient[i] * gradient[j]).sum(0) for i, j in pairs),
        *(np.trace(h) for h in hessian),
        *(
            np.einsum("a...,ab...,b...", gradient[i], h, gradient[j])
            for h in hessian
            for i, j in pairs
        ),
        *(np.einsum("ab...,ba...", hessian[i], hessian[j]) for i, j in pairs),
    ]
    energy = (gradient**2).sum((0, 1)) + (hessian**2).sum((0, 1, 2)) / 16
    attenuation = damping * energy + (damping * energy) ** 2 / 20
    return np.array([np.ones_like(u[0]), *u, *(np.array(derivatives) / (1 + attenuation))])


def evolve(u, a, damping, zero_border):
    """Return `u` (C, H, W) after one Euler step for each block of `a` (steps, C, invariants)."""
    u = u.astype(float)
    for step_coefficients in a:
        u = u + np.tensordot(step_coefficients, compute_invariants(u, damping, zero_border), 1)
    return u
