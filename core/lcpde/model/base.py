"""The base class of all models. `lcpde.model.capabilities` defines their optional interfaces."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Hashable
from os import PathLike
from typing import Any, Self

import numpy as np

from lcpde._utils.cancellation import CancellationToken
from lcpde.model.capabilities import get_last_step
from lcpde.model.description import Equation, Heatmap
from lcpde.model.output_formats import ImageOutput
from lcpde.model.serialization import save_model
from lcpde.model.stacks import apply_to_array
from lcpde.model.task_types import RESTORE, TaskType
from lcpde.model.tile_processor import OutputFormat, TileContext
from lcpde.settings import Settings


class Model(ABC):
    """A function that restores or segments images, as `lcpde.train` and `lcpde.load` return.

    Models are immutable, so threads can share one. Each method subclasses `Model`, and
    implements `process_tile` and `equations`.

    Parameters
    ----------
    method : str
        The name of the method, such as ``"diffusion"``.
    settings : dict
        The values of the method's settings, by name.
    arrays : dict of str to numpy.ndarray
        The learned parameters. A subclass validates them and raises `LcpdeError`.

    Attributes
    ----------
    record : dict
        The training configuration and scores, as JSON values. It does not affect results.

    Examples
    --------
    >>> import lcpde
    >>> model = lcpde.load("auto")
    >>> isinstance(model, lcpde.Model), model.method
    (True, 'diffusion')
    """

    task_type: TaskType = RESTORE
    output_format: OutputFormat = ImageOutput()
    channels_in: int | None = None
    """The channel count of a tile: 1, 3, or None for either."""
    channels_out: int | None = None
    """The channel count that `process_tile` writes, or None for that of the tile."""
    halo: int | None = None
    """The receptive field's radius in pixels. If None it is global, and planes are not split."""
    alignment: int = 1
    """Tiles start at multiples of this number of pixels."""
    tile_pixels: int = 1 << 20
    """The maximum number of output pixels of a tile."""
    statistics_key: Hashable = None
    """Models with equal keys, other than None, can share their image statistics."""
    is_slow: bool = False
    """Whether a megapixel takes seconds, so that validation must use fewer pixels."""

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        self.method = method
        self.settings = settings
        self.arrays = arrays
        self.record: dict[str, Any] = {}

    def compute_image_statistics(self, pixels: np.ndarray) -> Any:
        """Return the full (H, W, C) image's statistics that all tiles use, such as its noise."""
        return None

    @abstractmethod
    def process_tile(self, tile: np.ndarray, context: TileContext, out: np.ndarray) -> None:
        """Write the result for `tile[context.output_region.slices]` into `out`.

        Both arrays are (H, W, C) and uint8, uint16 or float32, and `tile` is finite.
        """

    @abstractmethod
    def equations(self) -> list[Equation]:
        """Return the equations that define the model, as text and LaTeX."""

    def heatmaps(self) -> list[Heatmap]:
        """Return the model's coefficients as labeled matrices.

        Returns
        -------
        list of Heatmap
            The argument of `save_heatmaps`. It is empty if the model has no coefficients.

        Examples
        --------
        >>> import lcpde
        >>> heatmap = lcpde.load("auto").heatmaps()[0]
        >>> heatmap.values.shape == (len(heatmap.rows), len(heatmap.columns))
        True
        """
        return []

    def until(self, step: int) -> Self:
        """Return a model that stops its evolution early.

        Parameters
        ----------
        step : int
            The number of time steps to compute.

        Returns
        -------
        Model
            The truncated model, or `self` if the model has no time steps.

        Examples
        --------
        >>> import lcpde
        >>> lcpde.load("auto").until(1).last_step
        1
        """
        return self

    @property
    def fingerprint(self) -> str:
        """A hash of everything that determines the model's results, as 16 hexadecimal digits."""
        digest = hashlib.sha256(json.dumps([self.method, self.settings], sort_keys=True).encode())
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name}{array.shape}".encode() + array.tobytes())
        if (last_step := get_last_step(self)) is not None:
            digest.update(f"until {last_step}".encode())
        return digest.hexdigest()[:16]

    def for_channel(self, channel: int | None) -> "Model":
        """Return the model for one fluorescence channel.

        Parameters
        ----------
        channel : int or None
            The index along the C axis, counted from 0, or None for an image without channels.

        Returns
        -------
        Model
            The submodel for `channel` if the model was trained per channel, otherwise `self`.

        Raises
        ------
        LcpdeError
            If the model was trained per channel and has no submodel for `channel`.

        Examples
        --------
        >>> import lcpde
        >>> model = lcpde.load("auto")
        >>> model.for_channel(1) is model
        True
        """
        return self

    def apply(
        self,
        image: np.ndarray,
        strength: float = 1.0,
        *,
        axes: str | None = None,
        cancel: CancellationToken | None = None,
    ) -> np.ndarray:
        """Restore or segment an image, or each plane of a stack.

        Parameters
        ----------
        image : numpy.ndarray or dask.array.Array
            The input. Integers span the range of their dtype. Floats use 0..1 and are not clipped.
        strength : float, default 1
            A dimensionless factor. 0 preserves the image's detail, 1 is the model as trained,
            and a larger value treats the image as that many times noisier, or enlarges a mask.
        axes : str, optional
            One letter for each dimension of `image`, in any order and either case: Y and X (the
            plane), S (1 to 4 color samples, the last of 2 or 4 being alpha), Z (depth), T (time),
            C (fluorescence channel), P (position), I or Q (other). Planes are independent, and
            channel ``c`` of several uses ``for_channel(c)``. By default `image` is (H, W) or
            (H, W, S), and only a Dask array may have further, leading dimensions.
        cancel : CancellationToken, optional
            Interrupts the computation for a NumPy array, which then raises `Cancelled`.

        Returns
        -------
        numpy.ndarray or dask.array.Array
            The result in the axis order of `image`, lazy if `image` is. A restored image has
            the dtype and the alpha of `image`; if the model converts gray to color, a new S axis
            is last. A segmentation is a boolean mask without an S axis.

        Raises
        ------
        LcpdeError
            If `axes` is invalid, or is omitted for a NumPy stack, or if the dtype of `image` or
            `strength` is invalid.

        Examples
        --------
        >>> import lcpde
        >>> import numpy as np
        >>> model = lcpde.load("auto")
        >>> stack = np.random.default_rng(0).poisson(100, (5, 2, 48, 64)).astype(np.uint8)
        >>> result = model.apply(stack, axes="ZCYX")
        >>> result.shape, result.dtype
        ((5, 2, 48, 64), dtype('uint8'))
        >>> np.array_equal(result[3, 1], model.apply(stack[3, 1]))
        True
        """
        if hasattr(image, "dask"):
            from lcpde.model.dask_arrays import apply_to_dask_array

            return apply_to_dask_array(self, image, strength, axes)  # type: ignore[arg-type, return-value]
        return apply_to_array(self, image, strength, axes, cancel)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model and its `record` to a file that `lcpde.load` reads.

        Parameters
        ----------
        path : str or os.PathLike
            The output file, by convention ``*.lcpde``. An existing file is replaced atomically.

        Raises
        ------
        LcpdeError
            If the file cannot be written.

        Examples
        --------
        >>> import lcpde
        >>> model = lcpde.load("auto")
        >>> model.save("denoiser.lcpde")
        >>> lcpde.load("denoiser.lcpde").fingerprint == model.fingerprint
        True
        """
        save_model(self, path)
