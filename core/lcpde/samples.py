"""The sample datasets that are installed with the package, one for each example task."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcpde.data.pairs import Pair


@dataclass(frozen=True)
class Sample:
    """A small dataset that is installed with the package. `SAMPLES` lists the instances.

    Parameters
    ----------
    name : str
        A unique identifier, such as ``"denoising"``.
    title : str
        The name that is displayed in menus.
    summary : str
        A one-sentence description of the images.
    directory : str
        The directory of the images, relative to the package's ``resources/samples``. It contains
        the clean targets if `degrade` is set, and otherwise the inputs.
    degrade : str, optional
        The degradation that synthesizes the inputs, such as ``"gaussian:25"`` for noise with a
        standard deviation of 25 on the 0..255 scale. See `pairs_from`.
    target_directory : str, optional
        The directory of the targets, likewise relative, for a sample without `degrade`.

    Examples
    --------
    >>> from lcpde.samples import SAMPLES
    >>> sample = SAMPLES[0]
    >>> sample.name, sample.degrade
    ('denoising', 'gaussian:25')
    >>> len(sample.pairs())
    5
    """

    name: str
    title: str
    summary: str
    directory: str
    degrade: str | None = None
    target_directory: str | None = None

    def pairs(self) -> list[Pair]:
        """Create the pairs of this sample, without reading their pixels.

        Returns
        -------
        list of Pair
            Valid as the data of `lcpde.train`, `lcpde.evaluate` and `lcpde.compare`.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> noisy, clean = SAMPLES[0].pairs()[0].load()
        >>> noisy.shape == clean.shape
        True
        """
        from lcpde.data.pairing import create_single_image_pairs, pair_files

        root = Path(str(files("lcpde.resources"))) / "samples"
        if self.target_directory:
            return pair_files(root / self.directory, root / self.target_directory)
        return create_single_image_pairs([root / self.directory], self.degrade)


SAMPLES = (
    Sample(
        "denoising", "Colour denoising", "Photographs with Gaussian noise.", "colour", "gaussian:25"
    ),
    Sample(
        "microscopy",
        "Microscopy-like noise",
        "Grey images with photon and read noise.",
        "microscopy",
        "poisson:30+gaussian:4",
    ),
    Sample(
        "deblurring",
        "Deblurring",
        "Blurred photographs with a little noise.",
        "colour",
        "blur:1.6+gaussian:2",
    ),
    Sample(
        "demosaicking", "Demosaicking", "Colour from a one-channel Bayer mosaic.", "colour", "bayer"
    ),
    Sample(
        "grey",
        "Colour to grey",
        "Photographs and their luminance.",
        "colour",
        target_directory="grey",
    ),
    Sample("jpeg", "JPEG artefacts", "Photographs compressed at quality 20.", "colour", "jpeg:20"),
    Sample(
        "segmentation",
        "Segmentation",
        "Simulated cells among fibres and specks, with their masks.",
        "cells",
        target_directory="cell-masks",
    ),
)
"""The built-in datasets, as a tuple of `Sample`. The first is the default.

| `name` | Input | Target |
|---|---|---|
| `denoising` | Gaussian noise with σ = 25 on the 0..255 scale | RGB photograph |
| `microscopy` | Photon noise with 30 photons at white, and read noise with σ = 4 | Gray image |
| `deblurring` | Gaussian blur with σ = 1.6 pixels, and noise with σ = 2 | RGB photograph |
| `demosaicking` | One-channel RGGB Bayer mosaic | RGB photograph |
| `grey` | RGB photograph | Its luminance |
| `jpeg` | JPEG compression at quality 20 | RGB photograph |
| `segmentation` | Simulated cells | Their mask |

Examples
--------
>>> from lcpde.samples import SAMPLES
>>> sample_by_name = {sample.name: sample for sample in SAMPLES}
>>> mosaic, target = sample_by_name["demosaicking"].pairs()[0].load()
>>> mosaic.ndim, target.ndim
(2, 3)
"""
