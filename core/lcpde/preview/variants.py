"""A model together with the modifications under which it is previewed."""

from dataclasses import dataclass

from lcpde.model.base import Model
from lcpde.model.capabilities import Decomposition, SparseTerms
from lcpde.model.task_types import TaskType


@dataclass(frozen=True)
class ModelVariant:
    """Identifies one result for a given input, and is therefore used as a cache key."""

    model: Model
    strength: float = 1.0
    disabled_terms: frozenset[int] = frozenset()
    last_step: int | None = None
    """The time step at which the model is truncated; None for its normal result."""
    component: str | None = None
    """The name of one component of a `Decomposition`; None for the full result."""
    float_output: bool = False
    """Whether to compute in floats, to resolve differences below one quantization level."""

    @property
    def task_type(self) -> TaskType:
        """The task type of the model, or of its selected component."""
        return (self.build_model() if self.component else self.model).task_type

    @property
    def is_segmentation(self) -> bool:
        """Whether the result is a level-set function rather than an image."""
        return self.task_type.outputs_mask

    def build_model(self) -> Model:
        """Return `model` with `disabled_terms`, `last_step` and `component` applied."""
        model = self.model
        if self.disabled_terms and isinstance(model, SparseTerms):
            model = model.remove_terms(self.disabled_terms)
        if self.last_step is not None:
            model = model.until(self.last_step)
        if self.component is not None and isinstance(model, Decomposition):
            return model.get_components()[self.component]
        return model
