"""The open project: its path, its modified flag, and conversion to and from `Project`."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from lcpde.project.contents import Project
from lcpde.training.record import RunEntry
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.state.undo import UndoStack


class ProjectDocument(QObject):
    """Tracks the edits to the state that a project file stores."""

    changed = Signal()
    """`revision`, `path` or `is_modified` changed."""
    about_to_reset = Signal()
    """Another project is about to be restored. Jobs on the current one must be cancelled."""

    def __init__(
        self,
        images: ImageCollection,
        runs: RunList,
        model_selection: ModelSelection,
        run_config: RunConfig,
        undo_stack: UndoStack,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._images, self._runs, self._model_selection = images, runs, model_selection
        self._run_config, self._undo_stack = run_config, undo_stack
        self.path: Path | None = None
        """The project file, or None if the project has never been saved."""
        self.revision = 0
        """Incremented by every edit."""
        self._saved_revision = 0
        self._restored_revision = 0
        for signal in (
            images.items_changed,
            images.edited,
            runs.entries_changed,
            runs.updated,
            run_config.edited,
            model_selection.strength_changed,
        ):
            signal.connect(self._increment_revision)

    @property
    def is_modified(self) -> bool:
        """Whether there are edits since the project was last saved or restored."""
        return self.revision != self._saved_revision

    @property
    def has_unsaved_work(self) -> bool:
        """`is_modified`, unless the project has no file, no trained run and no pair."""
        has_trained_run = any(entry.origin == "trained" for entry in self._runs.entries)
        return self.is_modified and bool(self.path or has_trained_run or self._images.pairs)

    def create_snapshot(self) -> Project:
        """Return a copy of the project that a worker thread can save."""
        images = {item: replace(item) for item in self._images.all_items}
        runs = {entry: entry.as_record() for entry in self._runs.entries if entry.model}
        return Project(
            images=list(images.values()),
            runs=list(runs.values()),
            current_image=self._images.current and images.get(self._images.current),
            current_run=self._runs.current and runs.get(self._runs.current),
            skipped_channels=tuple(sorted(self._images.skipped_channels)),
            method=self._run_config.method.name,
            settings=self._run_config.values,
            seed=self._run_config.seed,
            strength=self._model_selection.strength,
        )

    def restore(self, project: Project, path: Path | None, is_saved: bool = True) -> None:
        """Replace all state with `project`. If `is_saved` is False, it starts as modified."""
        self.about_to_reset.emit()
        self._undo_stack.clear()
        self._run_config.clear()
        runs = {record: RunEntry.from_record(record) for record in project.runs}
        self._images.skipped_channels = frozenset(project.skipped_channels)
        self._runs.reset(
            list(runs.values()), runs[project.current_run] if project.current_run else None
        )
        self._images.reset(project.images, project.current_image)
        self._run_config.load_settings(project.method, project.settings, project.seed)
        self._model_selection.set_strength(project.strength)
        self._restored_revision = self.revision
        self.path, self._saved_revision = path, self.revision if is_saved else -1
        self.changed.emit()

    def mark_saved(self, path: Path | None, revision: int) -> None:
        """Record that `revision` is stored at `path`, unless it precedes the last `restore`."""
        if revision >= self._restored_revision:
            self.path, self._saved_revision = path, revision
            self.changed.emit()

    def _increment_revision(self) -> None:
        self.revision += 1
        self.changed.emit()
