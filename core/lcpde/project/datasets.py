"""Loads the DATA argument of the commands and the API: a directory, files, arrays or a project."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any

from lcpde.data.pairing import pairs_from
from lcpde.data.pairs import Pair
from lcpde.errors import LcpdeError, SettingError
from lcpde.project.contents import SUFFIX, PairItem, split_pair_by_regions
from lcpde.project.file import load_project

Data = str | PathLike[str] | Iterable[Any]


def load_pairs(
    data: Data,
    degrade: str | None = None,
    *,
    validate: Sequence[str] | None = None,
    unpaired: bool = False,
    **options: Any,
) -> list[Pair]:
    """Return the pairs of `data`. `options` are passed to `pairs_from`.

    `validate` lists the names of the validation pairs, with wildcards; None selects the automatic
    split. With `unpaired`, and neither `degrade` nor `bursts`, the images are inputs without
    targets.
    """
    if project_path := _get_project_path(data):
        if (
            degrade
            or options.get("bursts")
            or options.get("axes")
            or not options.get("targets", True)
        ):
            raise SettingError(
                f"{project_path} is a project, which defines its own pairs; "
                "--degrade, --bursts, --axes and --no-targets do not apply"
            )
        data = _load_project_pairs(project_path, options.get("skip_channels", ()))
    elif unpaired and not (degrade or options.get("bursts")):
        options["targets"] = False
    pairs = pairs_from(data, degrade, **options)
    if validate is None:
        return pairs
    validation_names = _match_pair_names(
        [validate] if isinstance(validate, str) else validate, pairs
    )
    return [replace(pair, validation=pair.name in validation_names) for pair in pairs]


def _get_project_path(data: Data) -> Path | None:
    """Return the path of `data` if it is a single project file, and otherwise None."""
    candidate = data[0] if isinstance(data, list) and len(data) == 1 else data
    if isinstance(candidate, str | PathLike) and Path(candidate).suffix.lower() == SUFFIX:
        return Path(candidate)
    return None


def _load_project_pairs(path: Path, skip_channels: Collection[int]) -> list[Pair]:
    project, _ = load_project(path)
    skipped_channels = {*project.skipped_channels, *skip_channels}
    items = [item for item in project.images if isinstance(item, PairItem)]
    pairs = [pair for item in items for pair in split_pair_by_regions(item.pair, item.regions)]
    if missing_channels := set(skip_channels) - {pair.channel for pair in pairs}:
        raise SettingError(
            f"{path} has no channel {min(missing_channels) + 1} (counted from 1) to skip"
        )
    if not (pairs := [pair for pair in pairs if pair.channel not in skipped_channels]):
        raise LcpdeError(f"there are no pairs in {path}")
    return pairs


def _match_pair_names(patterns: Sequence[str], pairs: Sequence[Pair]) -> set[str]:
    """Return the pair names that match `patterns`. An exact name is not treated as a wildcard."""
    names = [pair.name for pair in pairs]
    matches = set()
    for pattern in patterns:
        pattern_matches = (
            [pattern]
            if pattern in names
            else [name for name in names if fnmatchcase(name, pattern)]
        )
        if not pattern_matches:
            raise SettingError(
                f"no pair is named {pattern!r}; expected a name such as {names[0]!r}"
            )
        matches.update(pattern_matches)
    return matches
