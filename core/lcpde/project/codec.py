"""Serializes a project's objects to lines of JSON, and deserializes them.

Each object is one line, and later lines refer to it by index, which preserves shared references. A
file can instantiate only models, arrays and the classes in `SCHEMA_BY_TAG`.
"""

import json
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from lcpde.image.region import Region
from lcpde.methods.loading import model_from_bytes
from lcpde.model.base import Model
from lcpde.model.serialization import SUFFIX, model_to_bytes
from lcpde.project.schema import SCHEMA_BY_TAG, decode_region, encode_region

_TAG_BY_CLASS = {schema.cls: tag for tag, schema in SCHEMA_BY_TAG.items()}


class Encoder:
    """Collects JSON `lines` and linked `files`, and writes arrays and models to the archive."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._line_index_by_id: dict[int, int] = {}
        self.lines: list[str] = []
        self.files: dict[Path, int] = {}

    def encode(self, value: Any) -> Any:
        """Return `value` as JSON data. An object is appended to `lines` once, and referenced."""
        match value:
            case np.generic():
                return value.item()
            case None | int() | float() | str():
                return value
            case Path():
                return {"file": self.files.setdefault(value, len(self.files))}
            case Region():
                return {"region": encode_region(value)}
            case tuple():
                return {"tuple": [self.encode(item) for item in value]}
            case list():
                return [self.encode(item) for item in value]
            case dict():
                return {"map": {key: self.encode(item) for key, item in value.items()}}
        if id(value) not in self._line_index_by_id:
            line = json.dumps(self._encode_object(value))
            self._line_index_by_id[id(value)] = len(self.lines)
            self.lines.append(line)
        return {"line": self._line_index_by_id[id(value)]}

    def _encode_object(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Model):
            member = f"models/{len(self.lines)}{SUFFIX}"
            self._archive.writestr(member, model_to_bytes(value))
            return {"class": "Model", "member": member}
        if isinstance(value, np.ndarray):
            member = f"arrays/{len(self.lines)}.npy"
            with self._archive.open(member, "w", force_zip64=True) as file:
                np.save(file, value, allow_pickle=False)
            return {"class": "Array", "member": member}
        tag = _TAG_BY_CLASS[type(value)]
        stored = SCHEMA_BY_TAG[tag].encode(value)
        return {"class": tag} | {key: self.encode(item) for key, item in stored.items()}


class Decoder:
    """Constructs objects from an `Encoder`'s lines. `files` are the resolved linked paths."""

    def __init__(self, archive: ZipFile, files: Sequence[Path]) -> None:
        self._archive, self._files = archive, files
        self._objects: list[Any] = []

    def decode_lines(self, lines: Iterable[bytes]) -> Any:
        """Decode all `lines`, and return the object of the last one."""
        for line in lines:
            self._objects.append(self._decode_object(json.loads(line)))
        return self._objects[-1]

    def _decode_object(self, record: dict[str, Any]) -> Any:
        tag = record.pop("class")
        if tag == "Model":
            return model_from_bytes(self._archive.read(record["member"]), record["member"])
        if tag == "Array":
            return np.load(BytesIO(self._archive.read(record["member"])), allow_pickle=False)
        stored = {key: self._decode_value(item) for key, item in record.items()}
        return SCHEMA_BY_TAG[tag].decode(stored)

    def _decode_value(self, value: Any) -> Any:
        match value:
            case list():
                return [self._decode_value(item) for item in value]
            case {"line": index}:
                return self._objects[index]
            case {"file": index}:
                return self._files[index]
            case {"region": bounds}:
                return decode_region(bounds)
            case {"tuple": items}:
                return tuple(self._decode_value(item) for item in items)
            case {"map": items}:
                return {key: self._decode_value(item) for key, item in items.items()}
            case dict():
                raise ValueError(f"unknown encoded value with the keys {list(value)}")
        return value
