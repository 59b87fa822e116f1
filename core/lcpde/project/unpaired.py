"""Creates training pairs from unpaired images."""

from collections.abc import Collection, Iterable
from pathlib import Path

from lcpde.data.bursts.sources import BurstSource
from lcpde.data.discovery import read_stack_info
from lcpde.data.pairing import create_single_image_pairs, pair_files
from lcpde.data.pairs import ArraySource, FileSource, Pair, Source
from lcpde.project.contents import PairItem, UnpairedImage, split_pair_by_regions


def get_first_plane(image: UnpairedImage) -> Pair:
    """Return the first plane of `image` as a pair without a target."""
    return Pair(image.name, _create_source(image), None)


def create_plane_pairs(image: UnpairedImage, degrade: str | None = None) -> list[Pair]:
    """Return a pair for each plane: a clean target with `degrade`, else an input with no target."""
    if image.path:
        return create_single_image_pairs([image.path], degrade, image.axes)
    return [Pair.from_single_image(image.name, _create_source(image), degrade)]


def pair_images(input_image: UnpairedImage, target_image: UnpairedImage) -> list[Pair]:
    """Pair two images: plane by plane if both are files, and otherwise as one pair."""
    if input_image.path and target_image.path:
        return pair_files(
            input_image.path, target_image.path, input_image.axes or target_image.axes
        )
    return [Pair(input_image.name, _create_source(input_image), _create_source(target_image))]


def create_self_supervised_pairs(
    item: PairItem | UnpairedImage, skip_channels: Collection[int] = ()
) -> list[Pair]:
    """Return the pairs that "Learn from this image" trains on: inputs only, without targets."""
    if isinstance(item, UnpairedImage):
        plane_pairs = [
            pair for pair in create_plane_pairs(item) if pair.channel not in skip_channels
        ]
    else:
        source = item.pair.input or ArraySource(item.pair.load()[0], item.name)
        plane_pairs = [Pair(item.name, source, None, channel=item.pair.channel)]
    return [
        region_pair
        for pair in plane_pairs
        for region_pair in split_pair_by_regions(pair, item.regions)
    ]


def get_channel_names(items: Iterable[PairItem | UnpairedImage]) -> dict[int, str]:
    """Return the fluorescence channels' names by index, from the first file that has each."""
    files: dict[tuple[Path, str | None], None] = {}
    for item in items:
        source = _create_source(item) if isinstance(item, UnpairedImage) else item.pair.sources[0]
        if isinstance(source, BurstSource):
            source = source.burst.frames[0].source
        if isinstance(source, FileSource) and (
            isinstance(item, UnpairedImage) or item.pair.channel is not None
        ):
            files[source.path, source.axes] = None
    names: dict[int, str] = {}
    for path, axes in files:
        if (info := read_stack_info(path, axes)) and info.channel_count > 1:
            names = dict(enumerate(info.channel_names)) | names
    return names


def _create_source(image: UnpairedImage) -> Source:
    if image.path:
        return FileSource(image.path, 0, image.axes)
    assert image.pixels is not None
    return ArraySource(image.pixels, image.name)
