from dataclasses import replace

from lcpde.project.contents import PairItem
from lcpde.project.split import assign_splits
from support.runs import make_noisy_pairs


def test_assign_splits_follows_validation_flags():
    pairs_by_item = {PairItem(pair): [pair] for pair in make_noisy_pairs()}
    splits = assign_splits(pairs_by_item)
    assert [splits[item] for item in pairs_by_item] == ["training", "training", "validation"]


def test_assign_splits_item_in_both_splits():
    pair = make_noisy_pairs()[0]
    item = PairItem(pair)
    assert assign_splits({item: [pair, replace(pair, validation=True)]}) == {item: "both"}


def test_assign_splits_without_training_pairs():
    pair = replace(make_noisy_pairs()[0], validation=True)
    assert assign_splits({PairItem(pair): [pair]}) == {}
