"""Assignment of pairs to the training and validation sets, keeping each scene in one set."""

import hashlib
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from lcpde.data.name_matching import strip_sequence_number
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.region import Region
from lcpde.measure.registration import MultiscaleImage
from lcpde.measure.statistics import standardize_values

SIGNATURE_SIZE = 16
MAX_SERIES_FRACTION = 0.35
"""A numbered series with a larger fraction of the pairs is a naming scheme, not one scene."""


def compute_signature(image: MultiscaleImage) -> np.ndarray:
    """Return a standardized 16 × 16 image that is robust to noise, exposure and small shifts."""
    downsampled = image.overview
    for _ in range(2):
        bin_edges = np.arange(SIGNATURE_SIZE + 1) * len(downsampled) // SIGNATURE_SIZE
        downsampled = (
            np.add.reduceat(downsampled, bin_edges[:-1])
            / np.maximum(np.diff(bin_edges), 1)[:, None]
        ).T
    return standardize_values(downsampled.astype(np.float32))


def group_similar_pairs(pairs: Sequence[Pair], signatures: Sequence[np.ndarray]) -> list[list[int]]:
    """Group the indices of `pairs` by `group_id`, numbered series and similar `signatures`."""
    series_sizes = Counter(strip_sequence_number(pair.name) for pair in pairs)
    max_series_size = min(max(3, MAX_SERIES_FRACTION * len(pairs)), len(pairs) - 1)
    first_index_by_key: dict[tuple[str, str], int] = {}

    def get_label(index: int, pair: Pair) -> int:
        if pair.group_id is not None:
            return first_index_by_key.setdefault(("scene", pair.group_id), index)
        name = strip_sequence_number(pair.name)
        return (
            first_index_by_key.setdefault(("series", name), index)
            if series_sizes[name] <= max_series_size
            else index
        )

    labels = np.array([get_label(index, pair) for index, pair in enumerate(pairs)])
    return _group_indices_by_label(_merge_similar_groups(labels, np.stack(signatures)))


def _group_indices_by_label(labels: np.ndarray) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for index, label in enumerate(labels.tolist()):
        groups.setdefault(label, []).append(index)
    return list(groups.values())


def _merge_similar_groups(labels: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Merge the `labels` of `signatures` whose intensities and gradients both correlate.

    Intensities are insufficient, because many scenes are bright at the top and dark at the bottom.
    """
    intensities = signatures.reshape(len(signatures), -1)
    gradients = np.stack(
        [standardize_values(np.array(np.gradient(signature))).ravel() for signature in signatures]
    )
    for start in range(0, len(labels), 256):
        rows = slice(start, start + 256)
        is_similar = (intensities[rows] @ intensities[start:].T > 0.85) & (
            gradients[rows] @ gradients[start:].T > 0.8
        )
        for index, similar_mask in enumerate(is_similar, start):
            similar_labels = labels[start:][similar_mask]
            if (similar_labels != labels[index]).any():
                labels[np.isin(labels, similar_labels)] = labels[index]
    return labels


VALIDATION_FRACTION = 0.15
MIN_STRIP_WIDTH = 16
STRIP_ALIGNMENT = 2
"""In pixels. It preserves the phase of a Bayer mosaic."""


def split_pairs(
    pairs: Sequence[Pair],
    groups: Sequence[Sequence[int]],
    regions: Sequence[Region],
    suspect_indices: Set[int],
) -> tuple[list[Pair], list[Diagnostic]]:
    """Return `pairs` with `validation` set, and diagnostics.

    `groups` lists the pair indices of each scene, and `regions` has the usable region of each
    input. Groups with a pair in `suspect_indices` are used for validation last, because their
    scores are unreliable. If a channel has no validation group, each of its pairs is split into a
    training region and a validation region.
    """
    assignments = [False if pair.target is None else pair.validation for pair in pairs]
    diagnostics = _propagate_assignments(pairs, groups, assignments)
    _select_validation_groups(
        pairs, [group for group in groups if suspect_indices.isdisjoint(group)], assignments
    )
    if not any(assignments):
        _select_validation_groups(pairs, groups, assignments)
    validated_channels = {
        pair.channel
        for pair, is_validation in zip(pairs, assignments, strict=True)
        if is_validation
    }
    result: list[Pair] = []
    for pair, is_validation, region in zip(pairs, assignments, regions, strict=True):
        if (
            is_validation is None
            and pair.channel not in validated_channels
            and (subregions := _split_region(region))
        ):
            result.append(replace(pair, validation=False, region=subregions[0]))
            result.append(replace(pair, validation=True, region=subregions[1]))
        else:
            result.append(replace(pair, validation=bool(is_validation)))
    _check_training_set(result)
    if len(result) > len(pairs):
        message = "There are too few scenes, so a strip of each image is used for validation."
        diagnostics.append(Diagnostic("validation-strip", message))
    elif not validated_channels and None in assignments:
        message = (
            "Validation is disabled: the images are too small to split "
            f"(under {3 * MIN_STRIP_WIDTH} pixels long)."
        )
        diagnostics.append(Diagnostic("no-validation", message))
    return result, diagnostics


def _propagate_assignments(
    pairs: Sequence[Pair], groups: Sequence[Sequence[int]], assignments: list[bool | None]
) -> list[Diagnostic]:
    """Extend the user's `assignments` to the rest of each group, in place.

    Unassigned pairs are moved to validation only if each of their channels retains a training pair.
    """
    diagnostics = []
    available_counts = Counter(
        pair.channel
        for pair, is_validation in zip(pairs, assignments, strict=True)
        if not is_validation
    )
    for group in groups:
        explicit_values = {assignments[index] for index in group} - {None}
        unassigned_indices = [index for index in group if assignments[index] is None]
        if not explicit_values:
            continue
        required_counts = Counter(pairs[index].channel for index in unassigned_indices)
        is_validation = explicit_values == {True} and all(
            available_counts[channel] > count for channel, count in required_counts.items()
        )
        if is_validation:
            available_counts -= required_counts
        for index in unassigned_indices:
            assignments[index] = is_validation
        validation_pairs, training_pairs = (
            [pairs[index] for index in group if assignments[index] is value]
            for value in (True, False)
        )
        if validation_pairs and training_pairs and validation_pairs[0].region is None:
            message = (
                f"{validation_pairs[0].name} is used for validation, but "
                f"{training_pairs[0].name} shows the same scene and is used for training, "
                "so the validation score may be too high."
            )
            diagnostics.append(Diagnostic("validation-leakage", message, validation_pairs[0].name))
    return diagnostics


def _select_validation_groups(
    pairs: Sequence[Pair], groups: Sequence[Sequence[int]], assignments: list[bool | None]
) -> None:
    """Assign groups to validation, in place, while that approaches `VALIDATION_FRACTION`.

    A channel that still has no validation pair gets its smallest group. No channel gets more than
    half of its pairs.
    """

    def get_shuffle_key(group: Sequence[int]) -> bytes:
        name = min(pairs[index].name for index in group)
        return hashlib.sha256(name.encode(errors="replace")).digest()

    total_counts = Counter(pair.channel for pair in pairs)
    validation_counts = Counter(
        pair.channel
        for pair, is_validation in zip(pairs, assignments, strict=True)
        if is_validation
    )
    candidates = [
        (group, Counter(pairs[index].channel for index in group))
        for group in sorted(groups, key=get_shuffle_key)
        if assignments[group[0]] is None
    ]

    def assign_group(group: Sequence[int], counts: Counter[int | None]) -> None:
        if all(
            validation_counts[channel] + count <= total_counts[channel] / 2
            for channel, count in counts.items()
        ):
            validation_counts.update(counts)
            for index in group:
                assignments[index] = True

    for group, counts in candidates:
        if all(
            validation_counts[channel] + count / 2 < VALIDATION_FRACTION * total_counts[channel]
            for channel, count in counts.items()
        ):
            assign_group(group, counts)
    for group, counts in sorted(candidates, key=lambda entry: len(entry[0])):
        if not all(validation_counts[channel] for channel in counts) and not assignments[group[0]]:
            assign_group(group, counts)


def _split_region(region: Region) -> tuple[Region, Region] | None:
    """Split `region` along its longer axis into (training, validation); None if it is too small."""
    length = max(region.shape)
    if length < 3 * MIN_STRIP_WIDTH:
        return None
    strip_width = max(MIN_STRIP_WIDTH, round(VALIDATION_FRACTION * length))
    training_length = (length - strip_width) // STRIP_ALIGNMENT * STRIP_ALIGNMENT
    axis = region.shape.index(length)
    boundary = region.start[axis] + training_length
    return region.slice_axis(axis, stop=boundary), region.slice_axis(axis, start=boundary)


def _check_training_set(pairs: Sequence[Pair]) -> None:
    training_channels = {pair.channel for pair in pairs if not pair.validation}
    for pair in pairs:
        if pair.channel not in training_channels:
            channel_description = "" if pair.channel is None else f" of the channel of {pair.name}"
            raise LcpdeError(
                f"every pair{channel_description} is used for validation; "
                "at least one must be used for training"
            )
