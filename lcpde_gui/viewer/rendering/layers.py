"""The view modes, and the layers that each mode assigns to the panes."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache

from lcpde.figures.heatmap import find_term
from lcpde.model.base import Model
from lcpde.model.capabilities import Decomposition
from lcpde.model.notation import to_plain
from lcpde.preview.sampling import ImageSource
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ImageRole


class ViewMode(Enum):
    """Each value is the name of the action that selects the mode."""

    SIDE_BY_SIDE = "view_side_by_side"
    SPLIT = "view_split"
    RESIDUAL = "view_residual"
    ERROR = "view_error"
    COMPONENTS = "view_components"


@dataclass(frozen=True)
class Layer:
    """The image `source`, or the difference `source - subtrahend`."""

    title: str
    source: ImageSource
    subtrahend: ImageSource | None = None
    color: str | None = None
    """The color of the run that the layer belongs to."""
    notation: str = ""
    """The title in the markup of `lcpde.model.notation`, if it contains a term."""

    @property
    def sources(self) -> tuple[ImageSource, ...]:
        """`source`, followed by `subtrahend` if there is one."""
        return (self.source,) if self.subtrahend is None else (self.source, self.subtrahend)

    @property
    def variants(self) -> list[ModelVariant]:
        """Those of `sources` that require inference."""
        return [source for source in self.sources if isinstance(source, ModelVariant)]

    @property
    def is_segmentation(self) -> bool:
        """Whether any source is a segmentation."""
        return any(variant.is_segmentation for variant in self.variants)

    @property
    def is_scored(self) -> bool:
        """Whether the scores of `source` against the target describe this layer."""
        return (
            self.source is not ImageRole.TARGET
            and self.subtrahend in (None, ImageRole.TARGET)
            and not any(variant.component for variant in self.variants)
        )


INPUT_LAYER = Layer("Input", ImageRole.INPUT)
TARGET_LAYER = Layer("Target", ImageRole.TARGET)

PaneLayers = tuple[Layer, ...]
"""The content of one pane: a single layer, or the left and right layers of a split view."""


@dataclass(frozen=True)
class ViewLayout:
    """Derives the content of the panes from the selected mode and the available images."""

    selected_mode: ViewMode = ViewMode.SIDE_BY_SIDE
    results: tuple[Layer, ...] = ()
    has_target: bool = False
    selected_term: int | None = None
    """The index of a term of the first result's model, whose effect is displayed."""
    has_matching_channels: bool = True
    """Whether the input can be subtracted from the other images. False for demosaicking."""
    target_is_mask: bool = False
    """A mask is overlaid on the input, which then needs no pane of its own."""

    @property
    def available_modes(self) -> list[ViewMode]:
        """The modes for which the required images exist."""
        has_results = bool(self.results)
        is_available = {
            ViewMode.SIDE_BY_SIDE: True,
            ViewMode.SPLIT: has_results or self.has_target,
            ViewMode.RESIDUAL: has_results and self.has_matching_channels,
            ViewMode.ERROR: self.has_target and (self.has_matching_channels or has_results),
            ViewMode.COMPONENTS: bool(self._component_layers),
        }
        return [mode for mode in ViewMode if is_available[mode]]

    @property
    def effective_mode(self) -> ViewMode:
        """`selected_mode` if it is available, and otherwise side by side."""
        is_available = self.selected_mode in self.available_modes
        return self.selected_mode if is_available else ViewMode.SIDE_BY_SIDE

    def get_panes(self) -> list[PaneLayers]:
        """Return the layers of each pane."""
        if self.effective_mode is ViewMode.SPLIT:
            results = self.results
            candidates = results if len(results) > 1 else [INPUT_LAYER, *results, TARGET_LAYER]
            return [tuple(candidates[:2]), *((layer,) for layer in self._term_effect_layers)]
        return [(layer,) for layer in self._get_unsplit_layers()]

    def get_input_panes(self) -> list[PaneLayers]:
        """Like `get_panes`, but with the input in each pane that displays a result."""
        return [(INPUT_LAYER,) if layers[-1].variants else layers for layers in self.get_panes()]

    def get_flipped_panes(self) -> list[PaneLayers]:
        """Like `get_panes`, but with each result replaced by the next, or else by the target."""
        reference = TARGET_LAYER if self.has_target else INPUT_LAYER
        cycle = [*self.results, reference][: max(2, len(self.results))]
        successors = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
        is_comparison = len(self.results) > 1 and self.selected_term is None
        if is_comparison and self.effective_mode is not ViewMode.SIDE_BY_SIDE:
            rotated_results = tuple(successors[result] for result in self.results)
            return replace(self, results=rotated_results).get_panes()
        return [
            (*others, successors.get(last, last) if last.variants else last)
            for *others, last in self.get_panes()
        ]

    def get_all_layers(self) -> tuple[Layer, ...]:
        """Return the distinct layers of all three pane lists, so that switching is immediate."""
        panes = *self.get_panes(), *self.get_input_panes(), *self.get_flipped_panes()
        return tuple(dict.fromkeys(layer for layers in panes for layer in layers))

    def _get_unsplit_layers(self) -> list[Layer]:
        results, targets = list(self.results), [TARGET_LAYER] if self.has_target else []
        match self.effective_mode:
            case ViewMode.RESIDUAL:
                images = [INPUT_LAYER, *results] if len(results) == 1 else [INPUT_LAYER]
                return images + [_subtract_layers(INPUT_LAYER, result) for result in results]
            case ViewMode.ERROR:
                images = [INPUT_LAYER, *results] if self.has_matching_channels else results
                return [_subtract_layers(layer, TARGET_LAYER) for layer in images]
            case ViewMode.COMPONENTS:
                return [results[0], *self._component_layers]
        if self._term_effect_layers:
            return [results[0], *self._term_effect_layers]
        if self.target_is_mask and all(result.is_segmentation for result in results):
            return [*(results or [INPUT_LAYER]), *targets]
        return [INPUT_LAYER, *results, *targets]

    @property
    def _first_variant(self) -> ModelVariant | None:
        return self.results[0].variants[0] if self.results else None

    @property
    def _component_layers(self) -> list[Layer]:
        if not (variant := self._first_variant) or not isinstance(variant.model, Decomposition):
            return []
        names = variant.model.get_components()
        return [Layer(name, replace(variant, component=name)) for name in names]

    @property
    def _term_effect_layers(self) -> list[Layer]:
        term = self.selected_term
        if term is None or not (variant := self._first_variant):
            return []
        enabled = replace(
            variant, disabled_terms=variant.disabled_terms - {term}, float_output=True
        )
        disabled = replace(enabled, disabled_terms=variant.disabled_terms | {term})
        title = _format_term_title(variant.model, term)
        return [Layer(to_plain(title), enabled, disabled, notation=title)]


@lru_cache(maxsize=1)
def _format_term_title(model: Model, term_index: int) -> str:
    if not (term := find_term(model.heatmaps(), term_index)):
        return "Effect of the selected term"
    name, location, coefficient = term
    return f"Effect of {name} ({location})" if coefficient else f"{name} is zero ({location})"


def _subtract_layers(minuend: Layer, subtrahend: Layer) -> Layer:
    title = f"{minuend.title} − {subtrahend.title}"
    if minuend.is_segmentation:
        title = f"Errors of {minuend.title}"
    return Layer(title, minuend.source, subtrahend.source, minuend.color or subtrahend.color)
