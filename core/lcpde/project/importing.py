"""Classifies the files and directories of one import as models, pairs and unpaired images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.data.discovery import to_absolute_path
from lcpde.data.pairing import find_pairs
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.axes import AmbiguousAxesError
from lcpde.image.image import ImageInfo
from lcpde.io.discovery import is_image_path
from lcpde.io.reading import read_image_info
from lcpde.io.registry import describe_formats
from lcpde.methods.loading import load_model
from lcpde.model.base import Model
from lcpde.model.serialization import SUFFIX
from lcpde.project.contents import UnpairedImage

MAX_BURST_SEARCH_SAMPLES = 400_000_000
"""Burst detection reads every frame, so for a larger import it runs only on the user's request."""


@dataclass
class ImportResult:
    """The items that `import_paths` found, with its diagnostics and errors."""

    models: list[tuple[str, Model]] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    unpaired_images: list[UnpairedImage] = field(default_factory=list)
    may_be_burst: bool = False
    diagnostics: list[Diagnostic] = field(default_factory=list)
    errors: list[LcpdeError] = field(default_factory=list)
    """An error in one file does not prevent the import of the others."""


def import_paths(
    paths: Sequence[Path],
    previous_unpaired: Sequence[Path] = (),
    axes: str | None = None,
    cancel: CancellationToken | None = None,
) -> ImportResult:
    """Load the models in `paths`, and pair the images.

    `previous_unpaired` are the unpaired files of earlier imports, which may pair with the new ones.
    """
    result = ImportResult()
    image_paths = _import_models(result, [to_absolute_path(path) for path in paths])
    pairing = find_pairs(image_paths, axes)
    result.pairs, result.diagnostics, unpaired = (
        pairing.pairs,
        pairing.diagnostics,
        pairing.unpaired,
    )
    if unpaired and (existing_unpaired := [path for path in previous_unpaired if path.exists()]):
        combined_pairing = find_pairs([*unpaired, *existing_unpaired], axes)
        result.pairs += combined_pairing.pairs
        still_unpaired = set(combined_pairing.unpaired)
        unpaired = [path for path in unpaired if path in still_unpaired]
    if image_paths and not (result.pairs or unpaired):
        result.errors.append(
            LcpdeError(f"There are no images in {', '.join(map(str, image_paths))}")
        )
    infos = _import_unpaired_images(result, unpaired, axes, cancel)
    result.may_be_burst = not result.pairs and _may_be_burst(infos)
    return result


def _import_models(result: ImportResult, paths: Sequence[Path]) -> list[Path]:
    """Add the models in `paths` to `result`, and return the directories and image files."""
    image_paths, unsupported_paths = [], []
    for path in paths:
        if not path.exists():
            result.errors.append(LcpdeError(f"Cannot open {path}: there is no such file or folder"))
        elif path.is_dir() or is_image_path(path):
            image_paths.append(path)
        elif path.suffix.lower() == SUFFIX:
            try:
                result.models.append((path.stem, load_model(path)))
            except LcpdeError as error:
                result.errors.append(error)
        else:
            unsupported_paths.append(path)
    # Unsupported files, such as Thumbs.db, are reported only if nothing else was imported.
    if not (image_paths or result.models):
        reason = f"it is not an image ({describe_formats()}), a model or a project"
        result.errors += [LcpdeError(f"Cannot open {path}: {reason}") for path in unsupported_paths]
    return image_paths


def _import_unpaired_images(
    result: ImportResult, files: Sequence[Path], axes: str | None, cancel: CancellationToken | None
) -> list[ImageInfo]:
    """Add each readable file to `result.unpaired_images`, and return their `ImageInfo`."""
    infos = []
    for path in files:
        check_cancelled(cancel)
        try:
            infos.append(read_image_info(path, axes))
            result.unpaired_images.append(UnpairedImage(path.name, path, axes))
        except AmbiguousAxesError:
            raise
        except LcpdeError as error:
            result.errors.append(error)
    return infos


def _may_be_burst(infos: Sequence[ImageInfo]) -> bool:
    """Return whether all `infos` are time stacks, or are frames of which some share a shape.

    A z-stack is excluded: its slices are similar, but are not repeated exposures.
    """
    if sum(math.prod(info.shape) for info in infos) > MAX_BURST_SEARCH_SAMPLES:
        return False
    if infos and all(set(info.stack_axes) & set("TIQ") for info in infos):
        return True
    frame_shapes = [info.shape for info in infos if not info.stack_axes.strip("C")]
    return len(frame_shapes) == len(infos) > len(set(frame_shapes))
