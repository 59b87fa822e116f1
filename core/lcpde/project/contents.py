"""The data model of a project."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lcpde.data.pairs import Pair
from lcpde.image.region import Region
from lcpde.methods import DEFAULT_METHOD
from lcpde.settings import Settings
from lcpde.training.record import RunRecord

SUFFIX = ".lcpdeproj"


@dataclass(eq=False)
class PairItem:
    """A pair in a project's image list."""

    pair: Pair
    regions: tuple[Region, ...] = ()
    """The regions to train on. If empty, the full image is used."""

    @property
    def name(self) -> str:
        return self.pair.name


@dataclass(eq=False)
class UnpairedImage:
    """An image or stack that is not in a pair: a file at `path`, or pasted `pixels`."""

    name: str
    path: Path | None = None
    axes: str | None = None
    """The axes that the user specified, for a file that does not declare them."""
    pixels: np.ndarray | None = None
    regions: tuple[Region, ...] = ()


@dataclass(eq=False)
class Project:
    """The images, runs and current settings that a project file stores."""

    images: list[PairItem | UnpairedImage] = field(default_factory=list)
    runs: list[RunRecord] = field(default_factory=list)
    current_image: PairItem | UnpairedImage | None = None
    current_run: RunRecord | None = None
    skipped_channels: tuple[int, ...] = ()
    method: str = DEFAULT_METHOD
    settings: Settings = field(default_factory=dict)
    seed: int = 0
    strength: float = 1.0
    original_path: str = ""
    """In an autosave, the path of the project file that was open."""


def split_pair_by_regions(pair: Pair, regions: Sequence[Region]) -> list[Pair]:
    """Return one pair for each region, or `[pair]` if `regions` is empty.

    The pairs have the same `group_id`, because regions can overlap.
    """
    group_id = pair.group_id or pair.name
    return [replace(pair, region=region, group_id=group_id) for region in regions] or [pair]
