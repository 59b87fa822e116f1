from threading import Timer

import pytest

from lcpde._utils.cancellation import CancellationToken, Cancelled, iterate_until_cancelled


def test_link_to_wakes_a_waiting_child():
    parent, child = CancellationToken(), CancellationToken()
    with child.link_to(parent):
        Timer(0.01, parent.cancel).start()
        assert child.wait(timeout=30)


def test_link_to_cancelled_parent_cancels_immediately():
    parent, child = CancellationToken(), CancellationToken()
    parent.cancel()
    with child.link_to(parent):
        assert child.is_cancelled


def test_link_to_is_one_way_and_ends_with_the_context():
    parent, child = CancellationToken(), CancellationToken()
    with child.link_to(parent):
        child.cancel()
    assert not parent.is_cancelled
    child.reset()
    parent.cancel()
    assert not child.is_cancelled


def test_iterate_until_cancelled_raises_before_next_item():
    token = CancellationToken()
    items = iterate_until_cancelled("abc", token)
    assert next(items) == "a"
    token.cancel()
    with pytest.raises(Cancelled):
        next(items)
