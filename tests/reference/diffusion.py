"""The learned diffusion in float64 NumPy, with normalized derivatives."""

import numpy as np
from scipy.ndimage import correlate

SQRT_2 = np.sqrt(2)
TAPS = np.array([[1, 2, 1], [-SQRT_2, 0, SQRT_2], [1, -2, 1]]) / 4
ORDERS = (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (1, 2), (2, 1), (2, 2)
STENCILS = [np.outer(TAPS[y], TAPS[x]) for x, y in ORDERS]
BINOMIAL = np.outer(TAPS[0], TAPS[0])
MARGIN = 8


def apply_stencil(planes, stencil):
    """Correlate `planes` (..., H, W) with the 3×3 `stencil`."""
    return correlate(planes, stencil.reshape((1,) * (planes.ndim - 2) + (3, 3)))


def add_margin(planes):
    """Pad `planes` (..., H, W) with MARGIN mirrored pixels on every side."""
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(MARGIN, MARGIN)] * 2, "reflect")


def remove_margin(planes):
    """Undo `add_margin`."""
    return planes[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def build_pyramid(planes, level_count):
    """Return `planes` (C, H, W) and its downsampled versions, `level_count` arrays in all."""
    pyramid = [planes]
    while len(pyramid) < level_count:
        pyramid.append(
            remove_margin(apply_stencil(add_margin(pyramid[-1]), BINOMIAL))[..., ::2, ::2]
        )
    return pyramid


def upsample(coarse, shape):
    """Interpolate `coarse` (C, h, w) bilinearly to the finer `shape` (H, W) plus its margin."""
    zero_stuffed = np.zeros((len(coarse), *(2 * np.array(add_margin(coarse).shape[1:]))))
    zero_stuffed[:, ::2, ::2] = add_margin(coarse)
    fine = 4 * apply_stencil(zero_stuffed, BINOMIAL)
    return fine[:, MARGIN : 3 * MARGIN + shape[0], MARGIN : 3 * MARGIN + shape[1]]


def compute_jet(planes):
    """Return the derivatives (C, 8, H, W) of `planes` (C, H, W), with the margin added."""
    return np.stack([apply_stencil(add_margin(planes), stencil) for stencil in STENCILS], 1)


def compute_rotation(planes):
    """Return the orthogonal matrices (8, 8, H, W) into edge coordinates, with the margin added."""
    x, y, xx, xy, yy = compute_jet(planes)[0, :5]
    tensor = np.array([x * x - y * y + xx * xx - yy * yy, 2 * x * y + SQRT_2 * xy * (xx + yy)])
    for _ in range(3):
        tensor = apply_stencil(tensor, BINOMIAL)
    angle = np.arctan2(tensor[1], tensor[0]) / 2
    c, s = np.cos(angle), np.sin(angle)
    matrix = np.zeros((8, 8, *angle.shape))
    matrix[:2, :2] = matrix[5:7, 5:7] = [[c, s], [-s, c]]
    mixed = SQRT_2 * c * s
    matrix[2:5, 2:5] = [
        [c * c, mixed, s * s],
        [-mixed, c * c - s * s, mixed],
        [s * s, -mixed, c * c],
    ]
    matrix[7, 7] = 1
    return matrix


def evolve(f, arrays, spectrum, knots, knot_values, energy_floors):
    """Return `f` (C, H, W) after all steps of the model with the coefficients `arrays`.

    `knots` and `knot_values` (K,) define the noise gain as a function of the luminance.
    `energy_floors` (8,) keeps the square root of each band's energy differentiable.
    """
    step_count, level_count, flux_count, _ = arrays["w"].shape
    groups = [0, 1, 1][: len(f)]
    input_pyramid = build_pyramid(f, level_count)
    rotations = [compute_rotation(level) for level in input_pyramid]
    luminance = remove_margin(apply_stencil(add_margin(f[:1]), BINOMIAL))
    noise_gains = build_pyramid(np.interp(luminance, knots, knot_values), level_count)
    gains = np.exp(-arrays["exponents"] @ spectrum)
    u = f
    for t in range(step_count):
        update = parents = None
        for s, level in reversed(list(enumerate(build_pyramid(u, level_count)))):
            d, d_input = (
                np.einsum("ab...,cb...->ca...", rotations[s], compute_jet(x))
                for x in (level, input_pyramid[s])
            )
            energy = np.array([d[0] ** 2, (d[1:] ** 2).sum(0)][: flux_count // 8])
            band_rms = np.sqrt(apply_stencil(energy, BINOMIAL) + energy_floors[:, None, None])
            band_rms *= gains[s, :, None, None, None] * 2**s * (1.6 if s else 1) / 0.3
            coarser = 0 * band_rms[0, :2] if parents is None else upsample(parents, level.shape[1:])
            parents = remove_margin(band_rms[0, [0, 2]]) / 4
            invariants = np.concatenate([*band_rms, coarser]) * (
                1 + arrays["q"][t, s] * add_margin(noise_gains[s])
            )
            z = np.tensordot(arrays["w"][t, s], invariants, 1) + arrays["bias"][t, s, :, None, None]
            conductance = (1 / (1 + z * z) ** 2).reshape(-1, *d.shape[1:])[groups]
            rate, fidelity, pull = (
                arrays[n][t, s, ..., None, None] for n in ("rate", "fidelity", "pull")
            )
            flux = rate * conductance * (d + fidelity * (d_input - d)) - pull * (d_input - d)
            flux = np.einsum("ab...,ca...->cb...", rotations[s], flux)
            level_update = sum(
                apply_stencil(flux[:, b], stencil[::-1, ::-1]) for b, stencil in enumerate(STENCILS)
            )
            update = remove_margin(
                level_update if update is None else level_update + upsample(update, level.shape[1:])
            )
        u = u - update
    return u
