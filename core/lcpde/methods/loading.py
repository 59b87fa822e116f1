"""Reads model files, whose format `lcpde.model.serialization` defines, and the pretrained model."""

import hashlib
import io
import json
import math
import operator
import re
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.methods import METHODS, find_method
from lcpde.model.base import Model
from lcpde.model.multichannel import ModelSet
from lcpde.model.serialization import (
    CHECKSUM_BYTES,
    FORMAT_VERSION,
    MAX_HEADER_BYTES,
    STORED_DTYPES,
    check_array,
    check_file_size,
)

_VERSION_LINE = re.compile(rb"LCPDE model ([1-9][0-9]{0,8})\r?\n")


@cache
def load_pretrained_model() -> Model:
    """Return the blind denoiser that `scripts/train_pretrained_models.py` trains."""
    return model_from_bytes((files("lcpde.resources") / "pretrained.lcpde").read_bytes(), "auto")


def load_model(path: str | PathLike[str]) -> Model:
    """Read the model file `path`, or raise `LcpdeError`."""
    file = Path(path)
    try:
        if not file.is_file():
            cause = "is not a model file" if file.exists() else "does not exist"
            raise LcpdeError(f"{file} {cause}")
        check_file_size(file.stat().st_size, str(file))
        return model_from_bytes(file.read_bytes(), str(file))
    except OSError as error:
        raise LcpdeError(f"cannot read {file}: {error.strerror}") from error


def model_from_bytes(data: bytes, name: str = "the model") -> Model:
    """Decode the contents of a model file. `name` identifies `data` in error messages."""
    check_file_size(len(data), name)
    version = _VERSION_LINE.match(data)
    if not version:
        raise LcpdeError(f"{name} is {'not an LCPDE model file' if data else 'empty'}")
    if int(version[1]) > FORMAT_VERSION:
        raise LcpdeError(
            f"{name} comes from a newer version of LCPDE: its format is {int(version[1])}, and "
            f"this version reads up to {FORMAT_VERSION}. Update LCPDE to open it."
        )
    body = data[:-CHECKSUM_BYTES]
    if hashlib.sha256(body).digest() != data[-CHECKSUM_BYTES:]:
        raise LcpdeError(f"{name} is damaged or truncated: its checksum does not match")
    stream = io.BytesIO(body)
    stream.seek(version.end())
    try:
        model = _build_model(json.loads(stream.readline(MAX_HEADER_BYTES)), stream)
        if stream.read(1):
            raise LcpdeError("it contains data beyond the arrays that its header lists")
    except LcpdeError as error:
        raise LcpdeError(f"cannot open {name}: {error}") from error
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise LcpdeError(f"{name} is damaged: its header does not describe a model") from error
    return model


def _build_model(header: dict[str, Any], stream: io.BytesIO) -> Model:
    model: Model
    if "members" in header:
        model = ModelSet(
            {
                name: _build_model(member_header, stream)
                for name, member_header in header["members"].items()
            }
        )
    else:
        if header["method"] not in METHODS:
            raise LcpdeError(f"its method {header['method']!r} needs a newer version of LCPDE")
        arrays = {
            name: _read_array(name, array_entry, stream)
            for name, array_entry in header["arrays"].items()
        }
        model = find_method(header["method"]).make_model(header["settings"], arrays)
        if "until" in header:
            model = model.until(operator.index(header["until"]))
    model.record = {**header["record"]}
    return model


def _read_array(name: str, entry: dict[str, Any], stream: io.BytesIO) -> np.ndarray:
    """Read the array that the header `entry` describes. The file size bounds the allocation."""
    shape = entry["shape"]
    is_valid_shape = len(shape) <= 16 and all(
        type(length) is int and length >= 0 for length in shape
    )
    if entry["type"] not in STORED_DTYPES or not is_valid_shape:
        raise LcpdeError(f"the array {name!r} has an invalid type or shape: {entry!s:.200}")
    dtype = np.dtype(entry["type"])
    buffer = stream.read(math.prod(shape) * dtype.itemsize)
    array = np.frombuffer(buffer, dtype).reshape(shape).astype(dtype.newbyteorder("="))
    check_array(name, array)
    return array
