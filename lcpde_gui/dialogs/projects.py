"""The commands that create, open, save and recover projects, after confirming unsaved changes."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.text import format_count
from lcpde.project.contents import SUFFIX, Project
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.autosave import Autosave
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.state.document import ProjectDocument
from lcpde_gui.state.recent_files import add_recent_path
from lcpde_gui.widgets.banner import Banner
from lcpde_gui.widgets.dialogs import Role, prompt_for_choice
from lcpde_gui.widgets.file_dialogs import prompt_for_directory, prompt_for_save_path
from lcpde_gui.workers import WorkerPool

PROJECT_FILTER = f"LCPDE projects (*{SUFFIX})"
MAX_LISTED_NAMES = 5

Callback = Callable[[], object]


class ProjectCommands(QObject):
    """Binds the project commands and runs their dialogs."""

    def __init__(
        self,
        jobs: WorkerPool,
        document: ProjectDocument,
        autosave: Autosave,
        file_writer: FileWriter,
        actions: Actions,
        window: QWidget,
    ) -> None:
        super().__init__(window)
        self._document = document
        self._file_writer = file_writer
        self._window = window
        self._worker = jobs.get_worker("opening")
        self.autosave = autosave
        self.recovery_banner = Banner()
        actions.bind("new_project", self.create_project)
        actions.bind("save_project", self.save)
        actions.bind("save_project_as", self.save_as)

    def create_project(self) -> None:
        """Replace the project with an empty one, after confirming unsaved changes."""
        self.confirm_unsaved_changes(lambda: self._document.restore(Project(), None))

    def open(self, path: Path, on_success: Callback = lambda: None) -> None:
        """Load the project at `path` after confirming unsaved changes, then call `on_success`."""
        self.confirm_unsaved_changes(lambda: self._load_project(path, on_success))

    def save(self, on_success: Callback = lambda: None) -> None:
        """Save the project, prompting for a path if it has none, then call `on_success`."""
        if self._document.path:
            self._write_project(self._document.path, on_success)
        else:
            self.save_as(on_success)

    def save_as(self, on_success: Callback = lambda: None) -> None:
        """Prompt for a path, save the project there, then call `on_success`."""
        default_path = str(self._document.path or f"Untitled{SUFFIX}")
        if path := prompt_for_save_path(self._window, "Save Project", default_path, PROJECT_FILTER):
            self._write_project(path, on_success)

    def confirm_unsaved_changes(self, on_confirmed: Callback) -> None:
        """Call `on_confirmed` once any unsaved work is saved or the user has discarded it."""
        if not self._document.has_unsaved_work:
            on_confirmed()
            return
        text = "Save the pairs, runs and models in this project first?"
        choices = {
            "&Save": (Role.AcceptRole, lambda: self.save(on_confirmed)),
            "&Don’t Save": (Role.DestructiveRole, on_confirmed),
        }
        prompt_for_choice(self._window, text, choices)

    def offer_recovery(self) -> None:
        """Show a banner for the newest orphaned recovery file, if there is one."""
        if orphaned_files := self.autosave.find_orphaned_files():
            file = orphaned_files[0]
            saved_at = datetime.fromtimestamp(file.stat().st_mtime).strftime("%d %B, %H:%M")
            self.recovery_banner.show_message(
                f"LCPDE did not close properly. Its unsaved work from {saved_at} can be recovered.",
                {
                    "Recover": lambda: self._recover_project(file),
                    "Discard": lambda: self._discard_recovery_file(file),
                },
            )

    def _recover_project(self, file: Path) -> None:
        self.confirm_unsaved_changes(
            lambda: self._load_project(file, lambda: None, is_recovery=True)
        )

    def _discard_recovery_file(self, file: Path) -> None:
        file.unlink(missing_ok=True)
        self.offer_recovery()

    def _write_project(self, path: Path, on_success: Callback) -> None:
        project, revision = self._document.create_snapshot(), self._document.revision

        def write(cancel: CancellationToken) -> None:
            from lcpde.project.file import save_project

            save_project(project, path)

        def mark_saved() -> None:
            self._document.mark_saved(path, revision)
            add_recent_path(path)
            on_success()

        self._file_writer.write(path, write, mark_saved)

    def _load_project(
        self,
        path: Path,
        on_success: Callback,
        search_directories: Sequence[Path] = (),
        is_recovery: bool = False,
    ) -> None:
        def read_project(cancel: CancellationToken) -> tuple[Project, list[Path]]:
            from lcpde.project.file import load_project

            return load_project(path, search_directories, cancel)

        def restore_project(project: Project) -> None:
            if is_recovery:
                self.autosave.adopt_file(path)
                original_path = Path(project.original_path) if project.original_path else None
                self._document.restore(project, original_path, is_saved=False)
            else:
                self._document.restore(project, path, is_saved=not search_directories)
                add_recent_path(path)
            on_success()

        def prompt_for_search_directory(project: Project, missing_paths: list[Path]) -> None:
            if directory := prompt_for_directory(self._window, "Find the Missing Images In"):
                self._load_project(path, on_success, [*search_directories, directory], is_recovery)
            else:
                handle_loaded_project((project, missing_paths))

        def handle_loaded_project(load_result: tuple[Project, list[Path]]) -> None:
            project, missing_paths = load_result
            if not missing_paths:
                restore_project(project)
                return
            choices = {
                "&Find Them…": (
                    Role.AcceptRole,
                    lambda: prompt_for_search_directory(project, missing_paths),
                ),
                "&Open Without Them": (Role.ActionRole, lambda: restore_project(project)),
            }
            prompt_for_choice(self._window, _format_missing_paths(missing_paths), choices)

        self._worker.submit(read_project, handle_loaded_project, replace=False)


def _format_missing_paths(missing_paths: list[Path]) -> str:
    names = [str(path) for path in missing_paths[:MAX_LISTED_NAMES]] + ["…"] * (
        len(missing_paths) > MAX_LISTED_NAMES
    )
    return "\n".join(
        [
            f"{format_count(len(missing_paths), 'image')} of this project cannot be found:",
            "",
            *names,
        ]
    )
