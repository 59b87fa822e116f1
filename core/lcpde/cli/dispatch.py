"""Runs a parsed command, and converts its exceptions to messages and exit statuses."""

import logging
import os
import sys
from argparse import Namespace

from lcpde._utils.log import configure_logging, log_failure
from lcpde.cli.console import EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_USAGE, print_status, report_error
from lcpde.errors import LcpdeError, SettingError

logger = logging.getLogger(__name__)


def run_command(name: str, arguments: Namespace) -> int:
    """Call `arguments.run` for the command `name`, and return the exit status."""
    try:
        configure_logging(print_status)
        exit_status = arguments.run(arguments)
        sys.stdout.flush()
        return exit_status
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Python flushes stdout again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_FAILURE
    except (LcpdeError, OSError) as error:
        log_failure(logger, f"lcpde {name}", error)
        report_error(error)
        return EXIT_USAGE if isinstance(error, SettingError) else EXIT_FAILURE
    except MemoryError as error:
        log_failure(logger, f"lcpde {name}", error)
        report_error("there is not enough memory")
        return EXIT_FAILURE
    except KeyboardInterrupt:
        report_error("interrupted")
        return EXIT_INTERRUPTED
