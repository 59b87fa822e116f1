"""The entry point of `lcpde-gui [FILE_OR_FOLDER ...]`."""

from __future__ import annotations

import argparse
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from lcpde._utils.log import configure_logging
from lcpde.errors import SettingError
from lcpde.version import __version__

if TYPE_CHECKING:
    from lcpde_gui.main_window import MainWindow


def main(arguments: Sequence[str] | None = None) -> int:
    """Parse `arguments`, run the event loop and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="lcpde-gui", description="Learn a small, readable PDE from image pairs, in a window."
    )
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="images, folders of pairs, a model or a project, to open as if dropped on the window",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    paths = parser.parse_args(arguments).paths
    try:
        configure_logging(lambda line: print(line, file=sys.stderr))
    except SettingError as error:
        parser.error(str(error))

    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    window = launch_window(paths)
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    return QApplication.exec()


def launch_window(paths: Sequence[Path] = ()) -> MainWindow:
    """Create the application, show its window and open `paths`. The caller runs the event loop."""
    from PySide6.QtWidgets import QApplication

    from lcpde_gui.main_window import MainWindow
    from lcpde_gui.responsiveness import configure_responsiveness
    from lcpde_gui.theme import apply_theme, load_icon
    from lcpde_gui.workspace import Workspace

    application = QApplication(sys.argv[:1])
    application.setOrganizationName("lcpde")
    application.setApplicationName("LCPDE")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("lcpde")
    application.setStyle("Fusion")
    apply_theme()
    application.styleHints().colorSchemeChanged.connect(apply_theme)
    application.setWindowIcon(load_icon("lcpde"))

    workspace = Workspace(application)
    window = MainWindow(workspace)

    def handle_uncaught_exception(
        error_type: type, error: BaseException, error_traceback: TracebackType | None
    ) -> None:
        traceback.print_exception(error)
        workspace.messages.report_error(error)

    sys.excepthook = handle_uncaught_exception
    window.show()
    application.processEvents()
    configure_responsiveness(workspace.jobs)
    workspace.untrained_models.precompile_kernels()
    if paths:
        window.files.open(paths)
    window.projects.offer_recovery()
    return window


if __name__ == "__main__":
    sys.exit(main())
