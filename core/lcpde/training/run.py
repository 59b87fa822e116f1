"""A training run: any method's trainer, with validation, live changes, stopping and resuming."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lcpde._utils.cancellation import (
    CancellationToken,
    Cancelled,
    check_cancelled,
    iterate_until_cancelled,
)
from lcpde.data.checks.inspection import prepare_pairs
from lcpde.data.pairs import Pair
from lcpde.diagnostics import Diagnostic, DiagnosticCollector
from lcpde.errors import LcpdeError, SettingError
from lcpde.methods import DEFAULT_METHOD, find_method
from lcpde.methods.base import Trainer, TrainingContext
from lcpde.model.base import Model
from lcpde.model.task_types import TASK_SETTING
from lcpde.progress import Change, Progress
from lcpde.settings import find_setting
from lcpde.training.multichannel import create_trainer
from lcpde.training.task_selection import select_task_type
from lcpde.training.validation import Validator

logger = logging.getLogger(__name__)

USER_STOP_REASON = "stopped by the user"


class _Checkpoint(NamedTuple):
    score: float
    iteration: int
    model: Model


class Run:
    """A training run that can be paused, resumed, stopped and adjusted between iterations.

    The constructor only validates its arguments. One thread iterates `steps`; any thread may call
    `change` and `stop`, and read the attributes.

    Parameters
    ----------
    pairs : sequence of Pair
        The pairs, as `pairs_from` returns.
    method : str, default "diffusion"
        The name of the method.
    settings : mapping, optional
        Setting values by name. The others have their defaults.
    seed : int, default 0
        The non-negative seed of the random number generator.
    start : Model, optional
        A model of the same method to continue from.
    replay : sequence of Change, optional
        The `changes` of an earlier run, which are applied at the same iterations.

    Attributes
    ----------
    model : Model or None
        The latest checkpoint during the run, and afterwards the result with its `record`.
    history : list of Progress
        One entry for each completed iteration.
    changes : list of Change
        The applied changes of live settings, each with its `iteration`, `name` and `value`.
    pairs : list of Pair
        Once the run has started, they are checked, aligned, and marked as training or validation.
    stop_reason : str or None
        The reason that `steps` last ended, or None if it has not.

    Raises
    ------
    LcpdeError
        If `pairs` is empty, or if `method`, a setting, `seed` or a replayed change is invalid.

    Examples
    --------
    >>> from lcpde.samples import SAMPLES
    >>> from lcpde.training import Run
    >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> run = Run(SAMPLES[1].pairs()[:2], "lcpde", settings)
    >>> history = list(run.steps())
    >>> run.stop_reason, run.model.method
    ('reached the iteration limit', 'lcpde')
    """

    def __init__(
        self,
        pairs: Sequence[Pair],
        method: str = DEFAULT_METHOD,
        settings: Mapping[str, Any] | None = None,
        *,
        seed: int = 0,
        start: Model | None = None,
        replay: Sequence[Change] = (),
    ) -> None:
        if not pairs:
            raise LcpdeError("there are no pairs to train on")
        if seed < 0:
            raise SettingError(f"seed is {seed}; expected 0 or more")
        self.method = find_method(method)
        self.method.check_installed()
        self.initial_settings = self.method.resolve_settings(settings or {})
        self.settings = dict(self.initial_settings)
        self.seed = seed
        self.pairs = list(pairs)
        self.task_type = self.method.task_type
        """Final once the run has started."""
        self.diagnostics = DiagnosticCollector()
        """Most are added before the first iteration, and some after the last."""
        self.history: list[Progress] = []
        self.changes: list[Change] = []
        self.model: Model | None = None
        self.stop_reason: str | None = None
        self._initial_model = start
        self._replayed_changes = [
            replace(change, value=self._parse_live_setting(change.name, change.value))
            for change in replay
        ]
        self._pending_changes: deque[tuple[str, Any]] = deque()
        self._cancel = CancellationToken()
        self._trainer: Trainer | None = None
        self._best_checkpoint: _Checkpoint | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Omit the solver state, so a run that has started cannot resume in another process."""
        omitted_state = dict.fromkeys(("_cancel", "_trainer", "_validator", "_best_checkpoint"))
        return vars(self) | omitted_state | {"method": self.method.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, method=find_method(state["method"]), _cancel=CancellationToken())

    def change(self, name: str, value: Any) -> None:
        """Request a new value of a live setting, which takes effect at the next iteration.

        Parameters
        ----------
        name : str
            The name of a live setting, such as ``"lambda"``, ``"l0"`` or ``"eta"``.
        value : float, int or str
            The new value.

        Raises
        ------
        LcpdeError
            If the setting does not exist or is not live, or if `value` is invalid.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> from lcpde.training import Run
        >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
        >>> run = Run(SAMPLES[1].pairs()[:2], "lcpde", settings)
        >>> for progress in run.steps():
        ...     if progress.iteration == 3:
        ...         run.change("lambda", 0.01)
        >>> run.changes
        [Change(iteration=3, name='lambda', value=0.01)]
        """
        self._pending_changes.append((name, self._parse_live_setting(name, value)))

    def stop(self) -> None:
        """Request the end of `steps`, and return immediately.

        `model` becomes the checkpoint with the best validation score since the last change, or the
        current model if there is none.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> from lcpde.training import Run
        >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
        >>> run = Run(SAMPLES[1].pairs()[:2], "lcpde", settings)
        >>> for progress in run.steps():
        ...     if progress.iteration == 3:
        ...         run.stop()
        >>> len(run.history), run.stop_reason
        (3, 'stopped by the user')
        """
        self._cancel.cancel()

    @property
    def has_pending_changes(self) -> bool:
        """Whether a change is not applied yet. If the run has ended, `steps` applies it."""
        return bool(self._pending_changes)

    @property
    def inactive_settings(self) -> frozenset[str]:
        """The live settings without effect in this phase, such as L₀ and η during mini-batches."""
        return self._trainer.inactive_settings if self._trainer else frozenset()

    def steps(self, until: int | None = None) -> Iterator[Progress]:
        """Train, one iteration for each item.

        The run pauses while the iterator is not advanced. Calling `steps` again after the end
        resumes training.

        Parameters
        ----------
        until : int, optional
            The last iteration, counted from 1 over all calls. It replaces the solver's stopping
            criterion.

        Yields
        ------
        Progress
            The record of each iteration, which is also appended to `history`.

        Raises
        ------
        LcpdeError
            If the pairs are unreadable or do not suit the method.

        Examples
        --------
        >>> from lcpde.samples import SAMPLES
        >>> from lcpde.training import Run
        >>> settings = {"minibatch_steps": 8, "iterations": 2, "crops": 4}
        >>> run = Run(SAMPLES[1].pairs()[:2], "lcpde", settings)
        >>> [progress.iteration for progress in run.steps(until=2)]
        [1, 2]
        >>> [progress.iteration for progress in run.steps(until=3)]
        [3]
        """
        self.stop_reason = None
        logger.info(
            "Run of %s started at iteration %d: %d pairs, seed %d",
            self.method.name,
            len(self.history),
            len(self.pairs),
            self.seed,
        )
        logger.debug("Settings: %s", self.settings)
        try:
            trainer = self._trainer or self._initialize_training()
            while not self.stop_reason:
                check_cancelled(self._cancel)
                progress = self._run_iteration(trainer)
                if until is None:
                    self.stop_reason = progress.stop_reason
                elif progress.iteration >= until:
                    self.stop_reason = f"reached iteration {until}"
                yield progress
            self._finalize_model(trainer.build_model(), len(self.history), full_images=True)
        except Cancelled:
            self.stop_reason = USER_STOP_REASON
            if self._best_checkpoint:
                self._finalize_model(
                    self._best_checkpoint.model, self._best_checkpoint.iteration, full_images=False
                )
            elif self._trainer:
                self._finalize_model(
                    self._trainer.build_model(), len(self.history), full_images=False
                )
        finally:
            self._cancel.reset()
        logger.info(
            "Run of %s ended at iteration %d: %s",
            self.method.name,
            len(self.history),
            self.stop_reason,
        )

    def iterate_until_cancelled(self, cancel: CancellationToken) -> Iterator[Progress]:
        """Iterate `steps` within a larger job. Raise `Cancelled` if it or the run is stopped."""
        check_cancelled(cancel)
        try:
            with self._cancel.link_to(cancel):
                yield from iterate_until_cancelled(self.steps(), cancel)
        finally:
            self._cancel.reset()
        if self.stop_reason == USER_STOP_REASON:
            raise Cancelled

    def _parse_live_setting(self, name: str, value: Any) -> Any:
        """Return the parsed `value`. Raise `SettingError` unless the setting `name` is live."""
        setting = find_setting(self.method.settings, name)
        if not setting.is_live:
            raise SettingError(f"{setting.title} cannot change during a run")
        return setting.parse(value)

    def _initialize_training(self) -> Trainer:
        """Prepare the pairs, select the task type, and create the trainer and the validator."""
        start_time = time.perf_counter()
        self.pairs, diagnostics = prepare_pairs(self.pairs, cancel=self._cancel)
        self.diagnostics.extend(diagnostics)
        self.task_type = select_task_type(
            self.method, self.settings, self.pairs, self._initial_model, self.diagnostics
        )
        self.pairs = self.task_type.configure_pairs(self.pairs)
        if self.task_type in self.method.alternatives:
            self.settings[TASK_SETTING.name] = self.task_type.name
        training_pairs = [pair for pair in self.pairs if not pair.validation]
        context = TrainingContext(
            self.method.name,
            training_pairs,
            dict(self.settings),
            self.seed,
            self._initial_model,
            self._cancel,
            self.diagnostics,
        )
        trainer = create_trainer(self.method, context)
        validation_pairs = [pair for pair in self.pairs if pair.validation]
        self._validator = Validator(validation_pairs, self.task_type, self._cancel)
        self._trainer, self._elapsed_seconds = trainer, time.perf_counter() - start_time
        return trainer

    def _run_iteration(self, trainer: Trainer) -> Progress:
        start_time = time.perf_counter()
        self._apply_changes(trainer)
        progress = replace(trainer.step(), iteration=len(self.history) + 1)
        if progress.is_checkpoint or progress.stop_reason:
            self.model = trainer.build_model()
            score = self._validator.score_checkpoint(self.model)
            if score is not None:
                progress = replace(progress, metrics={self.task_type.primary_metric.name: score})
                if self._best_checkpoint is None or score >= self._best_checkpoint.score:
                    self._best_checkpoint = _Checkpoint(score, progress.iteration, self.model)
        self._elapsed_seconds += time.perf_counter() - start_time
        self.history.append(replace(progress, seconds=self._elapsed_seconds))
        return self.history[-1]

    def _apply_changes(self, trainer: Trainer) -> None:
        """Apply the replayed changes of this iteration, then the requested ones."""
        iteration_count = len(self.history)
        new_values = {
            change.name: change.value
            for change in self._replayed_changes
            if change.iteration == iteration_count
        }
        while self._pending_changes:
            name, value = self._pending_changes.popleft()
            new_values[name] = value
        for name, value in new_values.items():
            trainer.change_setting(name, value)
            self.settings[name] = value
            self.changes.append(Change(iteration_count, name, value))
            self._best_checkpoint = None

    def _finalize_model(self, model: Model, iteration: int, full_images: bool) -> None:
        """Score `model` and store it with its record. To end quickly, a stop scores only crops."""
        scores = self._validator.score_model(model, full_images)
        if scores and full_images and self.task_type.is_worse_than_input(scores):
            summary = self.task_type.format_improvement(scores)
            message = (
                f"This model makes the validation pairs worse: {summary}. "
                "Check that the pairs are similar, and that inputs and targets are not swapped."
            )
            self.diagnostics.add(Diagnostic("validation-worse", message), once_per_code=True)
        model.record = {
            "settings": self.initial_settings,
            "changes": [
                change.as_dict() for change in self.changes if change.iteration < iteration
            ],
            "seed": self.seed,
            "start": self._initial_model and self._initial_model.fingerprint,
            "iteration": iteration,
            "stop_reason": self.stop_reason,
            "training_pairs": sum(not pair.validation for pair in self.pairs),
            "validation_pairs": sum(bool(pair.validation) for pair in self.pairs),
            "validation": scores,
        }
        self.model = model
