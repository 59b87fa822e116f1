"""Non-fatal diagnostics of the user's data, and the collector that deduplicates and logs them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

logger = logging.getLogger(__name__)


class DataWarning(UserWarning):
    """A diagnostic issued by the Python API, such as a corrected shift or an unpaired file.

    It is a `UserWarning`, so the filters of the `warnings` module apply.

    Examples
    --------
    >>> import warnings
    >>> import lcpde
    >>> import numpy as np
    >>> image = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    >>> with warnings.catch_warnings(record=True) as records:
    ...     warnings.simplefilter("always", lcpde.DataWarning)
    ...     evaluation = lcpde.evaluate("auto", [(image, image)])
    >>> any("identical" in str(record.message) for record in records)
    True
    """


@dataclass(frozen=True)
class Diagnostic:
    """A condition that the user should know about, but that does not stop the job."""

    code: str
    """Stable kebab-case identifier of the condition. Branch on this, never on `message`."""
    message: str
    """The text to display. It includes the subject, if there is one."""
    subject: str | None = None
    """Name of the pair, frame or file concerned; None if it concerns the whole data set."""

    def __str__(self) -> str:
        return self.message


class DiagnosticCollector:
    """Stores distinct diagnostics in insertion order, and logs each once.

    One thread may add while another reads. `listener` is called with each new diagnostic.
    """

    def __init__(self, listener: Callable[[Diagnostic], object] | None = None) -> None:
        self._listener = listener
        self._diagnostics: dict[Diagnostic, None] = {}
        self._read_count = 0

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(list(self._diagnostics))

    def __len__(self) -> int:
        return len(self._diagnostics)

    def add(self, diagnostic: Diagnostic, *, once_per_code: bool = False) -> None:
        """Store `diagnostic` unless an equal one, or with `once_per_code` its code, is stored."""
        if diagnostic in self._diagnostics:
            return
        if once_per_code and any(stored.code == diagnostic.code for stored in self):
            return
        self._diagnostics[diagnostic] = None
        # Not WARNING: a script that configures logging already receives a `DataWarning`.
        logger.info("[%s] %s", diagnostic.code, diagnostic.message)
        if self._listener:
            self._listener(diagnostic)

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Add each of `diagnostics`."""
        for diagnostic in diagnostics:
            self.add(diagnostic)

    def take_unread(self) -> list[Diagnostic]:
        """Return the diagnostics added since the previous call. They remain stored."""
        unread = list(self)[self._read_count :]
        self._read_count += len(unread)
        return unread


def get_messages(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Return the message of each diagnostic."""
    return [diagnostic.message for diagnostic in diagnostics]
