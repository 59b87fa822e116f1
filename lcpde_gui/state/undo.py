"""Undoable edits."""

import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtGui import QUndoCommand, QUndoStack

MERGE_INTERVAL_SECONDS = 1.0
"""The maximum interval between edits that merge into one undo step, as during a slider drag."""

UndoCallback = Callable[[], object]
ValueT = TypeVar("ValueT")


class _CallbackCommand(QUndoCommand):
    def __init__(
        self, text: str, redo: UndoCallback, undo: UndoCallback, is_mergeable: bool
    ) -> None:
        super().__init__(text)
        self._redo, self._undo, self._is_mergeable = redo, undo, is_mergeable
        self._timestamp = time.monotonic()

    def redo(self) -> None:
        self._redo()

    def undo(self) -> None:
        self._undo()

    def id(self) -> int:
        return 0 if self._is_mergeable else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        assert isinstance(other, _CallbackCommand)
        if (
            other.text() != self.text()
            or other._timestamp > self._timestamp + MERGE_INTERVAL_SECONDS
        ):
            return False
        self._redo, self._timestamp = other._redo, other._timestamp
        return True


class UndoStack(QUndoStack):
    """A `QUndoStack` whose commands are pairs of callables."""

    def push_callbacks(
        self, text: str, redo: UndoCallback, undo: UndoCallback, is_mergeable: bool = False
    ) -> None:
        """Call `redo`, and push a command named `text` that `undo` reverts.

        If `is_mergeable`, consecutive commands with equal `text` merge when they are at most
        `MERGE_INTERVAL_SECONDS` apart.
        """
        self.push(_CallbackCommand(text, redo, undo, is_mergeable))

    def push_assignment(
        self,
        text: str,
        assign: Callable[[ValueT], object],
        new_value: ValueT,
        old_value: ValueT,
        is_mergeable: bool = False,
    ) -> None:
        """Call `assign(new_value)` as an undoable edit, unless it equals `old_value`."""
        if new_value != old_value:
            self.push_callbacks(
                text, lambda: assign(new_value), lambda: assign(old_value), is_mergeable
            )
