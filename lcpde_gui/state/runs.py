"""The list of runs. Every model in the window is a run, whether trained, loaded or pretrained."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count

from PySide6.QtCore import QObject, Signal

from lcpde.figures.chart import COLORS
from lcpde.training.record import RunEntry
from lcpde_gui.state.undo import UndoStack

MAX_COMPARED_RUNS = 4


class RunList(QObject):
    """The runs, the current run and the runs that are compared side by side."""

    entries_changed = Signal()
    """Runs were added or removed."""
    updated = Signal(object)
    """Carries the entry whose history, model, status, name or visibility changed."""
    current_changed = Signal()
    compared_changed = Signal()

    def __init__(self, undo_stack: UndoStack, parent: QObject) -> None:
        super().__init__(parent)
        self._undo_stack = undo_stack
        self.entries: list[RunEntry] = []
        self.current: RunEntry | None = None
        self.compared: list[RunEntry] = []
        """The 2 to `MAX_COMPARED_RUNS` runs that are displayed side by side, or an empty list."""

    def generate_name(self, prefix: str = "Run") -> str:
        """Return the first unused name of the form "`prefix` N", with N counted from 1."""
        existing_names = {entry.name for entry in self.entries}
        return next(
            name for index in count(1) if (name := f"{prefix} {index}") not in existing_names
        )

    def add(self, entry: RunEntry, select: bool = True) -> RunEntry:
        """Append `entry` and return it. If it has no color, assign the least used one."""
        used_colors = [other.color for other in self.entries]
        entry.color = entry.color or min(COLORS, key=used_colors.count)
        self.reset([*self.entries, entry], entry if select else self.current)
        return entry

    def remove(self, entries: Iterable[RunEntry]) -> None:
        """Remove the finished runs among `entries`, as an undoable edit."""
        removed_entries = [entry for entry in entries if entry.status == "finished"]
        indexed_entries = sorted(
            (self.entries.index(entry), entry) for entry in set(removed_entries)
        )

        def undo() -> None:
            restored_entries = list(self.entries)
            for index, entry in indexed_entries:
                restored_entries.insert(index, entry)
            self.reset(restored_entries, removed_entries[0])

        if removed_entries:
            self._undo_stack.push_callbacks(
                "Remove Runs", lambda: self.discard(*removed_entries), undo
            )

    def discard(self, *entries: RunEntry) -> None:
        """Remove `entries`, bypassing the undo stack."""
        remaining_entries = [entry for entry in self.entries if entry not in entries]
        self.reset(
            remaining_entries,
            self.current
            if self.current in remaining_entries
            else next(reversed(remaining_entries), None),
        )

    def rename(self, entry: RunEntry, name: str) -> None:
        """Rename `entry`, as an undoable edit. A blank `name` is ignored."""

        def assign_name(value: str) -> None:
            entry.name = value
            self.updated.emit(entry)

        self._undo_stack.push_assignment(
            "Rename Run", assign_name, name.strip() or entry.name, entry.name
        )

    def set_visible(self, entry: RunEntry, visible: bool) -> None:
        entry.is_visible = visible
        self.updated.emit(entry)

    def select(self, entry: RunEntry | None) -> None:
        """Make `entry` current. If it is not in `compared`, clear that, so that it is visible."""
        if entry is not self.current:
            if entry not in self.compared:
                self.set_compared([])
            self.current = entry
            self.current_changed.emit()

    def set_compared(self, entries: Sequence[RunEntry]) -> None:
        """Compare the first `MAX_COMPARED_RUNS` of `entries`, or none if there are fewer than 2."""
        compared_entries = list(entries[:MAX_COMPARED_RUNS]) if len(entries) > 1 else []
        if compared_entries != self.compared:
            self.compared = compared_entries
            self.compared_changed.emit()

    def reset(self, entries: Sequence[RunEntry], current: RunEntry | None) -> None:
        """Replace all entries and the current entry, bypassing the undo stack."""
        self.entries = list(entries)
        self.entries_changed.emit()
        self.select(current)
        self.set_compared([entry for entry in self.compared if entry in self.entries])
