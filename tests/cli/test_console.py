import signal

import pytest

from lcpde.cli.console import escape_control_characters, handle_interrupt


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_handle_interrupt_restores_handler_after_first_signal(signal_number):
    stop_calls, previous_handler = [], signal.getsignal(signal_number)
    with handle_interrupt(lambda: stop_calls.append(signal_number)):
        assert signal.getsignal(signal_number) != previous_handler
        signal.raise_signal(signal_number)
        assert (stop_calls, signal.getsignal(signal_number)) == ([signal_number], previous_handler)


def test_escape_control_characters_in_file_name():
    assert escape_control_characters("é\x1b[2J\r.png") == r"é\x1b[2J\r.png"
