"""The type tags and keys of project format 1.

Tags and keys are part of the file format and never change. Classes and attribute names may.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from lcpde.data.annotations import MaskAnnotation, Stroke
from lcpde.data.bursts.sources import Burst, BurstFrame, BurstSource
from lcpde.data.pairs import Pair
from lcpde.data.sources import ArraySource, FileSource
from lcpde.image.region import Region
from lcpde.progress import VALIDATION_KEY_PREFIX, Change, Progress
from lcpde.project.contents import PairItem, Project, UnpairedImage
from lcpde.project.links import FileLink
from lcpde.training.record import RunRecord

ObjectType = TypeVar("ObjectType")


@dataclass(frozen=True)
class FieldSchema(Generic[ObjectType]):
    """Stores each constructor field of a dataclass under one key."""

    cls: type[ObjectType]
    attribute_by_key: Mapping[str, str]

    def encode(self, value: ObjectType) -> dict[str, Any]:
        """Return the attributes of `value` by stored key."""
        return {key: getattr(value, name) for key, name in self.attribute_by_key.items()}

    def decode(self, stored: Mapping[str, Any]) -> ObjectType:
        """Construct an instance. A missing key takes its default; an unknown one is a KeyError."""
        return self.cls(**{self.attribute_by_key[key]: value for key, value in stored.items()})


@dataclass(frozen=True)
class CustomSchema(Generic[ObjectType]):
    """Converts a class whose fields do not correspond one-to-one to its stored keys.

    The codec serializes the dictionary's values, so they may be any storable objects.
    """

    cls: type[ObjectType]
    encode: Callable[[ObjectType], dict[str, Any]]
    decode: Callable[[Mapping[str, Any]], ObjectType]


PROGRESS_FIELD_SCHEMA = FieldSchema(
    Progress,
    {
        "phase": "phase",
        "objective": "objective",
        "data_term": "data_term",
        "penalty": "penalty",
        "lipschitz": "lipschitz",
        "backtracks": "backtracks",
        "nonzero": "nonzero",
        "fraction": "fraction",
        "stop_reason": "stop_reason",
        "checkpoint": "is_checkpoint",
        "iteration": "iteration",
        "seconds": "seconds",
    },
)
"""Every field except `metrics`, whose entries are stored as `validation_<name>`."""


def _encode_progress(progress: Progress) -> dict[str, Any]:
    return PROGRESS_FIELD_SCHEMA.encode(progress) | progress.get_keyed_metrics()


def _decode_progress(stored: Mapping[str, Any]) -> Progress:
    fields, metrics = {}, {}
    for key, value in stored.items():
        if not key.startswith(VALIDATION_KEY_PREFIX):
            fields[key] = value
        elif value is not None:
            metrics[key.removeprefix(VALIDATION_KEY_PREFIX)] = value
    return replace(PROGRESS_FIELD_SCHEMA.decode(fields), metrics=metrics)


SCHEMA_BY_TAG: dict[str, FieldSchema[Any] | CustomSchema[Any]] = {
    "Project": FieldSchema(
        Project,
        {
            "images": "images",
            "runs": "runs",
            "current_image": "current_image",
            "current_run": "current_run",
            "skipped_channels": "skipped_channels",
            "method": "method",
            "settings": "settings",
            "seed": "seed",
            "strength": "strength",
            "autosave_of": "original_path",
        },
    ),
    "PairItem": FieldSchema(PairItem, {"pair": "pair", "regions": "regions"}),
    "Picture": FieldSchema(
        UnpairedImage,
        {"name": "name", "path": "path", "axes": "axes", "pixels": "pixels", "regions": "regions"},
    ),
    "RunRecord": FieldSchema(
        RunRecord,
        {
            "name": "name",
            "method": "method",
            "settings": "settings",
            "seed": "seed",
            "model": "model",
            "history": "history",
            "changes": "changes",
            "pairs": "pairs",
            "origin": "origin",
            "colour": "color",
            "visible": "is_visible",
            "start": "initial_model",
        },
    ),
    "Progress": CustomSchema(Progress, _encode_progress, _decode_progress),
    "Change": FieldSchema(Change, {"iteration": "iteration", "name": "name", "value": "value"}),
    "Pair": FieldSchema(
        Pair,
        {
            "name": "name",
            "input": "input",
            "target": "target",
            "degrade": "degrade",
            "validation": "validation",
            "scene": "group_id",
            "channel": "channel",
            "shift": "shift",
            "region": "region",
            "mask": "has_mask_target",
        },
    ),
    "ArraySource": FieldSchema(ArraySource, {"pixels": "pixels", "label": "label"}),
    "FileSource": FieldSchema(FileSource, {"path": "path", "plane": "plane_index", "axes": "axes"}),
    "BurstSource": FieldSchema(
        BurstSource, {"burst": "burst", "index": "index", "others": "averages_other_frames"}
    ),
    "Burst": FieldSchema(Burst, {"frames": "frames", "area": "common_region"}),
    "Frame": FieldSchema(
        BurstFrame, {"source": "source", "shift": "shift", "mean": "mean", "contrast": "contrast"}
    ),
    "Painting": FieldSchema(
        MaskAnnotation,
        {"shape": "shape", "base": "base", "strokes": "strokes", "leaves_out": "is_sparse"},
    ),
    "Stroke": FieldSchema(Stroke, {"value": "value", "width": "width", "points": "points"}),
}
"""The only classes that a project file can instantiate, besides models and arrays."""

LINK_SCHEMA = FieldSchema(
    FileLink, {"absolute": "absolute", "relative": "relative", "size": "size"}
)
"""Links are stored untagged, in the archive's index."""


def encode_region(region: Region) -> list[int]:
    """Return the stored bounds: `[top, left, bottom, right]`."""
    return [int(region.top), int(region.left), int(region.bottom), int(region.right)]


def decode_region(bounds: list[int]) -> Region:
    """Construct a region from the stored `[top, left, bottom, right]`."""
    top, left, bottom, right = bounds
    return Region((top, left), (bottom, right))
