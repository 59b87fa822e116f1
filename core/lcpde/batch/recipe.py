"""The model and the options that a batch applies to every input."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.batch.output_types import OutputType, is_table_path, supports_labels
from lcpde.errors import SettingError
from lcpde.io.formats.base import PROVENANCE_PREFIX
from lcpde.model.base import Model
from lcpde.version import __version__


@dataclass(frozen=True)
class Recipe:
    """A model, and all the options that determine its result for an input.

    Parameters
    ----------
    model : Model
        The model to apply, from `lcpde.load` or `lcpde.train`.
    strength : float
        A dimensionless factor from 0 to 10. 1 is the model as trained, and 2 assumes twice the
        noise.
    axes : str, optional
        One letter for each stored dimension, such as ``"ZYX"``, for files that do not declare
        their axes. See `lcpde.read_image`.
    skip_channels : collection of int
        The zero-based indices of fluorescence channels to copy unchanged. With a segmentation
        model, their masks are empty.
    output_type : {"mask", "labels", "areas"}
        The output of a segmentation model: a uint8 mask with objects at 255, a uint16 label
        image, or a CSV table with a row for each object. Areas are in the square of the file's
        length unit, such as µm², or in px² if the file has no calibration.
    split : bool
        Whether to separate touching objects by watershed.

    Raises
    ------
    LcpdeError
        If `split`, ``"labels"`` or ``"areas"`` is used with a model that does not segment.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.batch import Recipe
    >>> recipe = Recipe(lcpde.load("auto"), strength=0.5, axes="CYX", skip_channels=[0])
    >>> recipe.strength, recipe.outputs_mask
    (0.5, False)
    """

    model: Model
    strength: float = 1.0
    axes: str | None = None
    skip_channels: Collection[int] = ()
    output_type: OutputType = OutputType.MASK
    split: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "output_type", OutputType(self.output_type))
        if not self.outputs_mask and (self.split or self.output_type is not OutputType.MASK):
            raise SettingError("labels, areas and splitting require a segmentation model")

    @property
    def outputs_mask(self) -> bool:
        return self.model.task_type.outputs_mask

    def check_output(self, output: Path) -> None:
        """Raise `SettingError` if the format of `output` cannot store `output_type`."""
        if self.output_type is OutputType.AREAS and not is_table_path(output):
            raise SettingError(f"{output}: the name of a table of areas must end in .csv")
        if self.output_type is OutputType.LABELS and not supports_labels(output):
            raise SettingError(f"{output}: labels require a lossless 16-bit format: PNG or TIFF")

    def process_plane(
        self, pixels: np.ndarray, channel: int | None, cancel: CancellationToken | None
    ) -> np.ndarray:
        """Return the model's result for one plane of the fluorescence channel `channel`."""
        return self.model.for_channel(channel).apply(pixels, self.strength, cancel=cancel)

    @cached_property
    def provenance(self) -> str:
        """The LCPDE version, model fingerprint and strength, for the output's metadata."""
        software = f"{PROVENANCE_PREFIX}{__version__}"
        return f"{software}; model {self.model.fingerprint}; strength {self.strength:g}"

    @property
    def cache_key(self) -> str:
        """The string that identifies this recipe's `ResumeLog`."""
        channels, segmentation_options = (
            sorted(self.skip_channels),
            (self.output_type.value, self.split),
        )
        return repr(
            (self.provenance, float(self.strength), self.axes, channels, segmentation_options)
        )
