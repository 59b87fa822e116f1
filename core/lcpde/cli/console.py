"""Console output: results go to stdout; status, progress and errors go to stderr."""

import signal
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from lcpde._utils.strict_json import to_json
from lcpde.diagnostics import Diagnostic
from lcpde.progress import ProgressEvent

EXIT_SUCCESS, EXIT_FAILURE, EXIT_USAGE, EXIT_INTERRUPTED = 0, 1, 2, 130

COMPILING_MESSAGE = (
    "Compiling for this computer. That takes up to 20 seconds, once for each method."
)


def print_status(text: str) -> None:
    """Print one line to stderr, above the progress bar if there is one."""
    from tqdm import tqdm

    tqdm.write(escape_control_characters(text), file=sys.stderr)


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    """Print each diagnostic's message to stderr."""
    for diagnostic in diagnostics:
        print_status(diagnostic.message)


def report_error(error: object) -> None:
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    print_status(f"lcpde: error: {error}")


def escape_control_characters(text: str) -> str:
    """Escape control characters except newline, so that a file name cannot control the terminal."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) == "Cc" and character != "\n"
        else character
        for character in text
    )


def print_json(value: Any) -> None:
    print(to_json(value, indent=2))


class ProgressBar:
    """Displays progress events on stderr. The bar is drawn only on a terminal."""

    def __init__(self, description: str, *, text_fallback: bool = False) -> None:
        """With `text_fallback`, a stderr that is not a terminal gets one line per 10%."""
        from tqdm import tqdm

        self.description = description
        self._text_fallback = text_fallback
        self._printed_decile = 0
        self._bar = tqdm(
            desc=description,
            total=1.0,
            file=sys.stderr,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
            disable=None,
            leave=False,
            dynamic_ncols=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def show_progress(self, event: ProgressEvent, suffix: str = "") -> None:
        """Display `event.fraction`, and `event.message` followed by `suffix`."""
        message = escape_control_characters(event.message + suffix)
        self._bar.set_description_str(self.description, refresh=False)
        self._bar.set_postfix_str(message, refresh=False)
        self._bar.update(event.fraction - self._bar.n)
        decile = int(10 * event.fraction)
        if self._text_fallback and self._bar.disable and decile > self._printed_decile:
            self._printed_decile = decile
            print_status(f"{self.description} {event.fraction:4.0%}: {message}")


@contextmanager
def handle_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on the first SIGINT (Ctrl-C) or SIGTERM, for a graceful shutdown.

    The previous handlers are then restored, so a second signal ends the process immediately. Job
    schedulers and system shutdown send SIGTERM.
    """

    def restore_handlers() -> None:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)

    def handle_signal(*_: object) -> None:
        restore_handlers()
        stop()

    previous_handlers = {
        signal_number: signal.signal(signal_number, handle_signal)
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        restore_handlers()
