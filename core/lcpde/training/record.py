"""The record of a training run: its settings, history and model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lcpde.data.pairs import Pair
from lcpde.model.base import Model
from lcpde.model.capabilities import SparseTerms
from lcpde.model.task_types import RESTORE, TaskType
from lcpde.progress import Change, Progress
from lcpde.settings import Settings

if TYPE_CHECKING:
    from lcpde.training.run import Run

RunOrigin = Literal["trained", "opened", "ready", "preview"]
RunStatus = Literal["running", "paused", "finished"]


@dataclass(eq=False)
class RunRecord:
    """The fields of a run that a project file stores."""

    name: str
    method: str
    settings: Settings
    """The initial settings. `changes` lists the later changes of live settings."""
    seed: int = 0
    model: Model | None = None
    history: list[Progress] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    origin: RunOrigin = "trained"
    color: str = ""
    is_visible: bool = True
    initial_model: Model | None = None
    """The initial model of the latest warm start, or None for a run from scratch."""

    @property
    def current_settings(self) -> Settings:
        """`settings` with `changes` applied."""
        return self.settings | {change.name: change.value for change in self.changes}


@dataclass(eq=False)
class RunEntry(RunRecord):
    """A record that can follow a live `Run`, and accumulates history across warm starts."""

    run: Run | None = None
    """The live run, which can resume. A worker thread may be stepping it."""
    status: RunStatus = "finished"
    _previous: RunRecord | None = None
    """A copy of the record from before `run` was attached."""

    @classmethod
    def from_run(cls, name: str, run: Run) -> RunEntry:
        """Create an entry that follows `run`."""
        entry = cls(name, run.method.name, run.initial_settings, run.seed)
        entry.attach_run(run)
        return entry

    @classmethod
    def from_model(cls, name: str, model: Model, origin: RunOrigin = "opened") -> RunEntry:
        """Create an entry for `model`, without history or pairs."""
        return cls(name, model.method, dict(model.settings), model=model, origin=origin)

    @classmethod
    def from_record(cls, record: RunRecord) -> RunEntry:
        """Create an entry with the fields of `record` and no live run."""
        return cls(**_get_record_fields(record))

    def as_record(self) -> RunRecord:
        """Return a shallow copy of the stored fields, which a worker thread can save."""
        return RunRecord(**_get_record_fields(self))

    def create_run(self, pairs: Sequence[Pair]) -> Run:
        """Create a run with `current_settings`: from `model`, or from scratch if it is None."""
        from lcpde.training.run import Run

        return Run(pairs, self.method, self.current_settings, seed=self.seed, start=self.model)

    def attach_run(self, run: Run) -> None:
        """Follow `run`, whose history is appended to that of this entry."""
        self.run, self._previous = run, self.as_record()
        self.sync_with_run()

    def sync_with_run(self) -> None:
        """Copy the live run's progress, so that readers never see a list that is growing."""
        run, previous = self.run, self._previous
        if not (run and previous):
            return
        last_progress = previous.history[-1] if previous.history else Progress("", 0)
        self.history = self.history + [
            replace(
                progress,
                iteration=progress.iteration + last_progress.iteration,
                seconds=progress.seconds + last_progress.seconds,
            )
            for progress in run.history[len(self.history) - len(previous.history) :]
        ]
        self.changes = previous.changes + [
            replace(change, iteration=change.iteration + last_progress.iteration)
            for change in run.changes
        ]
        self.pairs = run.pairs
        if run.model:
            self.model, self.initial_model = run.model, previous.model

    @property
    def task_type(self) -> TaskType:
        return self.model.task_type if self.model else RESTORE

    @property
    def status_message(self) -> str:
        """The `status` of an unfinished run, or else its stop reason."""
        if self.status != "finished":
            return self.status
        stop_reason = self.model.record.get("stop_reason") if self.model else None
        return str(stop_reason or ("interrupted" if self.origin == "trained" else ""))

    @property
    def term_count(self) -> int | None:
        """The number of nonzero coefficients, or None if the model has no sparse terms."""
        if not isinstance(self.model, SparseTerms):
            return None
        return int(np.count_nonzero(self.model.coefficients))

    def get_score(self, metric: str) -> float | None:
        """Return the validation `metric`: on full images after the run, and on crops during it."""
        scores = self.model.record.get("validation") if self.model else None
        if self.status == "finished" and isinstance(scores, dict):
            score = scores.get(metric)
            return score if isinstance(score, int | float) else None
        checkpoint_scores = (
            progress.validation_score
            for progress in reversed(self.history)
            if progress.validation_score is not None
        )
        return (
            next(checkpoint_scores, None) if metric == self.task_type.primary_metric.name else None
        )


def _get_record_fields(record: RunRecord) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(RunRecord)}
