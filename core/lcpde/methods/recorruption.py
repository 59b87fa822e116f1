"""Self-supervision by recorruption, which synthesizes pairs from a noisy image.

The pretrained model separates the image into a signal estimate and a noise residual. The residual
is normalized, displaced and added back to the estimate, so the pairs have the spatial correlation
and the intensity dependence of the image's noise.
"""

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.patch_dataset import Patch
from lcpde.data.supervision import PairedSupervision
from lcpde.image.dtypes import to_float
from lcpde.methods.loading import load_pretrained_model

_DENOISING_STRENGTH = 1.3
"""Above 1, because noise that remains in the signal estimate would be learned as detail."""
_NOISE_GAIN = 1.15
"""Compensates for the residual, which underestimates the noise."""
_MAX_REALIZATION_COUNT = 4
_REALIZATION_BUDGET = 600_000
"""Small images get several noise realizations, up to this total number of pixels."""
_INTENSITY_BIN_COUNT = 8


class RecorruptionSupervision(PairedSupervision):
    """The target is the denoised image, and the input is that target with resampled noise."""

    def __init__(self, seed: int, cancel: CancellationToken) -> None:
        self._seed, self._cancel = seed, cancel

    def prepare_patches(self, patches: list[Patch]) -> list[Patch]:
        rng, denoiser = np.random.default_rng([self._seed, 2]), load_pretrained_model()
        inputs = [to_float(patch.input) for patch in patches]
        signals = [denoiser.apply(x, _DENOISING_STRENGTH, cancel=self._cancel) for x in inputs]
        residuals = [image - signal for image, signal in zip(inputs, signals, strict=True)]
        noise_levels = _estimate_noise_levels(signals, residuals)
        normalized = [noise / level for noise, level in zip(residuals, noise_levels, strict=True)]
        pixel_count = sum(level.size for level in noise_levels)
        recorrupted = []
        for _ in range(int(np.clip(_REALIZATION_BUDGET // pixel_count, 1, _MAX_REALIZATION_COUNT))):
            for signal, level in zip(signals, noise_levels, strict=True):
                noise = normalized[rng.integers(len(normalized))][::-1, :: rng.choice([-1, 1])]
                noise = np.roll(noise, rng.integers(noise.shape[:2]), (0, 1))
                recorrupted.append(Patch(signal + np.float32(_NOISE_GAIN) * level * noise, signal))
        return recorrupted


def _estimate_noise_levels(
    signals: list[np.ndarray], residuals: list[np.ndarray]
) -> list[np.ndarray]:
    """Return, for each pixel of `signals`, the RMS of `residuals` at that pixel's intensity."""
    intensities = [signal.mean(2, keepdims=True) for signal in signals]
    samples = np.concatenate([plane[::2, ::2].ravel() for plane in intensities])
    squares = np.concatenate([np.square(noise[::2, ::2]).mean(2).ravel() for noise in residuals])
    bins = np.array_split(np.argsort(samples), min(_INTENSITY_BIN_COUNT, len(samples)))
    knots = [samples[indices].mean() for indices in bins]
    rms = [squares[indices].mean() ** 0.5 for indices in bins]
    min_level = 0.1 * max(rms) or 1.0
    return [
        np.interp(plane, knots, rms).clip(min=min_level).astype(np.float32) for plane in intensities
    ]
