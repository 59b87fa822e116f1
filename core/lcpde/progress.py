"""The event that every long job yields, and the records of a training run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

VALIDATION_KEY_PREFIX = "validation_"
_ALWAYS_REPORTED_METRICS = "psnr", "iou"
"""Their keys are in `--json` output, CSV files and project files for every task type."""


@dataclass(frozen=True)
class ProgressEvent:
    """The state of a progress bar. Each job yields a subclass that adds its results."""

    fraction: float = field(default=0.0, kw_only=True)
    """The completed fraction of the whole job, from 0 to 1."""

    @property
    def message(self) -> str:
        """A one-line status message; empty if the job has none."""
        return ""


@dataclass(frozen=True)
class Progress(ProgressEvent):
    """The record of one training iteration. A value that the method or phase lacks is None.

    Attributes
    ----------
    phase : str
        The solver's phase, such as ``"mini-batch"`` or ``"backtracking"``.
    objective : float
        The value that the solver minimizes. It can be negative.
    data_term : float or None
        The data term of the objective.
    penalty : float or None
        The penalty term of the objective.
    lipschitz : float or None
        The Lipschitz estimate L, which is the inverse of the step size.
    backtracks : int or None
        The number of times that this iteration multiplied L by η.
    nonzero : int or None
        The number of nonzero coefficients.
    stop_reason : str or None
        The reason that the solver stopped, if this is its last iteration.
    iteration : int
        The iteration number, counted from 1 over all phases.
    seconds : float
        The cumulative training time in seconds, without pauses.
    metrics : mapping of str to float
        The validation scores by name, the primary metric first: ``"psnr"`` in dB, or ``"iou"``. It
        is empty if this iteration was not validated.
    fraction : float
        The completed fraction of the run, from 0 to 1.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> history, settings = [], {"minibatch_steps": 8, "iterations": 2, "crops": 4}
    >>> model = lcpde.train(SAMPLES[1].pairs()[:2], "lcpde", progress=history.append, **settings)
    >>> history[0].iteration, history[0].phase, history[-1].phase
    (1, 'mini-batch', 'backtracking')
    """

    phase: str
    objective: float
    data_term: float | None = None
    penalty: float | None = None
    lipschitz: float | None = None
    backtracks: int | None = None
    nonzero: int | None = None
    stop_reason: str | None = None
    is_checkpoint: bool = True
    """Whether `Run` builds and validates the model after this iteration."""
    iteration: int = 0
    """`Run` sets this field and the following ones; a trainer leaves them at their defaults."""
    seconds: float = 0.0
    metrics: Mapping[str, float] = field(default_factory=dict, hash=False)

    @property
    def message(self) -> str:
        return f"{self.phase}, objective {self.objective:.5g}"

    @property
    def validation_score(self) -> float | None:
        """The validation score by the task type's primary metric, or None if not validated."""
        return next(iter(self.metrics.values()), None)

    def get_keyed_metrics(self) -> dict[str, float | None]:
        """Return `metrics` keyed as `validation_<name>`, with None for a missing PSNR or IoU."""
        scores = {**dict.fromkeys(_ALWAYS_REPORTED_METRICS), **self.metrics}
        return {VALIDATION_KEY_PREFIX + name: score for name, score in scores.items()}

    def as_dict(self) -> dict[str, Any]:
        """Return the reported values, keyed as in `--json` output, CSV columns and charts."""
        return {
            "phase": self.phase,
            "objective": self.objective,
            "data_term": self.data_term,
            "penalty": self.penalty,
            "lipschitz": self.lipschitz,
            "backtracks": self.backtracks,
            "nonzero": self.nonzero,
            "iteration": self.iteration,
            "seconds": self.seconds,
            **self.get_keyed_metrics(),
        }


@dataclass(frozen=True)
class Change:
    """A change of the live setting `name` to `value`, made after `iteration` iterations."""

    iteration: int
    name: str
    value: Any

    def as_dict(self) -> dict[str, Any]:
        """Return the fields, keyed as in a model file's record."""
        return {"iteration": self.iteration, "name": self.name, "value": self.value}
