"""The learned level-set equation in float64 NumPy."""

import numpy as np
from scipy.ndimage import correlate


def softsign(z):
    """Return z / (1 + |z|)."""
    return z / (1 + np.abs(z))


def apply_stencil(plane, weights):
    """Correlate `plane` (H, W) with the 2-D `weights`, mirroring the borders."""
    return correlate(plane, np.array(weights, float), mode="mirror")


def compute_gradient(plane):
    """Return the unnormalized central differences (2, H, W) of `plane` (H, W) along X and Y."""
    return np.array([apply_stencil(plane, [[-1, 0, 1]]), apply_stencil(plane, [[-1], [0], [1]])])


def compute_gradient_norm(*planes):
    """Return the joint gradient norm (H, W) of `planes`, each (H, W)."""
    return np.sqrt(sum(np.square(compute_gradient(plane)).sum(0) for plane in planes))


def compute_laplacian(plane):
    """Return the five-point Laplacian of `plane` (H, W)."""
    return apply_stencil(plane, [[0, 1, 0], [1, -4, 1], [0, 1, 0]])


def build_pyramid(plane, level_count):
    """Return `plane` (H, W) and its downsampled versions, `level_count` arrays in all."""
    planes = [plane]
    for _ in range(level_count - 1):
        planes.append(apply_stencil(planes[-1], np.outer([1, 2, 1], [1, 2, 1]) / 16)[::2, ::2])
    return planes


def upsample(plane, shape):
    """Interpolate `plane` (h, w) bilinearly to the finer `shape` (H, W)."""
    plane = np.pad(plane, ((0, 1), (0, 1)), "reflect")
    rows, columns = np.arange(shape[0]), np.arange(shape[1])
    plane = (plane[rows // 2] + plane[(rows + 1) // 2]) / 2
    return (plane[:, columns // 2] + plane[:, (columns + 1) // 2]) / 2


def compute_image_invariants(u, v, t, *chroma):
    """Return the list of image invariants at one level. All arrays are (H, W)."""
    stretch = apply_stencil(u, [[0, -1, 0], [1, 0, 1], [0, -1, 0]])
    shear = apply_stencil(u, [[0.5, 0, -0.5], [0, 0, 0], [-0.5, 0, 0.5]])
    invariants = [
        u,
        v,
        t,
        *chroma,
        compute_gradient_norm(u),
        compute_laplacian(u),
        np.hypot(stretch, shear),
    ]
    invariants += [compute_gradient_norm(v), compute_laplacian(v)]
    return invariants + (
        [compute_gradient_norm(*chroma), *map(compute_laplacian, chroma)] if chroma else []
    )


def evolve(planes, initial_scale, weights):
    """Return φ (H, W) for `planes` (C, H, W) and `weights` (steps, levels, terms, reactions)."""
    luminance, *chroma = planes.astype(float)
    level_count = weights.shape[1]
    base = [
        4 * softsign(luminance / 2 - 0.25),
        2 * softsign(4 * luminance) - 1,
        2 * softsign(compute_gradient_norm(luminance)),
    ]
    base += [2 * softsign(2 * plane) for plane in chroma]
    scales = zip(*(build_pyramid(plane, level_count) for plane in base), strict=True)
    image_invariants, phi = (
        [compute_image_invariants(*scale) for scale in scales],
        initial_scale * base[0],
    )
    for step_weights in weights:
        heavisides, speed = build_pyramid(softsign(phi / 2), level_count), None
        for invariants, h, w in reversed(
            list(zip(image_invariants, heavisides, step_weights, strict=True))
        ):
            coarser = np.zeros_like(h) if speed is None else upsample(speed, h.shape)
            alignment = (compute_gradient(invariants[1]) * compute_gradient(h)).sum(0)
            terms = [
                *invariants,
                h,
                compute_laplacian(h),
                compute_gradient_norm(h) ** 2,
                alignment,
                coarser,
                np.ones_like(h),
            ]
            speed = coarser + np.tensordot(w[-1], softsign(np.tensordot(w[:-1].T, terms, 1)), 1)
        phi = phi + speed
    return phi
