"""Exact entropy solutions of u_t + f(u)_x = 0, as cell means."""

import numpy as np


def solve_burgers(fine_u, time, cell_count):
    """Return the solution by the Hopf–Lax formula, from the periodic fine-grid means `fine_u`."""
    y = np.arange(-len(fine_u), 2 * len(fine_u) + 1) / len(fine_u)
    integral = np.concatenate([[0], np.cumsum(np.tile(fine_u, 3))]) / len(fine_u)
    faces = np.linspace(0, 1, cell_count + 1)[:, None]
    return cell_count * np.diff((integral + (faces - y) ** 2 / (2 * time)).min(axis=1))


def solve_riemann(f, left, right, faces, time):
    """Return the solution by Osher's formula, for any `f` and an initial jump at x = 0."""
    states = np.linspace(left, right, 4001)
    extremum = np.max if left < right else np.min
    return np.diff(extremum(faces[:, None] * states - time * f(states), axis=1)) / np.diff(faces)
