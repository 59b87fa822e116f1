"""The requests that the viewer sends to the render workers, and the frames that they return."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage

from lcpde.image.region import Region
from lcpde.preview.levels import DisplayLevels, Exposure
from lcpde.preview.pyramid import Pyramid
from lcpde.preview.sampling import ImageSource
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ViewData
from lcpde_gui.viewer.rendering.layers import Layer, ViewLayout
from lcpde_gui.viewer.rendering.overlays import Legend


@dataclass(frozen=True)
class RenderRequest:
    """Everything that determines a frame."""

    view_data: ViewData
    layout: ViewLayout
    layers: tuple[Layer, ...]
    """The layers of `layout` to render. The renderer omits those whose kernels are compiling."""
    region: Region
    """The visible region, aligned to `downscale_factor`."""
    downscale_factor: int
    levels: DisplayLevels
    is_training: bool = False
    """Whether the models are checkpoints that will soon be replaced."""
    magnification: int = 1
    """The integer upscale factor at which contours are drawn."""

    @property
    def variants(self) -> set[ModelVariant]:
        """The results that `layers` require."""
        return {variant for layer in self.layers for variant in layer.variants}

    def needs_same_results(self, other: "RenderRequest") -> bool:
        """Return whether the input, the region and the variants equal those of `other`."""
        has_same_input = self.view_data.input is other.view_data.input
        return has_same_input and self.region == other.region and self.variants == other.variants


@dataclass(frozen=True)
class RenderedLayer:
    """The image of a layer, and the data for its captions."""

    image: QImage | None
    region: Region
    downscale_factor: int
    status: str = ""
    """The reason why `image` is None or differs from the export; otherwise empty."""
    is_pending: bool = False
    """Whether `image` is the input, as a placeholder for a result that is not computed yet."""
    levels: DisplayLevels | None = None
    """The display levels in stored values, or None if they are the full range."""
    has_exposure_mismatch: bool = False
    """Whether `levels` conceal that a result's exposure differs from the target's."""
    difference_limit: float | None = None
    """For a difference: the magnitude, in stored values, at which the colormap saturates."""
    magnification: int = 1
    legend: Legend = ()


@dataclass(frozen=True)
class Frame:
    """The response to a `RenderRequest`."""

    request: RenderRequest
    rendered_layers: dict[Layer, RenderedLayer]
    exact_pyramids: dict[ImageSource, Pyramid]
    """The full-resolution values, for the readout and the scores."""
    exposures: dict[ImageSource, Exposure]
    is_final: bool
    """False if a refined frame for the same request will follow."""
    stop_step: int | None = None
    """The adaptive stop of the model, if there is exactly one and its result is exact."""

    @property
    def view_data(self) -> ViewData:
        """The images that the frame was rendered from."""
        return self.request.view_data

    @property
    def region(self) -> Region:
        """The requested region."""
        return self.request.region

    @property
    def has_display_resolution(self) -> bool:
        """Whether every layer is rendered at the requested downscale factor."""
        return all(
            rendered.downscale_factor == self.request.downscale_factor and not rendered.is_pending
            for rendered in self.rendered_layers.values()
        )

    def get_exact_values(self, source: ImageSource, region: Region) -> np.ndarray | None:
        """Return the full-resolution values of `source` on `region`, or None if not computed."""
        pyramid = self.exact_pyramids.get(source)
        return pyramid.read_region(region) if pyramid and pyramid.contains_region(region) else None
