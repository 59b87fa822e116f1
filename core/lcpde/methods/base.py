"""The `Method` declaration and the `Trainer` protocol. This module does not import Numba."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.optional_dependencies import require_neural_extra
from lcpde.diagnostics import DiagnosticCollector
from lcpde.model.task_types import RESTORE, TASK_SETTING, TASK_TYPES, TaskType
from lcpde.settings import Setting, Settings, resolve_settings

if TYPE_CHECKING:
    import numpy as np

    from lcpde.data.pairs import Pair
    from lcpde.model.base import Model
    from lcpde.progress import Progress

CLEAN_SETTING = Setting(
    "clean", "Clean images", str, "",
    "A folder of clean images, which need not be paired with the degraded ones. Without it the "
    "pairs' targets are used.",
    is_directory=True,
)  # fmt: skip


@dataclass(frozen=True)
class TrainingContext:
    """The inputs of a `Trainer`."""

    method: str
    pairs: Sequence[Pair]
    """The checked training pairs, without validation pairs, prepared for the task type."""
    settings: Settings
    seed: int
    initial_model: Model | None
    """A model of the same method to continue from."""
    cancel: CancellationToken
    """Cancelled on a stop. A long step then raises `Cancelled`, and the trainer stays usable."""
    diagnostics: DiagnosticCollector = field(default_factory=DiagnosticCollector)
    """Receives non-fatal diagnostics of the pairs."""


class Trainer(Protocol):
    """A method's solver, which `Run` advances one iteration at a time."""

    def __init__(self, context: TrainingContext) -> None: ...

    def step(self) -> Progress:
        """Run one short iteration. A call after one that returned a stop reason resumes."""

    def change_setting(self, name: str, value: Any) -> None:
        """Set the live setting `name` to `value`. It is called only between steps."""

    def build_model(self) -> Model:
        """Return the model for the current state of the solver."""

    @property
    def inactive_settings(self) -> frozenset[str]:
        """The live settings that have no effect in the current phase."""


class Implementation(NamedTuple):
    """A method's `Trainer` and `Model` classes for one task type, each as "module:name"."""

    trainer: str
    model: str


@dataclass(frozen=True)
class Method:
    """A method's name, description and settings, with lazy references to its implementation."""

    name: str
    title: str
    group: str
    summary: str
    settings: tuple[Setting, ...]
    trainer: str
    """The `Trainer` class or factory as "module:name", imported when needed."""
    model: str
    """The `Model` class as "module:name", imported when needed."""
    needs_training: bool = True
    """If False, `make_model(settings, {})` returns a model that applies to any image."""
    is_neural: bool = False
    """Whether it needs the `neural` extra."""
    task_type: TaskType = RESTORE
    """The task type of `trainer` and `model`."""
    alternatives: Mapping[TaskType, Implementation] = field(default_factory=dict, hash=False)
    """The classes for other task types, which `TASK_SETTING` selects."""

    @property
    def task_types(self) -> tuple[TaskType, ...]:
        """Every supported task type, the default first."""
        return self.task_type, *self.alternatives

    def resolve_settings(self, overrides: Mapping[str, Any]) -> Settings:
        """Return the validated value of every setting, with defaults where `overrides` has none."""
        return resolve_settings(self.settings, overrides)

    def make_trainer(self, context: TrainingContext) -> Trainer:
        """Create the trainer for the task type that `context.settings` selects."""
        return resolve_name(self._get_implementation(context.settings).trainer)(context)

    def make_model(self, settings: Mapping[str, Any], arrays: dict[str, np.ndarray]) -> Model:
        """Create a model from settings and parameters, without training.

        Parameters
        ----------
        settings : mapping
            Setting values by name. The others have their defaults.
        arrays : dict of str to numpy.ndarray
            The learned parameters, as in `Model.arrays`. Pass ``{}`` if `needs_training` is False.

        Returns
        -------
        Model
            A model of this method, with an empty `record`.

        Raises
        ------
        LcpdeError
            If a setting or an array is invalid, or if the method needs an extra that is not
            installed.

        Examples
        --------
        >>> import numpy as np
        >>> from lcpde.methods import find_method
        >>> model = find_method("rof").make_model({"lambda": 0.1}, {})
        >>> model.apply(np.zeros((32, 48), np.uint8)).shape
        (32, 48)
        """
        model_class = resolve_name(self._get_implementation(settings).model)
        return model_class(self.name, self.resolve_settings(settings), arrays)

    def check_installed(self) -> None:
        """Raise `LcpdeError` if the method needs an extra that is not installed."""
        if self.is_neural:
            require_neural_extra(self.title)

    def _get_implementation(self, settings: Mapping[str, Any]) -> Implementation:
        self.check_installed()
        task_type = TASK_TYPES.get(settings.get(TASK_SETTING.name, ""), self.task_type)
        return self.alternatives.get(task_type) or Implementation(self.trainer, self.model)


def get_clean_directory(settings: Settings) -> str | None:
    """Return the directory of unpaired clean images. If there is one, inputs need no targets."""
    return settings.get(CLEAN_SETTING.name) or None
