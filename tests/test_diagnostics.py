import logging
import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

import lcpde
import lcpde.api
from lcpde.diagnostics import DataWarning, Diagnostic, DiagnosticCollector, get_messages

SHIFTED = Diagnostic("shifted", "a: the target is shifted.", "a")
SWAPPED = Diagnostic("swapped", "b: the pair seems swapped.", "b")


def test_diagnostic_is_immutable():
    with pytest.raises(FrozenInstanceError):
        SHIFTED.code = "swapped"


def test_data_warning_is_one_class():
    assert lcpde.DataWarning is lcpde.api.DataWarning is DataWarning


def test_collector_deduplicates_by_value():
    collector, other_subject = DiagnosticCollector(), replace(SHIFTED, subject="c")
    collector.extend([SWAPPED, SHIFTED, replace(SWAPPED), other_subject])
    assert list(collector) == [SWAPPED, SHIFTED, other_subject]


def test_collector_deduplicates_by_code():
    collector = DiagnosticCollector()
    for diagnostic in SHIFTED, replace(SHIFTED, message="Different text."), SWAPPED:
        collector.add(diagnostic, once_per_code=True)
    assert get_messages(collector) == [SHIFTED.message, SWAPPED.message]


def test_collector_logs_and_calls_listener_once(caplog):
    received = []
    with caplog.at_level(logging.INFO, "lcpde"):
        DiagnosticCollector(received.append).extend([SHIFTED, SHIFTED])
    assert received == [SHIFTED]
    assert caplog.messages == ["[shifted] a: the target is shifted."]


def test_take_unread_returns_each_diagnostic_once():
    collector = DiagnosticCollector()
    collector.add(SHIFTED)
    assert collector.take_unread() == [SHIFTED]
    collector.extend([SHIFTED, SWAPPED])
    assert collector.take_unread() == [SWAPPED]
    assert (collector.take_unread(), len(collector)) == ([], 2)


def test_collector_pickle_round_trip():
    collector = DiagnosticCollector()
    collector.add(SHIFTED)
    restored = pickle.loads(pickle.dumps(collector))
    restored.extend([SHIFTED, SWAPPED])
    assert list(restored) == [SHIFTED, SWAPPED]
