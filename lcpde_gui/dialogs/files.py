"""The commands that open dropped or selected files, and that save the model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from lcpde.image.axes import AmbiguousAxesError, describe_axes
from lcpde.io.registry import get_file_suffixes
from lcpde.model.serialization import SUFFIX as MODEL_SUFFIX
from lcpde.project.contents import SUFFIX as PROJECT_SUFFIX
from lcpde.samples import SAMPLES
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.axes_resolver import AxesResolver
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.controllers.importer import Importer
from lcpde_gui.dialogs.projects import ProjectCommands
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.recent_files import add_recent_path, clear_recent_paths, get_recent_paths
from lcpde_gui.state.runs import RunList
from lcpde_gui.widgets.dialogs import prompt_for_text
from lcpde_gui.widgets.file_dialogs import (
    prompt_for_directory,
    prompt_for_files,
    prompt_for_save_path,
    sanitize_file_stem,
)
from lcpde_gui.widgets.text import escape_menu_text

MODEL_FILTER = f"LCPDE models (*{MODEL_SUFFIX})"
_FILE_PATTERNS = " ".join(
    f"*{suffix}" for suffix in (*get_file_suffixes(), MODEL_SUFFIX, PROJECT_SUFFIX)
)
OPEN_FILTER = f"Images, models and projects ({_FILE_PATTERNS});;All files (*)"


class FileCommands(QObject):
    """Binds the commands that open files and save the model, and runs their dialogs."""

    def __init__(
        self,
        runs: RunList,
        model_selection: ModelSelection,
        importer: Importer,
        axes_resolver: AxesResolver,
        file_writer: FileWriter,
        actions: Actions,
        projects: ProjectCommands,
        window: QWidget,
    ) -> None:
        super().__init__(window)
        self._runs = runs
        self._model_selection = model_selection
        self._file_writer = file_writer
        self._projects, self._window = projects, window
        self._importer = importer
        axes_resolver.axes_requested.connect(self._prompt_for_axes)
        actions.bind("open", lambda: self.open(prompt_for_files(window, "Open", OPEN_FILTER)))
        actions.bind("open_folder", self._open_directory)
        actions.bind(
            "open_model", lambda: self.open(prompt_for_files(window, "Open Model", MODEL_FILTER))
        )
        actions.bind("save_model", self._save_model, lambda: model_selection.model)
        samples_menu, self._recent_menu = QMenu(window), QMenu(window)
        for sample in SAMPLES:
            action = samples_menu.addAction(sample.title, partial(importer.open_sample, sample))
            action.setStatusTip(sample.summary)
        self._recent_menu.aboutToShow.connect(self._populate_recent_menu)
        actions.bind_menu("samples", samples_menu)
        actions.bind_menu("recent", self._recent_menu)

    def open(self, paths: Sequence[Path]) -> None:
        """Open the first project in `paths`, if any, and then import the paths of other types."""
        project_path = next((path for path in paths if path.suffix.lower() == PROJECT_SUFFIX), None)
        other_paths = [path for path in paths if path.suffix.lower() != PROJECT_SUFFIX]
        if project_path:
            self._projects.open(project_path, lambda: self.open(other_paths))
        elif other_paths:
            self._importer.open(other_paths)
            if len(other_paths) == 1 and other_paths[0].exists():
                add_recent_path(other_paths[0])

    def _open_directory(self) -> None:
        if directory := prompt_for_directory(self._window, "Open Folder"):
            self.open([directory])

    def _save_model(self) -> None:
        assert self._runs.current
        default_name = f"{sanitize_file_stem(self._runs.current.name)}{MODEL_SUFFIX}"
        path = prompt_for_save_path(self._window, "Save Model", default_name, MODEL_FILTER)
        model = self._model_selection.effective_model
        if path and model:
            self._file_writer.write(
                path, lambda cancel: model.save(path), partial(add_recent_path, path)
            )

    def _prompt_for_axes(
        self, error: AmbiguousAxesError, on_selected: Callable[[str], None]
    ) -> None:
        axes_by_label = {
            f"{describe_axes(axes, error.shape)} ({axes})": axes for axes in error.choices
        }
        shape = " × ".join(map(str, error.shape))
        prompt_text = (
            f"{error.path.name} has shape {shape}, and does not specify its axes.\n"
            "Your choice applies to all files with the same ambiguity."
        )
        prompt_for_text(
            self._window,
            "What Are the Axes?",
            prompt_text,
            lambda text: on_selected(axes_by_label[text]),
            choices=list(axes_by_label),
        )

    def _populate_recent_menu(self) -> None:
        self._recent_menu.clear()
        paths = get_recent_paths()
        for path in paths:
            self._recent_menu.addAction(escape_menu_text(str(path)), partial(self.open, [path]))
        self._recent_menu.addSeparator()
        self._recent_menu.addAction("&Clear the List", clear_recent_paths).setEnabled(bool(paths))
