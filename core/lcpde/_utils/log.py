"""Logging configuration for the command line and the window. Library code only emits records."""

import logging
import os
import traceback
from collections.abc import Callable

from lcpde.errors import LcpdeError, SettingError

LOG_VARIABLE = "LCPDE_LOG"
_LEVEL_BY_NAME = {"debug": logging.DEBUG, "info": logging.INFO}

# Without a handler, Python would print the ERROR records of `log_failure` to stderr.
logging.getLogger("lcpde").addHandler(logging.NullHandler())


class _CallbackHandler(logging.Handler):
    def __init__(self, write_line: Callable[[str], object]) -> None:
        super().__init__()
        self._write_line = write_line
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._write_line(self.format(record))
        except Exception:
            self.handleError(record)


def configure_logging(write_line: Callable[[str], object]) -> None:
    """Pass the "lcpde" logger's records to `write_line` if `LCPDE_LOG` names a level."""
    level_name = os.environ.get(LOG_VARIABLE)
    if not level_name:
        return
    if level_name.lower() not in _LEVEL_BY_NAME:
        raise SettingError(f"{LOG_VARIABLE} is {level_name!r}; expected 'debug' or 'info'")
    logger = logging.getLogger("lcpde")
    logger.setLevel(_LEVEL_BY_NAME[level_name.lower()])
    logger.handlers = [h for h in logger.handlers if not isinstance(h, _CallbackHandler)]
    logger.addHandler(_CallbackHandler(write_line))


def log_failure(logger: logging.Logger, operation: str, error: BaseException) -> None:
    """Log an exception that the caller reduces to a message or suppresses.

    An unexpected exception is an ERROR with its traceback. One that the user can correct is
    INFO, with its traceback only if DEBUG is enabled.
    """
    is_expected = isinstance(error, LcpdeError | OSError | MemoryError)
    has_traceback = not is_expected or logger.isEnabledFor(logging.DEBUG)
    level = logging.INFO if is_expected else logging.ERROR
    if logger.isEnabledFor(level):
        # Not `exc_info`: a handler that stores records would retain the frames' images.
        detail = "".join(traceback.format_exception(error)) if has_traceback else str(error)
        logger.log(level, "%s failed: %s", operation, detail.rstrip(), stacklevel=2)
