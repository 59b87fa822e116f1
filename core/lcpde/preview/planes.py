"""Reads one plane of an image file or a pair for preview."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lcpde.data.pairs import FileSource, Pair
from lcpde.image.dtypes import get_white_level
from lcpde.image.image import Image, ImageInfo
from lcpde.preview.view_data import ViewData


@dataclass(frozen=True)
class Plane:
    """A `ViewData`, and its location in the source file if it has one."""

    view_data: ViewData
    path: Path | None = None
    info: ImageInfo | None = None
    index: int = 0
    """The flat index of the plane in the file."""
    shift: tuple[int, int] = (0, 0)
    """The (dy, dx) of a pair's target relative to its input. Both are cropped to the overlap."""

    @property
    def uncropped_shape(self) -> tuple[int, int]:
        """The (height, width) before the crop for `shift`."""
        height, width = self.view_data.region.shape
        return height + abs(self.shift[0]), width + abs(self.shift[1])

    @property
    def target_origin(self) -> tuple[int, int]:
        """The (row, column) of `view_data` in the target file."""
        top, left = self.view_data.origin
        return top + self.shift[0], left + self.shift[1]

    @property
    def is_in_stack(self) -> bool:
        """Whether the source file has more than one plane."""
        return self.info is not None and self.info.plane_count > 1

    @property
    def input_image(self) -> Image:
        """The previewed input, with the metadata of its file."""
        image = Image.from_array(self.view_data.input.pixels)
        return replace(image, metadata=self.info.metadata) if self.info else image


def read_file_plane(path: Path, axes: str | None = None, index: int | None = None) -> Plane:
    """Read plane `index` of `path`, with alpha. The default is the central plane along Z."""
    from lcpde.io.reading import open_image

    with open_image(path, axes) as file:
        info = file.info
        if index is None:
            # The first plane of a volume is often empty, and would give poor display levels.
            depth = dict(zip(info.axes, info.shape, strict=True)).get("Z", 0)
            index = info.get_plane_index({"Z": depth // 2})
        image = file.get_plane(index)
    pixels = image.pixels if image.alpha is None else np.dstack([image.pixels, image.alpha])
    view_data = ViewData(
        pixels, channel=info.get_channel_index(index), icc_profile=info.metadata.icc_profile
    )
    return Plane(view_data, path, info, index)


def read_pair_plane(pair: Pair, previous: ViewData | None = None) -> Plane:
    """Read `pair` with the alignment that training uses, so that the scores agree.

    The input pyramid of `previous` is reused if the input is unchanged.
    """
    from lcpde.data.checks.inspection import align_pair, count_target_types
    from lcpde.io.reading import read_image_info

    images, target_type = pair.read_sources(), None
    if len(pair.sources) == 2:
        pair, target_type = align_pair(pair, images), next(iter(count_target_types([pair])))
    region = pair.get_valid_region([image.shape for image in images])
    path, index, axes = get_file_location(pair)
    info = read_image_info(path, axes) if path else None
    pixels, target = replace(pair, has_mask_target=target_type == "mask").prepare_images(images)
    mask = target if target_type == "mask" else None
    if target_type in ("two-tone", "blank"):
        mask = replace(pair, has_mask_target=True).prepare_images(images)[1]
    view_data = ViewData(
        pixels,
        target,
        channel=pair.channel,
        icc_profile=info.metadata.icc_profile if info else None,
        origin=region.start,
        mask=mask,
        value_scale=get_white_level(images[0].dtype),
        previous=previous,
    )
    return Plane(view_data, path, info, index, pair.shift or (0, 0))


def get_file_location(pair: Pair) -> tuple[Path | None, int, str | None]:
    """Return (path, plane index, axes) of the first source of `pair`. Path is None if no file."""
    if isinstance(source := pair.sources[0], FileSource):
        return source.path, source.plane_index, source.axes
    return None, 0, None
