"""The training and validation split of a project's pairs."""

from collections.abc import Mapping, Sequence
from typing import Literal

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.checks.inspection import prepare_pairs
from lcpde.data.pairs import Pair
from lcpde.errors import LcpdeError
from lcpde.project.contents import PairItem

Split = Literal["training", "validation", "both"]


def assign_splits(
    pairs_by_item: Mapping[PairItem, Sequence[Pair]], cancel: CancellationToken | None = None
) -> dict[PairItem, Split]:
    """Return the split that a run would assign to each item.

    The result is empty if the pairs are invalid: the run reports that error itself.
    """
    all_pairs = [pair for pairs in pairs_by_item.values() for pair in pairs]
    try:
        prepared_pairs, _ = prepare_pairs(all_pairs, cancel)
    except LcpdeError:
        return {}
    item_by_key = {_get_item_key(pairs[0]): item for item, pairs in pairs_by_item.items()}
    splits: dict[PairItem, Split] = {}
    for pair in prepared_pairs:
        item = item_by_key[_get_item_key(pair)]
        split: Split = "validation" if pair.validation else "training"
        splits[item] = split if splits.get(item, split) == split else "both"
    return splits


def _get_item_key(pair: Pair) -> tuple[int, int, str]:
    """Return an identity that is the same for all regions of one item."""
    return id(pair.input), id(pair.target), pair.name
