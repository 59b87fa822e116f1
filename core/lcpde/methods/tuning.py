"""The trainer of the classical methods.

It tunes the settings that are on auto by compass search. It then minimizes the energy on the first
input, so that the convergence plot shows the method's own solver.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar, cast

import numpy as np

from lcpde.data.patch_dataset import Patch
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext
from lcpde.methods.energy_model import EnergyModel
from lcpde.optim.compass_search import CompassSearch
from lcpde.progress import Progress
from lcpde.settings import Settings

ModelType = TypeVar("ModelType", bound=EnergyModel)

_TUNING_FRACTION = 0.9
"""The fraction of a run's progress that the search accounts for."""


@dataclass(frozen=True)
class SearchSpace:
    """The settings to tune."""

    fixed_settings: Settings
    """Values for settings on auto that are determined without a search."""
    initial_values: dict[str, float]
    """The continuous settings, at the origin of the search."""
    search: CompassSearch | None
    """Over `initial_values`, in octaves. None if there are none."""
    choices: Sequence[Settings] = ()
    """Discrete alternatives, which are evaluated in order before the search."""


class TuningObjective(ABC, Generic[ModelType]):
    """What the `Tuner` minimizes, and over which settings."""

    patches: Sequence[Patch]
    """The tuning data. If it is empty, the settings remain on auto."""
    independent_settings: Collection[str] = ()
    """The settings that do not affect the loss, so that a change does not restart the search."""
    min_step_improvement: float = 0.0
    min_choice_improvement: float = 0.0
    checkpoint_improvements: bool = False
    """Whether each accepted search step is a checkpoint."""

    @abstractmethod
    def create_search_space(self, model: ModelType) -> SearchSpace:
        """Return the search space for the settings of `model` that are on auto."""

    @abstractmethod
    def offset_setting(self, name: str, value: float, octaves: float) -> float:
        """Return the value of setting `name` at a distance of `octaves` from `value`."""

    @abstractmethod
    def compute_loss(self, model: ModelType) -> float:
        """Return the loss of `model` on `patches`."""

    def normalize_loss(self, loss: float) -> float:
        """Return `loss` on the scale of `Progress.objective`."""
        return loss


class Tuner(Generic[ModelType]):
    """A `Trainer` that evaluates one candidate, or takes one solver iteration, in each step."""

    inactive_settings: frozenset[str] = frozenset()

    def __init__(
        self,
        context: TrainingContext,
        create_objective: Callable[[TrainingContext, ModelType], TuningObjective[ModelType]],
    ) -> None:
        self._user_settings = dict(context.settings)
        self._model = cast(ModelType, find_method(context.method).make_model(context.settings, {}))
        self._first_input = context.pairs[0].load()[0]
        self._solver_steps: Iterator[Progress] | None = None
        self._objective = create_objective(context, self._model)
        self._search: CompassSearch | None = None
        self._choices: list[Settings] = []
        if self._objective.patches:
            self._start_search(context.initial_model.settings if context.initial_model else {})

    def step(self) -> Progress:
        if self._choices:
            return self._step_choices()
        if self._search and self._search.trial_point is not None:
            return self._step_search(self._search, self._search.trial_point)
        return self._step_solver()

    def change_setting(self, name: str, value: Any) -> None:
        self._user_settings[name] = value
        self._solver_steps = None
        if self._objective.patches and name not in self._objective.independent_settings:
            self._start_search(self._model.settings)
        else:
            self._model = self._model.with_settings({name: value})

    def build_model(self) -> ModelType:
        return self._model.with_settings({})

    def _start_search(self, previous_settings: Settings) -> None:
        model = self._model.with_settings(self._user_settings)
        space = self._objective.create_search_space(model)
        self._origin = {
            name: previous_settings.get(name) or value
            for name, value in space.initial_values.items()
        }
        self._model = model.with_settings(space.fixed_settings | self._origin)
        self._search, self._choices = space.search, list(space.choices)
        self._best_loss = math.inf

    def _step_choices(self) -> Progress:
        self._evaluate_candidate(self._choices[0], self._objective.min_choice_improvement)
        del self._choices[0]
        loss = self._objective.normalize_loss(self._best_loss)
        return Progress("tuning", loss, is_checkpoint=not self._choices)

    def _step_search(self, search: CompassSearch, offsets: np.ndarray) -> Progress:
        objective = self._objective
        candidate = {
            name: objective.offset_setting(name, value, octaves)
            for (name, value), octaves in zip(self._origin.items(), offsets, strict=True)
        }
        is_accepted = self._evaluate_candidate(candidate, objective.min_step_improvement)
        # The origin is the search's baseline even if it was already evaluated as a choice.
        search.report_value(self._best_loss if is_accepted or not offsets.any() else math.inf)
        return Progress(
            "tuning",
            objective.normalize_loss(self._best_loss),
            fraction=_TUNING_FRACTION * search.fraction,
            is_checkpoint=is_accepted and objective.checkpoint_improvements,
        )

    def _evaluate_candidate(self, candidate: Settings, min_improvement: float) -> bool:
        """Accept `candidate` and return True if it lowers the loss by over `min_improvement`."""
        model = self._model.with_settings(candidate)
        if model.settings == self._model.settings and self._best_loss < math.inf:
            return False
        loss = self._objective.compute_loss(model)
        if is_accepted := loss < self._best_loss - min_improvement:
            self._model, self._best_loss = model, loss
        return is_accepted

    def _step_solver(self) -> Progress:
        """Take one iteration of the energy minimization, which restarts after its last one."""
        self._solver_steps = self._solver_steps or self._model.iterate_energy(self._first_input)
        progress = next(self._solver_steps)
        if progress.stop_reason:
            self._solver_steps = None
        offset = _TUNING_FRACTION if self._search else 0.0
        return replace(progress, fraction=offset + (1 - offset) * progress.fraction)
