"""The base class of the classical segmentation models, and their initial threshold."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.image.dtypes import to_kernel_input
from lcpde.kernels.planes import to_planes
from lcpde.measure.thresholds import IntensityStatistics, compute_otsu_threshold
from lcpde.methods import find_method
from lcpde.methods.energy_model import EnergyModel
from lcpde.methods.segmentation import FOREGROUND_CHOICES
from lcpde.model.description import Equation
from lcpde.model.segmentation import SegmentationModel
from lcpde.settings import Settings

_SAMPLE_SIZE = 192
_MAX_MAGNITUDE = 1e6
_LATEX_SYMBOLS = {"lambda1": r"\lambda_1", "lambda2": r"\lambda_2", "level": r"\text{Level}"}


@dataclass(frozen=True)
class ColorThreshold:
    """Otsu's threshold along `axis`, the first principal component of the image's colors."""

    intensity_statistics: IntensityStatistics
    axis: np.ndarray
    threshold: float
    foreground_sign: int
    """For `foreground="inner"`: 1 if the border is mostly below the threshold, otherwise -1."""

    @classmethod
    def from_pixels(cls, pixels: np.ndarray) -> "ColorThreshold":
        """Compute the threshold on a subsample of the (H, W, C) `pixels`."""
        intensity_statistics = IntensityStatistics.from_pixels(pixels)
        row_stride, column_stride = (1 + size // _SAMPLE_SIZE for size in pixels.shape[:2])
        sample = normalize_intensities(
            to_kernel_input(pixels[::row_stride, ::column_stride]), intensity_statistics
        ).astype(float)
        colors = sample.reshape(len(sample), -1)
        centered = colors - colors.mean(axis=1, keepdims=True)
        axis = np.linalg.eigh(np.einsum("ip,jp", centered, centered))[1][:, -1]
        axis *= -1 if axis[0] < 0 else 1
        projection = np.einsum("c,cyx->yx", axis, sample)
        threshold = compute_otsu_threshold(
            projection.clip(*np.percentile(projection, (0.02, 99.98)))
        )
        return cls(
            intensity_statistics,
            axis,
            threshold,
            -1 if is_concentrated_at_border(projection > threshold) else 1,
        )

    def compute_signed_distance(self, planes: np.ndarray, foreground: str) -> np.ndarray:
        """Return the (H, W) distance from the threshold, which is positive on `foreground`.

        `planes` must come from `normalize_intensities`.
        """
        sign = {"dark": -1, "inner": self.foreground_sign}.get(foreground, 1)
        projection = np.einsum("c,cyx->yx", (sign * self.axis).astype(np.float32), planes)
        return projection - np.float32(sign * self.threshold)


def normalize_intensities(
    pixels: np.ndarray, intensity_statistics: IntensityStatistics
) -> np.ndarray:
    """Return `pixels` as (C, H, W) planes of brightness and any chroma, with a contrast of 1."""
    planes = to_planes(
        pixels, intensity_statistics.get_color_transform(pixels.shape[2], pixels.shape[2])
    )
    if pixels.dtype.kind == "f":
        np.nan_to_num(planes, copy=False).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE, out=planes)
    return planes


def is_concentrated_at_border(mask: np.ndarray) -> bool:
    """Return whether `mask` covers a larger fraction of the border than of the full image."""
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(border.mean() > mask.mean())


class RegionModel(SegmentationModel, EnergyModel):
    """A classical segmentation model, which has tunable settings and no arrays."""

    auto_defaults: ClassVar[dict[str, float]]
    """For each tunable setting, its value on auto when there are no pairs."""

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        if arrays:
            raise LcpdeError(f"unexpected array {min(arrays)!r} in a {method} model")
        super().__init__(method, settings, arrays)
        self.parameter_values = {
            name: default if settings[name] is None else settings[name]
            for name, default in self.auto_defaults.items()
        }
        self.foreground = (
            settings["foreground"]
            if settings["foreground"] in FOREGROUND_CHOICES
            else FOREGROUND_CHOICES[0]
        )

    def get_tunable_settings(self) -> list[str]:
        """Return the names of the continuous settings that are on auto and need tuning."""
        return [name for name in self.auto_defaults if self.settings[name] is None]

    def get_discrete_choices(self) -> list[Settings]:
        """Return the candidate combinations of the discrete settings that are on auto."""
        choices = FOREGROUND_CHOICES if self.settings["foreground"] == "auto" else [self.foreground]
        return [{"foreground": choice} for choice in choices]

    def describe_parameters(self) -> list[Equation]:
        equations = []
        labels = {setting.name: setting.label for setting in find_method(self.method).settings}
        for name, value in self.parameter_values.items():
            latex = _LATEX_SYMBOLS.get(name, f"\\{name}")
            equations.append(
                Equation("Parameters", f"{labels[name]} = {value:.3g}", f"{latex} = {value:.3g}")
            )
        description = f"the {self.foreground} region is the object"
        if self.settings.get("start") == "shape":
            description = "the object is initialised from the shape"
        return [*equations, Equation("Parameters", description, rf"\text{{{description}}}")]
