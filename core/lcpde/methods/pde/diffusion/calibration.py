"""Maps an image's noise estimate to the units in which the PDE operates.

The image is divided by its noise level, so a model treats 12-bit and 16-bit data identically, and
smooths a clean image less than a noisy one. Learned exponents correct that level at each scale, as
a function of the noise spectrum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lcpde.measure.noise import (
    COARSEST_CHROMA,
    FINEST_CHROMA,
    LUMINANCE_BY_LEVEL,
    SPECTRUM_SIZE,
    NoiseProfile,
)

ARRAY_SHAPES = {"units": (2,), "spectra": (3, SPECTRUM_SIZE), "limits": (3,)}
"""The shapes of the arrays of `Calibration.to_arrays`."""

_MIN_LOG_LEVEL = -4.5
"""The log of a band's level relative to the noise level, below which the band is empty (JPEG)."""
_MIN_RELATIVE_LEVEL = 1e-6
"""The minimum of noise level / brightness. Below it, image / noise exceeds float32's precision."""
_DISPERSION_ATTENUATION, _EXCESS_LEVEL_ATTENUATION = 3.0, 0.8
_GRAYSCALE_ATTENUATION = 0.3
_DISPERSION_RANGE = 0.2, 0.35
"""A dispersion up to the first value indicates noise; from the second, possibly texture."""
_CHROMA_RANGE = -1.5, -0.75
"""A log chroma level at the finest scale from the second value upward indicates noise."""


@dataclass(frozen=True)
class NoiseParameters:
    """The per-image quantities that adapt a diffusion model to the image's noise."""

    unit: float
    """The value by which the image is divided; 0 for a noise-free image."""
    spectrum: np.ndarray = field(default_factory=lambda: np.zeros(SPECTRUM_SIZE))
    """The deviation of the image's log noise spectrum from the median in training."""
    log_attenuation: np.ndarray = field(default_factory=lambda: np.zeros(1))
    """The log of the factor by which the assumed noise is reduced, per level, finest first."""
    curve: np.ndarray = field(default_factory=lambda: np.zeros((1, 3), np.float32))
    """The `noise_curve` of `kernels.diffusion`."""


@dataclass(frozen=True)
class Calibration:
    """The noise statistics of the training pairs."""

    units: np.ndarray
    """The RMS error of the training pairs, and its ratio to their `NoiseProfile.level`.

    The ratio is 0 if the error is not noise; every image then has the same unit.
    """
    spectra: np.ndarray
    """The 5%, 50% and 95% quantiles of the training spectra. Other spectra are clipped to them."""
    limits: np.ndarray
    """Upper quantiles of the dispersion and the level, and the median relative level."""

    @classmethod
    def from_fixed_unit(cls, unit: float) -> "Calibration":
        """Return a non-adaptive calibration, which divides every image by `unit`."""
        return cls(np.array([unit, 0]), np.zeros((3, SPECTRUM_SIZE)), np.ones(3))

    @classmethod
    def fit(
        cls, unit: float, profiles: Sequence[NoiseProfile], errors: Sequence[float]
    ) -> "Calibration":
        """Fit to the noise `profiles` of the training inputs and their RMS `errors`."""
        error_ratio = np.median(
            [error / profile.level for profile, error in zip(profiles, errors, strict=True)]
        )
        dispersions, levels, relative_levels = np.transpose(
            [(profile.dispersion, profile.level, profile.relative_level) for profile in profiles]
        )
        limits = (
            np.quantile(dispersions, 0.85) + 0.05,
            np.quantile(levels, 0.95),
            np.median(relative_levels),
        )
        spectra = np.zeros((3, SPECTRUM_SIZE))
        for band_index, values in enumerate(
            np.transpose([profile.spectrum for profile in profiles])
        ):
            if not np.isnan(values).all():
                spectra[:, band_index] = np.nanquantile(
                    values.clip(min=_MIN_LOG_LEVEL), [0.05, 0.5, 0.95]
                )
        return cls(np.array([unit, error_ratio]), spectra, np.array(limits))

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Calibration":
        return cls(arrays["units"], arrays["spectra"], arrays["limits"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays, keyed as in a model file."""
        return {"units": self.units, "spectra": self.spectra, "limits": self.limits}

    @property
    def is_adaptive(self) -> bool:
        """Whether the unit depends on each image's noise estimate."""
        return bool(self.units[1])

    def compute_noise_parameters(self, profile: NoiseProfile | None) -> NoiseParameters:
        """Return the parameters for `profile`, or the fixed unit if it is None or not used."""
        unit, error_ratio = self.units.tolist()
        if profile is None or not self.is_adaptive:
            return NoiseParameters(unit)
        unit = error_ratio * profile.level
        if profile.relative_level <= _MIN_RELATIVE_LEVEL:
            return NoiseParameters(0.0)
        min_spectrum, median_spectrum, max_spectrum = self.spectra
        # Ignore bands with far more energy than any training noise: they contain image patterns.
        band_weights = np.clip(1 + max_spectrum - profile.spectrum, 0, 1)
        spectrum = np.nan_to_num(
            band_weights * (profile.spectrum.clip(min_spectrum, max_spectrum) - median_spectrum)
        )
        knots, values = profile.brightness / unit, 1 / profile.curve - 1
        curve = np.column_stack([knots, values, np.append(np.diff(values) / np.diff(knots), 0)])
        log_attenuation = self._compute_deficit_attenuation(
            profile.spectrum
        ) + self._compute_texture_attenuation(profile)
        return NoiseParameters(unit, spectrum, log_attenuation, curve.astype(np.float32))

    def _compute_deficit_attenuation(self, spectrum: np.ndarray) -> np.ndarray:
        """Return the running maximum over levels of the deficit relative to the training noise."""
        min_spectrum = self.spectra[0]
        deficit = np.fmax(min_spectrum - spectrum, 0)[LUMINANCE_BY_LEVEL]
        # A color model uses chroma to detect edges, so attenuate it on a grayscale image.
        is_gray_input = (
            min_spectrum[COARSEST_CHROMA] != 0
            and not spectrum[COARSEST_CHROMA] > 2 * _MIN_LOG_LEVEL
        )
        return np.maximum.accumulate(deficit) + _GRAYSCALE_ATTENUATION * is_gray_input

    def _compute_texture_attenuation(self, profile: NoiseProfile) -> float:
        """Return the log attenuation for a noise estimate that is probably texture.

        The texture of a clean image has the spectrum of camera noise, but a higher level or
        dispersion.
        """
        max_dispersion, max_level, median_relative_level = self.limits
        excess_dispersion = np.clip(profile.dispersion - max_dispersion, 0, 1)
        excess_level = np.log(
            max(min(profile.level / max_level, profile.relative_level / median_relative_level), 1)
        )
        excess_level *= np.interp(profile.dispersion, _DISPERSION_RANGE, (0, 1))
        excess_level *= np.interp(
            np.fmax(profile.spectrum[FINEST_CHROMA], _MIN_LOG_LEVEL), _CHROMA_RANGE, (1, 0)
        )
        return float(
            _DISPERSION_ATTENUATION * excess_dispersion + _EXCESS_LEVEL_ATTENUATION * excess_level
        )
