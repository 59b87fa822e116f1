"""The `.lcpde` file: a version line, a line of JSON, the arrays' bytes, and a checksum.

Nothing in it is executed or decompressed, and the same model always gives the same bytes.
docs/model-files.md describes the format. `lcpde.methods.loading` reads it.
"""

import hashlib
from collections.abc import Mapping
from os import PathLike
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lcpde._utils.atomic_write import atomic_write
from lcpde._utils.strict_json import to_json
from lcpde.errors import LcpdeError
from lcpde.model.capabilities import get_last_step
from lcpde.settings import Settings

SUFFIX = ".lcpde"
FORMAT_VERSION = 1
MAX_BYTES = 256 << 20
MAX_HEADER_BYTES = 16 << 20

CHECKSUM_BYTES = hashlib.sha256().digest_size
STORED_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"}


class StoredModel(Protocol):
    """The members of `Model` that a file stores."""

    method: str
    settings: Settings
    arrays: dict[str, np.ndarray]
    record: dict[str, Any]


@runtime_checkable
class _StoredModelSet(StoredModel, Protocol):
    members: Mapping[str, StoredModel]


def save_model(model: StoredModel, path: str | PathLike[str]) -> None:
    """Write `model` to the file `path` atomically."""
    data = model_to_bytes(model)
    with atomic_write(path) as file:
        file.write(data)


def model_to_bytes(model: StoredModel) -> bytes:
    """Return the contents of the file of `model`."""
    blocks: list[bytes] = []
    header = to_json(_encode_header(model, blocks))
    body = b"".join([f"LCPDE model {FORMAT_VERSION}\n{header}\n".encode(), *blocks])
    check_file_size(len(body) + CHECKSUM_BYTES, "the model")
    return body + hashlib.sha256(body).digest()


def check_file_size(size: int, name: str) -> None:
    """Raise `LcpdeError` if `size`, in bytes, exceeds `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise LcpdeError(f"{name} is too large for a model file: the limit is {MAX_BYTES >> 20} MB")


def _encode_header(model: StoredModel, blocks: list[bytes]) -> dict[str, Any]:
    """Return the header of `model`, and append its arrays to `blocks` in the header's order."""
    if isinstance(model, _StoredModelSet):
        members = {name: _encode_header(member, blocks) for name, member in model.members.items()}
        return {"members": members, "record": model.record}
    arrays = {}
    for name, array in sorted(model.arrays.items()):
        stored = array.astype(array.dtype.newbyteorder("<"), copy=False)
        check_array(name, stored)
        arrays[name] = {"type": stored.dtype.str, "shape": stored.shape}
        blocks.append(stored.tobytes())
    settings = dict(sorted(model.settings.items()))
    header = {"method": model.method, "settings": settings, "arrays": arrays}
    last_step = get_last_step(model)
    until = {} if last_step is None else {"until": last_step}
    return {**header, **until, "record": model.record}


def check_array(name: str, array: np.ndarray) -> None:
    """Raise `LcpdeError` unless `array` is finite and has one of `STORED_DTYPES`."""
    if array.dtype.newbyteorder("<").str not in STORED_DTYPES:
        raise LcpdeError(f"the model's array {name!r} has the unsupported dtype {array.dtype}")
    if not np.isfinite(array).all():
        raise LcpdeError(f"the model's array {name!r} holds values that are not finite numbers")
