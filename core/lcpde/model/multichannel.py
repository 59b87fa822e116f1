"""Several models that are saved, displayed and applied as one."""

import hashlib
import inspect
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.image.dtypes import drop_alpha
from lcpde.model.base import Model
from lcpde.model.capabilities import CAPABILITIES, get_coefficients
from lcpde.model.description import Equation, Heatmap
from lcpde.model.tile_processor import TileContext

GRAY_KEY, COLOR_KEY = "grey", "colour"

Members = dict[str, Any]
"""The models of a set by name. Each has the capability that is being combined."""


def get_channel_name(channel: int | None) -> str:
    """Return the member name for the 0-based `channel`, such as "channel 1" for 0 or None."""
    return f"channel {(channel or 0) + 1}"


class ModelSet(Model):
    """One member for each fluorescence channel, or one for gray and one for color.

    A set has exactly the capabilities that all its members have. Its image statistics are the
    name of the member for the image, and that member's statistics.
    """

    def __init__(self, members: dict[str, Model]) -> None:
        if not members:
            raise LcpdeError("a model set has no members; expected at least one")
        self._first = first = next(iter(members.values()))
        arrays = {
            f"{name}/{key}": array
            for name, member in members.items()
            for key, array in member.arrays.items()
        }
        super().__init__(first.method, first.settings, arrays)
        if any(member.task_type is not first.task_type for member in members.values()):
            raise LcpdeError("the members of a model set must all restore, or all segment")
        self.members, self.task_type = members, first.task_type
        self.output_format = first.output_format
        halos = [member.halo for member in members.values()]
        self.halo = None if None in halos else max(halo or 0 for halo in halos)
        self.alignment = max(member.alignment for member in members.values())
        if len(members) == 1:
            self.channels_in, self.channels_out = first.channels_in, first.channels_out
        self.tile_pixels, self.is_slow = first.tile_pixels, first.is_slow
        if all(member.statistics_key is not None for member in members.values()):
            self.statistics_key = tuple(
                (name, member.statistics_key) for name, member in members.items()
            )
        # From Python 3.12 on, isinstance ignores __getattr__, so these are instance attributes.
        for capability in CAPABILITIES:
            if all(isinstance(member, capability) for member in members.values()):
                for name in _get_declared_names(capability):
                    setattr(self, name, _COMBINERS[name](members, name))

    def for_channel(self, channel: int | None) -> Model:
        if self.members.keys() == {GRAY_KEY, COLOR_KEY}:
            return self
        return self.members[_select_by_channel(self.members, channel)]

    @property
    def fluorescence_channels(self) -> tuple[int, ...]:
        """The indices of the channels that have a member, counted from 0."""
        numbers = (name.removeprefix("channel ") for name in self.members)
        return tuple(int(number) - 1 for number in numbers if number.isdecimal())

    def compute_image_statistics(self, pixels: np.ndarray) -> tuple[str, Any]:
        name = _select_by_color(self.members, pixels.shape[2])
        return name, self.members[name].compute_image_statistics(pixels)

    def process_tile(self, tile: np.ndarray, context: TileContext, out: np.ndarray) -> None:
        name, statistics = context.image_statistics
        self.members[name].process_tile(tile, replace(context, image_statistics=statistics), out)

    @property
    def fingerprint(self) -> str:
        member_fingerprints = [(name, member.fingerprint) for name, member in self.members.items()]
        return hashlib.sha256(ascii(member_fingerprints).encode()).hexdigest()[:16]

    def equations(self) -> list[Equation]:
        return [
            replace(
                equation,
                section=f"{name.capitalize()}: {equation.section}",
                terms=tuple(
                    term
                    if term.term_index is None
                    else replace(term, term_index=indices[term.term_index])
                    for term in equation.terms
                ),
            )
            for name, indices in _get_term_indices(self.members).items()
            for equation in self.members[name].equations()
        ]

    def heatmaps(self) -> list[Heatmap]:
        def relabel_heatmap(heatmap: Heatmap, name: str, offset: int) -> Heatmap:
            return replace(
                heatmap,
                title=f"{name.capitalize()}: {heatmap.title}",
                term_indices=None
                if heatmap.term_indices is None
                else offset + heatmap.term_indices,
                details=tuple(relabel_heatmap(detail, name, offset) for detail in heatmap.details),
            )

        return [
            relabel_heatmap(heatmap, name, indices.start)
            for name, indices in _get_term_indices(self.members).items()
            for heatmap in self.members[name].heatmaps()
        ]


def _select_by_channel(members: Members, channel: int | None) -> str:
    prefix = f"this model was trained for {', '.join(members)}"
    if channel is None:
        if len(members) > 1:
            raise LcpdeError(
                f"{prefix}, not for an image without channels; choose one with --channel N "
                "(in Python, model.for_channel(N - 1), or name the C axis in axes)"
            )
        return next(iter(members))
    if get_channel_name(channel) not in members:
        raise LcpdeError(
            f"{prefix}, not for {get_channel_name(channel)}; skip that channel "
            f"(--skip-channel {channel + 1})"
        )
    return get_channel_name(channel)


def _select_by_color(members: Members, color_count: int) -> str:
    if members.keys() == {GRAY_KEY, COLOR_KEY}:
        return GRAY_KEY if color_count == 1 else COLOR_KEY
    return _select_by_channel(members, None)


def _get_term_indices(members: Members) -> dict[str, range]:
    """Return the indices that each member's terms have in the set."""
    term_indices, start = {}, 0
    for name, member in members.items():
        term_indices[name] = range(start, start + get_coefficients(member).size)
        start = term_indices[name].stop
    return term_indices


def _get_declared_names(capability: type) -> set[str]:
    """Return the names of the attributes and methods that `capability` itself declares."""
    names = {*vars(capability), *inspect.get_annotations(capability)}
    return {name for name in names if not name.startswith("_")}


def _combine_maximum(members: Members, attribute: str) -> int | None:
    values = (getattr(member, attribute) for member in members.values())
    return max((value for value in values if value is not None), default=None)


def _concatenate_arrays(members: Members, attribute: str) -> np.ndarray:
    return np.concatenate([getattr(member, attribute).ravel() for member in members.values()])


def _map_members(members: Members, method: str, *args: Any, **kwargs: Any) -> ModelSet:
    return ModelSet(
        {name: getattr(member, method)(*args, **kwargs) for name, member in members.items()}
    )


def _map_members_by_key(members: Members, method: str) -> dict[str, ModelSet]:
    results = {name: getattr(member, method)() for name, member in members.items()}
    return {
        key: ModelSet({name: result[key] for name, result in results.items()})
        for key in next(iter(results.values()))
        if all(key in result for result in results.values())
    }


def _map_members_by_term(members: Members, method: str, term_indices: Collection[int]) -> ModelSet:
    results = {}
    for name, indices in _get_term_indices(members).items():
        member_indices = [index - indices.start for index in term_indices if int(index) in indices]
        results[name] = getattr(members[name], method)(member_indices)
    return ModelSet(results)


def _dispatch_by_pixels(
    members: Members, method: str, pixels: np.ndarray, *args: Any, **kwargs: Any
) -> Any:
    name = _select_by_color(members, drop_alpha(pixels).shape[2])
    return getattr(members[name], method)(pixels, *args, **kwargs)


def _dispatch_by_statistics(
    members: Members, method: str, image_statistics: tuple[str, Any], *args: Any, **kwargs: Any
) -> Any:
    name, statistics = image_statistics
    return getattr(members[name], method)(statistics, *args, **kwargs)


def _as_method(function: Callable[..., Any]) -> Callable[[Members, str], Any]:
    """Return a combiner that binds `function`. The binding is picklable, unlike a closure."""
    return lambda members, method: partial(function, members, method)


_COMBINERS: dict[str, Callable[[Members, str], Any]] = {
    "coefficients": _concatenate_arrays,
    "remove_terms": _as_method(_map_members_by_term),
    "time_steps": _combine_maximum,
    "last_step": _combine_maximum,
    "until": _as_method(_map_members),
    "select_stop_step": _as_method(_dispatch_by_statistics),
    "get_components": _as_method(_map_members_by_key),
    "trace_convergence": _as_method(_dispatch_by_pixels),
}
"""How a set derives each name that a capability declares. A missing entry raises `KeyError`."""
