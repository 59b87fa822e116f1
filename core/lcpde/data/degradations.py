"""Synthesis of inputs from clean images, from a spec such as `blur:1.6+gaussian:2`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lcpde._utils.threads import parallel_map
from lcpde.errors import SettingError
from lcpde.image.dtypes import ensure_channel_axis, from_float, to_float
from lcpde.settings import Setting

BLUR_TRUNCATION_SIGMAS = 4
"""The radius of the blur kernel, in standard deviations."""
_STRIP_ELEMENT_COUNT = 1 << 21

DegradationFunction = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def _parallelize_by_strips(add_noise: DegradationFunction) -> DegradationFunction:
    """Run `add_noise` on row strips in parallel, with small temporaries and one RNG per strip."""

    def add_noise_by_strips(
        image: np.ndarray, level: float, rng: np.random.Generator
    ) -> np.ndarray:
        if (strip_count := min(image.size // _STRIP_ELEMENT_COUNT, len(image))) < 2:
            return add_noise(image, level, rng)
        noisy = np.empty(image.shape, np.float32)
        generators = rng.spawn(strip_count)

        def fill_strip(index: int) -> None:
            rows = slice(len(image) * index // strip_count, len(image) * (index + 1) // strip_count)
            noisy[rows] = add_noise(image[rows], level, generators[index])

        parallel_map(fill_strip, range(strip_count))
        return noisy

    return add_noise_by_strips


@_parallelize_by_strips
def _add_gaussian_noise(image: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    noisy = rng.standard_normal(image.shape, dtype=np.float32)
    noisy *= sigma / 255
    noisy += image
    return noisy


@_parallelize_by_strips
def _add_poisson_noise(image: np.ndarray, photons: float, rng: np.random.Generator) -> np.ndarray:
    """Add photon noise. Values that cannot be counts (negative, infinite, NaN) are unchanged."""
    intensity = np.where((image > 0) & (image < 1e15 / photons), image, 0)
    return np.divide(rng.poisson(intensity * photons), photons, dtype=np.float32) + (
        image - intensity
    )


def _apply_blur(image: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(image, sigma, truncate=BLUR_TRUNCATION_SIGMAS, axes=(0, 1))


def _apply_jpeg(image: np.ndarray, quality: float, rng: np.random.Generator) -> np.ndarray:
    from imagecodecs import jpeg8_decode, jpeg8_encode

    quantized = from_float(np.fmin(np.fmax(image, 0), 1), np.uint8)
    encoded = jpeg8_encode(np.ascontiguousarray(quantized), level=int(quality))
    return ensure_channel_axis(to_float(jpeg8_decode(encoded)))


def _apply_bayer(image: np.ndarray, _: float, rng: np.random.Generator) -> np.ndarray:
    if image.shape[2] == 1:
        return image.copy()
    mosaic = image[..., 1:2].copy()
    mosaic[::2, ::2, 0] = image[::2, ::2, 0]
    mosaic[1::2, 1::2, 0] = image[1::2, 1::2, 2]
    return mosaic


@dataclass(frozen=True)
class DegradationType:
    """One operation that a spec can name, with its display `title`."""

    title: str
    function: DegradationFunction
    level: Setting | None = None
    """The parameter that follows the colon in a spec, if the operation has one."""
    alignment: int = 1


def _create_level_setting(
    name: str, label: str, default: float, help: str, limits: tuple[float, float], slider_max: float
) -> Setting:
    return Setting(
        name, label, type(default), default, help, limits, slider=(limits[0], slider_max)
    )


DEGRADATION_TYPES = {
    "blur": DegradationType(
        "Gaussian blur",
        _apply_blur,
        _create_level_setting("blur", "width", 1.6, "Standard deviation in pixels.", (0, 50), 5),
    ),
    "bayer": DegradationType("Bayer mosaic (RGGB)", _apply_bayer, alignment=2),
    "poisson": DegradationType(
        "Photon noise",
        _add_poisson_noise,
        _create_level_setting(
            "poisson", "photons", 30.0, "Photons at white: fewer is noisier.", (0.1, 1e6), 300
        ),
    ),
    "gaussian": DegradationType(
        "Gaussian noise",
        _add_gaussian_noise,
        _create_level_setting(
            "gaussian", "σ", 25.0, "Standard deviation on the 0..255 scale.", (0, 1000), 75
        ),
    ),
    "jpeg": DegradationType(
        "JPEG compression",
        _apply_jpeg,
        _create_level_setting(
            "jpeg", "quality", 20, "JPEG quality: lower is coarser.", (1, 100), 100
        ),
        alignment=16,
    ),
}
"""Ordered as in a camera's imaging pipeline."""


@dataclass(frozen=True)
class Degradation:
    """A parsed spec: a sequence of operations that is applied by calling the object."""

    steps: tuple[tuple[str, float], ...]
    """For each operation, its key in `DEGRADATION_TYPES` and its level."""

    def __call__(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a new, unclipped float32 (H, W, C) array. `clean` may have any dtype."""
        image = ensure_channel_axis(to_float(clean))
        for name, level in self.steps:
            image = DEGRADATION_TYPES[name].function(image, level, rng)
        return image

    def __str__(self) -> str:
        return "+".join(
            f"{name}:{level:g}" if DEGRADATION_TYPES[name].level else name
            for name, level in self.steps
        )

    @property
    def alignment(self) -> int:
        """The period in pixels of the Bayer pattern and the JPEG grid, which start at (0, 0)."""
        return math.lcm(*(DEGRADATION_TYPES[name].alignment for name, _ in self.steps))

    @property
    def halo(self) -> int:
        """The margin in pixels that degrading a crop requires, as a multiple of `alignment`."""
        blur_radius = sum(
            int(BLUR_TRUNCATION_SIGMAS * level + 0.5)
            for name, level in self.steps
            if name == "blur"
        )
        return math.ceil(blur_radius / self.alignment) * self.alignment

    def get_channel_count(self, clean_channel_count: int) -> int:
        """Return the number of channels after degradation, which is 1 for a Bayer mosaic."""
        return 1 if any(name == "bayer" for name, _ in self.steps) else clean_channel_count


@lru_cache(maxsize=64)
def parse_degradation(spec: str) -> Degradation:
    """Parse `name:level` steps joined by `+`. Raise `SettingError` if `spec` is invalid."""
    return Degradation(tuple(_parse_step(step) for step in spec.split("+")))


def _parse_step(text: str) -> tuple[str, float]:
    name, colon, value = (token.strip() for token in text.lower().partition(":"))
    if name not in DEGRADATION_TYPES:
        valid_steps = ", ".join(
            f"{name}:{degradation_type.level.default:g}" if degradation_type.level else name
            for name, degradation_type in DEGRADATION_TYPES.items()
        )
        raise SettingError(
            f"unknown degradation {name!r}; expected one or more of {valid_steps}, joined by +"
        )
    level = DEGRADATION_TYPES[name].level
    if level is None:
        if colon:
            raise SettingError(f"the degradation {name} takes no level, but got {text!r}")
        return name, 0
    if not value:
        raise SettingError(
            f"the degradation {name} needs a level, such as {name}:{level.default:g}"
        )
    return name, level.parse(value)
