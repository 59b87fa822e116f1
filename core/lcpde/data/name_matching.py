"""Matching of inputs to targets by the tokens in their paths, without opening any file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from operator import and_
from pathlib import Path

from lcpde.io.discovery import get_image_stem, get_natural_sort_key

_TOKENS_BY_RANK = {
    -2: "input inputs noisy noise blur blurry blurred low lowsnr lq lr degraded before hazy dark "
    "compressed mosaic bayer",
    -1: "raw real source sources src short",
    0: "image images img imgs original originals orig",
    1: "output outputs mean avg average normal long denoised restored",
    2: "target targets clean gt groundtruth truth ref reference high highsnr hq hr sharp after "
    "clear mask masks label labels seg segmentation annotation annotations",
}
TOKEN_RANKS = {token: rank for rank, tokens in _TOKENS_BY_RANK.items() for token in tokens.split()}
"""Role tokens. If two paths differ only in these, the one with the lower rank is the input."""
DIRECTORY_RANKS = {"x": -2, "y": 2, "in": -2, "out": 2}
"""Role tokens that apply only if they are the complete name of a directory."""

_TOKEN_PATTERN = re.compile(r"(?i:ground[\s_-]?truth)|\d+|[A-Z]+(?![a-z])|[A-Z]?[^\dA-Z\s_.-]+")


@dataclass(frozen=True)
class FileEntry:
    """An image file to be matched."""

    path: Path
    relative_parts: tuple[str, ...]
    """The components of `path`, starting at the directory that the user specified."""


@dataclass
class MatchResult:
    """The matched (input, target) paths, and the remaining files."""

    pairs: list[tuple[Path, Path]] = field(default_factory=list)
    unpaired: list[Path] = field(default_factory=list)
    ambiguous: list[list[Path]] = field(default_factory=list)
    """Groups of unpaired files whose names match."""


def strip_sequence_number(name: str) -> str:
    """Return `name` without a trailing number, which leaves the prefix of a numbered series."""
    return re.sub(r"[\s_.(-]*\d+\)?$", "", name)


def match_names(files: Sequence[FileEntry]) -> MatchResult:
    """Pair `files` by name.

    The strictest key is tried first, so that the name of a scene may itself contain role tokens.
    """
    tokenize = cache(_tokenize_name)

    def get_directory_key(components: Sequence[str]) -> tuple[str, ...]:
        directories = (
            component
            for component in components[:-1]
            if component.casefold() not in DIRECTORY_RANKS
        )
        return tuple(
            filter(
                None,
                (
                    _join_tokens(_remove_role_tokens(tokenize(component)))
                    for component in directories
                ),
            )
        )

    def get_name_key(file: FileEntry) -> str:
        return _join_tokens(_remove_role_tokens(tokenize(get_image_stem(file.path))))

    key_functions: list[Callable[[FileEntry], Hashable]] = [
        lambda file: (
            get_directory_key(file.path.parts),
            _join_tokens(tokenize(get_image_stem(file.path))),
        ),
        lambda file: (get_directory_key(file.path.parts), get_name_key(file)),
        lambda file: (get_directory_key(file.relative_parts), get_name_key(file)),
        lambda file: (
            get_directory_key(file.relative_parts),
            re.sub(r"(?<!\d)0+(?=\d)", "", get_name_key(file)),
        ),
    ]
    matches, remaining = MatchResult(), list(files)
    groups: list[list[FileEntry]] = []
    for key_function in key_functions:
        groups = _pair_groups(_group_files(remaining, key_function), matches)
        remaining = [file for group in groups for file in group]
    if not matches.pairs and len({file.path.parent for file in files}) == 2:
        # Two directories whose names contain more than a role, such as noisy_iso6400 and clean.
        groups = _pair_groups(_group_files(remaining, get_name_key), matches)
    matches.pairs.sort(key=lambda pair: get_natural_sort_key(pair[0]))
    paths = [sorted((file.path for file in group), key=get_natural_sort_key) for group in groups]
    matches.unpaired = sorted((path for group in paths for path in group), key=get_natural_sort_key)
    matches.ambiguous = sorted(group for group in paths if len(group) > 1)
    return matches


def match_inputs_to_targets(
    inputs: Sequence[FileEntry], targets: Sequence[FileEntry]
) -> MatchResult:
    """Match files of known roles. Their `relative_parts` must exclude the root directory."""
    path_by_virtual_path = {
        Path(role, *file.relative_parts): file.path
        for role, files in (("input", inputs), ("target", targets))
        for file in files
    }
    matches = match_names([FileEntry(path, path.parts) for path in path_by_virtual_path])
    ordered_pairs = [
        pair for pair in matches.pairs if [path.parts[0] for path in pair] == ["input", "target"]
    ]
    return MatchResult(
        [
            (path_by_virtual_path[input_path], path_by_virtual_path[target_path])
            for input_path, target_path in ordered_pairs
        ]
    )


def get_pair_name(input_path: Path, target_path: Path, root: Path) -> str:
    """Return `input_path` relative to `root`, without the tokens that mark it as the input."""
    relative_path = (
        input_path.relative_to(root) if input_path.is_relative_to(root) else Path(input_path.name)
    )
    directories = [
        component for component in relative_path.parent.parts if component in target_path.parts
    ]
    input_only_tokens = set(_tokenize_name(get_image_stem(input_path))) - set(
        _tokenize_name(get_image_stem(target_path))
    )

    def filter_token(token: re.Match[str]) -> str:
        return "" if token[0].casefold() in input_only_tokens & TOKEN_RANKS.keys() else token[0]

    stem = unicodedata.normalize("NFC", get_image_stem(input_path))
    if input_only_tokens:
        stem = re.sub(r"([\s_.-])\1+", r"\1", _TOKEN_PATTERN.sub(filter_token, stem)).strip(" _.-")
    return "/".join(filter(None, [*directories, stem])) or get_image_stem(input_path)


def _tokenize_name(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text)
    return [re.sub(r"[\s_-]", "", token).casefold() for token in _TOKEN_PATTERN.findall(text)]


def _remove_role_tokens(tokens: Iterable[str]) -> list[str]:
    return [token for token in tokens if token not in TOKEN_RANKS]


def _join_tokens(tokens: Iterable[str]) -> str:
    """Join `tokens`, with a separator only between numbers, to distinguish 1_11 from 11_1."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(tokens))


def _group_files(
    files: Iterable[FileEntry], key: Callable[[FileEntry], Hashable]
) -> list[list[FileEntry]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())


def _pair_groups(groups: Iterable[list[FileEntry]], matches: MatchResult) -> list[list[FileEntry]]:
    """Append the pairs in `groups` to `matches`, and return the groups of remaining files."""
    remaining = []
    for group in groups:
        pairs = _pair_group(group)
        matches.pairs += pairs
        paired_paths = {path for pair in pairs for path in pair}
        remaining.append([file for file in group if file.path not in paired_paths])
    return [group for group in remaining if group]


def _pair_group(group: list[FileEntry]) -> list[tuple[Path, Path]]:
    if len(group) < 2:
        return []
    if pair := _assign_roles(group):
        return [pair]
    # a.png and a.tif form two pairs if both roles have both files; otherwise they are ambiguous.
    for key_function in (lambda file: file.path.suffix.lower(), lambda file: file.path.name):
        pairs = [_assign_roles(subgroup) for subgroup in _group_files(group, key_function)]
        if all(pairs):
            return list(filter(None, pairs))
    return []


def _assign_roles(group: list[FileEntry]) -> tuple[Path, Path] | None:
    """Return the (input, target) of `group`, or None if its role tokens are ambiguous."""
    if len(group) < 2:
        return None
    token_counts = [_count_role_tokens(file) for file in group]
    common_tokens = reduce(and_, token_counts)
    ranks = [
        max((rank for _, rank in file_tokens - common_tokens), key=abs, default=0)
        for file_tokens in token_counts
    ]
    order = sorted(range(len(group)), key=ranks.__getitem__)
    min_rank, *middle_ranks, max_rank = (ranks[index] for index in order)
    if min_rank == max_rank or any(not min_rank < 0 <= rank < max_rank for rank in middle_ranks):
        return None
    return group[order[0]].path, group[order[-1]].path


def _count_role_tokens(file: FileEntry) -> Counter[tuple[str, int]]:
    """Count the (token, rank) entries in the path of `file`, from the stem to the root."""
    directories = [*file.path.parent.parts, *file.relative_parts[:-1]][::-1]
    role_tokens = [
        token
        for component in (get_image_stem(file.path), *directories)
        for token in _tokenize_name(component)
        if token in TOKEN_RANKS
    ]
    directory_tokens = [
        component.casefold() for component in directories if component.casefold() in DIRECTORY_RANKS
    ]
    return Counter(
        [(token, TOKEN_RANKS[token]) for token in role_tokens]
        + [(token, DIRECTORY_RANKS[token]) for token in directory_tokens]
    )
