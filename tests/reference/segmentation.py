"""The Chan-Vese and Mumford-Shah iterations in NumPy. Images are (C, H, W)."""

import numpy as np


def take_chan_vese_step(phi, image, weights, time_step):
    """Return `phi` (H, W) after one step. `weights` is μ, ν, λ₁ and λ₂."""
    mu, nu, lambda1, lambda2 = weights
    means = [image[:, region].mean(axis=1)[:, None, None] for region in (phi > 0, phi <= 0)]
    force = (
        -nu
        - lambda1 * ((image - means[0]) ** 2).sum(0)
        + lambda2 * ((image - means[1]) ** 2).sum(0)
    )
    padded, (height, width) = np.pad(phi, 1, "edge"), phi.shape

    def shift_phi(dy, dx):
        """Return φ at the offset (dy, dx) from each pixel."""
        return padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

    def compute_conductance(normal, tangent):
        """Return 1 / |∇φ| from a forward and a central difference."""
        return 1 / np.sqrt(1e-4 + normal**2 + (tangent / 2) ** 2)

    neighbors = [
        (
            compute_conductance(shift_phi(0, 1) - phi, shift_phi(1, 0) - shift_phi(-1, 0)),
            shift_phi(0, 1),
        ),
        (
            compute_conductance(phi - shift_phi(0, -1), shift_phi(1, -1) - shift_phi(-1, -1)),
            shift_phi(0, -1),
        ),
        (
            compute_conductance(shift_phi(1, 0) - phi, shift_phi(0, 1) - shift_phi(0, -1)),
            shift_phi(1, 0),
        ),
        (
            compute_conductance(phi - shift_phi(-1, 0), shift_phi(-1, 1) - shift_phi(-1, -1)),
            shift_phi(-1, 0),
        ),
    ]
    rate = time_step / (np.pi * (1 + phi**2))
    neighbor_sum, weight = (
        sum(c * neighbor for c, neighbor in neighbors),
        sum(c for c, _ in neighbors),
    )
    return (phi + rate * (mu * neighbor_sum + force)) / (1 + rate * mu * weight)


def compute_gradient(u):
    """Return the forward differences (2, C, H, W) of `u` along Y and X."""
    return np.array([np.diff(u, axis=axis, append=u.take([-1], axis)) for axis in (1, 2)])


def solve_mumford_shah(f, alpha, penalty_weight, iteration_count):
    """Return u after `iteration_count` primal-dual iterations on the image `f`."""
    u, extrapolated, p, tau, sigma = f, f, 0, 0.25, 0.5
    for _ in range(iteration_count):
        p = p + sigma * compute_gradient(extrapolated)
        is_smooth = (p**2).sum((0, 1)) <= penalty_weight / alpha * sigma * (sigma + 2 * alpha)
        p = p * is_smooth * 2 * alpha / (sigma + 2 * alpha)
        divergence = np.diff(p[0], axis=1, prepend=0) + np.diff(p[1], axis=2, prepend=0)
        updated, theta = (u + tau * divergence + 2 * tau * f) / (1 + 2 * tau), (1 + 4 * tau) ** -0.5
        u, extrapolated, tau, sigma = (
            updated,
            updated + theta * (updated - u),
            tau * theta,
            sigma / theta,
        )
    return u


def compute_mumford_shah_energy(u, f, alpha, penalty_weight):
    """Return Σ |u − f|² + min(`alpha` |∇u|², `penalty_weight`)."""
    return ((u - f) ** 2).sum() + np.minimum(
        alpha * (compute_gradient(u) ** 2).sum((0, 1)), penalty_weight
    ).sum()
